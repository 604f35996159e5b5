import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** The witness's operations on files. */
final class HdfsFiles {
  private HdfsFiles() {}

  static List<Map<String, Object>> list(FileSystem fs, Path path) throws IOException {
    List<Map<String, Object>> found = new ArrayList<>();
    for (FileStatus file : fs.exists(path) ? fs.listStatus(path) : new FileStatus[0]) {
      found.add(Map.of("path", file.getPath().toUri().getPath(), "isDir", file.isDirectory(), "size", file.getLen(),
          "owner", file.getOwner(), "mode", file.getPermission().toShort()));
      if (file.isDirectory()) {
        found.addAll(list(fs, file.getPath()));
      }
    }
    return found;
  }

  static String read(FileSystem fs, Path path) throws IOException {
    try (InputStream in = fs.open(path)) {
      return Base64.getEncoder().encodeToString(in.readAllBytes());
    }
  }

  static void write(FileSystem fs, Path path, String data, String owner) throws IOException {
    mkdirs(fs, path.getParent(), owner);
    try (OutputStream out = fs.create(path)) {
      out.write(Base64.getDecoder().decode(data));
    }
    fs.setOwner(path, owner, owner);
  }

  static void mkdirs(FileSystem fs, Path path, String owner) throws IOException {
    if (!fs.exists(path)) {
      mkdirs(fs, path.getParent(), owner);
      fs.mkdirs(path);
      fs.setOwner(path, owner, owner);
    }
  }
}
