import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hbase.KeyValue;
import org.apache.hadoop.hbase.io.compress.Compression;
import org.apache.hadoop.hbase.io.encoding.DataBlockEncoding;
import org.apache.hadoop.hbase.io.hfile.CacheConfig;
import org.apache.hadoop.hbase.io.hfile.HFileContext;
import org.apache.hadoop.hbase.io.hfile.HFileContextBuilder;
import org.apache.hadoop.hbase.io.hfile.HFileWriterImpl;
import org.apache.hadoop.hbase.regionserver.BloomType;
import org.apache.hadoop.hbase.regionserver.HStoreFile;
import org.apache.hadoop.hbase.regionserver.StoreFileWriter;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.hadoop.hbase.util.ChecksumType;

/** Writes a file with HBase's own writers. */
final class Writing {
  private Writing() {}

  /** Returns System.nanoTime() from just before the file was created. */
  static long write(Configuration conf, Map<String, String> request, List<KeyValue> cells) throws IOException {
    String style = request.get("style");
    long created = Long.parseLong(request.get("created"));
    conf.set("hfile.index.block.max.size", request.get("indexBlockSize"));
    conf.set("RowPrefixBloomFilter.prefix_length", request.get("prefixLength"));
    HFileContext context = new HFileContextBuilder()
        .withCompression(Compression.Algorithm.valueOf(request.get("compression")))
        .withDataBlockEncoding(DataBlockEncoding.valueOf(request.get("encoding")))
        .withBlockSize(Integer.parseInt(request.get("blockSize")))
        .withChecksumType(switch (style) {
          case "bulk" -> ChecksumType.CRC32C;
          case "bare" -> ChecksumType.NULL;
          default -> ChecksumType.CRC32;
        })
        .withIncludesTags(style.equals("bulk") || style.equals("flush"))
        .withCompressTags(style.equals("flush"))
        .withIncludesMvcc(!style.equals("bare"))
        .withCreateTime(created)
        .build();
    for (int i = 0; i < cells.size(); i++) {
      cells.get(i).setSequenceId(style.equals("bulk") || style.equals("bare") ? 0 : 1000L * (cells.size() - i));
    }
    Path path = new Path(request.get("path"));
    FileSystem fs = FileSystem.get(conf);
    long start = System.nanoTime();
    if (style.equals("version2")) {
      writeVersion2(conf, fs, path, context, cells);
      return start;
    }

    StoreFileWriter writer = new StoreFileWriter.Builder(conf, CacheConfig.DISABLED, fs).withFilePath(path)
        .withBloomType(BloomType.valueOf(request.get("bloom"))).withFileContext(context).build();
    for (KeyValue cell : cells) {
      writer.append(cell);
    }
    if (style.equals("bulk")) {
      writer.appendFileInfo(HStoreFile.BULKLOAD_TIME_KEY, Bytes.toBytes(created));
      writer.appendFileInfo(HStoreFile.BULKLOAD_TASK_KEY, Bytes.toBytes("hfilekit"));
      writer.appendFileInfo(HStoreFile.MAJOR_COMPACTION_KEY, Bytes.toBytes(true));
      writer.appendFileInfo(HStoreFile.EXCLUDE_FROM_MINOR_COMPACTION_KEY, Bytes.toBytes(false));
      writer.appendTrackedTimestampsToMetadata();
    } else {
      writer.appendMetadata(1000L * cells.size(), false);
    }
    writer.close();
    return start;
  }

  /** HBase 2 no longer offers version 2, but its writer still knows the format. */
  private static void writeVersion2(Configuration conf, FileSystem fs, Path path, HFileContext context, List<KeyValue> cells)
      throws IOException {
    try (HFileWriterImpl writer = new HFileWriterImpl(conf, CacheConfig.DISABLED, path, fs.create(path), context) {
      @Override
      protected int getMajorVersion() {
        return 2;
      }
    }) {
      for (KeyValue cell : cells) {
        writer.append(cell);
      }
    }
  }
}
