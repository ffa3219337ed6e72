"""Every REST resource of both daemons, in JSON and in XML."""

import re

from cluster import HERE, Failed, expect
from failover import FailoverCluster
from openapi import Description
from rest_client import Witness
from rest_tour import Tour
from transcript import QUICK, compare, queues

APACHES_COMMAND = "org.apache.hadoop.yarn.client.cli.SchedConfCLI"
GROUPS = {"hadoop.user.group.static.mapping.overrides": "alice=;bob=;admin=;viewer=;dr.who="}
SITE = {
    **QUICK,
    "yarn.acl.enable": "true",
    "yarn.admin.acl": "admin",
    "yarn.cluster.max-application-priority": 10,
    "yarn.node-labels.enabled": "true",
    "yarn.node-labels.fs-store.root-dir": "${hadoop.tmp.dir}/labels",
    "yarn.resourcemanager.reservation-system.enable": "true",
    "yarn.scheduler.configuration.store.class": "memory",
}
QUEUES = queues(
    {
        "root.queues": "default,other,plan,spare,team",
        "root.default.capacity": 50,
        "root.other.capacity": 20,
        "root.team.capacity": 9,
        "root.team.queues": "etl",
        "root.team.etl.capacity": 100,
        "root.plan.capacity": 20,
        "root.plan.reservable": "true",
        # No master fits here, so an application waits.
        "root.spare.capacity": 1,
        "root.spare.maximum-capacity": 1,
    }
)
UNCOMPARED = "|".join(
    [
        # The inside of Apache's scheduler.
        r"[./]health[./]",
        # Limits that belong to a queue alone, and a sum that is not kept for each user.
        r"(resourceInfo|user\S*resources)\S*[./](amLimit|userAmLimit)",
        r"user\S*resources\S*[./]pending",
        # In JSON, Apache repeats the key `entry`, of which parsers keep one. Ours is a list.
        r"resourceSecondsMap\.",
    ]
)
# Routes that refuse everybody here. Tokens need Kerberos.
ONLY_REFUSED = r"activities|scheduler/logs|delegation-token|auxiliaryservices|sysfs"
IN_BOTH_FORMS = {
    # What is for administrators alone refuses others in one way.
    "rm.conf.stranger status": "401",
    # They trace a scheduler that works node by node.
    **{f"rm.{name} status": "501" for name in ("activities", "bulk-activities", "app-activities", "scheduler-logs")},
    # Apache fails inside, here and below.
    "nm.sysfs status": "501",
    "rm.other-method status": "405",
}
DELIBERATE = {
    **{f"{form} {name}": value for form in ("json", "xml") for name, value in IN_BOTH_FORMS.items()},
    **{f"xml {name} status": "404" for name in ("rm.unknown-app", "rm.unknown-node", "nm.unknown-app")},
    "xml nm.put-services status": "400",
    # A reservable queue's own children are hidden unless the site says otherwise.
    "json rm.scheduler .scheduler.schedulerInfo.queues.queue[].queues.queue[].queuePath": '"root.team.etl"',
    "json rm.scheduler .scheduler.schedulerInfo.queues.queue[].queues.queue[].queueName": '"etl"',
    "xml rm.scheduler /scheduler/schedulerInfo/queues/queue/queues/queue/queuePath": '"root.team.etl"',
    "xml rm.scheduler /scheduler/schedulerInfo/queues/queue/queues/queue/queueName": '"etl"',
}


def pattern(method, path):
    return f"route {method} {re.sub('{[^}]*}', '*', path)}"


def uncovered(descriptions, calls):
    """What the tour has left out, and where a reply and its description disagree."""
    for description in descriptions:
        own = [call for call in calls if call.url.startswith(f"{description.origin}/")]
        routed = [(description.route_of(call), call) for call in own]
        for route in sorted(description.routes("/ws/")):
            served = {
                call.form
                for at, call in routed
                if at == route and (call.status < 300 or re.search(ONLY_REFUSED, at[1]))
            }
            yield from (f"{route} was not served in {form}" for form in {"json", "xml"} - served)
            if not description.operation(route)["summary"]:
                yield f"{route} is not described"
        yield from {f"{at}: {fault}" for at, call in routed for fault in description.faults(call)}


def check_routes(cluster):
    """Every route answers as Apache's does, in both forms, and as its description says. None is left out."""
    with cluster(core=GROUPS, yarn=SITE, capacity=QUEUES) as c:
        witness = Witness(c.dir / "replies", UNCOMPARED)
        for witness.form in ("json", "xml"):
            try:
                Tour(c, witness).run()
            except (Failed, OSError, LookupError, TypeError, ValueError) as error:
                witness.note("tour.aborted", repr(error))
        if c.rm_kind == "apache":
            routes, faults = re.findall(r"^route (\S+) (\S+)$", c.run_java(HERE / "java/RestRoutes.java"), re.M), []
        else:
            descriptions = [Description(c.web), Description(c.nm_webs[0])]
            routes = [route for description in descriptions for route in description.routes("/ws/")]
            faults = list(uncovered(descriptions, witness.calls))
        seen = witness.transcript() | dict.fromkeys(sorted(pattern(*route) for route in routes), "declared")
        try:
            agreed = compare(c, seen, "rest-routes", DELIBERATE)
        except Failed as differences:
            faults.append(str(differences))
        expect(not faults, "\n".join(faults))
        return agreed


def queue_names(c):
    return sorted(queue["queueName"] for queue in c.rest("scheduler")["scheduler"]["schedulerInfo"]["queues"]["queue"])


def check_queue_changes_outlive_a_failover(cluster):
    """Apache's `yarn schedulerconf` adds a queue. The next leader has it, and the application that waits in it."""
    yarn = {"yarn.scheduler.configuration.store.class": "zk"}
    with FailoverCluster(*cluster.args, nodes=0, core={"hadoop.zk.timeout-ms": 6000}, yarn=yarn) as c:
        add = ["-add", "root.extra:capacity=30,acl_submit_applications=a\\,b", "-update", "root.default:capacity=70"]
        c.run("yarn", APACHES_COMMAND, *add, "-global", "yarn.scheduler.capacity.maximum-applications=777")
        app = c.submit("true", queue="extra")
        c.rm.crash()
        c.await_leader()
        expect(queue_names(c) == ["default", "extra"], f"the new leader has {queue_names(c)}")
        expect(c.app(app)["state"] == "ACCEPTED", c.app(app)["diagnostics"])
        stated = c.run("yarn", APACHES_COMMAND, "-getconf")
        expect(all(f"<value>{value}</value>" in stated for value in ("777", "a,b", "default,extra")), stated)
