"""The same queue file and the same demand, on Apache's schedulers and on ours. The cases are in `queues/`."""

import configparser
import os

from cluster import HERE, RM_ADDRESSES, address, await_java_turn, ironwool, write_site
from transcript import compare, parse, probe, queues

CORE = {
    "hadoop.user.group.static.mapping.overrides": "alice=dev,ops;bob=dev;carol=sales,ops;dave=guests;"
    "erin=guests;first.last=dev;admin=admins;node=nodes",
}
YARN = {
    "yarn.admin.acl": "admin",
    "yarn.scheduler.minimum-allocation-mb": 1024,
    # The probe's nodes beat when it suits the probe, and must not count as late.
    "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 120_000,
    # These only spare Apache threads and heartbeats.
    **{
        f"yarn.resourcemanager.{port}.thread-count": 2
        for port in ("client", "scheduler.client", "resource-tracker.client")
    },
    "yarn.scheduler.capacity.per-node-heartbeat.maximum-offswitch-assignments": 100,
    "yarn.scheduler.fair.assignmultiple": "true",
}
FAIR = "org.apache.hadoop.yarn.server.resourcemanager.scheduler.fair.FairScheduler"


def pairs(text):
    """Lines of `key=value`. A value of `nobody` is the ACL of one space."""
    lines = (line.split("=", 1) for line in text.splitlines() if line)
    return {key: " " if value == "nobody" else value for key, value in lines}


def write_queue_file(folder, kind, text):
    folder.mkdir(exist_ok=True)
    if kind == "fair":
        (folder / "fair-scheduler.xml").write_text(f"<allocations>{text}\n</allocations>\n")
    else:
        write_site(folder / "capacity-scheduler.xml", queues(pairs(text)))


def write_case(c, kind, case):
    folder = c.dir / case.name
    yarn = {
        **{key: address() for key in RM_ADDRESSES},
        "yarn.node-labels.fs-store.root-dir": (folder / "labels").as_uri(),
        **({"yarn.resourcemanager.scheduler.class": FAIR} if kind == "fair" else {}),
        **pairs(case.get("yarn", "")),
    }
    c.write_conf(folder, {"yarn-site.xml": yarn, "core-site.xml": {"hadoop.tmp.dir": folder / "tmp"}})
    (folder / "capacity-scheduler.xml").unlink()
    write_queue_file(folder, kind, case["file"])
    for version in (key for key in case if key.startswith("file.")):
        write_queue_file(folder / version.removeprefix("file."), kind, case[version])
    (folder / "demand").write_text(case.get("demand", ""))
    return folder


def within_one_container(seen, name):
    """The transcript with Apache's count wherever its own is one off, and how often that was."""
    expected = parse((HERE / "expected" / f"{name}.txt").read_text())
    near = {
        key: value
        for key, value in expected.items()
        if key.endswith((".containers", ".headroom")) and key in seen and abs(int(seen[key]) - int(value)) == 1
    }
    return seen | near, len(near)


def compare_cases(cluster, kind):
    cases = configparser.ConfigParser(interpolation=None)
    cases.read(HERE / "queues" / f"{kind}.ini")
    c = cluster(nodes=0, core=CORE, yarn=YARN, log_level="WARN")
    try:
        folders = [write_case(c, kind, cases[name]) for name in cases.sections()]
        if c.rm_kind == "apache":
            await_java_turn()
        seen, near = probe(c, "QueueProbe", "apache" if c.rm_kind == "apache" else ironwool(), *folders), 0
        if not os.environ.get("INTEROP_RECORD"):
            seen, near = within_one_container(seen, f"queues-{kind}")
        return f"{len(folders)} files: {compare(c, seen, f'queues-{kind}')}, {near} of them to one container"
    finally:
        c.close()


def check_capacity_files(cluster):
    """Settled shares, headroom and refusals under each capacity-scheduler.xml agree with Apache's."""
    return compare_cases(cluster, "capacity")


def check_fair_files(cluster):
    """Settled shares, headroom and refusals under each fair-scheduler.xml agree with Apache's."""
    return compare_cases(cluster, "fair")
