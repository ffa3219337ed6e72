import static org.apache.hadoop.yarn.api.records.ContainerUpdateType.*;

import java.util.*;
import org.apache.hadoop.yarn.api.protocolrecords.*;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.security.ContainerTokenIdentifier;

/** Resized and opportunistic containers, at both daemons. The one node has 8192 MB and queues two containers. */
public class UpdateProbe extends Probe {
  public static void main(String[] args) throws Exception {
    part("resize", UpdateProbe::resizing);
    part("resize-error", UpdateProbe::resizeErrors);
    part("resize-waiting", UpdateProbe::waitingIncrease);
    part("node-update", UpdateProbe::nodeErrors);
    part("opportunistic", UpdateProbe::opportunisticGrants);
    part("execution-type", UpdateProbe::promotionAndDemotion);
    part("node-queue", UpdateProbe::queueing);
  }

  /** Starts containers, and lets the ResourceManager hear that they run. */
  static void settle(Master m, Container... containers) throws Exception {
    for (Container container : containers) m.running(container, "true");
    m.grants(0);
  }

  static ContainerStatus status(Master m, Container container) throws Exception {
    return (ContainerStatus) m.status(container.getId());
  }

  /** Gives "updated", or the node's refusals. */
  static Object apply(Master m, Token token) throws Exception {
    var reply = m.node().updateContainer(ContainerUpdateRequest.newInstance(List.of(token)));
    return reply.getSuccessfullyUpdatedContainers().size() == 1 ? "updated" : reply.getFailedRequests().values();
  }

  static void describe(String name, UpdatedContainer change) throws Exception {
    say(name + ".type", change.getUpdateType());
    fields(name, change.getContainer(), "Id NodeId Resource Priority Version ExecutionType");
    fields(name + ".token", decode(change.getContainer().getContainerToken(), new ContainerTokenIdentifier()), "Resource Version ExecutionType");
  }

  static Resource used(Master m) throws Exception {
    return report(m.app).getApplicationResourceUsageReport().getUsedResources();
  }

  @SuppressWarnings("deprecation")
  static void resizing() throws Exception {
    Master m = Master.registered();
    Container container = m.one(ask(3, "*", 256, 1));
    settle(m, container);
    UpdatedContainer larger = m.update(resize(container, INCREASE_RESOURCE, 1000));
    describe("increase", larger);
    m.grants(0);
    say("increase.used", used(m));
    say("increase.headroom-mb", m.last.getAvailableResources().getMemorySize());
    see("increase.report", () -> container(container.getId()).getAllocatedResource());
    say("increase.on-node-before-its-token", status(m, container).getCapability());
    see("increase.apply", () -> apply(m, larger.getContainer().getContainerToken()));
    see("increase.on-node", () -> m.until(() -> status(m, container).getCapability().getMemorySize() == 1024));

    UpdatedContainer smaller = m.update(resize(larger.getContainer(), DECREASE_RESOURCE, 512));
    describe("decrease", smaller);
    see("decrease.on-node-without-its-token", () -> m.until(() -> status(m, container).getCapability().getMemorySize() == 512));
    say("decrease.used", used(m));

    Container largest = m.update(resize(smaller.getContainer(), INCREASE_RESOURCE, 2048)).getContainer();
    var reply = m.node().increaseContainersResource(IncreaseContainersResourceRequest.newInstance(List.of(largest.getContainerToken())));
    fields("older-call", reply, "SuccessfullyIncreasedContainers FailedRequests");
    see("older-call.on-node", () -> m.until(() -> status(m, container).getCapability().getMemorySize() == 2048));
    say("process-lives", m.alive(container));
    m.stop(container.getId());
    m.completion(container);
    say("used-afterwards", used(m));
    say("grants-completions-and-errors", m.granted.size() + " " + m.completed.size() + " " + m.updateErrors.size());
  }

  /** Waits for the next error. Clients match on its reason. */
  static String refusal(Master m, UpdateContainerRequest... requests) throws Exception {
    m.send(r -> r.updateRequests(List.of(requests)));
    UpdateContainerError error = m.until(() -> m.updateErrors.isEmpty() ? null : m.updateErrors.remove(0));
    return error.getReason() + ", at version " + error.getCurrentContainerVersion() + ", for " + show(error.getUpdateContainerRequest().getCapability());
  }

