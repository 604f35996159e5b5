import com.github.luben.zstd.ZstdInputStream;
import java.io.BufferedInputStream;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.KeyValue;

/** Answers requests, one a line: a verb, then KEY=VALUE fields, separated by tabs. */
public final class Judge {
  private static List<KeyValue> cells = List.of();

  private Judge() {}

  public static void main(String[] args) throws IOException {
    Configuration.addDefaultResource("judge-site.xml");
    Configuration conf = HBaseConfiguration.create();
    PrintStream replies = System.out;
    System.setOut(System.err);
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = requests.readLine()) != null; ) {
      String[] fields = line.split("\t");
      Map<String, String> request = new HashMap<>();
      for (int i = 1; i < fields.length; i++) {
        String[] pair = fields[i].split("=", 2);
        request.put(pair[0], pair[1]);
      }
      try {
        replies.println("ok " + answer(new Configuration(conf), fields[0], request));
      } catch (Exception | AssertionError e) {
        StringWriter trace = new StringWriter();
        e.printStackTrace(new PrintWriter(trace));
        replies.println("error " + trace.toString().replace('\n', ' '));
      }
    }
    System.exit(0);
  }

  /** Returns the nanoseconds that the work took. */
  private static long answer(Configuration conf, String verb, Map<String, String> request) throws IOException {
    long start = System.nanoTime();
    switch (verb) {
      case "cells" -> cells = readCells(request.get("path"));
      case "write" -> start = Writing.write(conf, request, cells);
      case "check" -> Reading.check(conf, request.get("path"), cells);
      case "scan" -> Reading.count(conf, request.get("path"), cells.size());
      case "unzstd" -> unzstd(Path.of(request.get("path")));
      default -> throw new IllegalArgumentException(verb);
    }
    return System.nanoTime() - start;
  }

  /** Replaces plain frames by their content, streaming through the C library as Hadoop's native codec does. */
  private static void unzstd(Path path) throws IOException {
    try (ZstdInputStream in = new ZstdInputStream(new ByteArrayInputStream(Files.readAllBytes(path)))) {
      Files.write(path, in.readAllBytes());
    }
  }

  /** Reads serialised KeyValues, each after its length. */
  private static List<KeyValue> readCells(String path) throws IOException {
    List<KeyValue> read = new ArrayList<>();
    try (DataInputStream in = new DataInputStream(new BufferedInputStream(new FileInputStream(path)))) {
      while (in.available() > 0) {
        byte[] bytes = in.readNBytes(in.readInt());
        read.add(new KeyValue(bytes, 0, bytes.length));
      }
    }
    return read;
  }
}
