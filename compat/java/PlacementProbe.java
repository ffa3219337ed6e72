import java.util.*;
import org.apache.hadoop.yarn.api.protocolrecords.*;
import org.apache.hadoop.yarn.api.records.*;

/**
 * Where containers go, and what resources they get, on the two nodes that `api.placement` sets up.
 * The argument is the process id of the far node's NodeManager, which the last part stops.
 */
public class PlacementProbe extends Probe {
  static final String NEAR = "localhost", NEAR_RACK = "/near", FAR = "127.0.0.3", FAR_RACK = "/far";
  static final String WIDGET = "example.com/widget", DISK = "disk";
  static final List<String> NONE = List.of();

  public static void main(String[] args) throws Exception {
    part("locality", PlacementProbe::locality);
    part("full-host", PlacementProbe::fullHost);
    part("blacklist", PlacementProbe::blacklists);
    part("heartbeat", PlacementProbe::heartbeats);
    part("types", PlacementProbe::typesAndProfiles);
    part("dominant", PlacementProbe::dominantResource);
    part("custom", PlacementProbe::customResources);
    part("shutdown", () -> shutdown(ProcessHandle.of(Long.parseLong(args[0])).orElseThrow()));
  }

  static ResourceRequest[] relaxed(int priority, String host, String rack, long memory, int count) {
    return new ResourceRequest[] {ask(priority, host, memory, count), ask(priority, rack, memory, count), ask(priority, "*", memory, count)};
  }

  static ResourceRequest[] only(int priority, String host, String rack, long memory, int count) {
    ResourceRequest[] asks = relaxed(priority, host, rack, memory, count);
    return new ResourceRequest[] {asks[0], strict(asks[1]), strict(asks[2])};
  }

  static List<String> hosts(List<Container> containers) {
    return each(containers, c -> c.getNodeId().getHost());
  }

  static void locality() throws Exception {
    see("racks", () -> each(nodes(), node -> node.getNodeId().getHost() + " in " + node.getRackName()));
    Master m = Master.registered();
    int priority = 0;
    for (String[] place : new String[][] {{NEAR, NEAR_RACK}, {FAR, FAR_RACK}}) {
      String host = place[0], rack = place[1];
      int p = priority += 10;
      see("relaxed." + host, () -> m.one(relaxed(p, host, rack, 128, 1)).getNodeId().getHost());
      see("strict." + host, () -> m.one(only(p + 1, host, rack, 128, 1)).getNodeId().getHost());
      see("relaxed." + rack, () -> m.one(ask(p + 2, rack, 128, 1), ask(p + 2, "*", 128, 1)).getNodeId().getHost());
      see("strict." + rack, () -> m.one(ask(p + 3, rack, 128, 1), strict(ask(p + 3, "*", 128, 1))).getNodeId().getHost());
      see("master." + host, () -> container(launched(submit(c ->
          c.setAMContainerResourceRequests(List.of(only(0, host, rack, 128, 1)))), 1).getAMContainerId()).getAssignedNode().getHost());
    }
    see("counts-by-host", () -> hosts(m.want(ask(30, NEAR, 128, 1), ask(30, FAR, 128, 2), strict(ask(30, NEAR_RACK, 128, 1)),
        strict(ask(30, FAR_RACK, 128, 2)), strict(ask(30, "*", 128, 3))).grants(3)));
    see("absent-host-falls-to-its-rack", () -> m.one(
        ask(31, "absent", 128, 1), ask(31, FAR_RACK, 128, 1), strict(ask(31, "*", 128, 1))).getNodeId().getHost());
    say("one-nm-token-for-each-node", each(m.nmTokens, token -> token.getNodeId().getHost()));

    Master absentHost = Master.registered().want(only(1, "absent", NEAR_RACK, 128, 1));
    Master absentRack = Master.registered().want(ask(1, "/absent", 128, 1), strict(ask(1, "*", 128, 1)));
    Master noPlace = Master.registered().want(strict(ask(1, "*", 128, 1)));
    Master noRack = Master.registered().want(ask(1, NEAR, 128, 1), strict(ask(1, "*", 128, 1)));
    see("strict.absent-host", () -> absentHost.grants(0));
    see("strict.absent-rack", () -> absentRack.send(r -> r).getAllocatedContainers().size() + absentRack.granted.size());
    see("strict.nowhere", () -> noPlace.send(r -> r).getAllocatedContainers().size() + noPlace.granted.size());
    see("strict.host-without-its-rack", () -> noRack.send(r -> r).getAllocatedContainers().size() + noRack.granted.size());
    see("relaxing-afterwards", () -> absentHost.one(relaxed(1, "absent", NEAR_RACK, 128, 1)).getResource());
  }