  static void resizeErrors() throws Exception {
    Master m = Master.registered();
    Container container = m.one(ask(1, "*", 512, 1)), twice = m.one(ask(1, "*", 512, 1)), ended = m.one();
    m.release(ended);
    settle(m, container, twice);
    see("unknown-container", () -> refusal(m,
        UpdateContainerRequest.newInstance(0, ContainerId.newContainerId(m.attempt, 99), INCREASE_RESOURCE, mb(256), null)));
    see("ended-container", () -> refusal(m, resize(ended, INCREASE_RESOURCE, 256)));
    see("wrong-version", () -> refusal(m, UpdateContainerRequest.newInstance(3, container.getId(), INCREASE_RESOURCE, mb(1024), null)));
    see("above-maximum", () -> refusal(m, resize(container, INCREASE_RESOURCE, 8193)));
    see("negative", () -> refusal(m, resize(container, DECREASE_RESOURCE, -1)));
    see("too-many-vcores", () -> refusal(m,
        UpdateContainerRequest.newInstance(0, container.getId(), INCREASE_RESOURCE, Resource.newInstance(1024, 5), null)));
    see("twice-in-one-call", () -> refusal(m, resize(twice, INCREASE_RESOURCE, 1024), resize(twice, INCREASE_RESOURCE, 2048)));
    see("twice-in-one-call.first-is-made", () -> m.until(() -> m.updated.isEmpty() ? null : m.updated.remove(0)).getContainer().getResource());
    see("stale-version", () -> refusal(m, resize(twice, DECREASE_RESOURCE, 128)));
    refuses("without-size", () -> m.send(r -> r.updateRequests(List.of(
        UpdateContainerRequest.newInstance(0, container.getId(), INCREASE_RESOURCE, null, null)))));
    outcome(() -> m.send(r -> r.updateRequests(List.of(resize(container, INCREASE_RESOURCE, 256)))));
    m.grants(0);
    see("increase-to-less.changes-nothing", () -> container(container.getId()).getAllocatedResource());
  }

  static void waitingIncrease() throws Exception {
    Master m = Master.registered();
    Container container = m.one(ask(1, "*", 1024, 1)), filler = m.one(ask(2, "*", 7168, 1));
    settle(m, container);
    m.send(r -> r.updateRequests(List.of(resize(container, INCREASE_RESOURCE, 2048))));
    m.grants(0);
    say("while-the-node-is-full", m.updated.size());
    m.send(r -> r.updateRequests(List.of(resize(container, INCREASE_RESOURCE, 4096))));
    m.release(filler);
    see("once-there-is-room.the-latest-is-made", () -> m.update().getContainer().getResource());
    say("errors", m.updateErrors.size());
  }

  static void nodeErrors() throws Exception {
    Master m = Master.registered(), other = Master.registered();
    Container container = m.one(), unstarted = m.one();
    other.one();
    settle(m, container);
    Token larger = m.update(resize(container, INCREASE_RESOURCE, 256)).getContainer().getContainerToken();
    see("token-it-started-with", () -> apply(m, container.getContainerToken()));
    see("unstarted-container", () -> apply(m, unstarted.getContainerToken()));
    // Apache cannot name the container in these two refusals, and fails the whole call.
    refuses("wrong-password", () -> mustApply(m, withWrongPassword(larger)));
    refuses("by-another-application", () -> mustApply(other, larger));
    say("size-after-refusals", status(m, container).getCapability());
    var batch = m.node().updateContainer(ContainerUpdateRequest.newInstance(List.of(unstarted.getContainerToken(), larger)));
    say("batch.good-one-is-made", batch.getSuccessfullyUpdatedContainers().equals(List.of(container.getId())));
    say("batch.bad-one-fails", batch.getFailedRequests().keySet().equals(Set.of(unstarted.getId())));
    m.until(() -> status(m, container).getCapability().getMemorySize() == 256);
    see("same-token-twice", () -> apply(m, larger));
  }

  static void mustApply(Master m, Token token) throws Exception {
    if (!apply(m, token).equals("updated")) throw new IllegalStateException();
  }

  static Container spare(Master m, int priority, long memory) throws Exception {
    return m.one(opportunistic(ask(priority, "*", memory, 1)));
  }

