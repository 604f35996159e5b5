import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.time.OffsetDateTime;
import java.util.function.Consumer;
import org.apache.hadoop.hbase.util.Bytes;
import org.apache.hadoop.hbase.util.Order;
import org.apache.hadoop.hbase.util.OrderedBytes;
import org.apache.hadoop.hbase.util.PositionedByteRange;
import org.apache.hadoop.hbase.util.SimplePositionedMutableByteRange;

/** Reads lines of "TYPE TEXT", and prints HBase's plain and ordered bytes of each, in hex. */
public final class TypedBytes {
  private static final Order UP = Order.ASCENDING;

  private TypedBytes() {}

  public static void main(String[] args) throws IOException {
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = in.readLine(); line != null; line = in.readLine()) {
      String[] parts = line.split(" ", 2);
      System.out.println(encode(parts[0], parts[1]));
    }
  }

  private static String encode(String type, String text) {
    return switch (type) {
      case "string" -> both(Bytes.toBytes(text), out -> OrderedBytes.encodeString(out, text, UP));
      case "short" -> {
        short n = Short.parseShort(text);
        yield both(Bytes.toBytes(n), out -> OrderedBytes.encodeInt16(out, n, UP));
      }
      case "int" -> {
        int n = Integer.parseInt(text);
        yield both(Bytes.toBytes(n), out -> OrderedBytes.encodeInt32(out, n, UP));
      }
      case "long", "timestamp" -> {
        long n = type.equals("long") ? Long.parseLong(text) : OffsetDateTime.parse(text).toInstant().toEpochMilli();
        yield both(Bytes.toBytes(n), out -> OrderedBytes.encodeInt64(out, n, UP));
      }
      case "float" -> {
        float n = Float.parseFloat(text);
        yield both(Bytes.toBytes(n), out -> OrderedBytes.encodeFloat32(out, n, UP));
      }
      case "double" -> {
        double n = Double.parseDouble(text);
        yield both(Bytes.toBytes(n), out -> OrderedBytes.encodeFloat64(out, n, UP));
      }
      case "decimal" -> {
        BigDecimal n = new BigDecimal(text);
        yield both(Bytes.toBytes(n), out -> OrderedBytes.encodeNumeric(out, n, UP));
      }
      case "boolean" -> {
        boolean b = Boolean.parseBoolean(text);
        yield both(Bytes.toBytes(b), out -> OrderedBytes.encodeInt8(out, (byte) (b ? 1 : 0), UP));
      }
      case "hex" -> {
        byte[] blob = Bytes.fromHex(text);
        yield both(blob, out -> OrderedBytes.encodeBlobVar(out, blob, UP));
      }
      default -> throw new IllegalArgumentException(type);
    };
  }

  private static String both(byte[] plain, Consumer<PositionedByteRange> encoder) {
    PositionedByteRange ordered = new SimplePositionedMutableByteRange(4096);
    encoder.accept(ordered);
    return Bytes.toHex(plain) + " " + Bytes.toHex(ordered.getBytes(), 0, ordered.getPosition());
  }
}
