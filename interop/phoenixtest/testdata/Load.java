import io.github.hfilekit.HFileKit;
import io.github.hfilekit.Options;
import io.github.hfilekit.Records;
import io.github.hfilekit.Summary;
import java.util.List;
import java.util.Map;

/** Load TABLE SITE STATE STAGING adds a row to a Phoenix table, and prints all its rows. */
public class Load {
  public static void main(String[] args) throws Exception {
    Summary summary = HFileKit.bulkImport(List.of(Map.of("id", 3, "a", "java")),
        table(args).set("state_dir", args[2]).set("staging", args[3]));
    System.out.println("index cells: " + summary.count("index_cells"));
    try (Records records = HFileKit.scan(table(args))) {
      records.forEach(record -> System.out.println(record.get("ID") + " " + record.get("A")));
    }
  }

  private static Options table(String[] args) {
    return new Options().set("phoenix_table", args[0]).set("hbase_site", args[1]);
  }
}
