import java.io.*;
import java.net.*;
import java.nio.file.*;
import java.security.PrivilegedAction;
import java.util.*;
import java.util.concurrent.Callable;
import org.apache.hadoop.ipc.*;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.net.NetUtils;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.*;
import org.apache.hadoop.yarn.api.protocolrecords.*;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.ipc.YarnRPC;
import org.apache.hadoop.yarn.security.YarnAuthorizationProvider;
import org.apache.hadoop.yarn.server.api.*;
import org.apache.hadoop.yarn.server.api.protocolrecords.*;
import org.apache.hadoop.yarn.server.api.records.*;
import org.apache.hadoop.yarn.server.resourcemanager.*;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.QueueMetrics;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler;
import org.apache.hadoop.yarn.util.*;
import org.apache.hadoop.yarn.util.resource.ResourceUtils;

/**
 * Puts a demand on a fresh ResourceManager for each folder of site files, and writes what it settles to.
 * Usage: QueueProbe (apache | PATH OF IRONWOOL) FOLDER... The steps are in each folder's file `demand`.
 *
 * <p>The four nodes are simulated, and beat only while the probe waits for things to settle. So all demand is known
 * before the first grant, and the order of calls does not decide the shares. Apache's ResourceManager runs inside this
 * JVM, which saves a cold start for each file. Both are reached over RPC alone.
 */
public class QueueProbe {
  static final int NODES = 4, NODE_MB = 25 * 1024, NODE_VCORES = 25, NODE_GPUS = 5;
  static final String GPU = "yarn.io/gpu";

  public static void main(String[] args) throws Exception {
    for (int i = 1; i < args.length; i++) new QueueProbe(Path.of(args[i]), args[0]).run();
    System.exit(0);
  }

  final Path folder;
  final String program;
  final YarnConfiguration conf;
  final List<Node> nodes = new ArrayList<>();
  final Map<String, App> apps = new LinkedHashMap<>();
  final Map<String, ApplicationClientProtocol> clients = new HashMap<>();
  final List<Object> proxies = new ArrayList<>();
  ResourceManager apache;
  Process ironwool;
  ResourceTracker tracker;

  QueueProbe(Path folder, String program) throws Exception {
    this.folder = folder;
    this.program = program;
    // Hadoop finds its site files through the thread's class loader.
    Thread.currentThread().setContextClassLoader(
        new URLClassLoader(new java.net.URL[] {folder.toUri().toURL()}, QueueProbe.class.getClassLoader()) {
          @Override public java.net.URL getResource(String name) {
            java.net.URL own = findResource(name);
            return own != null ? own : super.getResource(name);
          }
        });
    conf = new YarnConfiguration();
    ResourceUtils.resetResourceTypes(conf);
  }

  void run() throws Exception {
    try {
      boolean started = program.equals("apache") ? startApache() : startIronwool();
      say("file", started ? "accepted" : "refused");
      if (!started) return;
      tracker = connect(ResourceTracker.class, YarnConfiguration.RM_RESOURCE_TRACKER_ADDRESS, user("node"));
      while (nodes.size() < NODES) nodes.add(new Node());
      await(() -> client("alice").getClusterMetrics(GetClusterMetricsRequest.newInstance())
          .getClusterMetrics().getNumNodeManagers() == NODES
          && (apache == null || apache.getResourceScheduler().getNumClusterNodes() == NODES));
      for (String line : Files.readAllLines(folder.resolve("demand"))) step(line.trim().split(" +"));
      settle();
      for (App app : apps.values()) app.describe();
    } catch (Exception e) {
      e.printStackTrace();
      say("aborted", e.toString().replace('\n', ' '));
    } finally {
      proxies.forEach(RPC::stopProxy);
      for (Node node : nodes) node.port.close();
      if (apache != null) apache.stop();
      if (ironwool != null) ironwool.destroyForcibly().waitFor();
    }
  }

