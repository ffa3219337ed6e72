import static org.apache.hadoop.yarn.api.records.ApplicationTimeoutType.LIFETIME;

import java.nio.ByteBuffer;
import java.util.*;
import java.util.function.*;
import java.util.stream.*;
import org.apache.hadoop.yarn.api.protocolrecords.*;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.security.ContainerTokenIdentifier;
import org.apache.hadoop.yarn.util.Records;

/** Each field of a submission, on one node and the queues that `api.submission` sets up. */
public class SubmissionProbe extends Probe {
  public static void main(String[] args) throws Exception {
    part("absent", SubmissionProbe::absentFields);
    part("field", SubmissionProbe::otherFields);
    part("tags", SubmissionProbe::tags);
    part("lifetime", SubmissionProbe::lifetimes);
    part("request", SubmissionProbe::masterRequests);
    part("label", SubmissionProbe::labels);
    part("reservation", SubmissionProbe::reservations);
    part("closed-queue", SubmissionProbe::closedQueues);
    part("attempts", SubmissionProbe::attemptLimits);
    part("keep", SubmissionProbe::keptContainers);
    part("no-keep", SubmissionProbe::droppedContainers);
  }

  static ApplicationId unmanaged(Consumer<ApplicationSubmissionContext> changes) throws Exception {
    return submit(changes.andThen(c -> c.setUnmanagedAM(true)));
  }

  static void absentFields() throws Exception {
    refuses("context", () -> RM.submitApplication(Records.newRecord(SubmitApplicationRequest.class)));
    refuses("id", () -> RM.submitApplication(SubmitApplicationRequest.newInstance(app(SLEEP, c -> c.setApplicationId(null)))));
    refuses("launch-context", () -> submit(c -> c.setAMContainerSpec(null)));
    tries("empty-queue", () -> unmanaged(c -> c.setQueue("")));
    see("empty-name", () -> report(unmanaged(c -> c.setApplicationName(""))).getName());
    see("empty-type", () -> report(unmanaged(c -> c.setApplicationType(""))).getApplicationType());
    tries("id-in-report", () -> RM.getApplicationReport(Records.newRecord(GetApplicationReportRequest.class)));
    tries("id-in-container-report", () -> RM.getContainerReport(Records.newRecord(GetContainerReportRequest.class)));
    refuses("id-in-kill", () -> RM.forceKillApplication(Records.newRecord(KillApplicationRequest.class)));
    refuses("id-in-attempts", () -> RM.getApplicationAttempts(Records.newRecord(GetApplicationAttemptsRequest.class)));
  }

  static void otherFields() throws Exception {
    see("id-never-given-out", () -> state(unmanaged(c ->
        c.setApplicationId(ApplicationId.newInstance(c.getApplicationId().getClusterTimestamp(), 50_000)))));
    see("id-of-another-cluster", () -> state(unmanaged(c -> c.setApplicationId(ApplicationId.newInstance(7, 7)))));
    see("name-as-given", () -> report(unmanaged(c -> c.setApplicationName(" <b>zoë\nline "))).getName() + "|");
    see("type-cut-by-characters", () -> report(unmanaged(c -> c.setApplicationType("é".repeat(25)))).getApplicationType().length());
    see("negative-priority", () -> report(unmanaged(c -> c.setPriority(Priority.newInstance(-3)))).getPriority());
    see("queue-default-priority", () -> report(unmanaged(c -> c.setQueue("brief"))).getPriority());
    tries("keeping-tokens", () -> unmanaged(c -> c.setCancelTokensWhenComplete(false)));
    tries("small-tokens-conf", () -> unmanaged(c -> c.getAMContainerSpec().setTokensConf(ByteBuffer.allocate(1))));
    tries("large-tokens-conf", () -> unmanaged(c -> c.getAMContainerSpec().setTokensConf(ByteBuffer.allocate(12_801))));
    see("service-data-for-no-service", () -> ending(submit(c -> c.getAMContainerSpec().setServiceData(Map.of("absent", ByteBuffer.allocate(1))))));

    Master m = Master.unmanaged(c -> c.setLogAggregationContext(LogAggregationContext.newInstance("in.*", "out.*", "rolled.*", "skipped.*")));
    m.register();
    ResourceRequest ask = ask(4, "*", 256, 1);
    ask.setAllocationRequestId(17);
    var token = decode(m.one(ask).getContainerToken(), new ContainerTokenIdentifier());
    fields("container-token", token, "ContainerID NmHostAddress ApplicationSubmitter Resource Priority ContainerType ExecutionType"
        + " NodeLabelExpression Version AllocationRequestId RMIdentifier CreationTime ExpiryTimeStamp");
    fields("container-token.logs", token.getLogAggregationContext(),
        "IncludePattern ExcludePattern RolledLogsIncludePattern RolledLogsExcludePattern");
  }

