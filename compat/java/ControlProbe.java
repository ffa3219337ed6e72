import static org.apache.hadoop.yarn.api.records.ApplicationTimeoutType.LIFETIME;
import static org.apache.hadoop.yarn.api.records.SignalContainerCommand.*;

import java.nio.file.*;
import java.time.*;
import java.time.format.DateTimeFormatter;
import java.util.*;
import java.util.function.*;
import org.apache.hadoop.yarn.api.ApplicationClientProtocol;
import org.apache.hadoop.yarn.api.protocolrecords.*;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.security.client.RMDelegationTokenIdentifier;

/** What a client does with applications after submitting them, on the cluster that `api.control` sets up. */
public class ControlProbe extends Probe {
  static final ApplicationClientProtocol BOB = client("bob");
  static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("yyyy-MM-dd'T'HH:mm:ss.SSSZ");

  public static void main(String[] args) throws Exception {
    part("list", ControlProbe::listing);
    part("report", ControlProbe::reports);
    part("access", ControlProbe::access);
    part("fail", ControlProbe::failing);
    part("move", ControlProbe::moving);
    part("timeout", ControlProbe::timeouts);
    part("signal", ControlProbe::signals);
    part("delegation", ControlProbe::delegation);
    part("audit", ControlProbe::audit);
  }

  static Master master(String name, String queue) throws Exception {
    Master m = Master.unmanaged(c -> { c.setApplicationName(name); c.setQueue(queue); c.setApplicationTags(Set.of("red")); });
    m.register();
    await(() -> state(m.app) == YarnApplicationState.RUNNING);
    return m;
  }

  /** An application whose master fits on no node. */
  static ApplicationId waiting(int attempts) throws Exception {
    ApplicationId app = submit(c -> {
      c.setMaxAppAttempts(attempts);
      c.setAMContainerResourceRequests(List.of(ask(0, "absent", 128, 1), strict(ask(0, "/default-rack", 128, 1)), strict(ask(0, "*", 128, 1))));
    });
    await(() -> each(attempts(app), ApplicationAttemptReport::getYarnApplicationAttemptState).contains(YarnApplicationAttemptState.SCHEDULED));
    return app;
  }

  static void list(String name, ApplicationClientProtocol as, Consumer<GetApplicationsRequest> filter) throws Exception {
    var request = GetApplicationsRequest.newInstance();
    filter.accept(request);
    see(name, () -> each(as.getApplications(request).getApplicationList(), ApplicationReport::getName));
  }

  static void listing() throws Exception {
    master("running", "etl");
    Master done = master("done", "etl");
    done.finish(FinalApplicationStatus.SUCCEEDED, "");
    ending(done.app);
    await(() -> queue("etl").getApplications().size() == 1);
    long started = report(done.app).getStartTime(), finished = report(done.app).getFinishTime();
    list("leaf-name", RM, r -> r.setQueues(Set.of("etl")));
    list("parent-queue", RM, r -> r.setQueues(Set.of("team")));
    list("root-queue", RM, r -> r.setQueues(Set.of("root")));
    list("unknown-queue", RM, r -> r.setQueues(Set.of("nowhere")));
    list("running", RM, r -> r.setApplicationStates(EnumSet.of(YarnApplicationState.RUNNING)));
    list("finished", RM, r -> r.setApplicationStates(EnumSet.of(YarnApplicationState.FINISHED)));
    list("two-users", RM, r -> r.setUsers(Set.of("bob", USER)));
    list("user-in-upper-case", RM, r -> r.setUsers(Set.of("ALICE")));
    list("absent-tag", RM, r -> r.setApplicationTags(Set.of("blue")));
    list("part-of-name", RM, r -> r.setName("run"));
    list("empty-name", RM, r -> r.setName(""));
    list("limit-0", RM, r -> r.setLimit(0));
    list("limit-counts-matches", RM, r -> { r.setLimit(1); r.setName("done"); });
    list("start-range-is-inclusive", RM, r -> { r.setStartRange(started, started); r.setName("done"); });
    list("started-later", RM, r -> r.setStartRange(started + 1, Long.MAX_VALUE));
    list("finish-range-is-inclusive", RM, r -> r.setFinishRange(finished, finished));
    list("finish-range-from-0", RM, r -> r.setFinishRange(0, finished - 1));
    for (var scope : ApplicationsRequestScope.values()) {
      for (String user : List.of("bob", "carol", "admin")) list(scope + "." + user, client(user), r -> r.setScope(scope));
    }
    see("queue-info-for-stranger", () -> BOB.getQueueInfo(GetQueueInfoRequest.newInstance("etl", true, false, false)).getQueueInfo().getApplications());
    see("queue-info-without-applications", () -> RM.getQueueInfo(GetQueueInfoRequest.newInstance("etl", false, false, false)).getQueueInfo().getApplications());
  }