  boolean startApache() {
    DefaultMetricsSystem.shutdown();
    DefaultMetricsSystem.setMiniClusterMode(true);
    QueueMetrics.clearQueueMetrics();
    YarnAuthorizationProvider.destroy();
    apache = new ResourceManager() {
      @Override protected void startWepApp() {}
    };
    try {
      apache.init(new YarnConfiguration(conf));
      apache.start();
      return true;
    } catch (RuntimeException refusal) {
      System.out.println(folder.getFileName() + " is refused: " + refusal);
      return false;
    }
  }

  boolean startIronwool() throws Exception {
    Path log = folder.resolve("rm.log");
    var builder = new ProcessBuilder(program, "resourcemanager").redirectErrorStream(true).redirectOutput(log.toFile());
    builder.environment().put("HADOOP_CONF_DIR", folder.toString());
    builder.environment().remove("YARN_CONF_DIR");
    ironwool = builder.start();
    await(() -> !ironwool.isAlive() || Files.readString(log).contains("serving clients on"));
    if (ironwool.isAlive()) return true;
    if (Files.readString(log).contains("-scheduler.xml:")) return false;
    throw new IOException("it ended without naming a line of the queue file: " + Files.readString(log));
  }

  void step(String[] words) throws Exception {
    switch (words[0]) {
      case "" -> {}
      case "submit" -> apps.put(words[1], new App(words));
      case "settle" -> settle();
      case "await" -> await(() -> round() != null && apps.get(words[1]).held.size() >= Integer.parseInt(words[2]));
      case "kill" -> apps.remove(words[1]).kill();
      case "label" -> label(words[1], words[2].equals("exclusive"), nodes.get(Integer.parseInt(words[3])));
      case "refresh" -> refresh(words[1]);
      case "report" -> { for (String queue : List.of(words).subList(1, words.length)) report(queue); }
      default -> throw new IllegalArgumentException("no such step: " + words[0]);
    }
  }

  /** Apache acts on a heartbeat some time after it has answered it. Ironwool acts before. */
  void settle() throws Exception {
    List<Object> last = null;
    for (int quiet = 0; quiet < (apache == null ? 3 : 12); quiet++) {
      List<Object> now = round();
      if (!now.equals(last)) quiet = 0;
      last = now;
    }
  }

  /** Every node and every master beats once. Gives what each application then has. */
  List<Object> round() throws Exception {
    if (apache != null && apache.getResourceScheduler() instanceof FairScheduler fair) fair.update();
    for (Node node : nodes) node.beat();
    if (apache != null) Thread.sleep(25);
    List<Object> holdings = new ArrayList<>();
    for (App app : apps.values()) holdings.add(app.beat());
    return holdings;
  }

  void label(String name, boolean exclusive, Node node) throws Exception {
    admin().addToClusterNodeLabels(AddToClusterNodeLabelsRequest.newInstance(List.of(NodeLabel.newInstance(name, exclusive))));
    admin().replaceLabelsOnNode(ReplaceLabelsOnNodeRequest.newInstance(Map.of(node.id, Set.of(name))));
    // No node beats, so that all applications have asked before the first grant, as in the other cases.
    await(() -> apache == null || apache.getResourceScheduler().getSchedulerNode(node.id).getPartition().equals(name));
  }

  /** Puts the queue file of this subfolder in place. */
  void refresh(String version) throws Exception {
    for (File file : folder.resolve(version).toFile().listFiles()) {
      Files.move(file.toPath(), folder.resolve(file.getName()), StandardCopyOption.ATOMIC_MOVE);
    }
    try {
      admin().refreshQueues(RefreshQueuesRequest.newInstance());
      say("refresh." + version, "accepted");
    } catch (IOException | YarnException refusal) {
      System.out.println(folder.getFileName() + " " + version + " is refused: " + refusal.getMessage());
      say("refresh." + version, refusal instanceof EOFException || refusal instanceof SocketException ? refusal : "refused");
    }
  }

  void report(String name) throws Exception {
    try {
      QueueInfo queue = client("alice").getQueueInfo(GetQueueInfoRequest.newInstance(name, false, false, false)).getQueueInfo();
      say("queue." + name, queue == null ? "absent" : String.format(Locale.ROOT, "%s %s, capacity %.2f",
          queue.getQueueName(), queue.getQueueState(), queue.getCapacity()));
    } catch (IOException | YarnException refusal) {
      say("queue." + name, refusal(refusal));
    }
  }

