"""Conformance probes of the calls, fields and errors that the `protocol` group leaves out."""

import json

from cluster import APACHE_RM, IRONWOOL, address, expect, runs_on, wait_for
from transcript import QUICK, compare, probe, queues

SITE = {
    **QUICK,
    "yarn.acl.enable": "true",
    "yarn.admin.acl": "admin",
    "yarn.cluster.max-application-priority": 10,
    "yarn.resourcemanager.am.global.max-attempts": 3,
    "yarn.resourcemanager.application-timeouts.monitor.interval-ms": 100,
}
GROUPS = {"hadoop.user.group.static.mapping.overrides": "member=readers;alice=;bob=;carol=;admin=;viewer=;editor="}
QUEUES = queues(
    {
        "root.queues": "default,team,brief,single,stopped,private",
        "root.acl_submit_applications": " ",
        "root.acl_administer_queue": " ",
        "root.default.capacity": 50,
        "root.team.capacity": 25,
        "root.team.queues": "etl",
        "root.team.acl_submit_applications": "alice",
        "root.team.acl_administer_queue": "carol",
        "root.team.etl.capacity": 100,
        "root.brief.capacity": 10,
        "root.brief.default-application-lifetime": 2 * 3600,
        "root.brief.maximum-application-lifetime": 5 * 3600,
        "root.brief.default-application-priority": 6,
        "root.brief.maximum-allocation-mb": 1024,
        "root.single.capacity": 5,
        "root.single.maximum-applications": 1,
        "root.stopped.capacity": 5,
        "root.stopped.state": "STOPPED",
        "root.private.capacity": 5,
        **{f"root.{queue}.acl_submit_applications": "*" for queue in ("default", "brief", "single", "stopped")},
    }
)


def check_submission(cluster):
    """Every field of a submission: limits, lifetimes, master requests, attempts and kept containers."""
    with cluster(core=GROUPS, yarn=SITE, capacity=QUEUES) as c:
        return compare(c, probe(c, "SubmissionProbe"), "submission")


def check_control(cluster):
    """Listing, reports and their ACLs; fail, move, timeouts, signals; delegation tokens; the audit log."""
    with cluster(core=GROUPS, yarn=SITE, capacity=QUEUES) as c:
        return compare(c, probe(c, "ControlProbe"), "control")


def check_placement(cluster):
    """Locality and blacklists on two racks; progress; resource types, profiles and their accounting; a node leaves."""
    yarn = {
        **QUICK,
        "yarn.resource-types": "example.com/widget,disk",
        "yarn.resource-types.disk.units": "M",
        "yarn.resource-types.example.com/widget.maximum-allocation": 4,
        "yarn.resource-types.disk.maximum-allocation": 10_000,
        "yarn.resourcemanager.resource-profiles.enabled": "true",
    }
    capacity = queues(
        {
            "resource-calculator": "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator",
            # With any delay before the rack, Apache never grants an ask that is strictly for a rack.
            "node-locality-delay": 0,
            "rack-locality-additional-delay": 20,
        }
    )
    core = {
        "net.topology.node.switch.mapping.impl": "org.apache.hadoop.net.TableMapping",
        "net.topology.table.file.name": "${hadoop.tmp.dir}.racks",
    }
    profiles = {
        "default": {"memory-mb": 256, "vcores": 1},
        "large": {"memory-mb": 2048, "vcores": 2, "example.com/widget": 1, "disk": "3G"},
    }
    c = cluster(core=core, yarn=yarn, capacity=capacity)
    (c.dir / "tmp.racks").write_text("localhost /near\n127.0.0.1 /near\n127.0.0.3 /far\n")
    (c.conf / "resource-profiles.json").write_text(json.dumps(profiles))
    with c:
        far = c.start_nm(
            {
                "yarn.nodemanager.hostname": "127.0.0.3",
                "yarn.nodemanager.address": address("127.0.0.3"),
                "yarn.nodemanager.resource-type.example.com/widget": 4,
                "yarn.nodemanager.resource-type.disk": "10G",
            }
        )
        wait_for("the second node", lambda: c.rest("metrics")["clusterMetrics"]["activeNodes"] == 2)
        return compare(c, probe(c, "PlacementProbe", far.process.pid), "placement")


def check_timers(cluster):
    """Unused grants, silent masters and a silent node expire; the AMRM, NM and container keys roll."""
    expiring = ("am.liveness-monitor.", "nm.liveness-monitor.", "resourcemanager.rm.container-allocation.")
    yarn = {
        **QUICK,
        **{f"yarn.{what}expiry-interval-ms": 5000 for what in expiring},
        # Apache refuses an interval of three times the expiry or less.
        **{
            f"yarn.resourcemanager.{kind}-tokens.master-key-rolling-interval-secs": 16
            for kind in ("am-rm", "nm", "container")
        },
    }
    with cluster(yarn=yarn) as c:
        return compare(c, probe(c, "TimerProbe", c.nms[0].process.pid), "timers")


@runs_on(IRONWOOL, APACHE_RM)
def check_update(cluster):
    """Containers are resized, promoted and demoted; opportunistic ones queue on the node and give way."""
    yarn = {
        **QUICK,
        "yarn.resourcemanager.opportunistic-container-allocation.enabled": "true",
        "yarn.resourcemanager.nm-container-queuing.sorting-nodes-interval-ms": 100,
        "yarn.nodemanager.opportunistic-containers-max-queue-length": 2,
    }
    with cluster(yarn=yarn) as c:
        return compare(c, probe(c, "UpdateProbe"), "update")


def check_container(cluster):
    """On the node: forged tokens, signals, localize, re-initialize, restart, commit, rollback and retries."""
    with cluster(yarn={**QUICK, "yarn.nodemanager.container-retry-minimum-interval-ms": 10}) as c:
        return compare(c, probe(c, "ContainerProbe"), "container")


def check_refreshes_of_acls(cluster):
    """Apache's `rmadmin` refreshes the lists, or is told why not, and the audit log has each call."""
    with cluster(nodes=0) as c:
        c.run("yarn", "rmadmin", "-refreshAdminAcls", seconds=120)
        printed = c.run("yarn", "rmadmin", "-refreshServiceAcl", check=False, seconds=120)
        expect("hadoop.security.authorization is off" in printed, printed[-2000:])
        for operation, result in (("refreshAdminAcls", "SUCCESS"), ("refreshServiceAcls", "FAILURE")):
            line = f"OPERATION={operation}\tTARGET=AdminService\tRESULT={result}"
            expect(line in c.rm.log.read_text(), c.rm.log.read_text())
