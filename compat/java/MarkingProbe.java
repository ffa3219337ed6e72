import static org.apache.hadoop.yarn.api.resource.PlacementConstraints.*;
import static org.apache.hadoop.yarn.api.resource.PlacementConstraints.PlacementTargets.*;

import java.util.*;
import org.apache.hadoop.yarn.api.protocolrecords.*;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.api.resource.PlacementConstraint.AbstractConstraint;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.security.ContainerTokenIdentifier;
import org.apache.hadoop.yarn.server.api.ResourceManagerAdministrationProtocol;
import org.apache.hadoop.yarn.server.api.protocolrecords.*;

/**
 * Node labels, node attributes and placement constraints, on the clusters of the `marking` group.
 * Node A has a rack to itself, and B and C share one. With an argument, the nodes mark themselves.
 */
public class MarkingProbe extends Probe {
  static final String A = "localhost", B = "127.0.0.3", C = "127.0.0.4";
  static final ResourceManagerAdministrationProtocol ADMIN = admin("admin");
  static long lastRequest;

  public static void main(String[] args) throws Exception {
    if (args.length > 0) {
      part("distributed", MarkingProbe::distributed);
      part("processor", MarkingProbe::processor);
      return;
    }
    part("attributes", MarkingProbe::attributes);
    part("tags", MarkingProbe::tags);
    part("namespaces", MarkingProbe::namespaces);
    part("counts", MarkingProbe::counts);
    part("labels", MarkingProbe::labels);
    part("partitions", MarkingProbe::partitions);
  }

  static ResourceManagerAdministrationProtocol admin(String user) {
    return connect(ResourceManagerAdministrationProtocol.class, CONF.get(YarnConfiguration.RM_ADMIN_ADDRESS), user, null);
  }

  static NodeReport node(String host) throws Exception {
    return nodes().stream().filter(node -> node.getNodeId().getHost().equals(host)).findAny().orElseThrow();
  }

  static String name(NodeId id) {
    return id.getHost() + (id.getPort() == 0 ? " as a host" : "");
  }

  static List<String> hosts(List<Container> containers) {
    return each(containers, c -> c.getNodeId().getHost());
  }

  // ---- Labels

  static void add(String label, boolean exclusive) throws Exception {
    ADMIN.addToClusterNodeLabels(AddToClusterNodeLabelsRequest.newInstance(List.of(NodeLabel.newInstance(label, exclusive))));
  }

  static void remove(String label) throws Exception {
    ADMIN.removeFromClusterNodeLabels(RemoveFromClusterNodeLabelsRequest.newInstance(Set.of(label)));
  }

  /** Refuses unknown nodes, but for those of the host `future`. */
  static void put(NodeId node, String... labels) throws Exception {
    var request = ReplaceLabelsOnNodeRequest.newInstance(Map.of(node, Set.of(labels)));
    request.setFailOnUnknownNodes(!node.getHost().equals("future"));
    ADMIN.replaceLabelsOnNode(request);
  }

  static void sayLabels(String name) throws Exception {
    say(name + ".known", RM.getClusterNodeLabels(GetClusterNodeLabelsRequest.newInstance()).getNodeLabelList());
    var byNode = RM.getNodeToLabels(GetNodesToLabelsRequest.newInstance()).getNodeToLabels();
    say(name + ".by-node", each(byNode.entrySet(), e -> name(e.getKey()) + " " + e.getValue()));
    say(name + ".by-label", byLabel(Set.of()));
    say(name + ".reports", each(nodes(), node -> name(node.getNodeId()) + " " + node.getNodeLabels()));
  }

  static List<String> byLabel(Set<String> labels) throws Exception {
    var found = RM.getLabelsToNodes(GetLabelsToNodesRequest.newInstance(labels)).getLabelsToNodes();
    return each(found.entrySet(), e -> e.getKey() + " " + show(each(e.getValue(), MarkingProbe::name)));
  }

