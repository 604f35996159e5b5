<?xml version="1.0"?>
<configuration>
  <!-- Hadoop's zstd codec needs a native library that Maven does not carry. -->
  <property>
    <name>hbase.io.compress.zstd.codec</name>
    <value>org.apache.hadoop.hbase.io.compress.zstd.ZstdCodec</value>
  </property>
  <!-- No .crc file beside each HFile: HBase is timed at its best. -->
  <property>
    <name>fs.file.impl</name>
    <value>org.apache.hadoop.fs.RawLocalFileSystem</value>
  </property>
</configuration>
