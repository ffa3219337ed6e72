"""Decommissioning, resizing and the rest of `rmadmin`, beside Apache's answers."""

import re

from mapreduce import PAUSED_MAPS, example, expect_counts, for_mapreduce, next_pause, upload_words
from marking import start_nodes
from standby import SHORT_SESSIONS, expect_undisturbed, other, rmadmin, start_sleeper

from cluster import Daemon, expect, ironwool, runs_on, wait_for
from failover import FailoverCluster
from transcript import QUICK, compare, probe

GROUPS = {"hadoop.user.group.static.mapping.overrides": "alice=staff,ops;bob=guests"}
EXCLUDE_FILE = "yarn.resourcemanager.nodes.exclude-path"


def with_exclude_file(c, name, text):
    (c.dir / name).write_text(text)
    c.sites["yarn-site.xml"][EXCLUDE_FILE] = c.dir / name
    c.write_conf(c.conf)
    return c


def nodes(c):
    return c.rest("nodes")["nodes"].get("node", [])


def compare_rmadmin(cluster, *program):
    c = cluster(nodes=0, core=GROUPS, yarn={**QUICK, "yarn.admin.acl": "alice"})
    with with_exclude_file(c, "exclude.xml", "<hosts/>"):
        start_nodes(c, {"localhost": {}, "127.0.0.3": {}, "127.0.0.4": {}})
        seen = probe(c, "OperationsProbe", *program)
        if not any(key.endswith(".aborted") for key in seen):
            seen["exits.of-the-nodes"] = str([nm.process.wait(60) for nm in c.nms])
        return compare(c, seen, "operations")


def check_apaches_command(cluster):
    """Apache's `rmadmin` resizes, drains, recommissions and dismisses nodes, and masters hear of it."""
    return compare_rmadmin(cluster)


@runs_on()
def check_our_command(cluster):
    """The same with our `rmadmin`, on any mix of daemons."""
    return compare_rmadmin(cluster, ironwool())


def check_failover(cluster):
    """A node's drain and its size outlive the leader, and the node leaves when its work ends."""
    c = FailoverCluster(*cluster.args, core=SHORT_SESSIONS, yarn=QUICK)
    with with_exclude_file(c, "exclude", ""):
        old, sleeper, node = c.await_leader(), start_sleeper(c), nodes(c)[0]["id"]
        rmadmin(c, "-updateNodeResource", node, "2048", "2")
        (c.dir / "exclude").write_text("localhost\n")
        rmadmin(c, "-refreshNodes", "-g", "600", "-server")
        c.rm.process.terminate()
        c.rm.process.wait()
        expect(c.await_leader() == other(old), "the dead one leads")
        expect_undisturbed(c, *sleeper)
        report = nodes(c)[0]
        left = re.search(r"in (\d+) s at most", report["healthReport"])
        expect(report["state"] == "DECOMMISSIONING" and left and int(left[1]) < 600, f"its report: {report}")

        (c.dir / "exclude").write_text("")
        rmadmin(c, "-refreshNodes")
        expect(c.rest("metrics")["clusterMetrics"]["totalMB"] == 2048, f"its size is lost: {nodes(c)}")
        (c.dir / "exclude").write_text("localhost\n")
        rmadmin(c, "-refreshNodes", "-g", "-server")
        c.rest(f"apps/{sleeper[0]}/state", {"state": "KILLED"}, "PUT")
        expect(c.nms[0].process.wait(60) == 0, "the node has failed")


@runs_on()
def check_shuffle(cluster):
    """A reducer fetches from a draining node, which leaves after the job. No map runs twice."""
    with with_exclude_file(for_mapreduce(cluster, nodes=0), "exclude", "") as c:
        wanted = upload_words(c, files=1)
        start_nodes(c, {"localhost": {"yarn.nodemanager.resource.memory-mb": 768}})
        job = example("wordcount", PAUSED_MAPS, "/words", "/counts")
        client = Daemon(job, c.env(), c.dir / "client.log")
        wait_for("the master", lambda: nodes(c)[0]["numContainers"], seconds=180)
        c.start_nm({"yarn.nodemanager.hostname": "127.0.0.3", "yarn.nodemanager.address": "127.0.0.3:8041"})
        pause = next_pause(c)
        (c.dir / "exclude").write_text("127.0.0.3\n")
        rmadmin(c, "-refreshNodes", "-g", "-server")
        pause.unlink()
        wait_for("the map's end", lambda: c.rest("nodes/127.0.0.3:8041")["node"]["numContainers"] == 0, seconds=120)
        expect(c.nms[1].process.poll() is None, "the node has left with the map's output")

        c.start_nm()
        expect(client.process.wait(180) == 0, client.log.read_text()[-3000:])
        expect_counts(c, wanted)
        expect("Launched map tasks=1" in client.log.read_text(), "the map ran again")
        expect(c.nms[1].process.wait(120) == 0, "the node has failed")
