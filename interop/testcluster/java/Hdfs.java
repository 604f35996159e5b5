import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.server.datanode.DataNode;
import org.apache.hadoop.hdfs.server.namenode.EditLogFileOutputStream;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;

/** A namenode and a datanode in one process. The argument is the user who gets a home. */
public final class Hdfs {
  private Hdfs() {}

  public static void main(String[] args) throws Exception {
    DefaultMetricsSystem.setMiniClusterMode(true);
    EditLogFileOutputStream.setShouldSkipFsyncForTesting(true);
    Configuration conf = new HdfsConfiguration();
    NameNode.format(conf);
    NameNode nameNode = new NameNode(conf);
    DataNode dataNode = DataNode.createDataNode(new String[0], conf);
    while (!dataNode.isDatanodeFullyStarted() || nameNode.getNamesystem().getNumLiveDataNodes() == 0) {
      Thread.sleep(50);
    }
    FileSystem fs = FileSystem.get(conf);
    fs.mkdirs(new Path("/tmp"));
    fs.setPermission(new Path("/tmp"), new FsPermission("1777"));
    fs.mkdirs(new Path("/user/" + args[0]));
    fs.setOwner(new Path("/user/" + args[0]), args[0], args[0]);
    fs.mkdirs(new Path("/hbase"));
    fs.setOwner(new Path("/hbase"), "hbase", "hbase");
    Startup.announce("hdfs");
    nameNode.join();
  }
}