  static void tags() throws Exception {
    for (int count : List.of(10, 11)) {
      Set<String> tags = IntStream.range(0, count).mapToObj(n -> "tag" + n).collect(Collectors.toSet());
      see("count-" + count, () -> report(unmanaged(c -> c.setApplicationTags(tags))).getApplicationTags().size());
    }
    String[][] cases = {
      {"length-100", "x".repeat(100)}, {"length-101", "x".repeat(101)}, {"not-ascii", "zoë"}, {"tab", "a\tb"},
      {"space-and-comma", "a b,c"}, {"empty", ""},
    };
    for (String[] tag : cases) {
      see(tag[0], () -> each(report(unmanaged(c -> c.setApplicationTags(Set.of(tag[1])))).getApplicationTags(), String::length));
    }
  }

  static ApplicationTimeout lifetime(String queue, Long seconds) throws Exception {
    return report(unmanaged(c -> {
      c.setQueue(queue);
      if (seconds != null) c.setApplicationTimeouts(Map.of(LIFETIME, seconds));
    })).getApplicationTimeouts().get(LIFETIME);
  }

  static long hoursLeft(ApplicationTimeout timeout) {
    return Math.round(timeout.getRemainingTime() / 3600.0);
  }

  /** The queue `brief` gives two hours by default, and five at most. */
  static void lifetimes() throws Exception {
    ApplicationId brief = submit(c -> c.setApplicationTimeouts(Map.of(LIFETIME, 1L)));
    tries("zero", () -> lifetime("default", 0L));
    tries("negative", () -> lifetime("default", -1L));
    see("hours-left", () -> hoursLeft(lifetime("default", 3 * 3600L)));
    see("expiry-format", () -> lifetime("default", 3600L).getExpiryTime().replaceAll("\\d", "9").replaceAll("-9999$", "+9999"));
    see("queue-default", () -> hoursLeft(lifetime("brief", null)));
    see("below-queue-maximum", () -> hoursLeft(lifetime("brief", 4 * 3600L)));
    see("above-queue-maximum", () -> hoursLeft(lifetime("brief", 9 * 3600L)));
    see("runs-out", () -> ending(brief));
    see("runs-out.remaining", () -> report(brief).getApplicationTimeouts().get(LIFETIME).getRemainingTime());
  }

  static ApplicationId requesting(ResourceRequest... requests) throws Exception {
    return submit(c -> c.setAMContainerResourceRequests(List.of(requests)));
  }

  static String masterOf(ApplicationId app) throws Exception {
    return show(each(containers(launched(app, 1).getApplicationAttemptId()),
        c -> show(c.getAllocatedResource()) + ", priority " + c.getPriority() + ", " + c.getExecutionType()));
  }

  static void masterRequests() throws Exception {
    ApplicationId nowhere = requesting(ask(0, "absent", 128, 1), strict(ask(0, "/default-rack", 128, 1)), strict(ask(0, "*", 128, 1)));
    tries("two-for-any", () -> requesting(ask(0, "*", 128, 1), ask(0, "*", 256, 1)));
    tries("none-for-any", () -> requesting(ask(0, "localhost", 128, 1)));
    tries("too-large", () -> requesting(ask(0, "*", 8193, 1)));
    tries("above-queue-maximum", () -> submit(c -> { c.setQueue("brief"); c.setResource(mb(1025)); }));
    see("count-priority-and-type-are-fixed", () -> masterOf(requesting(opportunistic(ask(9, "*", 256, 5)))));
    see("size-is-that-for-any", () -> masterOf(requesting(ask(0, "localhost", 512, 1), ask(0, "/default-rack", 512, 1), ask(0, "*", 256, 1))));
    see("zero-size", () -> masterOf(submit(c -> c.setResource(Resource.newInstance(0, 0)))));
    see("unmanaged-size-is-ignored", () -> state(unmanaged(c -> c.setResource(mb(1 << 20)))));
    see("strictly-on-absent-host", () -> each(attempts(nowhere), ApplicationAttemptReport::getYarnApplicationAttemptState));

    Master m = Master.unmanaged(c -> c.setQueue("brief"));
    see("queue-maximum-at-registration", () -> m.register().getMaximumResourceCapability());
    tries("ask-above-queue-maximum", () -> m.want(ask(1, "*", 1025, 1)));
    see("opportunistic-ask-while-disabled", () -> m.one(opportunistic(ask(2, "*", 128, 1))).getExecutionType());
    var placed = SchedulingRequest.newBuilder().allocationRequestId(1).priority(Priority.newInstance(3))
        .executionType(ExecutionTypeRequest.newInstance()).resourceSizing(ResourceSizing.newInstance(1, mb(128))).build();
    tries("scheduling-request-while-disabled", () -> m.send(r -> r.schedulingRequests(List.of(placed))));
  }