  static void labels() throws Exception {
    NodeId b = node(B).getNodeId(), c = node(C).getNodeId();
    for (String label : List.of("gpu", "spare", " brief ", "closed")) add(label, !label.equals("spare"));
    tries("add.again", () -> add("gpu", true));
    tries("add.other-exclusivity", () -> add("gpu", false));
    for (String bad : List.of("", "-x", "a.b", "x".repeat(256))) tries("add.name-of-" + bad.length(), () -> add(bad, true));
    tries("add.stranger", () -> admin("bob").addToClusterNodeLabels(
        AddToClusterNodeLabelsRequest.newInstance(List.of(NodeLabel.newInstance("mine")))));
    tries("put.unknown-label", () -> put(b, "absent"));
    tries("put.two", () -> put(b, "gpu", "spare"));
    tries("put.unknown-node", () -> put(NodeId.newInstance(B, 1), "gpu"));
    tries("put.unknown-host", () -> put(NodeId.newInstance("absent", 0), "gpu"));
    put(NodeId.newInstance("future", 0), "brief");
    put(NodeId.newInstance(B, 0), "brief");
    put(c, "brief");
    sayLabels("by-host");
    put(b, "gpu");
    sayLabels("node-over-host");
    say("one-label", byLabel(Set.of("gpu", "absent")));
    tries("remove.unknown", () -> remove("absent"));
    tries("remove.of-a-queue", () -> remove("gpu"));
    remove("brief");
    sayLabels("removed");
    put(c, "spare");
  }

  static ResourceRequest labelled(String label, ResourceRequest ask) {
    ask.setNodeLabelExpression(label);
    return ask;
  }

  static String place(Container container) throws Exception {
    var token = decode(container.getContainerToken(), new ContainerTokenIdentifier());
    return container.getNodeId().getHost() + " with a token for '" + token.getNodeLabelExpression() + "'";
  }

  static void partitions() throws Exception {
    Master m = Master.registered();
    say("ask.gpu", place(m.one(labelled("gpu", ask(1, "*", 128, 1)))));
    say("ask.spare", place(m.one(labelled("spare", ask(2, "*", 128, 1)))));
    say("constraint.gpu", place(granted(m, 1, "t", targetIn(NODE, nodePartition("gpu"))).get(0)));
    for (String label : List.of("absent", "closed", "gpu&&spare")) tries("ask." + label, () -> m.want(labelled(label, ask(3, "*", 128, 1))));
    tries("ask.on-a-host", () -> m.want(labelled("gpu", ask(3, B, 128, 1))));
    say("shared-is-lent-and-exclusive-is-not", hosts(m.want(ask(4, "*", 7168, 3)).grants(2)));
    kill(RM, m.app);

    Master onGpu = Master.unmanaged(c -> c.setNodeLabelExpression("gpu"));
    onGpu.register();
    say("application.unstated-ask", place(onGpu.one()));
    say("application.empty-ask", place(onGpu.one(labelled("", ask(2, "*", 128, 1)))).replace(C, A));
    for (String label : List.of("absent", "closed")) tries("submit." + label, () -> submit(c -> c.setNodeLabelExpression(label)));
    for (var way : new TreeMap<String, java.util.function.Consumer<ApplicationSubmissionContext>>(Map.of(
        "application", c -> c.setNodeLabelExpression("gpu"),
        "master", c -> c.setAMContainerResourceRequests(List.of(labelled("gpu", ask(0, "*", 128, 1)))),
        "queue", c -> c.setQueue("gpus"))).entrySet()) {
      ApplicationId app = submit(way.getValue());
      say("by-" + way.getKey() + ".host", container(launched(app, 1).getAMContainerId()).getAssignedNode().getHost());
      fields("by-" + way.getKey(), report(app), "AppNodeLabelExpression AmNodeLabelExpression");
    }
    for (String name : List.of("default", "gpus")) fields("queue." + name, queue(name), "AccessibleNodeLabels DefaultNodeLabelExpression");
  }

  // ---- Attributes

  /** Each attribute is `name=value`, or `prefix/name=value`. */
  static void map(String operation, String host, String... attributes) throws Exception {
    var listed = each(List.of(attributes), text -> {
      String[] parts = (text.contains("/") ? text : "rm.yarn.io/" + text).split("[/=]", -1);
      return NodeAttribute.newInstance(parts[0], parts[1], NodeAttributeType.STRING, parts[2]);
    });
    ADMIN.mapAttributesToNodes(NodesToAttributesMappingRequest.newInstance(
        AttributeMappingOperationType.valueOf(operation), List.of(NodeToAttributes.newInstance(host, listed)), true));
  }

