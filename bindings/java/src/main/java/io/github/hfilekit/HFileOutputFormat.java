package io.github.hfilekit;

import java.io.IOException;
import java.io.OutputStream;
import java.util.Base64;
import java.util.Collections;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.HConstants;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptor;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.exceptions.DeserializationException;
import org.apache.hadoop.io.IOUtils;
import org.apache.hadoop.mapreduce.JobContext;
import org.apache.hadoop.mapreduce.RecordWriter;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;

/**
 * Writes each task's sorted cells of one family as the HFile OUTPUT/FAMILY/part-N. Keys are ignored. A task that has
 * no cells, or that fails, leaves no file.
 */
public class HFileOutputFormat<K> extends FileOutputFormat<K, Cell> {
  /** The property that holds the family's serialised descriptor, in Base64. */
  public static final String FAMILY = "hfilekit.family";
  /** Starts the name of a property that overrides an option of the writer, as in hfilekit.option.threads. */
  public static final String OPTION_PREFIX = "hfilekit.option.";

  private static final String ZSTD_CODEC = "hbase.io.compress.zstd.codec";

  public HFileOutputFormat() {}

  /** Names the family, whose compression, encoding, bloom filter and block size the files get. */
  public static void setFamily(Configuration conf, ColumnFamilyDescriptor family) {
    conf.set(FAMILY, Base64.getEncoder().encodeToString(ColumnFamilyDescriptorBuilder.toByteArray(family)));
  }

  /** Also refuses, before any task runs, a family that cannot be written. */
  @Override
  public void checkOutputSpecs(JobContext job) throws IOException {
    super.checkOutputSpecs(job);
    Configuration conf = job.getConfiguration();
    HFileWriter.open(new IOUtils.NullOutputStream(), options(conf, family(conf))).abort();
  }

  @Override
  public RecordWriter<K, Cell> getRecordWriter(TaskAttemptContext context) throws IOException {
    Configuration conf = context.getConfiguration();
    ColumnFamilyDescriptor family = family(conf);
    Path work = getDefaultWorkFile(context, "");
    Path path = new Path(new Path(work.getParent(), family.getNameAsString()), work.getName());
    return new FileOfTask<>(path.getFileSystem(conf), path, family.getName(), options(conf, family));
  }

  private static ColumnFamilyDescriptor family(Configuration conf) throws IOException {
    if (conf.get(FAMILY) == null) {
      throw new IOException("the job has no column family; call HFileOutputFormat.setFamily");
    }
    try {
      return ColumnFamilyDescriptorBuilder.parseFrom(Base64.getDecoder().decode(conf.get(FAMILY)));
    } catch (DeserializationException | IllegalArgumentException e) {
      throw new IOException(FAMILY + " is not a serialised column descriptor; call HFileOutputFormat.setFamily", e);
    }
  }

  private static Options options(Configuration conf, ColumnFamilyDescriptor family) {
    String bloom = family.getBloomFilterType().name();
    String prefixLength = family.getConfigurationValue("RowPrefixBloomFilter.prefix_length");
    Options options = new Options()
        .set("compression", family.getCompressionType().name())
        .set("encoding", family.getDataBlockEncoding().name())
        .set("bloom", bloom)
        .set("bloom_prefix_length", bloom.startsWith("ROWPREFIX") && prefixLength != null ? Integer.valueOf(prefixLength) : null)
        .set("block_size", family.getBlocksize())
        .set("index_block_size", conf.get("hfile.index.block.max.size"))
        .set("define", conf.get(ZSTD_CODEC) == null ? null : Collections.singletonMap(ZSTD_CODEC, conf.get(ZSTD_CODEC)))
        .set("threads", 1); // A task is given one core.
    conf.getPropsWithPrefix(OPTION_PREFIX).forEach((key, value) -> options.set(key, value.matches("[0-9]+") ? (Object) Long.valueOf(value) : value));
    return options;
  }

  private static final class FileOfTask<K> extends RecordWriter<K, Cell> {
    private final FileSystem fs;
    private final Path path;
    private final byte[] family;
    private final Options options;
    private OutputStream stream;
    private HFileWriter writer;
    private boolean failed;

    FileOfTask(FileSystem fs, Path path, byte[] family, Options options) {
      this.fs = fs;
      this.path = path;
      this.family = family;
      this.options = options;
    }

    @Override
    @SuppressWarnings("deprecation") // HBase 2 has no other public way to a cell's tags and type code.
    public void write(K key, Cell cell) throws IOException {
      if (cell == null) { // HFileOutputFormat2's signal to start a new file
        return;
      }
      try {
        if (writer == null) {
          start(cell);
        }
        long time = cell.getTimestamp() == HConstants.LATEST_TIMESTAMP ? HFileWriter.DEFAULT_TIMESTAMP : cell.getTimestamp();
        int tags = cell.getTagsLength();
        writer.begin(time, cell.getTypeByte() & 0xFF, cell.getRowLength(), cell.getFamilyLength(), cell.getQualifierLength(),
                cell.getValueLength(), tags)
            .put(cell.getRowArray(), cell.getRowOffset(), cell.getRowLength())
            .put(cell.getFamilyArray(), cell.getFamilyOffset(), cell.getFamilyLength())
            .put(cell.getQualifierArray(), cell.getQualifierOffset(), cell.getQualifierLength())
            .put(cell.getValueArray(), cell.getValueOffset(), cell.getValueLength())
            .put(tags == 0 ? family : cell.getTagsArray(), tags == 0 ? 0 : cell.getTagsOffset(), tags);
      } catch (IOException | RuntimeException e) {
        failed = true;
        throw e;
      }
    }

    /** The library holds the later cells to the first one's family. */
    private void start(Cell first) throws IOException {
      if (!CellUtil.matchingFamily(first, family)) {
        throw new IOException("the cell " + first + " is not of the job's family, " + path.getParent().getName());
      }
      stream = fs.create(path, false);
      writer = HFileWriter.open(stream, options);
    }

    @Override
    public void close(TaskAttemptContext context) throws IOException {
      try {
        if (failed) {
          throw new IOException(path + " was not written, because a cell was refused or could not be written");
        }
        if (writer != null) {
          writer.close();
          stream.close();
        }
      } catch (IOException | RuntimeException e) {
        if (writer != null) {
          writer.abort();
        }
        IOUtils.closeStream(stream);
        fs.delete(path, false);
        throw e;
      }
    }
  }
}
