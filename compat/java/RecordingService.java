import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.apache.hadoop.yarn.server.api.*;

/** An auxiliary service that listens on a port, and writes what it is told into its recovery folder. */
public class RecordingService extends AuxiliaryService {
  private ServerSocket socket;

  public RecordingService() {
    super("recorder");
  }

  @Override
  protected void serviceStart() throws IOException {
    socket = new ServerSocket(getConfig().getInt("recorder.port", -1), 1, InetAddress.getLoopbackAddress());
    getConfig().setInt("recorder.port", socket.getLocalPort());
    record("start", socket.getLocalPort(), getClass().getClassLoader().getClass().getSimpleName());
  }

  @Override
  protected void serviceStop() {
    System.err.println("the recorder has stopped");
  }

  @Override
  public ByteBuffer getMetaData() {
    return StandardCharsets.UTF_8.encode("port " + socket.getLocalPort());
  }

  @Override
  public void initializeApplication(ApplicationInitializationContext application) {
    String data = StandardCharsets.UTF_8.decode(application.getApplicationDataForService()).toString();
    record("application", application.getApplicationId(), application.getUser(), data);
    throw new IllegalStateException("an exception of a service harms nobody");
  }

  @Override
  public void stopApplication(ApplicationTerminationContext application) {
    record("application-end", application.getApplicationId());
  }

  @Override
  public void initializeContainer(ContainerInitializationContext container) {
    record("container", container.getContainerType(), container.getResource().getMemorySize());
  }

  @Override
  public void stopContainer(ContainerTerminationContext container) {
    String folder = "usercache/" + container.getUser();
    try {
      record("container-end", getAuxiliaryLocalPathHandler().getLocalPathForRead(folder));
    } catch (IOException fault) {
      throw new UncheckedIOException(fault);
    }
  }

  private void record(String event, Object... details) {
    StringBuilder line = new StringBuilder(event);
    for (Object detail : details) {
      line.append(' ').append(detail);
    }
    try {
      Path record = Path.of(getRecoveryPath().toString(), "record");
      Files.writeString(record, line.append('\n'), StandardOpenOption.CREATE, StandardOpenOption.APPEND);
    } catch (IOException fault) {
      throw new UncheckedIOException(fault);
    }
  }
}
