import java.io.*;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;
import org.apache.hadoop.util.ToolRunner;
import org.apache.hadoop.yarn.api.protocolrecords.*;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.client.cli.RMAdminCLI;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.api.ResourceManagerAdministrationProtocol;
import org.apache.hadoop.yarn.server.api.protocolrecords.*;

/**
 * `rmadmin` on a cluster of three nodes, which all leave it in the end. The command is Apache's, in
 * this JVM, unless the argument names another program.
 */
public class OperationsProbe extends Probe {
  static final String A = "localhost", B = "127.0.0.3", C = "127.0.0.4";
  static final ResourceManagerAdministrationProtocol ADMIN =
      connect(ResourceManagerAdministrationProtocol.class, CONF.get(YarnConfiguration.RM_ADMIN_ADDRESS), USER, null);
  static String program;

  public static void main(String[] args) throws Exception {
    program = args.length > 0 ? args[0] : null;
    part("command", OperationsProbe::command);
    part("priority", OperationsProbe::priority);
    part("resize", OperationsProbe::resize);
    part("file", OperationsProbe::file);
    part("drain", OperationsProbe::drain);
    part("timeout", OperationsProbe::timeout);
    part("force", OperationsProbe::force);
    System.exit(0);
  }

  /** Gives the exit code, and for a success the last line of stdout. */
  static String rmadmin(String line) throws Exception {
    String[] words = line.split(" ");
    var printed = new ByteArrayOutputStream();
    int code;
    if (program == null) {
      PrintStream out = System.out;
      System.setOut(new PrintStream(printed, true));
      try {
        code = ToolRunner.run(new RMAdminCLI(), words) & 0xff;
      } finally {
        System.setOut(out);
      }
    } else {
      var command = new ArrayList<>(List.of(program, "rmadmin"));
      command.addAll(List.of(words));
      Process process = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
      process.getInputStream().transferTo(printed);
      code = process.waitFor();
    }
    String last = printed.toString().lines().reduce("", (earlier, later) -> later);
    return code == 0 ? ("exit 0 " + last.replaceAll("in \\d+ seconds", "in N seconds")).strip() : "exit " + code;
  }

  static NodeReport node(String host) throws Exception {
    return nodes().stream().filter(node -> node.getNodeId().getHost().equals(host)).findAny().orElseThrow();
  }

  static void awaitState(String host, NodeState state) throws Exception {
    await(() -> nodes(state).stream().anyMatch(node -> node.getNodeId().getHost().equals(host)));
  }

  static Resource awaitMemory(String host, long memory) throws Exception {
    await(() -> node(host).getCapability().getMemorySize() == memory);
    return node(host).getCapability();
  }

  static void exclude(String hosts) throws Exception {
    Files.writeString(DIR.resolve("exclude.xml"), "<hosts>" + hosts + "</hosts>");
  }

  static String host(String name) {
    return "<host><name>" + name + "</name></host>";
  }

  static List<String> draining() throws Exception {
    var reply = ADMIN.checkForDecommissioningNodes(CheckForDecommissioningNodesRequest.newInstance());
    return each(reply.getDecommissioningNodes(), NodeId::getHost);
  }

  static String counts() throws Exception {
    var all = RM.getClusterMetrics(GetClusterMetricsRequest.newInstance()).getClusterMetrics();
    return all.getNumNodeManagers() + " nodes, " + all.getNumActiveNodeManagers() + " active, " + all.getNumDecommissioningNodeManagers()
        + " decommissioning, " + all.getNumDecommissionedNodeManagers() + " decommissioned";
  }

  /** Starts a container on the host, and waits until the ResourceManager must have heard of that. */
  static Container runOn(Master master, String host) throws Exception {
    Container container = master.one(ask(1, host, 1024, 1), strict(ask(1, "/default-rack", 1024, 1)), strict(ask(1, "*", 1024, 1)));
    Path sign = DIR.resolve(container.getId().toString());
    master.start(container, launch("touch " + sign + "; exec " + SLEEP));
    await(() -> Files.exists(sign));
    master.grants(0);
    return container;
  }

  static String update(Master master, String host, NodeState state) throws Exception {
    NodeReport report = master.until(() -> master.updatedNodes.stream()
        .filter(node -> node.getNodeId().getHost().equals(host) && node.getNodeState() == state).findAny().orElse(null));
    master.updatedNodes.clear();
    return report.getNodeUpdateType() + (state == NodeState.DECOMMISSIONING ? " within " + report.getDecommissioningTimeout() : "");
  }

  static void command() throws Exception {
    for (String line : List.of("-getGroups", "-getGroups bob", "-getGroups bob nobody-at-all", "-refreshNodes", "-refreshNodes -g 5",
        "-refreshNodes -g soon -server", "-refreshNodes -g -2 -server", "-refreshNodes -g 5 -client", "-refreshNodes -graceful -server",
        "-refreshNodesResources", "-updateNodeResource absent:1 1024 1", "-updateNodeResource absent 1024 1")) {
      say(line, rmadmin(line));
    }
    for (String size : List.of("1024", "1024 -1", "1024 1 2 3", "memory-mb=1Gi,absent=1", "memory-mb")) {
      say("-updateNodeResource " + size, rmadmin("-updateNodeResource " + node(A).getNodeId() + " " + size));
    }
    var stranger = connect(ResourceManagerAdministrationProtocol.class, CONF.get(YarnConfiguration.RM_ADMIN_ADDRESS), "bob", null);
    tries("stranger.refreshNodes", () -> stranger.refreshNodes(RefreshNodesRequest.newInstance()));
    tries("stranger.check", () -> stranger.checkForDecommissioningNodes(CheckForDecommissioningNodesRequest.newInstance()));
    refuses("stranger.getGroups", () -> stranger.getGroupsForUser("bob"));
    var option = ResourceOption.newInstance(mb(1024), -1);
    var request = UpdateNodeResourceRequest.newInstance(Map.of(node(A).getNodeId(), option, NodeId.newInstance("absent", 1), option));
    tries("partly-unknown", () -> ADMIN.updateNodeResource(request));
    say("partly-unknown.size", node(A).getCapability());
  }

