import static org.apache.hadoop.yarn.api.records.LocalResourceType.FILE;
import static org.apache.hadoop.yarn.api.records.LocalResourceVisibility.*;
import static org.apache.hadoop.yarn.api.records.SignalContainerCommand.*;

import java.nio.ByteBuffer;
import java.nio.file.*;
import java.util.*;
import org.apache.hadoop.io.DataOutputBuffer;
import org.apache.hadoop.yarn.api.ContainerManagementProtocol;
import org.apache.hadoop.yarn.api.protocolrecords.*;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.security.ContainerTokenIdentifier;

/** What a master does with its containers after starting them, and the tokens that a node refuses. */
public class ContainerProbe extends Probe {
  public static void main(String[] args) throws Exception {
    for (String name : List.of("one", "two", "three")) Files.writeString(DIR.resolve(name), name + "\n");
    part("token", ContainerProbe::tokens);
    part("signal", ContainerProbe::signals);
    part("localize", ContainerProbe::localizing);
    part("reinitialize", ContainerProbe::reinitializing);
    part("failed-upgrade", ContainerProbe::failedUpgrades);
    part("not-running", ContainerProbe::notRunning);
    part("retry", ContainerProbe::retries);
  }

  static LocalResource file(String name) {
    return resource(DIR.resolve(name), FILE, PUBLIC);
  }

  static StartContainersResponse start(ContainerManagementProtocol node, Token token) throws Exception {
    return node.startContainers(StartContainersRequest.newInstance(List.of(StartContainerRequest.newInstance(launch("true"), token))));
  }

  static void tokens() throws Exception {
    Master m = Master.registered();
    Container container = m.one();
    Token token = container.getContainerToken(), nmToken = m.nmTokens.get(0).getToken();
    String address = container.getNodeId().toString();
    tries("wrong-password", () -> start(m.node(), withWrongPassword(token)));
    var genuine = decode(token, new ContainerTokenIdentifier());
    var enlarged = new DataOutputBuffer();
    new ContainerTokenIdentifier(genuine.getContainerID(), genuine.getNmHostAddress(), USER, mb(4096), genuine.getExpiryTimeStamp(),
        genuine.getMasterKeyId(), genuine.getRMIdentifier(), genuine.getPriority(), genuine.getCreationTime()).write(enlarged);
    tries("changed-size", () -> start(m.node(),
        Token.newInstance(Arrays.copyOf(enlarged.getData(), enlarged.getLength()), token.getKind(), bytes(token.getPassword()), address)));
    tries("absent", () -> start(m.node(), null));
    refuses("nonsense", () -> start(m.node(), Token.newInstance(new byte[] {-1}, token.getKind(), new byte[20], address)));
    tries("nm-token.wrong-password", () ->
        start(connect(ContainerManagementProtocol.class, address, m.attempt.toString(), withWrongPassword(nmToken)), token));
    ContainerLaunchContext unreadable = launch("true");
    unreadable.setTokens(ByteBuffer.wrap("not credentials".getBytes()));
    refuses("unreadable-credentials", () -> { if (!m.start(m.one(), unreadable).equals("started")) throw new IllegalStateException(); });
    see("genuine-one-still-starts", () -> m.start(container, launch("true")) + " " + m.completion(container).getExitStatus());
    fields("empty-batch", m.node().startContainers(StartContainersRequest.newInstance(List.of())), "SuccessfullyStartedContainers FailedRequests");
  }

  static void signal(Master m, ContainerId id, SignalContainerCommand command) throws Exception {
    m.node().signalToContainer(SignalContainerRequest.newInstance(id, command));
  }

  static String logged(Master m, Container container, String name) throws Exception {
    return await(() -> m.log(container, name).isEmpty() ? null : m.log(container, name));
  }

  static void signals() throws Exception {
    Master m = Master.registered();
    Container trapping = m.running(m.one(), "trap 'echo TERM ><LOG_DIR>/term' TERM");
    tries("unknown-container", () -> signal(m, ContainerId.newContainerId(m.attempt, 99), FORCEFUL_SHUTDOWN));
    signal(m, trapping.getId(), GRACEFUL_SHUTDOWN);
    see("graceful", () -> logged(m, trapping, "term"));
    Container dumping = m.awaitingQuit();
    signal(m, dumping.getId(), OUTPUT_THREAD_DUMP);
    see("thread-dump-is-sigquit", () -> m.completion(dumping).getExitStatus() == 0);
    signal(m, trapping.getId(), FORCEFUL_SHUTDOWN);
    see("forceful.exit-status", () -> m.completion(trapping).getExitStatus());
    tries("ended-container", () -> signal(m, trapping.getId(), FORCEFUL_SHUTDOWN));
  }

