package io.github.hfilekit;

import com.sun.jna.Memory;
import com.sun.jna.Pointer;
import java.io.Closeable;
import java.util.Collections;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Writes a long-lived producer's records to live tables. The options are the flags of {@code hfilekit put}. Any thread
 * may call it. A bad record fails only its own call; records that HBase refuses are named by the next flush or close.
 */
public final class Putter implements Closeable {
  /** What has become of a conditional put. */
  public enum Outcome {
    APPLIED,
    NOT_APPLIED,
    /** The reply was lost. */
    UNKNOWN
  }

  private final long handle;
  private final Set<String> binary;
  private final AtomicBoolean closed = new AtomicBoolean();
  private volatile Summary summary;

  private Putter(long handle, Set<String> binary) {
    this.handle = handle;
    this.binary = binary;
  }

  public static Putter open(Options options) throws HFileKitException {
    Options own = options.copy();
    Set<String> binary = own.takeRecords();
    long[] handle = new long[1];
    new Job((job, message) -> Library.hfk_putter_open(own.toJson(), handle, job, message), null).run();
    return new Putter(handle[0], binary);
  }

  /** Copies a record into the buffer, and blocks while that is full. */
  public void put(Map<String, ?> record) throws HFileKitException {
    putAll(Collections.singleton(record));
  }

  /** The same for many records, at far less cost for each. */
  public void putAll(Iterable<? extends Map<String, ?>> records) throws HFileKitException {
    send(records, null);
  }

  /** Flushes, and then writes the record if its row's column has that value. Null stands for an absent column. */
  public Outcome putIf(Map<String, ?> record, byte[] family, byte[] qualifier, byte[] value) throws HFileKitException {
    byte[][] fields = {family, qualifier, value == null ? new byte[0] : value};
    try (Memory memory = new Memory(1L + fields[0].length + fields[1].length + fields[2].length)) {
      long[] condition = new long[2 * fields.length];
      long offset = 0;
      for (int i = 0; i < fields.length; offset += fields[i++].length) {
        memory.write(offset, fields[i], 0, fields[i].length);
        condition[2 * i] = Pointer.nativeValue(memory) + offset;
        condition[2 * i + 1] = fields[i].length;
      }
      String[] outcomes = Json.GSON.fromJson(send(Collections.singleton(record), condition), String[].class);
      return outcomes.length == 0 ? Outcome.NOT_APPLIED : Outcome.valueOf(outcomes[0].toUpperCase(Locale.ROOT).replace(' ', '_'));
    }
  }

  private String send(Iterable<? extends Map<String, ?>> records, long[] condition) throws HFileKitException {
    return new Job((job, message) -> Library.hfk_putter_put(handle, condition, 0, job, message), null)
        .run(records, binary, HFileKit.BLOCK_BYTES);
  }

  /** Returns once HBase has answered for every record so far. */
  public void flush() throws HFileKitException {
    new Job((job, message) -> Library.hfk_putter_flush(handle, job, message), null).run();
  }

  /** Drops what is unsent, and makes a putter that has failed usable again. */
  public void reset() throws HFileKitException {
    new Job((job, message) -> Library.hfk_putter_reset(handle, job, message), null).run();
  }

  /** Flushes, disconnects, and throws for every failure that no flush has reported. */
  @Override
  public void close() throws HFileKitException {
    if (!closed.getAndSet(true)) {
      summary = new Summary(new Job((job, message) -> Library.hfk_putter_close(handle, job, message), null).run());
    }
  }

  /** What the putter has done, once it has closed without an error. */
  public Summary summary() {
    if (summary == null) {
      throw new IllegalStateException("the putter has not closed");
    }
    return summary;
  }
}