  static void priority() throws Exception {
    Callable<Priority> given = () -> report(submit(c -> { c.setUnmanagedAM(true); c.setPriority(Priority.newInstance(9)); })).getPriority();
    Path site = DIR.resolve("conf/yarn-site.xml");
    String property = "<property><name>" + YarnConfiguration.MAX_CLUSTER_LEVEL_APPLICATION_PRIORITY + "</name><value>5</value></property>";
    Files.writeString(site, Files.readString(site).replace("</configuration>", property + "</configuration>"));
    see("before", given);
    say("refresh", rmadmin("-refreshClusterMaxPriority"));
    see("after", given);
  }

  static void resize() throws Exception {
    Master master = Master.registered();
    Container older = runOn(master, A), younger = runOn(master, A);
    String update = "-updateNodeResource " + node(A).getNodeId();
    say("without-timeout", rmadmin(update + " 512 2"));
    say("without-timeout.size", awaitMemory(A, 512));
    master.grants(0);
    say("without-timeout.ended", master.completed.size());
    say("with-timeout", rmadmin(update + " memory-mb=1Gi,vcores=3 2000"));
    say("with-timeout.size", awaitMemory(A, 1024));
    PreemptionMessage notice = master.until(() -> master.last.getPreemptionMessage());
    say("with-timeout.notice", each(notice.getContract().getContainers(), c -> c.getId().equals(younger.getId()) ? "younger" : "older"));
    say("with-timeout.status", master.completion(younger).getExitStatus());
    master.grants(0);
    say("with-timeout.ended", master.completed.size());
    say("at-once", rmadmin(update + " 0 0 0"));
    say("at-once.status", master.completion(older).getExitStatus());
    say("back", rmadmin(update + " 8192 8"));
    say("back.size", awaitMemory(A, 8192));
  }

  static void file() throws Exception {
    String prefix = "<property><name>yarn.resource.dynamic.", id = node(B).getNodeId().toString();
    Files.writeString(DIR.resolve("conf/dynamic-resources.xml"), "<configuration>" + prefix + "nodes</name><value>" + id + "</value></property>"
        + prefix + id + ".memory</name><value>4096</value></property></configuration>");
    say("refresh", rmadmin("-refreshNodesResources"));
    say("size", awaitMemory(B, 4096));
  }

  static void drain() throws Exception {
    Master master = Master.registered();
    Container container = runOn(master, B);
    exclude(host(B));
    say("begin", rmadmin("-refreshNodes -g 600 -server"));
    say("begin.update", update(master, B, NodeState.DECOMMISSIONING));
    say("begin.listed", draining());
    say("begin.counts", counts());
    say("begin.size", awaitMemory(B, 1024));
    master.want(ask(2, B, 1024, 1), strict(ask(2, "/default-rack", 1024, 1)), strict(ask(2, "*", 1024, 1)));
    say("begin.grants", master.grants(0).size());

    exclude("");
    say("recommission", rmadmin("-refreshNodes"));
    say("recommission.update", update(master, B, NodeState.RUNNING));
    say("recommission.size", awaitMemory(B, 4096));
    master.release(master.grants(1).get(0));

    exclude(host(B));
    ADMIN.refreshNodes(RefreshNodesRequest.newInstance(DecommissionType.GRACEFUL));
    say("default-timeout.update", update(master, B, NodeState.DECOMMISSIONING));
    master.stop(container.getId());
    say("stopped.status", master.completion(container).getExitStatus());
    master.grants(0);
    say("stopped.state", node(B).getNodeState());
    master.finish(FinalApplicationStatus.SUCCEEDED, "");
    say("finished", rmadmin("-refreshNodes -g 600 -client"));
    awaitState(B, NodeState.DECOMMISSIONED);
    say("finished.listed", draining());
    say("finished.counts", counts());
  }

  static void timeout() throws Exception {
    Master master = Master.registered();
    Container container = runOn(master, C);
    exclude(host(B) + "<host><name>" + C + "</name><timeout>2</timeout></host>");
    say("refresh", rmadmin("-refreshNodes -g 600 -client"));
    say("status", master.completion(container).getExitStatus());
    say("update", update(master, C, NodeState.DECOMMISSIONED));
  }

  /** The node is named by its address. */
  static void force() throws Exception {
    Master master = Master.registered();
    Container container = runOn(master, A);
    exclude(host(B + ", " + C + ",127.0.0.1"));
    say("refresh", rmadmin("-refreshNodes -g -server"));
    awaitState(A, NodeState.DECOMMISSIONING);
    ADMIN.refreshNodes(RefreshNodesRequest.newInstance(DecommissionType.FORCEFUL));
    say("status", master.completion(container).getExitStatus());
    awaitState(A, NodeState.DECOMMISSIONED);
    say("counts", counts());
  }
}
