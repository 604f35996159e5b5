package org.apache.hadoop.hbase.regionserver;

import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.client.Scan;

/** Reaches the checks that HBase keeps private to its package. */
public final class Filters {
  private Filters() {}

  /** Reports whether a Get of the cell would read the file, with a bloom filter that did load. */
  public static boolean admit(StoreFileReader reader, Scan get, Cell cell) {
    boolean admitted = reader.passesBloomFilter(get, get.getFamilyMap().get(CellUtil.cloneFamily(cell)))
        && reader.passesKeyRangeFilter(get)
        && reader.timeRange.getMin() <= cell.getTimestamp() && cell.getTimestamp() <= reader.timeRange.getMax();
    // HBase drops a filter that it cannot read, and then admits everything.
    return admitted && (reader.getBloomFilterType() == BloomType.NONE || reader.getGeneralBloomFilter() != null);
  }
}
