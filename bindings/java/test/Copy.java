import io.github.hfilekit.CellType;
import io.github.hfilekit.HFileWriter;
import io.github.hfilekit.Options;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Paths;

/** Copy PACKED_CELLS OUT KEY VALUE... writes the cells as an HFile, through a stream. */
public final class Copy {
  private Copy() {}

  public static void main(String[] args) throws Exception {
    Options options = new Options();
    for (int i = 2; i < args.length; i += 2) {
      options.set(args[i], args[i + 1].matches("[0-9]+") ? (Object) Long.valueOf(args[i + 1]) : args[i + 1]);
    }
    ByteBuffer in = ByteBuffer.wrap(Files.readAllBytes(Paths.get(args[0]))).order(ByteOrder.LITTLE_ENDIAN);
    try (OutputStream out = Files.newOutputStream(Paths.get(args[1])); HFileWriter writer = HFileWriter.open(out, options)) {
      while (in.hasRemaining()) {
        long timestamp = in.getLong();
        CellType type = CellType.values()[Math.max(0, in.getInt() / 2 - 3)];
        byte[][] fields = new byte[5][];
        for (int i = 0; i < fields.length; i++) {
          fields[i] = new byte[in.getInt()];
        }
        for (byte[] field : fields) {
          in.get(field);
        }
        writer.append(fields[0], fields[1], fields[2], timestamp, type, fields[3], fields[4]);
      }
    }
  }
}
