import io.github.hfilekit.HFileKit;
import io.github.hfilekit.HFileKitException;
import io.github.hfilekit.Options;
import io.github.hfilekit.Records;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;

/**
 * Scanning TABLE SNAPSHOT writes a value of each type to that table of the cluster in HBASE_CONF_DIR, and reads it back.
 * It then reads the snapshot.
 */
public final class Scanning {
  private Scanning() {}

  public static void main(String[] args) throws Exception {
    Map<String, Object> full = new HashMap<>(); // Each field is named after its type.
    full.put("long", 2L);
    full.put("string", "Zo\u00EB");
    full.put("short", (short) -3);
    full.put("int", -4);
    full.put("float", 1.5f);
    full.put("double", 1e-7);
    full.put("decimal", new BigDecimal("-1234567890123456789012345678901234567890.50"));
    full.put("boolean", true);
    full.put("timestamp", Instant.ofEpochMilli(1_700_000_000_123L));
    full.put("binary", new byte[] {0, -1});
    Map<String, Object> sparse = new HashMap<>(Collections.singletonMap("long", 1L));
    sparse.put("boolean", false);
    Map<String, String> types = new HashMap<>();
    full.keySet().forEach(name -> types.put(name, name));
    HFileKit.put(Arrays.asList(full, sparse), new Options().set("table", args[0]).set("row_key", "long").set("type", types));

    Options table = new Options().set("table", args[0]);
    try (Records records = HFileKit.scan(table)) {
      Check.that(records.next().equals(sparse), "the first record differs");
      Map<String, Object> got = records.next();
      Check.that(Arrays.equals((byte[]) got.remove("binary"), (byte[]) full.remove("binary")), "the bytes differ");
      Check.that(got.equals(full) && !records.hasNext(), got);
    }
    try (Records records = HFileKit.scan(table)) {
      Thread.currentThread().interrupt();
      Check.fails(UncheckedIOException.class, "interrupted", records::hasNext);
      Check.that(Thread.interrupted(), "the interrupt is lost");
    }
    Check.fails(HFileKitException.class, "--key", () -> HFileKit.scan(table.set("key", "x")));
    Check.that(HFileKit.export(table.set("key", 2).set("count", true)).rows() == 1, "the count is wrong");

    Options snapshot = new Options().inputs(args[1]).set("no_catalog", true).set("type", "*=string");
    try (Records records = HFileKit.scan(snapshot)) {
      Check.that(records.next().get("cf:name").equals("Ada"), "the snapshot's first record differs");
      Check.that(records.next().get("row").equals("b") && !records.hasNext(), "the snapshot's second record differs");
    }
    Check.that(HFileKit.export(snapshot.set("out", "snapshot.parquet")).rows() == 2, "the export lacks rows");
  }
}