  static ResourceRequest labelled(String label, ResourceRequest ask) {
    ask.setNodeLabelExpression(label);
    return ask;
  }

  /** Node labels are switched off. */
  static void labels() throws Exception {
    tries("of-application", () -> submit(c -> c.setNodeLabelExpression("gpu")));
    tries("of-master", () -> requesting(labelled("gpu", ask(0, "*", 128, 1))));
    fields("empty", report(submit(c -> c.setNodeLabelExpression(""))), "AppNodeLabelExpression AmNodeLabelExpression");
    Master m = Master.registered();
    tries("of-ask", () -> m.want(labelled("gpu", ask(1, "*", 128, 1))));
    tries("empty-of-ask", () -> m.one(labelled("", ask(2, "*", 128, 1))));
    see("node-to-labels", () -> RM.getNodeToLabels(GetNodesToLabelsRequest.newInstance()).getNodeToLabels());
    see("labels-to-nodes", () -> RM.getLabelsToNodes(GetLabelsToNodesRequest.newInstance()).getLabelsToNodes());
    see("one-label-to-nodes", () -> RM.getLabelsToNodes(GetLabelsToNodesRequest.newInstance(Set.of("gpu"))).getLabelsToNodes());
    see("attributes", () -> RM.getClusterNodeAttributes(GetClusterNodeAttributesRequest.newInstance()).getNodeAttributes());
    see("attributes-to-nodes", () -> RM.getAttributesToNodes(GetAttributesToNodesRequest.newInstance()).getAttributesToNodes());
    see("absent-node-to-attributes", () -> RM.getNodesToAttributes(GetNodesToAttributesRequest.newInstance(Set.of("absent"))).getNodeToAttributes());
  }

  /** There is no reservation system. */
  static void reservations() throws Exception {
    ReservationId id = ReservationId.newInstance(1, 1);
    see("submitting-into-one", () -> state(submit(c -> c.setReservationID(id))));
    var definition = ReservationDefinition.newInstance(0, Long.MAX_VALUE, ReservationRequests.newInstance(
        List.of(ReservationRequest.newInstance(mb(128), 1, 1, 1000)), ReservationRequestInterpreter.R_ALL), "name");
    tries("new", () -> RM.getNewReservation(GetNewReservationRequest.newInstance()));
    tries("submit", () -> RM.submitReservation(ReservationSubmissionRequest.newInstance(definition, "default", id)));
    tries("update", () -> RM.updateReservation(ReservationUpdateRequest.newInstance(definition, id)));
    tries("delete", () -> RM.deleteReservation(ReservationDeleteRequest.newInstance(id)));
    tries("list", () -> RM.listReservations(ReservationListRequest.newInstance("default", "")));
  }

  static void closedQueues() throws Exception {
    see("stopped.state", () -> queue("stopped").getQueueState());
    ApplicationId rejected = submit(c -> c.setQueue("stopped"));
    see("stopped.submit", () -> ending(rejected));
    fields("stopped.report", report(rejected), "Queue CurrentApplicationAttemptId Progress Host RpcPort TrackingUrl LaunchTime FinishTime");
    see("stopped.attempts", () -> attempts(rejected).size());
    ApplicationId only = unmanaged(c -> c.setQueue("single"));
    see("full.first", () -> state(only));
    see("full.second", () -> ending(unmanaged(c -> c.setQueue("single"))));
  }