  /** Notes `label` and the file `data` in the log `runs`, and then idles. */
  static ContainerLaunchContext version(String label, String data) {
    ContainerLaunchContext launch = launch("echo \\$\\$ ><LOG_DIR>/pid; echo $LABEL:$(cat data) >><LOG_DIR>/runs; " + SLEEP + " & wait");
    launch.setEnvironment(Map.of("LABEL", label));
    launch.setLocalResources(Map.of("data", file(data)));
    return launch;
  }

  /** Waits until the container runs, and has noted `count` starts; gives the last. */
  static String run(Master m, Container container, int count) throws Exception {
    await(() -> m.log(container, "runs").lines().count() >= count
        && m.status(container.getId()) instanceof ContainerStatus s && s.getContainerSubState() == ContainerSubState.RUNNING);
    return m.log(container, "runs").lines().toList().get(count - 1);
  }

  static Container started(Master m) throws Exception {
    Container container = m.one();
    m.start(container, version("first", "one"));
    run(m, container, 1);
    return container;
  }

  static void localize(Master m, ContainerId id, Map<String, LocalResource> resources) throws Exception {
    m.node().localize(ResourceLocalizationRequest.newInstance(id, resources));
  }

  /** Gives the states of the container's resources, or "refused": Apache's reply loses the reason. */
  static Object localization(Master m, ContainerId id) throws Exception {
    var statuses = m.node().getLocalizationStatuses(GetLocalizationStatusesRequest.newInstance(List.of(id))).getLocalizationStatuses().get(id);
    return statuses == null ? "refused" : each(statuses, s -> s.getResourceKey() + " " + s.getLocalizationState());
  }

  static Object settledLocalization(Master m, ContainerId id) throws Exception {
    await(() -> !show(localization(m, id)).contains("PENDING"));
    return localization(m, id);
  }

  static String linked(Master m, Container container, String name) throws Exception {
    Path link = DIR.resolve("nm0/local/usercache/" + USER + "/appcache/" + m.app + "/" + container.getId() + "/" + name);
    await(() -> Files.exists(link));
    return Files.readString(link).strip();
  }

  static void localizing() throws Exception {
    Master m = Master.registered();
    Container container = started(m);
    ContainerId id = container.getId();
    see("statuses-after-start", () -> localization(m, id));
    localize(m, id, Map.of("public", file("two"), "own", resource(DIR.resolve("three"), FILE, APPLICATION)));
    see("public", () -> linked(m, container, "public"));
    see("own", () -> linked(m, container, "own"));
    see("statuses", () -> settledLocalization(m, id));
    tries("missing-source", () -> localize(m, id, Map.of("missing", file("absent"))));
    see("missing-source.statuses", () -> settledLocalization(m, id));
    tries("name-in-use", () -> localize(m, id, Map.of("data", file("three"))));
    settledLocalization(m, id);
    m.grants(0);
    see("name-in-use.keeps-its-file", () -> linked(m, container, "data"));
    say("process-lives", m.alive(container));
    tries("nothing", () -> localize(m, id, Map.of()));
  }

  static void reinitialize(Master m, ContainerId id, ContainerLaunchContext launch, boolean commit) throws Exception {
    m.node().reInitializeContainer(ReInitializeContainerRequest.newInstance(id, launch, commit));
  }

  static void reinitializing() throws Exception {
    Master m = Master.registered();
    Container container = started(m);
    ContainerId id = container.getId();
    tries("commit-of-nothing", () -> m.node().commitLastReInitialization(id));
    tries("rollback-of-nothing", () -> m.node().rollbackLastReInitialization(id));
    Path oldProcess = Path.of("/proc", m.log(container, "pid"));
    m.node().restartContainer(id);
    see("restart", () -> run(m, container, 2));
    see("restart.old-process-ends", () -> await(() -> !Files.exists(oldProcess)));
    tries("restart.rollback", () -> m.node().rollbackLastReInitialization(id));

    reinitialize(m, id, version("second", "two"), false);
    see("upgrade", () -> run(m, container, 3));
    tries("rollback", () -> m.node().rollbackLastReInitialization(id));
    see("rollback.runs", () -> run(m, container, 4));
    tries("rollback.twice", () -> m.node().rollbackLastReInitialization(id));

    reinitialize(m, id, version("third", "three"), false);
    see("second-upgrade", () -> run(m, container, 5));
    m.node().restartContainer(id);
    see("restart-before-commit", () -> run(m, container, 6));
    tries("commit", () -> m.node().commitLastReInitialization(id));
    tries("commit.twice", () -> m.node().commitLastReInitialization(id));
    tries("commit.rollback", () -> m.node().rollbackLastReInitialization(id));

    reinitialize(m, id, version("fourth", "one"), true);
    see("auto-commit", () -> run(m, container, 7));
    tries("auto-commit.rollback", () -> m.node().rollbackLastReInitialization(id));
    m.send(r -> r);
    say("completions-meanwhile", m.completed.size());
    see("stop", () -> m.stop(id) + " " + m.completion(container).getExitStatus());
  }

