import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.LocalDirAllocator;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.service.Service;
import org.apache.hadoop.util.ApplicationClassLoader;
import org.apache.hadoop.util.ReflectionUtils;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.api.ApplicationInitializationContext;
import org.apache.hadoop.yarn.server.api.ApplicationTerminationContext;
import org.apache.hadoop.yarn.server.api.AuxiliaryLocalPathHandler;
import org.apache.hadoop.yarn.server.api.AuxiliaryService;
import org.apache.hadoop.yarn.server.api.ContainerInitializationContext;
import org.apache.hadoop.yarn.server.api.ContainerTerminationContext;
import org.apache.hadoop.yarn.server.api.ContainerType;

/**
 * Runs Java auxiliary services for a NodeManager, which speaks to it over the socket that is its
 * standard input. Each request and each answer is a line: a verb, and then words in base64.
 *
 * <p>The binary embeds ServiceHost.class, so that nodes need only a JRE and builds need no JDK. It
 * must stay one class. After a change, run {@code INTEROP_RECORD=1 compat/check services.host_class}.
 */
public final class ServiceHost implements AuxiliaryLocalPathHandler {
  private final Configuration site = new YarnConfiguration();
  private final LocalDirAllocator disks = new LocalDirAllocator(YarnConfiguration.NM_LOCAL_DIRS);
  private final Map<String, AuxiliaryService> services = new LinkedHashMap<>();
  private final Map<String, ClassLoader> loaders = new LinkedHashMap<>();

  public static void main(String[] arguments) {
    Thread.setDefaultUncaughtExceptionHandler(
        (thread, fault) -> {
          fault.printStackTrace();
          // A service without this thread may look well and serve nobody.
          if (fault instanceof Error) {
            Runtime.getRuntime().halt(1);
          }
        });
    int status = 1;
    try {
      new ServiceHost().serve();
      status = 0;
    } catch (Throwable fault) {
      fault.printStackTrace();
    } finally {
      // The threads of services would keep the process alive.
      System.exit(status);
    }
  }