  static void sayAttributes(String name) throws Exception {
    say(name + ".known", each(RM.getClusterNodeAttributes(GetClusterNodeAttributesRequest.newInstance()).getNodeAttributes(),
        NodeAttributeInfo::getAttributeKey));
    say(name + ".by-host", RM.getNodesToAttributes(GetNodesToAttributesRequest.newInstance(Set.of(A, B, "absent"))).getNodeToAttributes());
    var hosts = RM.getAttributesToNodes(GetAttributesToNodesRequest.newInstance()).getAttributesToNodes();
    say(name + ".by-attribute", each(hosts.entrySet(), e -> e.getKey() + " " + show(each(e.getValue(), v -> v.getHostname() + "=" + v.getAttributeValue()))));
    say(name + ".report", node(B).getNodeAttributes());
  }

  static AbstractConstraint attribute(String name, NodeAttributeOpCode comparison, String value) {
    return targetNodeAttribute(NODE, comparison, nodeAttribute(name, value));
  }

  static void attributes() throws Exception {
    say("racks", each(nodes(), node -> name(node.getNodeId()) + " in " + node.getRackName()));
    map("ADD", A, "os=bsd", "old=");
    map("ADD", B, "os=linux", "java=8", "disk=ssd");
    sayAttributes("added");
    map("REMOVE", A, "old=");
    map("REPLACE", B, "os=linux", "java=17.0");
    sayAttributes("changed");
    tries("unknown-host", () -> map("ADD", "absent", "os=linux"));
    tries("prefix-of-nodes", () -> map("ADD", B, "nm.yarn.io/os=linux"));
    tries("bad-name", () -> map("ADD", B, "o.s=linux"));
    tries("bad-value", () -> map("ADD", B, "os=li nux"));
    tries("remove-absent", () -> map("REMOVE", B, "disk="));

    Master m = Master.registered();
    var linux = attribute("os", NodeAttributeOpCode.EQ, "linux");
    var notBsd = attribute("rm.yarn.io/os", NodeAttributeOpCode.NE, "bsd");
    var notLinux = attribute("os", NodeAttributeOpCode.NE, "linux");
    say("equal", hosts(granted(m, 2, "t", linux)));
    say("and-unequal", hosts(granted(m, 2, "t", and(notBsd, notLinux))));
    say("or", hosts(request(m, 3, "u", and(or(linux, attribute("os", NodeAttributeOpCode.EQ, "bsd")), apart("u"))).grants(2)));
    say("absent", request(m, 1, "t", attribute("disk", NodeAttributeOpCode.EQ, "ssd")).grants(0));
    map("ADD", C, "disk=ssd");
    say("once-it-is-there", hosts(m.grants(1)));
  }

  // ---- Constraints

  static SchedulingRequest scheduling(long id, int count, String tag, AbstractConstraint constraint) {
    return SchedulingRequest.newInstance(id, Priority.newInstance(0), ExecutionTypeRequest.newInstance(), Set.of(tag),
        ResourceSizing.newInstance(count, mb(128)), constraint == null ? null : constraint.build());
  }

  static Master send(Master m, SchedulingRequest request) throws Exception {
    m.send(r -> r.schedulingRequests(List.of(request)));
    return m;
  }

  static Master request(Master m, int count, String tag, AbstractConstraint constraint) throws Exception {
    return send(m, scheduling(++lastRequest, count, tag, constraint));
  }

  static List<Container> granted(Master m, int count, String tag, AbstractConstraint constraint) throws Exception {
    request(m, count, tag, constraint).until(() -> m.granted.size() >= count);
    List<Container> all = List.copyOf(m.granted);
    m.granted.clear();
    return all;
  }

  static AbstractConstraint apart(String tag) {
    return targetNotIn(NODE, allocationTag(tag));
  }

  static final AbstractConstraint ON_B = attribute("os", NodeAttributeOpCode.EQ, "linux");

