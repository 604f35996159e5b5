package io.github.hfilekit;

import java.io.IOException;
import java.util.Optional;

/** An error from the library. */
public final class HFileKitException extends IOException {
  private static final long serialVersionUID = 1;

  /** The classes of error, in the order of hfk_status. */
  public enum Kind {
    /** No cell was written to a table. */
    FAILED,
    /** An option is wrong, or the object is closed. */
    USAGE,
    /** The table may have some of the cells. Running the job again finishes it. */
    PARTIAL,
    /** The thread was interrupted, and no cell was written to a table. */
    CANCELLED,
    /** A cell is out of order, or is not one that HBase can store. */
    BAD_CELL,
    /** An HFile is damaged. */
    CORRUPT,
    /** A fault in hfilekit. */
    INTERNAL
  }

  private final Kind kind;
  transient Summary summary;

  HFileKitException(Kind kind, String message) {
    super(message);
    this.kind = kind;
  }

  public Kind kind() {
    return kind;
  }

  /** What the job had done, where the error is a job's. */
  public Optional<Summary> summary() {
    return Optional.ofNullable(summary);
  }
}