  static void fullHost() throws Exception {
    Container filler = Master.registered().one(only(1, FAR, FAR_RACK, 8192, 1));
    Master m = Master.registered();
    see("relaxed-goes-elsewhere", () -> m.one(relaxed(1, FAR, FAR_RACK, 128, 1)).getNodeId().getHost());
    see("strict-waits", () -> hosts(m.want(only(2, FAR, FAR_RACK, 128, 1)).grants(0)));
    kill(RM, filler.getId().getApplicationAttemptId().getApplicationId());
    see("strict-gets-freed-room", () -> hosts(m.grants(1)));
  }

  static void blacklists() throws Exception {
    Master m = Master.registered();
    see("host", () -> hosts(m.blacklist(List.of(NEAR), NONE).want(ask(1, "*", 128, 2)).grants(2)));
    see("beats-preference", () -> m.one(relaxed(2, NEAR, NEAR_RACK, 128, 1)).getNodeId().getHost());
    see("host-and-other-rack", () -> hosts(m.blacklist(List.of(FAR_RACK), NONE).want(ask(3, "*", 128, 2)).grants(0)));
    say("host-and-other-rack.cluster-nodes", m.last.getNumClusterNodes());
    see("is-of-one-application", () -> Master.registered().one(only(1, NEAR, NEAR_RACK, 128, 1)).getNodeId().getHost());
    see("removal", () -> hosts(m.blacklist(NONE, List.of(NEAR)).grants(2)));
    tries("removing-what-is-not-there", () -> m.blacklist(NONE, List.of("absent", "*")));
    see("added-and-removed-at-once", () -> hosts(m.blacklist(List.of(NEAR), List.of(NEAR)).want(ask(4, "*", 128, 1)).grants(0)));
  }

  static void heartbeats() throws Exception {
    Master m = Master.registered();
    for (float progress : new float[] {7, -1, Float.POSITIVE_INFINITY, Float.NaN, Float.NEGATIVE_INFINITY}) {
      m.send(r -> r.progress(0.5f));
      await(() -> report(m.app).getProgress() == 0.5f);
      m.send(r -> r.progress(progress));
      see("progress." + progress, () -> await(() -> report(m.app).getProgress() != 0.5f) ? report(m.app).getProgress() : null);
    }
    Master managed = Master.managed(submit(RM, app(Master.STAND_IN, c -> {})), 1);
    managed.register();
    for (Master master : List.of(m, managed)) {
      String kind = master == m ? "unmanaged" : "managed";
      master.send(r -> r.trackingUrl("http://localhost:4324/moved"));
      await(() -> report(master.app).getOriginalTrackingUrl().endsWith("moved"));
      master.send(r -> r.progress(0.75f));
      await(() -> report(master.app).getProgress() == 0.75f);
      fields("tracking-url." + kind, report(master.app), "TrackingUrl OriginalTrackingUrl");
    }
    ResourceRequest sizeless = ask(2, "*", 128, 1);
    sizeless.setCapability(null);
    refuses("ask-without-size", () -> m.want(sizeless));
    tries("release-of-unknown-container", () -> m.send(r -> r.releaseList(List.of(ContainerId.newContainerId(m.attempt, 99)))));
    see("nothing-comes-of-these", () -> m.grants(0).size() + m.completed.size());
    managed.finish(FinalApplicationStatus.SUCCEEDED, "");
    see("after-unregistering.ask", () -> managed.want(ask(1, "*", 128, 1)).grants(0));
    see("after-unregistering.again", () -> managed.finish(FinalApplicationStatus.FAILED, "") + " " + ending(managed.app));
    tries("after-unregistering.register", managed::register);
    managed.exit(0);
  }

  /** Disk is shown in millions, whichever unit the server chose. */
  static String whole(Resource r) {
    ResourceInformation disk = r.getResourceInformation(DISK);
    long megabytes = org.apache.hadoop.yarn.util.UnitsConversionUtil.convert(disk.getUnits(), "M", disk.getValue());
    return show(r) + " " + r.getResourceValue(WIDGET) + " widgets " + megabytes + "M disk";
  }