  /** An application. With `master=MB` it asks for a master's container alone; without, the probe is its master. */
  class App {
    final Map<String, String> options = new HashMap<>();
    final Map<ContainerId, Resource> held = new HashMap<>();
    final String name;
    final ApplicationClientProtocol client;
    final ApplicationId id;
    ApplicationMasterProtocol master;
    AllocateResponse last;
    boolean admitted;

    App(String[] words) throws Exception {
      name = words[1];
      for (int i = 2; i < words.length; i++) options.put(words[i].split("=")[0], words[i].split("=", 2)[1]);
      client = client(options.getOrDefault("user", "alice"));
      id = client.getNewApplication(GetNewApplicationRequest.newInstance()).getApplicationId();
      try {
        client.submitApplication(SubmitApplicationRequest.newInstance(submission()));
      } catch (IOException | YarnException refusal) {
        say(name + ".admission", refusal(refusal));
        return;
      }
      await(() -> report().getYarnApplicationState().compareTo(YarnApplicationState.ACCEPTED) >= 0);
      ApplicationReport report = report();
      admitted = report.getYarnApplicationState() == YarnApplicationState.ACCEPTED;
      long seconds = report.getApplicationTimeouts().get(ApplicationTimeoutType.LIFETIME).getRemainingTime();
      int priority = report.getPriority().getPriority();
      say(name + ".admission", !admitted ? report.getYarnApplicationState() : report.getQueue()
          + (priority == 0 ? "" : ", priority " + priority) + (seconds < 0 ? "" : ", " + Math.round(seconds / 3600.0) + " hours"));
      if (admitted && options.containsKey("want")) ask();
    }

    int number(String option, int otherwise) {
      return options.containsKey(option) ? Integer.parseInt(options.get(option)) : otherwise;
    }

    ApplicationSubmissionContext submission() {
      var context = Records.newRecord(ApplicationSubmissionContext.class);
      context.setApplicationId(id);
      context.setApplicationName(name);
      context.setQueue(options.get("queue"));
      context.setAMContainerSpec(ContainerLaunchContext.newInstance(null, null, List.of("true"), null, null, null));
      context.setUnmanagedAM(!options.containsKey("master"));
      context.setResource(Resource.newInstance(number("master", 1024), 1));
      if (options.containsKey("priority")) context.setPriority(Priority.newInstance(number("priority", 0)));
      if (options.containsKey("tag")) context.setApplicationTags(Set.of(options.get("tag")));
      if (options.containsKey("hours")) {
        context.setApplicationTimeouts(Map.of(ApplicationTimeoutType.LIFETIME, 3600L * number("hours", 0)));
      }
      return context;
    }

    void ask() throws Exception {
      await(() -> report().getAMRMToken() != null);
      UserGroupInformation attempt = user(name);
      attempt.addToken(ConverterUtils.convertFromYarn(report().getAMRMToken(), address(YarnConfiguration.RM_SCHEDULER_ADDRESS)));
      master = connect(ApplicationMasterProtocol.class, YarnConfiguration.RM_SCHEDULER_ADDRESS, attempt);
      master.registerApplicationMaster(RegisterApplicationMasterRequest.newInstance("localhost", -1, ""));
      Resource size = Resource.newInstance(number("mb", 1024), number("vcores", 1));
      if (options.containsKey("gpus")) size.setResourceValue(GPU, number("gpus", 0));
      try {
        allocate(List.of(ResourceRequest.newInstance(Priority.newInstance(1), "*", size, number("want", 0), true, options.get("label"))));
      } catch (YarnException refusal) {
        say(name + ".ask", refusal(refusal));
        master = null;
      }
    }