  static void opportunisticGrants() throws Exception {
    Master m = Master.registered();
    ResourceRequest ask = opportunistic(ask(5, "*", 200, 1));
    ask.setAllocationRequestId(8);
    Container container = m.one(ask);
    fields("container", container, "NodeId NodeHttpAddress Resource Priority ExecutionType AllocationRequestId Version");
    fields("token", decode(container.getContainerToken(), new ContainerTokenIdentifier()), "ExecutionType ContainerType");
    say("nm-tokens", m.nmTokens.size());
    settle(m, container);
    fields("on-node", status(m, container), "State ContainerSubState ExecutionType");
    fields("report", container(container.getId()), "ContainerState ExecutionType");
    see("queue-used", () -> queue("default").getCurrentCapacity());
    fields("usage", report(m.app).getApplicationResourceUsageReport(), "NumUsedContainers UsedResources");
    see("node-used", () -> nodes().get(0).getUsed());
    tries("restart", () -> m.node().restartContainer(container.getId()));
    m.release(container);
    see("release", () -> m.completion(container).getExitStatus());
    see("release.process-ends", () -> await(() -> !m.alive(container)));
    m.one(ask(6, "*", 8192, 1));
    see("granted-on-a-full-node", () -> each(m.want(opportunistic(ask(7, "*", 128, 2))).grants(2), Container::getExecutionType));
  }

  static UpdateContainerRequest retype(Container container, ExecutionType type) {
    var change = type == ExecutionType.GUARANTEED ? PROMOTE_EXECUTION_TYPE : DEMOTE_EXECUTION_TYPE;
    return UpdateContainerRequest.newInstance(container.getVersion(), container.getId(), change, null, type);
  }

  static void promotionAndDemotion() throws Exception {
    Master m = Master.registered();
    Container container = spare(m, 2, 1024), filler = m.one(ask(1, "*", 8192, 1));
    settle(m, container);
    m.send(r -> r.updateRequests(List.of(retype(container, ExecutionType.GUARANTEED), retype(filler, ExecutionType.GUARANTEED))));
    m.grants(0);
    say("promotion.waits-for-room", m.updated.size() + " updates, " + m.updateErrors.size() + " errors");
    see("promotion.another-meanwhile", () -> refusal(m, retype(container, ExecutionType.GUARANTEED)));
    m.release(filler);
    UpdatedContainer promoted = m.update();
    describe("promotion", promoted);
    say("promotion.used", used(m));
    see("promotion.apply", () -> apply(m, promoted.getContainer().getContainerToken()));
    see("promotion.on-node", () -> m.until(() -> status(m, container).getExecutionType() == ExecutionType.GUARANTEED));
    see("stale-version", () -> refusal(m, retype(container, ExecutionType.OPPORTUNISTIC)));
    UpdatedContainer demoted = m.update(retype(promoted.getContainer(), ExecutionType.OPPORTUNISTIC));
    describe("demotion", demoted);
    m.grants(0);
    say("demotion.headroom-mb", m.last.getAvailableResources().getMemorySize());
    say("demotion.on-node-without-its-token", status(m, container).getExecutionType());
    see("demotion.apply", () -> apply(m, demoted.getContainer().getContainerToken()));
    see("demotion.on-node", () -> m.until(() -> status(m, container).getExecutionType() == ExecutionType.OPPORTUNISTIC));
    say("process-lives", m.alive(container));
  }

  static boolean queued(Master m, Container container) throws Exception {
    return status(m, container).getContainerSubState() == ContainerSubState.SCHEDULED;
  }

  static void queueing() throws Exception {
    Master m = Master.registered();
    Container first = spare(m, 11, 4096), second = spare(m, 12, 4096), third = spare(m, 13, 4096), stopped = spare(m, 14, 4096);
    Container small = m.one(ask(1, "*", 4096, 1)), large = m.one(ask(2, "*", 4096, 1));
    m.running(small, "true");
    m.running(large, "true");
    String idle = "echo \\$\\$ ><LOG_DIR>/pid; " + SLEEP;
    see("start-on-a-full-node", () -> m.start(stopped, launch(idle)));
    m.start(first, launch(idle));
    m.grants(0);
    fields("queued", status(m, first), "State ContainerSubState ExitStatus");
    see("start-on-a-full-queue", () -> m.start(third, launch(idle)));
    see("start-on-a-full-queue.exit-status", () -> m.completion(third).getExitStatus());
    see("stop-while-queued", () -> m.stop(stopped.getId()) + " " + m.completion(stopped).getExitStatus());
    say("stop-while-queued.never-ran", m.log(stopped, "pid").isEmpty());
    m.start(second, launch(idle));
    m.grants(0);
    m.stop(large.getId());
    see("oldest-gets-freed-room", () -> m.until(() -> !m.log(first, "pid").isEmpty()) && queued(m, second));
    m.running(m.one(ask(3, "*", 4096, 1)), "true");
    see("guaranteed-evicts", () -> m.completion(first).getExitStatus());
    say("guaranteed-evicts.others-stay", m.alive(small) && queued(m, second));
  }
}