  /** The site allows two attempts by default, and three at most. */
  static void attemptLimits() throws Exception {
    Map<String, ApplicationId> failing = new LinkedHashMap<>();
    for (int limit : List.of(-1, 1, 3, 99)) failing.put("asking-for-" + limit, submit(RM, app("false", c -> c.setMaxAppAttempts(limit))));
    failing.put("long-validity-interval", submit(RM, app("false", c -> { c.setMaxAppAttempts(2); c.setAttemptFailuresValidityInterval(3_600_000); })));
    ApplicationId forgiven = submit(RM, app("case $CONTAINER_ID in *_04_*) " + SLEEP + ";; *) sleep 0.1; false;; esac",
        c -> { c.setMaxAppAttempts(2); c.setAttemptFailuresValidityInterval(50); }));
    for (var app : failing.entrySet()) see(app.getKey(), () -> ending(app.getValue()) + " after " + attempts(app.getValue()).size());
    see("short-validity-interval", () -> launched(forgiven, 4).getApplicationAttemptId() + " " + state(forgiven));
  }

  static Master firstOfTwo(boolean keep) throws Exception {
    Master m = Master.managed(submit(RM, app(Master.STAND_IN, c -> {
      c.setMaxAppAttempts(2);
      c.setKeepContainersAcrossApplicationAttempts(keep);
    })), 1);
    m.register();
    return m;
  }

  static void keptContainers() throws Exception {
    Master first = firstOfTwo(true);
    Container kept = first.running(first.one(ask(5, "*", 256, 1)), "true"), stopped = first.running(first.one(), "true");
    Container released = first.running(first.one(), "true"), between = first.running(first.one(), "true");
    first.blacklist(List.of("localhost"), List.of()).want(ask(7, "*", 512, 1));
    first.exit(1);
    Master second = Master.managed(first.app, 2);
    say("state-between-attempts", state(first.app));
    tries("old-master-allocates", () -> first.send(r -> r));
    signal(RM, between.getId(), SignalContainerCommand.FORCEFUL_SHUTDOWN);
    await(() -> outcome(() -> container(between.getId())) instanceof Throwable);

    var response = second.register();
    List<Container> inherited = response.getContainersFromPreviousAttempts();
    say("containers", each(inherited, c -> show(c.getId()) + " " + show(c.getResource())));
    fields("container", inherited.stream().filter(c -> c.getId().equals(kept.getId())).findAny().orElseThrow(),
        "NodeId NodeHttpAddress Priority ExecutionType Version");
    say("nm-tokens", each(response.getNMTokensFromPreviousAttempts(), t -> t.getNodeId() + " " + show(t.getToken())));
    say("process-lives", second.alive(kept));
    see("listed-under-new-attempt", () -> each(containers(second.attempt), ContainerReport::getContainerId));
    see("used", () -> report(first.app).getApplicationResourceUsageReport().getUsedResources());
    see("end-between-attempts-is-told", () -> second.completion(between).getExitStatus());
    second.nmTokens.addAll(response.getNMTokensFromPreviousAttempts());
    see("stop", () -> second.stop(stopped.getId()) + " " + second.completion(stopped).getExitStatus());
    second.release(released);
    see("release", () -> second.completion(released).getExitStatus());
    see("blacklist-is-kept", () -> second.want(ask(1, "*", 128, 1)).grants(0).isEmpty());
    see("asks-are-dropped", () -> second.blacklist(List.of(), List.of("localhost")).grants(0).stream().noneMatch(c -> c.getPriority().getPriority() == 7));
    second.exit(1);
    see("last-failure", () -> ending(first.app));
    see("last-failure.process-ends", () -> await(() -> !second.alive(kept)));

    Master unmanaged = Master.unmanaged(c -> c.setKeepContainersAcrossApplicationAttempts(true));
    unmanaged.register();
    unmanaged.running(unmanaged.one(), "true");
    see("unmanaged-registers-again", () -> {
      var again = unmanaged.register();
      return again.getContainersFromPreviousAttempts().size() + " containers, " + again.getNMTokensFromPreviousAttempts().size() + " NM tokens";
    });
  }

  static void droppedContainers() throws Exception {
    Master first = firstOfTwo(false);
    Container left = first.running(first.one(), "true");
    first.exit(1);
    Master second = Master.managed(first.app, 2);
    fields("response", second.register(), "ContainersFromPreviousAttempts NMTokensFromPreviousAttempts");
    see("process-ends", () -> await(() -> !first.alive(left)));
    tries("release", () -> second.release(left));
    see("first-container-number", () -> attempt(second.attempt).getAMContainerId().getContainerId());
    second.one();
    say("completions", second.completed.size());
  }
}