  static void failedUpgrades() throws Exception {
    Master m = Master.registered();
    Container container = started(m);
    reinitialize(m, container.getId(), launch("exit 9"), false);
    see("uncommitted-rolls-back", () -> run(m, container, 2));
    reinitialize(m, container.getId(), version("second", "absent"), true);
    m.grants(0);
    say("missing-source.leaves-it-running", m.alive(container) && m.log(container, "runs").lines().count() == 2);
    Container committed = started(m);
    reinitialize(m, committed.getId(), launch("exit 9"), true);
    see("committed-ends", () -> m.completion(committed).getExitStatus());
  }

  static void notRunning() throws Exception {
    Master m = Master.registered();
    Container ended = started(m);
    m.stop(ended.getId());
    m.completion(ended);
    ContainerId unknown = ContainerId.newContainerId(m.attempt, 99), foreign = started(Master.registered()).getId();
    for (ContainerId id : List.of(unknown, ended.getId(), foreign)) {
      String name = id == unknown ? "unknown" : id == foreign ? "another-apps" : "ended";
      tries(name + ".localize", () -> localize(m, id, Map.of("more", file("two"))));
      tries(name + ".reinitialize", () -> reinitialize(m, id, launch("true"), true));
      tries(name + ".restart", () -> m.node().restartContainer(id));
      tries(name + ".commit", () -> m.node().commitLastReInitialization(id));
      tries(name + ".rollback", () -> m.node().rollbackLastReInitialization(id));
    }
    see("unknown.statuses", () -> localization(m, unknown));
    see("another-apps.statuses", () -> localization(m, foreign));
  }

  /** Starts a container whose nth run exits with the nth code, or with the last. */
  static Container retrying(Master m, ContainerRetryContext retry, int... codes) throws Exception {
    Path script = Files.writeString(Files.createTempFile(DIR, "retry", ".sh"), """
        echo run >>"$LOG_DIRS/runs"; echo kept >>note; cp note "$LOG_DIRS"
        for ((n = $(wc -l <"$LOG_DIRS/runs"); n > 1 && $# > 1; n--)); do shift; done
        sleep 0.1; exit $1
        """);
    ContainerLaunchContext launch = launch("bash " + script + Arrays.toString(codes).replaceAll("\\D+", " "));
    launch.setContainerRetryContext(retry);
    Container container = m.one();
    m.start(container, launch);
    return container;
  }

  static ContainerRetryContext always(int retries) {
    return ContainerRetryContext.newInstance(ContainerRetryPolicy.RETRY_ON_ALL_ERRORS, null, retries, 10);
  }

  static void retries() throws Exception {
    Master m = Master.registered();
    var onSeven = ContainerRetryContext.newInstance(ContainerRetryPolicy.RETRY_ON_SPECIFIC_ERROR_CODES, Set.of(7), 5, 10);
    Map<String, Container> cases = new LinkedHashMap<>();
    cases.put("never", retrying(m, ContainerRetryContext.newInstance(ContainerRetryPolicy.NEVER_RETRY, null, 5, 10), 1));
    cases.put("success", retrying(m, always(5), 0));
    cases.put("no-retries", retrying(m, always(0), 1));
    cases.put("two-retries", retrying(m, always(2), 1, 2, 3, 4));
    cases.put("for-ever", retrying(m, always(-1), 1, 1, 1, 0));
    cases.put("listed-codes", retrying(m, onSeven, 7, 7, 8));
    cases.put("code-of-sigkill", retrying(m, always(2), 137));
    cases.put("code-of-sigterm", retrying(m, always(2), 143));
    cases.put("short-validity-interval", retrying(m,
        ContainerRetryContext.newInstance(ContainerRetryPolicy.RETRY_ON_ALL_ERRORS, null, 1, 10, 50), 1, 1, 1, 0));
    for (var one : cases.entrySet()) {
      see(one.getKey(), () -> "exit " + m.completion(one.getValue()).getExitStatus() + " after " + m.log(one.getValue(), "runs").lines().count());
    }
    say("work-folder-is-kept", m.log(cases.get("two-retries"), "note").lines().count());
    say("one-completion-each", m.completed.size() == cases.size());

    Container waiting = retrying(m, ContainerRetryContext.newInstance(ContainerRetryPolicy.RETRY_ON_ALL_ERRORS, null, -1, 2500), 1);
    logged(m, waiting, "runs");
    m.grants(0);
    fields("between-runs", m.status(waiting.getId()), "State");
    see("between-runs.stop", () -> m.stop(waiting.getId()) + " " + m.completion(waiting).getExitStatus());
  }
}
