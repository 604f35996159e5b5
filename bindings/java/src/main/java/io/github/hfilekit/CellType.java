package io.github.hfilekit;

/** Whether a cell holds a value or deletes some. */
public enum CellType {
  PUT(4),
  /** One version of one column. */
  DELETE(8),
  /** One version of every column of the family. */
  DELETE_FAMILY_VERSION(10),
  /** One column, up to the timestamp. */
  DELETE_COLUMN(12),
  /** Every column of the family, up to the timestamp. */
  DELETE_FAMILY(14);

  final int code;

  CellType(int code) {
    this.code = code;
  }
}
