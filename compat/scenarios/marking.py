"""Node labels, node attributes and placement constraints, beside Apache's answers."""

import json
import re
import urllib.error

from cluster import APACHE_NM, IRONWOOL, address, runs_on, wait_for
from transcript import QUICK, compare, probe, queues

HANDLER = "yarn.resourcemanager.placement-constraints.handler"
SITE = {**QUICK, "yarn.node-labels.enabled": "true", "yarn.admin.acl": "admin"}
GROUPS = {"hadoop.user.group.static.mapping.overrides": "alice=;bob=;admin="}
QUEUES = queues(
    {
        "root.queues": "default,gpus",
        "root.default.capacity": 90,
        "root.gpus.capacity": 10,
        "root.default.user-limit-factor": 10,
        "root.default.accessible-node-labels": "gpu,spare",
        "root.gpus.accessible-node-labels": "gpu",
        "root.gpus.default-node-label-expression": "gpu",
        "root.accessible-node-labels.gpu.capacity": 100,
        "root.default.accessible-node-labels.gpu.capacity": 50,
        "root.gpus.accessible-node-labels.gpu.capacity": 50,
        "root.accessible-node-labels.spare.capacity": 100,
        "root.default.accessible-node-labels.spare.capacity": 100,
    }
)
TOPOLOGY = "#!/bin/sh\nfor host; do case $host in 127.0.0.1) echo /near;; *) echo /far;; esac; done\n"


def with_own_stores(c):
    """Apache would keep labels and attributes in a folder that all clusters of one user share."""
    stores = {f"yarn.node-{kind}.fs-store.root-dir": (c.dir / kind).as_uri() for kind in ("labels", "attribute")}
    c.sites["yarn-site.xml"] |= stores
    c.write_conf(c.conf)
    return c


def start_nodes(c, settings_by_host):
    for host, settings in settings_by_host.items():
        c.start_nm({"yarn.nodemanager.hostname": host, "yarn.nodemanager.address": address(host), **settings})
    count = len(settings_by_host)
    wait_for("the nodes", lambda: c.rest("metrics")["clusterMetrics"]["activeNodes"] == count, seconds=150)


def canonical(value):
    """Lists in order, and without the details that Apache adds to each resource type."""
    if isinstance(value, list):
        return sorted(map(canonical, value), key=json.dumps)
    if isinstance(value, dict):
        return {key: canonical(value[key]) for key in sorted(value) if key != "resourceInformations"}
    return re.sub(r":\d{4,}$", ":<port>", value) if isinstance(value, str) else value


def rest_lines(c):
    def answer(path, body=None, method=None):
        try:
            return json.dumps(canonical(c.rest(path, body, method)))
        except urllib.error.HTTPError as error:
            return f"status {error.code}"

    def post(path, body=None, user="admin"):
        return answer(f"{path}{'&' if '?' in path else '?'}user.name={user}", body, "POST")

    first, _, last = sorted(node["id"] for node in c.rest("nodes")["nodes"]["node"])
    new = {"nodeLabelInfo": [{"name": "web", "exclusivity": False}]}
    lines = {
        "add.stranger": post("add-node-labels", new, "bob"),
        "add": post("add-node-labels", new),
        "add.bad-name": post("add-node-labels", {"nodeLabelInfo": {"name": "a b"}}),
        "replace.unknown-label": post(f"nodes/{last}/replace-labels?labels=absent"),
        "replace": post(f"nodes/{last}/replace-labels?labels=web"),
        "replace.several": post("replace-node-to-labels", {"nodeToLabels": [{"nodeId": "future", "labels": ["web"]}]}),
        "of-a-node": answer(f"nodes/{first}/get-labels"),
        "of-no-node": answer("nodes/absent:1/get-labels"),
        **{path: answer(path) for path in ("get-node-labels", "get-rm-node-labels", "get-node-to-labels")},
        "label-mappings": answer("label-mappings"),
        "label-mappings.one": answer("label-mappings?labels=gpu"),
        "remove.unknown": post("remove-node-labels?labels=absent"),
        "remove": post("remove-node-labels?labels=web&labels=closed"),
        "label-mappings.removed": answer("label-mappings?labels=web"),
    }
    node = c.rest(f"nodes/{first}")["node"]
    lines |= {f"node.{key}": json.dumps(canonical(node[key])) for key in ("nodeLabels", "nodeAttributesInfo")}
    return {f"rest.{key}": value for key, value in lines.items()}


def check_central(cluster):
    """An administrator's labels and attributes, partitions, constraints in the scheduler, and racks from a script."""
    core = {**GROUPS, "net.topology.script.file.name": "${hadoop.tmp.dir}.racks"}
    c = with_own_stores(cluster(nodes=0, core=core, yarn={**SITE, HANDLER: "scheduler"}, capacity=QUEUES))
    (c.dir / "tmp.racks").write_text(TOPOLOGY)
    (c.dir / "tmp.racks").chmod(0o755)
    deliberate = {
        # Apache takes a constraint that it cannot judge, and lets it wait for ever.
        "counts.unknown-namespace": "throws org.apache.hadoop.yarn.exceptions.YarnException",
        # After a replacement, Apache no longer finds the hosts of an attribute that only that host had.
        "attributes.changed.by-attribute": "[Prefix-rm.yarn.io :Name-java [127.0.0.3=17.0], "
        "Prefix-rm.yarn.io :Name-os [127.0.0.3=linux, localhost=bsd]]",
    }
    with c:
        start_nodes(c, {"localhost": {}, "127.0.0.3": {}, "127.0.0.4": {}})
        return compare(c, probe(c, "MarkingProbe") | rest_lines(c), "marking", deliberate)


@runs_on(IRONWOOL, APACHE_NM)
def check_distributed(cluster):
    """Labels and attributes from the nodes' own files, and the placement processor's rejections."""
    yarn = {**SITE, HANDLER: "placement-processor", "yarn.node-labels.configuration-type": "distributed"}

    def marks(kind, key, value):
        prefix = f"yarn.nodemanager.node-{kind}"
        return {f"{prefix}.provider": "config", f"{prefix}.provider.{key}": value, f"{prefix}.resync-interval-ms": 500}

    fast = marks("attributes", "configured-node-attributes", "disk,STRING,ssd:java,STRING,17")
    labelled = marks("labels", "configured-node-partition", "gpu")
    slow = marks("attributes", "configured-node-attributes", "disk,STRING,spinning")
    with with_own_stores(cluster(nodes=0, core=GROUPS, yarn=yarn)) as c:
        start_nodes(c, {"localhost": fast, "127.0.0.3": labelled | slow})
        return compare(c, probe(c, "MarkingProbe", "distributed"), "self-marking")