  static void typesAndProfiles() throws Exception {
    see("info", () -> each(RM.getResourceTypeInfo(GetAllResourceTypeInfoRequest.newInstance()).getResourceTypeInfo(),
        t -> t.getName() + " '" + t.getDefaultUnit() + "' " + t.getResourceType()));
    see("maximum", () -> whole(RM.getNewApplication(GetNewApplicationRequest.newInstance()).getMaximumResourceCapability()));
    see("nodes", () -> each(nodes(), node -> node.getNodeId().getHost() + ": " + whole(node.getCapability())));
    var profiles = RM.getResourceProfiles(GetAllResourceProfilesRequest.newInstance()).getResourceProfiles();
    say("profiles", profiles.keySet());
    say("profiles.large", whole(profiles.get("large")));
    say("profiles.maximum", whole(profiles.get("maximum")));
    for (String name : List.of("default", "large", "minimum", "maximum", "absent")) {
      see("profile." + name, () -> RM.getResourceProfile(GetResourceProfileRequest.newInstance(name)).getResource());
    }
    var response = Master.unmanaged(c -> {}).register();
    fields("registration", response, "SchedulerResourceTypes");
    say("registration.types", each(response.getResourceTypes(), ResourceTypeInfo::getName));
    see("registration.profiles", () -> response.getResourceProfiles().keySet());
    see("registration.maximum", () -> whole(response.getMaximumResourceCapability()));
  }

  static ResourceRequest sized(int priority, int count, long memory, int vcores, long widgets) {
    ResourceRequest ask = ask(priority, "*", memory, count);
    Resource size = Resource.newInstance(memory, vcores);
    size.setResourceValue(WIDGET, widgets);
    ask.setCapability(size);
    return ask;
  }

  static void dominantResource() throws Exception {
    Master m = Master.registered();
    Container none = m.one(sized(1, 1, 100, 0, 0));
    say("zero-vcores", none.getResource());
    m.release(none);
    List<Container> all = m.want(sized(2, 4, 128, 3, 0)).grants(4);
    say("vcores-spread-the-grants", each(all, c -> c.getNodeId().getHost() + " " + show(c.getResource())));
    say("headroom", m.last.getAvailableResources());
    fields("usage", report(m.app).getApplicationResourceUsageReport(), "UsedResources ClusterUsagePercentage");
    see("nodes", () -> each(nodes(), NodeReport::getUsed));
    see("vcores-limit-the-grants", () -> m.want(sized(3, 1, 128, 3, 0)).grants(0));
    m.release(all.get(0));
    see("freed-vcores-are-granted", () -> m.until(() -> !m.granted.isEmpty()));
  }

  /** Only the far node has widgets and disk. */
  static void customResources() throws Exception {
    Master m = Master.registered();
    ResourceRequest disk = sized(1, 1, 128, 1, 0);
    disk.getCapability().setResourceInformation(DISK, ResourceInformation.newInstance(DISK, "G", 2));
    disk.setCapability(disk.getCapability());
    see("other-unit", () -> whole(m.one(disk).getResource()));
    tries("above-maximum", () -> m.want(sized(2, 1, 128, 1, 5)));
    tries("negative", () -> m.want(sized(2, 1, 128, 1, -1)));
    List<Container> all = m.want(sized(3, 3, 128, 1, 2)).grants(2);
    say("widgets-limit-the-grants", each(all, c -> c.getNodeId().getHost() + " " + whole(c.getResource())));
    see("used", () -> whole(report(m.app).getApplicationResourceUsageReport().getUsedResources()));
    m.release(all.get(0));
    see("freed-widgets-are-granted", () -> m.until(() -> !m.granted.isEmpty()));
  }

  static void shutdown(ProcessHandle farNode) throws Exception {
    Master m = Master.registered(), bystander = Master.registered();
    Container unused = m.one(only(1, FAR, FAR_RACK, 128, 1));
    farNode.destroy();
    m.until(() -> !m.updatedNodes.isEmpty());
    fields("update", m.updatedNodes.get(0), "NodeId HttpAddress RackName NodeState NodeUpdateType Capability");
    see("every-master-hears", () -> bystander.until(() -> !bystander.updatedNodes.isEmpty()));
    see("grant-ends", () -> m.completion(unused).getExitStatus());
    m.until(() -> m.last.getNumClusterNodes() == 1);
    say("updates", m.updatedNodes.size());
    say("headroom", m.send(r -> r).getAvailableResources());
    see("nodes", () -> each(nodes(), node -> node.getNodeId().getHost() + " " + node.getNodeState()));
    fields("metrics", RM.getClusterMetrics(GetClusterMetricsRequest.newInstance()).getClusterMetrics(),
        "NumNodeManagers NumActiveNodeManagers NumLostNodeManagers NumShutdownNodeManagers");
  }
}
