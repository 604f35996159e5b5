import io.github.hfilekit.HFileOutputFormat;
import java.io.IOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.KeyValue;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptor;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.io.compress.Compression;
import org.apache.hadoop.hbase.io.encoding.DataBlockEncoding;
import org.apache.hadoop.hbase.regionserver.BloomType;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;

/** MapReduce INPUT OUTPUT runs a job with the local runner, with a task for each file. A line is a row, and "crash" a fault. */
public final class MapReduce {
  private static final byte[] CF = Check.bytes("cf");

  private MapReduce() {}

  /** Makes a cell of each line. */
  public static final class Cells extends Mapper<LongWritable, Text, NullWritable, Cell> {
    @Override
    protected void map(LongWritable offset, Text line, Context context) throws IOException, InterruptedException {
      Check.that(!line.toString().equals("crash"), "the task crashes");
      context.write(NullWritable.get(), new KeyValue(line.copyBytes(), CF, Check.bytes("q"), Check.bytes("v")));
    }
  }

  public static void main(String[] args) throws Exception {
    Check.that(run(args[0] + "/good", new Path(args[1])), "the job failed");
    for (String input : new String[] {"unsorted", "crash"}) {
      Path output = new Path(args[1] + input);
      Check.that(!run(args[0] + "/" + input, output), input + " succeeded");
      FileSystem fs = output.getFileSystem(new Configuration());
      Check.that(!fs.listFiles(output, true).hasNext(), input + " left a file");
    }
  }

  private static boolean run(String input, Path output) throws Exception {
    ColumnFamilyDescriptor family = ColumnFamilyDescriptorBuilder.newBuilder(CF)
        .setCompressionType(Compression.Algorithm.GZ).setDataBlockEncoding(DataBlockEncoding.FAST_DIFF)
        .setBloomFilterType(BloomType.ROWPREFIX_FIXED_LENGTH).setConfiguration("RowPrefixBloomFilter.prefix_length", "3").build();
    Configuration conf = new Configuration();
    conf.set("fs.defaultFS", "file:///");
    conf.set("hadoop.tmp.dir", System.getProperty("user.dir"));
    conf.set("mapreduce.jobtracker.staging.root.dir", System.getProperty("user.dir"));
    conf.setInt("mapreduce.client.completion.pollinterval", 50);
    conf.setInt(HFileOutputFormat.OPTION_PREFIX + "threads", 2);
    Job job = Job.getInstance(conf);
    job.setMapperClass(Cells.class);
    job.setNumReduceTasks(0);
    FileInputFormat.addInputPath(job, new Path(input));
    job.setOutputFormatClass(HFileOutputFormat.class);
    HFileOutputFormat.setFamily(job.getConfiguration(), family); // a ColumnFamilyDescriptor
    HFileOutputFormat.setOutputPath(job, output);
    return job.waitForCompletion(false);
  }
}
