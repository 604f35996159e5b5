import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.stream.Collectors;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.ResultScanner;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hive.hbase.HBaseSerDe;
import org.apache.hadoop.hive.hbase.ResultWritable;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.HiveMetaStoreClient;
import org.apache.hadoop.hive.metastore.api.Database;
import org.apache.hadoop.hive.metastore.api.FieldSchema;
import org.apache.hadoop.hive.metastore.api.GetTableRequest;
import org.apache.hadoop.hive.metastore.api.Table;
import org.apache.hadoop.hive.metastore.conf.MetastoreConf;
import org.apache.hadoop.hive.metastore.security.HadoopThriftAuthBridge;
import org.apache.hadoop.hive.metastore.utils.MetaStoreUtils;
import org.apache.hadoop.hive.serde2.SerDeUtils;
import org.apache.hbase.thirdparty.com.google.gson.Gson;

/**
 * Hive's metastore, and Hive's own client of it. The arguments are the port, then properties as
 * KEY=VALUE. Each line of input is an operation, a database and a table, and gets one line of JSON.
 */
public final class Metastore {
  private Metastore() {}

  public static void main(String[] args) throws Exception {
    PrintStream replies = System.out;
    System.setOut(System.err);
    Thread.currentThread().setUncaughtExceptionHandler((thread, e) -> halt(e));
    int port = Integer.parseInt(args[0]);
    Configuration conf = MetastoreConf.newMetastoreConf();
    for (String property : List.of(args).subList(1, args.length)) {
      conf.set(property.split("=", 2)[0], property.split("=", 2)[1]);
    }
    Configuration clientConf = new Configuration(conf);
    clientConf.set("metastore.thrift.uris", "thrift://localhost:" + port);
    new Thread(() -> serve(port, conf)).start();
    awaitPort(port);
    HiveMetaStoreClient client = new HiveMetaStoreClient(clientConf);
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = requests.readLine(); line != null; line = requests.readLine()) {
      replies.println(new Gson().toJson(perform(client, line.split(" "))));
    }
    Runtime.getRuntime().halt(0);
  }

  private static void serve(int port, Configuration conf) {
    try {
      HiveMetaStore.startMetaStore(port, HadoopThriftAuthBridge.getBridge(), conf);
    } catch (Throwable e) {
      halt(e);
    }
  }

  private static void halt(Throwable cause) {
    cause.printStackTrace();
    Runtime.getRuntime().halt(1);
  }

  private static void awaitPort(int port) throws InterruptedException {
    while (true) {
      try {
        new Socket("127.0.0.1", port).close();
        return;
      } catch (java.io.IOException e) {
        Thread.sleep(50);
      }
    }
  }

  private static Object perform(HiveMetaStoreClient client, String[] words) throws Exception {
    if (words[0].equals("createDatabase")) {
      Database database = new Database();
      database.setName(words[1]);
      client.createDatabase(database);
      return true;
    }
    if (!client.tableExists(words[1], words[2])) {
      return null;
    }
    Table table = client.getTable(new GetTableRequest(words[1], words[2]));
    switch (words[0]) {
      case "select":
        return select(table);
      case "renameFirstColumn":
        table.getSd().getCols().get(0).setName(words[3]);
        table.putToParameters("comment", "renamed");
        client.alter_table(words[1], words[2], table);
        return true;
      default:
        List<FieldSchema> columns = table.getSd().getCols();
        return Map.of("type", table.getTableType(), "owner", table.getOwner(), "parameters", table.getParameters(),
            "columns", columns.stream().map(c -> c.getName() + " " + c.getType()).collect(Collectors.joining(", ")));
    }
  }

  /** Reads the HBase table as a query would: through the SerDe that the Hive table sets up. */
  private static List<String> select(Table table) throws Exception {
    Configuration conf = HBaseConfiguration.create();
    Properties properties = MetaStoreUtils.getTableMetadata(table);
    HBaseSerDe serDe = (HBaseSerDe) Class.forName(table.getSd().getSerdeInfo().getSerializationLib())
        .getConstructor().newInstance();
    serDe.initialize(conf, properties);
    List<String> rows = new ArrayList<>();
    TableName name = TableName.valueOf(properties.getProperty(HBaseSerDe.HBASE_TABLE_NAME));
    try (Connection hbase = ConnectionFactory.createConnection(conf);
        ResultScanner scanner = hbase.getTable(name).getScanner(new Scan())) {
      for (Result result : scanner) {
        rows.add(SerDeUtils.getJSONString(serDe.deserialize(new ResultWritable(result)), serDe.getObjectInspector()));
      }
    }
    return rows;
  }
}