  static void reports() throws Exception {
    ApplicationId waiting = waiting(1);
    fields("waiting", report(waiting), "YarnApplicationState CurrentApplicationAttemptId LaunchTime Host TrackingUrl");
    fields("waiting.usage", report(waiting).getApplicationResourceUsageReport(), "NumUsedContainers UsedResources");
    fields("waiting.attempt", attempts(waiting).get(0), "AMContainerId Host RpcPort OriginalTrackingUrl StartTime FinishTime");

    Master m = Master.managed(submit(RM, app(Master.STAND_IN, c -> {})), 1);
    m.register();
    Container unused = m.one(ask(6, "*", 256, 1)), ended = m.one();
    fields("unstarted-container", container(unused.getId()), "ContainerState Priority AllocatedResource ContainerExitStatus DiagnosticsInfo FinishTime");
    m.start(ended, launch("exit 5"));
    m.completion(ended);
    tries("ended-container", () -> container(ended.getId()));
    see("containers", () -> containers(m.attempt).size());
    tries("container-of-unknown-attempt", () -> container(ContainerId.newContainerId(ApplicationAttemptId.newInstance(m.app, 9), 1)));
    tries("container-of-unknown-app", () -> container(ContainerId.newContainerId(ApplicationAttemptId.newInstance(UNKNOWN, 1), 1)));
    tries("containers-of-unknown-app", () -> containers(ApplicationAttemptId.newInstance(UNKNOWN, 1)));
    fields("running-attempt", attempt(m.attempt), "YarnApplicationAttemptState Host RpcPort TrackingUrl OriginalTrackingUrl");
    see("resource-seconds", () -> report(m.app).getApplicationResourceUsageReport().getResourceSecondsMap().keySet());
    m.exit(1);
    ending(m.app);
    await(() -> containers(m.attempt).isEmpty());
    fields("failed", report(m.app), "Host RpcPort TrackingUrl OriginalTrackingUrl Progress CurrentApplicationAttemptId");
    fields("failed-attempt", attempt(m.attempt), "YarnApplicationAttemptState Host RpcPort TrackingUrl AMContainerId FinishTime");
  }

  static void access() throws Exception {
    ApplicationId app = submit(c -> {
      c.setQueue("etl");
      c.setApplicationName("private");
      c.setApplicationTags(Set.of("red"));
      c.getAMContainerSpec().setApplicationACLs(
          Map.of(ApplicationAccessType.VIEW_APP, "viewer readers", ApplicationAccessType.MODIFY_APP, "editor"));
    });
    ApplicationAttemptReport attempt = launched(app, 1);
    ApplicationAttemptId id = attempt.getApplicationAttemptId();
    await(() -> report(app).getLaunchTime() > 0);
    fields("stranger", report(BOB, app), "Name Queue ApplicationType ApplicationTags Priority Host RpcPort OriginalTrackingUrl Diagnostics"
        + " CurrentApplicationAttemptId Progress StartTime LaunchTime FinalApplicationStatus");
    fields("stranger.usage", report(BOB, app).getApplicationResourceUsageReport(), "NumReservedContainers UsedResources NeededResources");
    for (String user : List.of("bob", "viewer", "member", "editor", "carol", "admin")) {
      ApplicationClientProtocol as = client(user);
      tries(user + ".attempt", () -> as.getApplicationAttemptReport(GetApplicationAttemptReportRequest.newInstance(id)));
      tries(user + ".attempts", () -> as.getApplicationAttempts(GetApplicationAttemptsRequest.newInstance(app)));
      tries(user + ".container", () -> as.getContainerReport(GetContainerReportRequest.newInstance(attempt.getAMContainerId())));
      tries(user + ".containers", () -> as.getContainers(GetContainersRequest.newInstance(id)));
      tries(user + ".priority", () -> prioritize(as, app, 0));
      tries(user + ".timeout", () -> expire(as, app, in(Duration.ofHours(1))));
    }
  }