    void allocate(List<ResourceRequest> asks) throws Exception {
      last = master.allocate(AllocateRequest.newInstance(last == null ? 0 : last.getResponseId(), 0, asks, List.of(), null));
      last.getAllocatedContainers().forEach(container -> held.put(container.getId(), container.getResource()));
      last.getCompletedContainersStatuses().forEach(status -> held.remove(status.getContainerId()));
    }

    Object beat() throws Exception {
      if (master == null) return admitted && options.containsKey("master") && hasMaster();
      allocate(List.of());
      return List.of(held.size(), last.getAvailableResources());
    }

    boolean hasMaster() throws Exception {
      return report().getApplicationResourceUsageReport().getNumUsedContainers() > 0;
    }

    ApplicationReport report() throws Exception {
      return client.getApplicationReport(GetApplicationReportRequest.newInstance(id)).getApplicationReport();
    }

    void kill() throws Exception {
      await(() -> client.forceKillApplication(KillApplicationRequest.newInstance(id)).getIsKillCompleted());
    }

    void describe() throws Exception {
      if (admitted && options.containsKey("master")) say(name + ".master", hasMaster() ? "granted" : "waits");
      if (master == null) return;
      say(name + ".containers", held.size());
      say(name + ".headroom", last.getAvailableResources().getMemorySize() / number("mb", 1024));
      if (options.containsKey("mb")) {
        say(name + ".sizes", held.values().stream().map(size -> size.getMemorySize() + " MB " + size.getVirtualCores() + " vcores").distinct().toList());
      }
    }
  }

  /** A node that runs nothing. Its port takes connections and never answers, so a master stays where it was granted. */
  class Node {
    final ServerSocket port = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    final NodeId id = NodeId.newInstance("localhost", port.getLocalPort());
    final RegisterNodeManagerResponse keys;
    int responseId;

    Node() throws Exception {
      Resource size = Resource.newInstance(NODE_MB, NODE_VCORES);
      if (ResourceUtils.getResourceTypes().containsKey(GPU)) size.setResourceValue(GPU, NODE_GPUS);
      keys = tracker.registerNodeManager(RegisterNodeManagerRequest.newInstance(id, id.getPort(), size, "3.4.2", List.of(), List.of()));
    }

    void beat() throws Exception {
      var health = NodeHealthStatus.newInstance(true, "", System.currentTimeMillis());
      var status = NodeStatus.newInstance(id, responseId, List.of(), List.of(), health, null, null, null);
      responseId = tracker.nodeHeartbeat(NodeHeartbeatRequest.newInstance(
          status, keys.getContainerTokenMasterKey(), keys.getNMTokenMasterKey(), null)).getResponseId();
    }
  }

  ApplicationClientProtocol client(String name) {
    return clients.computeIfAbsent(name, key -> connect(ApplicationClientProtocol.class, YarnConfiguration.RM_ADDRESS, user(name)));
  }

  ResourceManagerAdministrationProtocol admin() {
    return connect(ResourceManagerAdministrationProtocol.class, YarnConfiguration.RM_ADMIN_ADDRESS, user("admin"));
  }

  <T> T connect(Class<T> protocol, String key, UserGroupInformation caller) {
    proxies.add(caller.doAs((PrivilegedAction<Object>) () -> YarnRPC.create(conf).getProxy(protocol, address(key), conf)));
    return protocol.cast(proxies.get(proxies.size() - 1));
  }

  InetSocketAddress address(String key) {
    return NetUtils.createSocketAddr(conf.get(key));
  }

  static UserGroupInformation user(String name) {
    return UserGroupInformation.createRemoteUser(name);
  }

  static String refusal(Exception e) {
    return "throws " + (e instanceof RemoteException remote ? remote.getClassName() : e.getClass().getName());
  }

  static void await(Callable<Boolean> condition) throws Exception {
    for (long end = System.nanoTime() + 30_000_000_000L; !condition.call(); Thread.sleep(10)) {
      if (System.nanoTime() > end) throw new java.util.concurrent.TimeoutException();
    }
  }

  void say(String name, Object value) throws IOException {
    String line = folder.getFileName() + "." + name + " = " + value + "\n";
    Files.writeString(Path.of("transcript"), line, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
  }
}
