import java.util.*;
import org.apache.hadoop.yarn.api.*;
import org.apache.hadoop.yarn.api.protocolrecords.*;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.security.*;

/**
 * What expires and what rolls, with the short intervals that `api.timers` sets up. The argument is
 * the process id of the only NodeManager, which is killed at the end.
 *
 * <p>All the waits overlap, and one master keeps its heartbeat going through them.
 */
public class TimerProbe extends Probe {
  static Master m;

  public static void main(String[] args) throws Exception {
    part("timers", () -> {
      m = Master.unmanaged(c -> {});
      Token firstToken = report(m.app).getAMRMToken();
      m.register();
      Container running = m.running(m.one(), "true");
      expiry(running);
      rolling(firstToken, running);
      lostNode(ProcessHandle.of(Long.parseLong(args[0])).orElseThrow(), running);
    });
  }

  static String endingOf(ApplicationId app) throws Exception {
    m.until(() -> report(app).getFinishTime() > 0);
    return ending(app);
  }

  static void expiry(Container running) throws Exception {
    Container unused = m.one();
    m.update(resize(running, ContainerUpdateType.INCREASE_RESOURCE, 512));
    Master absent = Master.unmanaged(c -> {}), silent = Master.registered();
    ApplicationId retried = submit(RM, app("case $CONTAINER_ID in *_01_*) " + SLEEP + ";; esac", c -> c.setMaxAppAttempts(2)));
    m.send(r -> r);
    Master lingering = Master.managed(submit(RM, app(Master.STAND_IN, c -> {})), 1);
    lingering.register();
    lingering.finish(FinalApplicationStatus.SUCCEEDED, "");

    fields("unused-grant", m.completion(unused), "State ExitStatus");
    see("unused-grant.start", () -> m.start(unused, launch(SLEEP)));
    see("unused-increase.is-taken-back", () -> m.until(() -> container(running.getId()).getAllocatedResource().getMemorySize() == 128));
    see("master-never-registers", () -> endingOf(absent.app));
    see("master-falls-silent", () -> endingOf(silent.app));
    tries("master-falls-silent.allocate", () -> silent.until(() -> false));
    see("silence-costs-an-attempt", () -> endingOf(retried) + " after " + attempts(retried).size());
    m.until(() -> attempt(lingering.attempt).getYarnApplicationAttemptState() == YarnApplicationAttemptState.FINISHED);
    see("master-lingers-after-unregistering", () -> ending(lingering.app));
    see("their-containers-go", () -> m.until(() -> nodes().get(0).getNumContainers() == 1));
    say("used-grant-lives", m.alive(running));
  }

  static int containerKey(Container container) throws Exception {
    return decode(container.getContainerToken(), new ContainerTokenIdentifier()).getMasterKeyId();
  }

  static ContainerManagementProtocol node(NMToken token) {
    return connect(ContainerManagementProtocol.class, token.getNodeId().toString(), m.attempt.toString(), token.getToken());
  }

  static void rolling(Token firstToken, Container running) throws Exception {
    Token next = m.until(() -> m.last.getAMRMToken());
    say("amrm.new-token", next);
    say("amrm.new-token.attempt", decode(next, new AMRMTokenIdentifier()).getApplicationAttemptId().equals(m.attempt));
    m.rpc = new Master(m.attempt, next).rpc;
    see("amrm.new-token.is-not-sent-to-its-holder", () -> m.send(r -> r).getAMRMToken());

    // An NM token comes only with a grant.
    Container fresh = await(() -> {
      Container container = m.one();
      if (m.nmTokens.size() > 1 && containerKey(container) != containerKey(running)) return container;
      m.release(container);
      Thread.sleep(250);
      return null;
    });
    NMToken before = m.nmTokens.get(0), after = m.nmTokens.get(1);
    say("nm.key-changes", decode(before.getToken(), new NMTokenIdentifier()).getKeyId() != decode(after.getToken(), new NMTokenIdentifier()).getKeyId());
    m.node = node(before);
    see("nm.old-token-still-serves", () -> ((ContainerStatus) m.status(running.getId())).getState());
    m.node = node(after);
    see("container.new-key-starts", () -> m.start(fresh, launch("true")));
    see("container.new-key-runs", () -> m.completion(fresh).getExitStatus());
    see("amrm.old-token-ends", () -> m.until(() -> {
      // The wrong response id is refused too, but only once the token has been accepted.
      Object refusal = outcome(() -> new Master(m.attempt, firstToken).rpc.allocate(AllocateRequest.newBuilder().responseId(1 << 30).build()));
      return show(refusal).contains("InvalidApplicationMasterRequest") ? null : refusal;
    }));
  }

  static void lostNode(ProcessHandle node, Container running) throws Exception {
    node.destroyForcibly();
    fields("lost-node.container", m.completion(running), "State ExitStatus");
    m.until(() -> !m.updatedNodes.isEmpty() && m.last.getNumClusterNodes() == 0);
    fields("lost-node.update", m.updatedNodes.get(0), "NodeId NodeState NodeUpdateType");
    see("lost-node.listed", () -> each(nodes(NodeState.LOST), NodeReport::getNodeId));
    fields("lost-node.metrics", RM.getClusterMetrics(GetClusterMetricsRequest.newInstance()).getClusterMetrics(),
        "NumNodeManagers NumActiveNodeManagers NumLostNodeManagers");
  }
}