  static void prioritize(ApplicationClientProtocol as, ApplicationId app, int priority) throws Exception {
    as.updateApplicationPriority(UpdateApplicationPriorityRequest.newInstance(app, Priority.newInstance(priority)));
  }

  static void fail(ApplicationClientProtocol as, ApplicationId app, int number) throws Exception {
    as.failApplicationAttempt(FailApplicationAttemptRequest.newInstance(ApplicationAttemptId.newInstance(app, number)));
  }

  static void failing() throws Exception {
    ApplicationId app = submit(RM, app(Master.STAND_IN, c -> c.setMaxAppAttempts(2)));
    Master m = Master.managed(app, 1);
    m.register();
    Container worker = m.running(m.one(), "true");
    tries("by-stranger", () -> fail(BOB, app, 1));
    tries("unknown-attempt", () -> fail(RM, app, 2));
    tries("unknown-app", () -> fail(RM, UNKNOWN, 1));
    tries("first", () -> fail(RM, app, 1));
    launched(app, 2);
    see("first.attempt", () -> attempt(m.attempt).getYarnApplicationAttemptState());
    see("first.worker-ends", () -> await(() -> !m.alive(worker)));
    tries("first.again", () -> fail(RM, app, 1));
    tries("first.again.second-goes-on", () -> Master.managed(app, 2).register());
    tries("last", () -> fail(RM, app, 2));
    see("last.ending", () -> ending(app));
    tries("after-end", () -> fail(RM, app, 2));

    ApplicationId waiting = waiting(1);
    fail(RM, waiting, 1);
    see("waiting", () -> ending(waiting));
    Master unmanaged = Master.unmanaged(c -> c.setMaxAppAttempts(2));
    fail(RM, unmanaged.app, 1);
    see("unmanaged-is-not-retried", () -> ending(unmanaged.app) + " after " + attempts(unmanaged.app).size());
  }

  static String move(ApplicationClientProtocol as, ApplicationId app, String queue) throws Exception {
    as.moveApplicationAcrossQueues(MoveApplicationAcrossQueuesRequest.newInstance(app, queue));
    return report(app).getQueue();
  }

  static long usedMb(String queue) throws Exception {
    return queue(queue).getQueueStatistics().getAllocatedMemoryMB();
  }

  static void moving() throws Exception {
    Master m = master("mover", "default");
    Container held = m.running(m.one(ask(1, "*", 512, 1)), "true");
    m.blacklist(List.of("localhost"), List.of()).want(ask(2, "*", 256, 1));
    see("to-leaf-name", () -> move(RM, m.app, "etl"));
    see("usage-follows", () -> "default " + usedMb("default") + ", etl " + usedMb("etl") + ", team " + usedMb("team"));
    see("listed-in-new-queue", () -> each(queue("etl").getApplications(), ApplicationReport::getName));
    see("listed-in-old-queue", () -> each(queue("default").getApplications(), ApplicationReport::getName));
    m.blacklist(List.of(), List.of("localhost")).until(() -> !m.granted.isEmpty());
    see("asks-follow", () -> usedMb("etl"));
    say("process-lives", m.alive(held));
    see("to-same-queue", () -> move(RM, m.app, "etl"));
    see("to-path", () -> move(RM, m.app, "root.default"));
    for (String queue : List.of("nowhere", "team", "stopped", "private", "")) see("to-'" + queue + "'", () -> move(RM, m.app, queue));
    master("occupant", "single");
    see("to-full-queue", () -> move(RM, m.app, "single"));
    see("by-stranger", () -> move(BOB, m.app, "default"));
    see("unknown-app", () -> move(RM, UNKNOWN, "default"));
    see("waiting-app", () -> move(RM, waiting(1), "etl"));
    kill(RM, m.app);
    ending(m.app);
    see("after-end", () -> move(RM, m.app, "etl"));
  }

