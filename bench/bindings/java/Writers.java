import io.github.hfilekit.HFileWriter;
import io.github.hfilekit.Options;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.KeyValue;

/**
 * Writers OUT PACKED_CELLS ROUNDS COMPRESSION/ENCODING... prints, for each setting, the median nanoseconds of HBase's
 * writer and of ours. Writers OUT prints its resident pages before and after 10,000 opens and closes.
 */
public final class Writers {
  private static final long WARM_UP_NANOS = 2_000_000_000L;

  private static final List<KeyValue> THEIR_CELLS = new ArrayList<>();
  private static final List<Cell> OUR_CELLS = new ArrayList<>();

  private record Cell(byte[] row, byte[] family, byte[] qualifier, long timestamp, byte[] value) {}

  private Writers() {}

  public static void main(String[] args) throws IOException {
    Path out = Path.of(args[0]);
    if (args.length == 1) {
      openAndClose(out);
      return;
    }
    readCells(Path.of(args[1]));
    Configuration.addDefaultResource("judge-site.xml");
    Configuration conf = HBaseConfiguration.create();
    for (String setting : Arrays.copyOfRange(args, 3, args.length)) {
      String[] names = setting.split("/");
      for (long start = System.nanoTime(); System.nanoTime() - start < WARM_UP_NANOS; ) {
        theirs(conf, out, names);
        ours(out, names);
      }
      long[][] times = new long[2][Integer.parseInt(args[2])];
      for (int i = 0; i < times[0].length; i++) {
        times[0][i] = theirs(conf, out, names);
        times[1][i] = ours(out, names);
      }
      for (long[] each : times) {
        Arrays.sort(each);
        System.out.println(each[each.length / 2]);
      }
    }
  }

  private static long theirs(Configuration conf, Path out, String[] names) throws IOException {
    Files.deleteIfExists(out);
    long start = Writing.write(conf, Map.of("path", out.toString(), "style", "bulk", "compression", names[0], "encoding", names[1],
        "bloom", "ROW", "prefixLength", "0", "blockSize", "65536", "indexBlockSize", "131072", "created", "0"), THEIR_CELLS);
    return System.nanoTime() - start;
  }

  private static long ours(Path out, String[] names) throws IOException {
    Files.deleteIfExists(out);
    long start = System.nanoTime();
    Options options = new Options().set("compression", names[0]).set("encoding", names[1]).set("zstd_framing", "block");
    try (HFileWriter writer = HFileWriter.open(out, options)) {
      for (Cell cell : OUR_CELLS) {
        writer.append(cell.row, cell.family, cell.qualifier, cell.timestamp, cell.value);
      }
    }
    return System.nanoTime() - start;
  }

  private static void readCells(Path packed) throws IOException {
    ByteBuffer in = ByteBuffer.wrap(Files.readAllBytes(packed)).order(ByteOrder.LITTLE_ENDIAN);
    while (in.hasRemaining()) {
      long timestamp = in.getLong();
      in.getInt();
      Cell cell = new Cell(new byte[in.getInt()], new byte[in.getInt()], new byte[in.getInt()], timestamp, new byte[in.getInt()]);
      in.getInt();
      in.get(cell.row).get(cell.family).get(cell.qualifier).get(cell.value);
      OUR_CELLS.add(cell);
    }
    OUR_CELLS.forEach(cell -> THEIR_CELLS.add(new KeyValue(cell.row, cell.family, cell.qualifier, cell.timestamp, cell.value)));
  }

  private static void openAndClose(Path out) throws IOException {
    OUR_CELLS.add(new Cell(new byte[1], new byte[] {'f'}, new byte[0], 0, new byte[0]));
    for (int times : new int[] {10_000, 10_000}) { // The first lot warms the compiler.
      for (int i = 0; i < times; i++) {
        ours(out, new String[] {"NONE", "NONE"});
      }
      System.out.println(Files.readString(Path.of("/proc/self/statm")).split(" ")[1]);
    }
  }
}