  static void tags() throws Exception {
    Master m = Master.registered();
    List<Container> spread = request(m, 4, "zk", apart("zk")).grants(3);
    say("anti-affinity", hosts(spread));
    say("container", spread.get(0).getAllocationTags());
    say("token", decode(spread.get(0).getContainerToken(), new ContainerTokenIdentifier()).getAllcationTags());
    m.release(spread.stream().filter(c -> c.getNodeId().getHost().equals(C)).findAny().orElseThrow());
    say("after-a-release", hosts(m.grants(1)));

    granted(m, 1, "db", ON_B);
    say("affinity.node", hosts(granted(m, 2, "t", targetIn(NODE, allocationTag("db")))));
    say("affinity.rack", hosts(granted(m, 2, "t", and(targetIn(RACK, allocationTag("db")), apart("db")))));
    say("anti-affinity.rack", hosts(granted(m, 2, "t", targetNotIn(RACK, allocationTag("db")))));
    say("at-most", hosts(request(m, 9, "pair", maxCardinality(NODE, 1, "pair")).grants(6)));
    say("at-least.too-few", request(m, 1, "t", minCardinality(NODE, 2, "db")).grants(0));
    request(m, 1, "db", ON_B);
    say("at-least.enough", hosts(m.grants(2)));
    say("each-of-two-tags", hosts(granted(m, 2, "t", targetIn(NODE, allocationTag("db", "zk")))));
  }

  static void namespaces() throws Exception {
    Master other = Master.unmanaged(c -> c.setApplicationTags(Set.of("store")));
    other.register();
    granted(other, 1, "db", ON_B);
    Master m = Master.unmanaged(c -> {});
    var registration = RegisterApplicationMasterRequest.newInstance("localhost", 0, "");
    registration.setPlacementConstraints(Map.of(Set.of("db"), attribute("os", NodeAttributeOpCode.EQ, "bsd").build()));
    m.rpc.registerApplicationMaster(registration);
    say("registered", hosts(granted(m, 2, "db", null)));
    for (String namespace : List.of("self", "not-self", "app-id/" + other.app, "app-tag/store")) {
      say(namespace.split("/")[0], hosts(granted(m, 2, "t", targetIn(NODE, allocationTagWithNamespace(namespace, "db")))));
    }
    var nowhereNear = targetNotIn(NODE, allocationTagWithNamespace("all", "db"));
    say("all", hosts(granted(m, 2, "t", nowhereNear)));
  }

  static void counts() throws Exception {
    Master m = Master.registered();
    var never = targetIn(NODE, allocationTag("later"));
    send(m, scheduling(1, 5, "t", never));
    send(m, scheduling(1, 2, "t", never));
    tries("other-constraint", () -> send(m, scheduling(1, 2, "t", apart("t"))));
    tries("as-a-resource-request", () -> {
      ResourceRequest ask = ask(0, "*", 128, 1);
      ask.setAllocationRequestId(1);
      m.want(ask);
    });
    say("a-count-replaces-the-last", send(m, scheduling(2, 1, "later", null)).grants(3).size());
    tries("opportunistic", () -> {
      SchedulingRequest request = scheduling(3, 1, "t", null);
      request.setExecutionType(ExecutionTypeRequest.newInstance(ExecutionType.OPPORTUNISTIC));
      send(m, request);
    });
    tries("two-partitions", () -> send(m, scheduling(4, 1, "t", targetIn(NODE, nodePartition("gpu", "spare")))));
    tries("unknown-namespace", () -> send(m, scheduling(5, 1, "t", targetIn(NODE, allocationTagWithNamespace("theirs", "t")))));
  }

  // ---- Nodes that mark themselves, and the other handler

  static void distributed() throws Exception {
    say("before-the-label-exists", node(B).getNodeLabels());
    add("gpu", true);
    await(() -> !node(B).getNodeLabels().isEmpty());
    sayLabels("labels");
    tries("put", () -> put(node(A).getNodeId(), "gpu"));
    map("ADD", B, "os=linux");
    sayAttributes("attributes");
  }

  static void processor() throws Exception {
    Master m = Master.registered();
    var fast = attribute("nm.yarn.io/disk", NodeAttributeOpCode.EQ, "ssd");
    send(m, scheduling(1, 1, "t", fast));
    say("a-count-adds-to-the-last", hosts(send(m, scheduling(1, 1, "t", fast)).grants(2)));
    send(m, scheduling(2, 3, "u", and(fast, apart("u"))));
    var rejected = m.until(() -> m.last.getRejectedSchedulingRequests().stream().findAny().orElse(null));
    say("rejected.reason", rejected.getReason());
    fields("rejected", rejected.getRequest(), "AllocationRequestId AllocationTags");
    say("rejected.count", rejected.getRequest().getResourceSizing().getNumAllocations());
    say("the-rest", hosts(m.grants(1)));
  }
}
