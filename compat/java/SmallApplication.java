import java.io.File;
import java.util.*;
import org.apache.hadoop.util.VersionInfo;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateResponse;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.client.api.*;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/**
 * A client and a master that use only what every Hadoop 3 has in hadoop-yarn-client.
 *
 * <p>`client CLASSES JARS` submits this class as a master, which runs three containers. Each prints the master's release.
 */
public class SmallApplication {
  static final YarnConfiguration CONF = new YarnConfiguration();
  static final int CONTAINERS = 3;

  public static void main(String[] args) throws Exception {
    if (args[0].equals("client")) client(new File(args[1]), args[2]);
    else master();
  }

  static ContainerLaunchContext launch(Map<String, LocalResource> files, Map<String, String> environment, String command) {
    return ContainerLaunchContext.newInstance(files, environment, List.of(command + " ><LOG_DIR>/stdout 2><LOG_DIR>/stderr"), null, null, null);
  }

  static void client(File classes, String jars) throws Exception {
    try (YarnClient yarn = YarnClient.createYarnClient()) {
      yarn.init(CONF);
      yarn.start();
      System.out.println("nodes: " + yarn.getNodeReports(NodeState.RUNNING).size());
      System.out.println("queue: " + yarn.getQueueInfo("default").getQueueState());
      LocalResource code = LocalResource.newInstance(URL.newInstance("file", null, -1, classes.getPath()),
          LocalResourceType.FILE, LocalResourceVisibility.APPLICATION, classes.length(), classes.lastModified());
      ApplicationSubmissionContext context = yarn.createApplication().getApplicationSubmissionContext();
      context.setResource(Resource.newInstance(512, 1));
      context.setMaxAppAttempts(1);
      context.setAMContainerSpec(launch(Map.of("classes", code), Map.of("CLASSPATH", "{{HADOOP_CONF_DIR}}<CPS>classes<CPS>" + jars),
          "{{JAVA_HOME}}/bin/java -Xmx256m -XX:TieredStopAtLevel=1 SmallApplication master"));
      ApplicationId app = yarn.submitApplication(context);
      ApplicationReport report;
      while ((report = yarn.getApplicationReport(app)).getFinalApplicationStatus() == FinalApplicationStatus.UNDEFINED) Thread.sleep(100);
      System.out.println("ending: " + report.getFinalApplicationStatus() + " " + report.getDiagnostics());
    }
  }

  static void master() throws Exception {
    try (AMRMClient<AMRMClient.ContainerRequest> rm = AMRMClient.createAMRMClient(); NMClient nm = NMClient.createNMClient()) {
      rm.init(CONF);
      rm.start();
      nm.init(CONF);
      nm.start();
      rm.registerApplicationMaster("localhost", -1, "");
      var request = new AMRMClient.ContainerRequest(Resource.newInstance(128, 1), null, null, Priority.newInstance(0));
      for (int i = 0; i < CONTAINERS; i++) rm.addContainerRequest(request);
      List<Integer> exits = new ArrayList<>();
      for (; exits.size() < CONTAINERS; Thread.sleep(100)) {
        AllocateResponse response = rm.allocate((float) exits.size() / CONTAINERS);
        for (Container container : response.getAllocatedContainers()) {
          nm.startContainer(container, launch(Map.of(), Map.of(), "echo started by " + VersionInfo.getVersion()));
        }
        for (ContainerStatus status : response.getCompletedContainersStatuses()) exits.add(status.getExitStatus());
      }
      boolean succeeded = exits.stream().allMatch(exit -> exit == 0);
      rm.unregisterApplicationMaster(succeeded ? FinalApplicationStatus.SUCCEEDED : FinalApplicationStatus.FAILED, "exits " + exits, null);
    }
  }
}
