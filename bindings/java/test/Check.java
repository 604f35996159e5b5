import java.nio.charset.StandardCharsets;

/** What the Java tests share. Each is a program that runs against the built jar, in an empty folder. */
final class Check {
  private Check() {}

  interface Action {
    void run() throws Exception;
  }

  static void that(boolean holds, Object otherwise) {
    if (!holds) {
      throw new AssertionError(otherwise);
    }
  }

  /** Returns what the action throws, whose message must hold the text. */
  static <T extends Exception> T fails(Class<T> kind, String text, Action action) {
    try {
      action.run();
    } catch (Exception e) {
      if (!kind.isInstance(e) || !String.valueOf(e.getMessage()).contains(text)) {
        throw new AssertionError("want " + kind.getSimpleName() + " with \"" + text + "\"", e);
      }
      return kind.cast(e);
    }
    throw new AssertionError("nothing was thrown; want \"" + text + "\"");
  }

  static byte[] bytes(String text) {
    return text.getBytes(StandardCharsets.UTF_8);
  }
}
