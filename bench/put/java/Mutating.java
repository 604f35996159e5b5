import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.BufferedMutator;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.util.Bytes;

/**
 * Takes a file of tab-separated rows, a family and its qualifiers. For each table named on standard
 * input it puts the rows there, and prints the wall and CPU time in nanoseconds.
 */
public final class Mutating {
  public static void main(String[] args) throws Exception {
    byte[] text = Files.readAllBytes(Path.of(args[0]));
    byte[] family = Bytes.toBytes(args[1]);
    byte[][] qualifiers = Bytes.toByteArrays(Arrays.copyOfRange(args, 2, args.length));
    var system = (com.sun.management.OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
    var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    try (Connection connection = ConnectionFactory.createConnection()) {
      for (String table; (table = requests.readLine()) != null; ) {
        long wall = System.nanoTime();
        long cpu = system.getProcessCpuTime();
        try (BufferedMutator mutator = connection.getBufferedMutator(TableName.valueOf(table))) {
          putAll(mutator, text, family, qualifiers);
        }
        System.out.println((System.nanoTime() - wall) + " " + (system.getProcessCpuTime() - cpu));
      }
    }
  }

  private static void putAll(BufferedMutator mutator, byte[] text, byte[] family, byte[][] qualifiers) throws Exception {
    for (int start = 0; start < text.length; ) {
      int end = fieldEnd(text, start);
      Put put = new Put(text, start, end - start);
      for (byte[] qualifier : qualifiers) {
        start = end + 1;
        end = fieldEnd(text, start);
        put.addColumn(family, qualifier, Arrays.copyOfRange(text, start, end));
      }
      mutator.mutate(put);
      start = end + 1;
    }
  }

  private static int fieldEnd(byte[] text, int at) {
    while (text[at] != '\t' && text[at] != '\n') {
      at++;
    }
    return at;
  }
}
