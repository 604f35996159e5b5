import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellComparatorImpl;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.KeyValue;
import org.apache.hadoop.hbase.PrivateCellUtil;
import org.apache.hadoop.hbase.client.Get;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.io.encoding.DataBlockEncoding;
import org.apache.hadoop.hbase.io.hfile.BloomFilterMetrics;
import org.apache.hadoop.hbase.io.hfile.CacheConfig;
import org.apache.hadoop.hbase.io.hfile.HFileScanner;
import org.apache.hadoop.hbase.regionserver.BloomType;
import org.apache.hadoop.hbase.regionserver.Filters;
import org.apache.hadoop.hbase.regionserver.HStoreFile;
import org.apache.hadoop.hbase.regionserver.StoreFileInfo;
import org.apache.hadoop.hbase.regionserver.StoreFileReader;
import org.apache.hadoop.hbase.regionserver.StoreFileScanner;

/** Reads a file as a region server does, and compares it with the expected cells. */
final class Reading {
  private Reading() {}

  private static HStoreFile open(Configuration conf, String path) throws IOException {
    // Asking for a filter makes HBase load it; the kind then comes from the file.
    StoreFileInfo info = StoreFileInfo.createStoreFileInfoForHFile(conf, FileSystem.get(conf), new Path(path), true);
    HStoreFile file = new HStoreFile(info, BloomType.ROW, CacheConfig.DISABLED, new BloomFilterMetrics());
    file.initReader();
    return file;
  }

  static void count(Configuration conf, String path, int expected) throws IOException {
    HStoreFile file = open(conf, path);
    try (HFileScanner scanner = file.getReader().getHFileReader().getScanner(conf, false, false)) {
      int count = 0;
      for (boolean more = scanner.seekTo(); more; more = scanner.next()) {
        count += scanner.getCell() == null ? 0 : 1;
      }
      require(count == expected, "the file has " + count + " cells, not " + expected);
    } finally {
      file.closeStoreFile(false);
    }
  }

  static void check(Configuration conf, String path, List<KeyValue> cells) throws IOException {
    HStoreFile file = open(conf, path);
    StoreFileReader reader = file.getReader();
    try (StoreFileScanner scanner = file.getPreadScanner(false, Long.MAX_VALUE, 0, false)) {
      require(reader.getEntries() == cells.size(), "the trailer counts " + reader.getEntries() + " cells");
      scanner.seek(KeyValue.LOWESTKEY);
      for (KeyValue cell : cells) {
        requireSame("scan", cell, scanner.next());
      }
      require(scanner.next() == null, "the scan goes past the last cell");
      require(cells.isEmpty() || reader.midKey().isPresent(), "there is no middle key");

      for (int i = 0; i < cells.size(); i++) {
        KeyValue cell = cells.get(i);
        if (i == 0 || CellComparatorImpl.COMPARATOR.compare(cells.get(i - 1), cell, true) != 0) {
          scanner.seek(cell);
          requireSame("seek", cell, scanner.peek());
          checkSeekBefore(conf, reader, cell, i == 0 ? null : cells.get(i - 1));
        }
        checkNotSkipped(reader, cell);
      }
      checkReverseScan(scanner, cells);
    } finally {
      file.closeStoreFile(false);
    }
  }

  private static void checkSeekBefore(Configuration conf, StoreFileReader reader, Cell cell, Cell previous) throws IOException {
    boolean rowIndex = reader.getHFileReader().getDataBlockEncoding() == DataBlockEncoding.ROW_INDEX_V1;
    if (previous == null || rowIndex && CellUtil.matchingRows(cell, previous)) {
      return; // HBase's own ROW_INDEX_V1 files fail this inside a row.
    }
    try (HFileScanner scanner = reader.getHFileReader().getScanner(conf, false, true)) {
      require(scanner.seekBefore(cell), "nothing is before " + cell);
      require(CellComparatorImpl.COMPARATOR.compare(previous, scanner.getCell(), true) == 0,
          "before " + cell + " is " + scanner.getCell());
    }
  }

  private static void checkReverseScan(StoreFileScanner scanner, List<KeyValue> cells) throws IOException {
    boolean more = scanner.seekToLastRow();
    for (int i = cells.size() - 1; i >= 0; i--) {
      if (i == 0 || !CellUtil.matchingRows(cells.get(i - 1), cells.get(i))) {
        requireSame("reverse scan", cells.get(i), scanner.peek());
        more = scanner.seekToPreviousRow(cells.get(i));
      }
    }
    require(!more, "the reverse scan goes past the first row");
  }

  /** Checks what lets a Get skip a file: the bloom filters and the time range. */
  private static void checkNotSkipped(StoreFileReader reader, KeyValue cell) throws IOException {
    byte[] row = CellUtil.cloneRow(cell);
    Scan get = new Scan(new Get(row).addColumn(CellUtil.cloneFamily(cell), CellUtil.cloneQualifier(cell)));
    require(Filters.admit(reader, get, cell), "a filter or the time range denies " + cell);
    if (PrivateCellUtil.isDeleteFamily(cell) || PrivateCellUtil.isDeleteFamilyVersion(cell)) {
      require(reader.passesDeleteFamilyBloomFilter(row, 0, row.length), "the delete-family filter denies " + cell);
    }
  }

  private static void requireSame(String what, KeyValue expected, Cell found) {
    require(found != null && CellComparatorImpl.COMPARATOR.compare(expected, found, true) == 0
        && CellUtil.matchingValue(expected, found)
        && Arrays.equals(PrivateCellUtil.cloneTags(expected), PrivateCellUtil.cloneTags(found)),
        what + ": expected " + expected + ", found " + found);
  }

  private static void require(boolean condition, String failure) {
    if (!condition) {
      throw new AssertionError(failure);
    }
  }
}