  static String in(Duration wait) {
    return TIME.format(OffsetDateTime.now(ZoneOffset.ofHoursMinutes(5, 30)).plus(wait));
  }

  static String expire(ApplicationClientProtocol as, ApplicationId app, String time) throws Exception {
    var request = UpdateApplicationTimeoutsRequest.newInstance(app, new HashMap<>(time == null ? Map.of() : Map.of(LIFETIME, time)));
    return as.updateApplicationTimeouts(request).getApplicationTimeouts().get(LIFETIME);
  }

  static long hoursUntil(String time) {
    return Math.round(Duration.between(Instant.now(), OffsetDateTime.parse(time, TIME)).toMinutes() / 60.0);
  }

  static void timeouts() throws Exception {
    Master m = master("timed", "default");
    String later = in(Duration.ofHours(7));
    see("reply-repeats-the-time", () -> expire(RM, m.app, later).equals(later));
    ApplicationTimeout reported = report(m.app).getApplicationTimeouts().get(LIFETIME);
    see("report.same-instant", () -> OffsetDateTime.parse(reported.getExpiryTime(), TIME).isEqual(OffsetDateTime.parse(later, TIME)));
    say("report.hours-left", Math.round(reported.getRemainingTime() / 3600.0));
    tries("past", () -> expire(RM, m.app, in(Duration.ofHours(-1))));
    refuses("malformed", () -> expire(RM, m.app, "tomorrow"));
    tries("none", () -> expire(RM, m.app, null));
    tries("unknown-app", () -> expire(RM, UNKNOWN, later));
    see("above-queue-maximum", () -> hoursUntil(expire(RM, master("capped", "brief").app, later)));
    prioritize(RM, m.app, 4);
    see("master-hears-of-priority", () -> m.send(r -> r).getApplicationPriority());
    expire(RM, m.app, in(Duration.ofSeconds(3)));
    see("shortened", () -> ending(m.app));
    see("after-end", () -> expire(RM, m.app, later).equals(later));
  }

  static void signals() throws Exception {
    Master m = Master.registered();
    Container trapping = m.running(m.one(), "trap 'echo TERM ><LOG_DIR>/term' TERM");
    tries("by-stranger", () -> signal(BOB, trapping.getId(), FORCEFUL_SHUTDOWN));
    tries("unknown-container", () -> signal(RM, ContainerId.newContainerId(m.attempt, 99), OUTPUT_THREAD_DUMP));
    tries("unknown-app", () -> signal(RM, ContainerId.newContainerId(ApplicationAttemptId.newInstance(UNKNOWN, 1), 1), OUTPUT_THREAD_DUMP));
    tries("unstarted-container", () -> signal(RM, m.one().getId(), OUTPUT_THREAD_DUMP));
    signal(RM, trapping.getId(), GRACEFUL_SHUTDOWN);
    see("graceful", () -> await(() -> m.log(trapping, "term").isEmpty() ? null : m.log(trapping, "term")));
    m.grants(0);
    say("graceful.is-not-followed-by-kill", m.alive(trapping));
    signal(RM, trapping.getId(), FORCEFUL_SHUTDOWN);
    see("forceful.exit-status", () -> m.completion(trapping).getExitStatus());
    tries("ended-container", () -> signal(RM, trapping.getId(), OUTPUT_THREAD_DUMP));
    Container dumping = m.awaitingQuit();
    signal(RM, dumping.getId(), OUTPUT_THREAD_DUMP);
    see("thread-dump-is-sigquit", () -> m.completion(dumping).getExitStatus() == 0);
    Container plain = m.running(m.one(), "true");
    signal(RM, plain.getId(), GRACEFUL_SHUTDOWN);
    see("graceful.exit-status", () -> m.completion(plain).getExitStatus());
  }

  static Token delegate(String renewer) throws Exception {
    return RM.getDelegationToken(GetDelegationTokenRequest.newInstance(renewer)).getRMDelegationToken();
  }

  /** Gives the hours until the token expires. */
  static long renew(String user, Token token) throws Exception {
    long expiry = client(user).renewDelegationToken(RenewDelegationTokenRequest.newInstance(token)).getNextExpirationTime();
    return Math.round((expiry - System.currentTimeMillis()) / 3_600_000.0);
  }

