import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Stream;
import javax.security.sasl.Sasl;
import org.apache.hadoop.security.SaslPropertiesResolver;
import org.apache.hadoop.security.SaslRpcServer.QualityOfProtection;

/** Has the datanode offer only the levels that a file names, so that one cluster serves to test each. */
public final class ChosenProtection extends SaslPropertiesResolver {
  @Override
  public Map<String, String> getServerProperties(InetAddress client) {
    Map<String, String> properties = new HashMap<>(getDefaultProperties());
    try {
      String[] levels = Files.readString(Path.of("datanode-protection")).split(",");
      properties.put(Sasl.QOP,
          String.join(",", Stream.of(levels).map(level -> QualityOfProtection.valueOf(level).getSaslQop()).toList()));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return properties;
  }
}