  /** One thread does everything, so a service that hangs in a call also fails the next ping. */
  private void serve() throws IOException {
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, US_ASCII));
    OutputStream answers = new FileOutputStream(FileDescriptor.in);
    for (String line = requests.readLine(); line != null; line = requests.readLine()) {
      String[] request = line.split(" ", -1);
      String answer;
      try {
        answer = "ok" + carryOut(request[0], Arrays.copyOfRange(request, 1, request.length));
      } catch (Throwable fault) {
        fault.printStackTrace();
        answer = "failed" + word(fault.toString());
      }
      answers.write((answer + "\n").getBytes(US_ASCII));
    }
    tellAll("stop", new String[0]);
  }

  private String carryOut(String verb, String[] words) throws Exception {
    if (verb.equals("set")) {
      site.set(text(words[0]), text(words[1]));
    } else if (verb.equals("start")) {
      return start(words);
    } else if (verb.equals("ping")) {
      for (AuxiliaryService service : services.values()) {
        if (!service.isInState(Service.STATE.STARTED)) {
          throw new IllegalStateException(service.getName() + " has stopped");
        }
      }
    } else {
      tellAll(verb, words);
    }
    return "";
  }

  /**
   * Takes the name, class, classpath, system classes and recovery folder, and then keys and values
   * for this service alone. Gives whether it has metadata, the metadata, and the keys and values of
   * the ports that it chose.
   */
  private String start(String[] words) throws Exception {
    String name = text(words[0]);
    ClassLoader loader = ServiceHost.class.getClassLoader();
    if (!words[2].isEmpty()) {
      List<String> shared = new ArrayList<>();
      if (!words[3].isEmpty()) {
        shared.addAll(Arrays.asList(text(words[3]).split(",")));
      }
      loader = new ApplicationClassLoader(text(words[2]), loader, shared);
    }
    Thread.currentThread().setContextClassLoader(loader);
    Configuration own = new Configuration(site);
    own.setClassLoader(loader);
    for (int at = 5; at < words.length; at += 2) {
      own.set(text(words[at]), text(words[at + 1]));
    }
    Class<?> found = Class.forName(text(words[1]), true, loader);
    AuxiliaryService service =
        ReflectionUtils.newInstance(found.asSubclass(AuxiliaryService.class), own);
    service.setAuxiliaryLocalPathHandler(this);
    service.setRecoveryPath(new Path(text(words[4])));
    service.init(new Configuration(own));
    service.start();
    services.put(name, service);
    loaders.put(name, loader);
    return metadata(service) + chosenPorts(own, service.getConfig());
  }

  private static String metadata(AuxiliaryService service) {
    ByteBuffer metadata = service.getMetaData();
    if (metadata == null) {
      return word("absent") + word("");
    }
    ByteBuffer whole = metadata.duplicate();
    whole.rewind();
    byte[] bytes = new byte[whole.remaining()];
    whole.get(bytes);
    return word("present") + " " + Base64.getEncoder().encodeToString(bytes);
  }

  /** A service that is given port 0 writes the real one into its configuration. */
  private static String chosenPorts(Configuration given, Configuration running) {
    String words = "";
    for (Map.Entry<String, String> entry : given) {
      String key = entry.getKey();
      if (key.endsWith("port") && "0".equals(given.getTrimmed(key))) {
        words += word(key) + word(running.get(key, "0"));
      }
    }
    return words;
  }

  /** As in Apache's NodeManager, an exception of one service is logged and harms no other. */
  private void tellAll(String verb, String[] words) {
    for (String name : services.keySet()) {
      Thread.currentThread().setContextClassLoader(loaders.get(name));
      try {
        tell(name, verb, words);
      } catch (Throwable fault) {
        System.err.println("The auxiliary service " + name + " failed at " + verb + ":");
        fault.printStackTrace();
      }
    }
  }

  private void tell(String name, String verb, String[] words) {
    AuxiliaryService service = services.get(name);
    if (verb.equals("stop")) {
      service.stop();
    } else if (verb.equals("application-data")) {
      if (name.equals(text(words[2]))) {
        ApplicationId id = ApplicationId.fromString(text(words[0]));
        ByteBuffer data = ByteBuffer.wrap(Base64.getDecoder().decode(words[3]));
        service.initializeApplication(new ApplicationInitializationContext(text(words[1]), id, data));
      }
    } else if (verb.equals("application-ended")) {
      ApplicationId id = ApplicationId.fromString(text(words[0]));
      service.stopApplication(new ApplicationTerminationContext(id));
    } else {
      ContainerId id = ContainerId.fromString(text(words[0]));
      String user = text(words[1]);
      Resource size =
          Resource.newInstance(Long.parseLong(text(words[2])), Integer.parseInt(text(words[3])));
      ContainerType type = ContainerType.valueOf(text(words[4]));
      if (verb.equals("container-started")) {
        service.initializeContainer(new ContainerInitializationContext(user, id, size, type));
      } else {
        service.stopContainer(new ContainerTerminationContext(user, id, size, type));
      }
    }
  }

  private static String text(String word) {
    return new String(Base64.getDecoder().decode(word), UTF_8);
  }

  private static String word(String text) {
    return " " + Base64.getEncoder().encodeToString(text.getBytes(UTF_8));
  }

  @Override
  public Path getLocalPathForRead(String path) throws IOException {
    return disks.getLocalPathToRead(path, site);
  }

  @Override
  public Iterable<Path> getAllLocalPathsForRead(String path) throws IOException {
    return disks.getAllLocalPathsToRead(path, site);
  }

  @Override
  public Path getLocalPathForWrite(String path) throws IOException {
    return disks.getLocalPathForWrite(path, site);
  }

  @Override
  public Path getLocalPathForWrite(String path, long size) throws IOException {
    return disks.getLocalPathForWrite(path, size, site, false);
  }
}