  static void cancel(String user, Token token) throws Exception {
    client(user).cancelDelegationToken(CancelDelegationTokenRequest.newInstance(token));
  }

  /** Whose application it is when bob submits one, holding the token. */
  static String submitter(Token token) throws Exception {
    var bearer = connect(ApplicationClientProtocol.class, CONF.get(YarnConfiguration.RM_ADDRESS), "bob", token);
    return report(submit(bearer, app(SLEEP, c -> c.setUnmanagedAM(true)))).getUser();
  }

  static void delegation() throws Exception {
    Token token = delegate("carol");
    var identifier = decode(token, new RMDelegationTokenIdentifier());
    fields("identifier", identifier, "Owner Renewer RealUser IssueDate");
    say("identifier.days-of-life", Duration.ofMillis(identifier.getMaxDate() - identifier.getIssueDate()).toDays());
    say("service", token.getService());
    see("numbers-grow", () -> decode(delegate("carol"), new RMDelegationTokenIdentifier()).getSequenceNumber() - identifier.getSequenceNumber());
    see("use", () -> submitter(token));
    see("use-with-wrong-password", () -> submitter(withWrongPassword(token)));
    for (String user : List.of("carol", USER, "bob")) see("renew-by-" + user, () -> renew(user, token));
    see("renew-with-wrong-password", () -> renew("carol", withWrongPassword(token)));
    see("renew-without-renewer", () -> renew(USER, delegate("")));
    refuses("renew-nonsense", () -> renew("carol", Token.newInstance(new byte[] {-1}, token.getKind(), new byte[20], "")));
    tries("cancel-by-bob", () -> cancel("bob", token));
    tries("cancel-by-renewer", () -> cancel("carol", delegate("carol")));
    tries("cancel-by-owner", () -> cancel(USER, token));
    tries("cancel-twice", () -> cancel(USER, token));
    see("renew-after-cancel", () -> renew("carol", token));
    see("use-after-cancel", () -> submitter(token));
  }

  /** Records the first audit line that a call causes, without the values that are prose. */
  static void audited(String name, String operation, Step call) throws Exception {
    int before = auditLines(operation).size();
    outcome(() -> { call.run(); return null; });
    see(name, () -> await(() -> auditLines(operation).stream().skip(before).findFirst().orElse(null))
        .replaceAll("(DESCRIPTION|PERMISSIONS)=[^\t]*", "$1=...").replace("\t", " | "));
  }

  static List<String> auditLines(String operation) throws Exception {
    return Files.readAllLines(DIR.resolve("rm.log")).stream().filter(line -> line.contains("\tOPERATION=" + operation + "\t"))
        .map(line -> line.substring(line.indexOf("USER="))).toList();
  }

  static void audit() throws Exception {
    String submit = "Submit Application Request", kill = "Kill Application Request", move = "Move Application Request";
    audited("submit", submit, () -> master("audited", "etl"));
    audited("submit.denied", submit, () -> submit(BOB, app(SLEEP, c -> c.setQueue("etl"))));
    audited("submit.too-large", submit, () -> submit(c -> c.setResource(mb(8193))));
    Master m = master("audited", "default");
    ContainerId container = m.one().getId();
    for (var as : List.of(BOB, RM)) {
      String verdict = as == BOB ? ".denied" : "";
      audited("move" + verdict, move, () -> move(as, m.app, "etl"));
      audited("priority" + verdict, "Update Application Priority", () -> prioritize(as, m.app, 1));
      audited("timeout" + verdict, "Update Application Timeouts", () -> expire(as, m.app, in(Duration.ofHours(1))));
      audited("signal" + verdict, "Signal Container Request", () -> signal(as, container, OUTPUT_THREAD_DUMP));
      audited("fail" + verdict, "Fail Attempt Request", () -> fail(as, waiting(1), 1));
      audited("kill" + verdict, kill, () -> kill(as, m.app));
    }
    audited("kill.unknown", kill, () -> kill(RM, UNKNOWN));
    audited("move.unknown", move, () -> move(RM, UNKNOWN, "etl"));
  }
}
