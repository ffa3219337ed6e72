"""The Rust SDK and its example. `sdk_probe` is built from crates/client/probe."""

import subprocess

from cluster import APACHE, APACHE_NM, APACHE_RM, IRONWOOL, address, example, expect, http, runs_on, wait_for
from failover import FailoverCluster
from transcript import QUICK

NAMES = ["alice", "{{bob}} `id` $HOME"]


def greet(c):
    """Runs the example, and returns its application's id."""
    lines = c.run(example("greetings"), *NAMES).splitlines()
    expect(sorted(lines) == [f"Hello, {name}!" for name in NAMES], f"the example printed {lines}")
    return c.apps()[-1]["id"]


@runs_on(APACHE_RM, APACHE_NM)
def check_tour(cluster):
    """The example runs, and so does every group of the SDK's calls."""
    with cluster(yarn=QUICK) as c:
        greet(c)
        c.run(example("sdk_probe"), "tour")


@runs_on(APACHE)
def check_tour_and_history(cluster):
    """The same on Apache, whose timeline server then answers for an application that the RM has forgotten."""
    web = address()
    history = {
        "yarn.resourcemanager.max-completed-applications": 3,
        "yarn.system-metrics-publisher.enabled": "true",
        "yarn.timeline-service.enabled": "true",
        "yarn.timeline-service.address": address(),
        "yarn.timeline-service.webapp.address": web,
        "yarn.timeline-service.generic-application-history.enabled": "true",
        "yarn.timeline-service.store-class": "org.apache.hadoop.yarn.server.timeline.MemoryTimelineStore",
    }
    c = cluster(yarn={**QUICK, **history})
    c.daemon("apache", "timelineserver", "timeline")
    with c:
        recorded = f"http://{web}/ws/v1/applicationhistory/apps"
        wait_for("the timeline server", lambda: http(recorded))
        app = greet(c)
        c.run(example("sdk_probe"), "tour")
        wait_for("the RM to forget the example", lambda: app not in [known["id"] for known in c.apps()])
        wait_for("its end to be recorded", lambda: http(f"{recorded}/{app}")["appState"] == "FINISHED")
        c.run(example("sdk_probe"), "history", app)


@runs_on(APACHE, IRONWOOL)
def check_failover(cluster):
    """A client and a master carry on when the active RM of a ZooKeeper pair is killed."""
    with FailoverCluster(*cluster.args, core={"hadoop.zk.timeout-ms": 6000}, yarn=QUICK) as c:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        probe = subprocess.Popen([example("sdk_probe"), "failover"], env=c.env(), text=True, **pipes)
        first_line = probe.stdout.readline()
        if first_line == "ready\n":
            c.await_leader()
            c.rm.crash()
        rest, _ = probe.communicate(timeout=240)
        expect(probe.returncode == 0, first_line + rest)
