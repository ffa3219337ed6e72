"""Reservations, through Apache's client classes and over REST."""

from transcript import QUICK, compare, probe, queues

SITE = {
    **QUICK,
    "yarn.resourcemanager.reservation-system.enable": "true",
    "yarn.acl.enable": "true",
    "yarn.acl.reservation-enable": "true",
    "yarn.admin.acl": "admin",
    "yarn.scheduler.maximum-allocation-mb": 2048,
}
GROUPS = {"hadoop.user.group.static.mapping.overrides": "alice=;bob=;carol=;admin=;viewer="}
QUEUES = queues(
    {
        "root.queues": "default,plan,quota,strict",
        "root.default.capacity": 12.5,
        "root.plan.capacity": 50,
        "root.plan.acl_submit_reservations": "alice",
        "root.plan.acl_list_reservations": "alice,viewer",
        "root.plan.acl_administer_reservations": "carol",
        "root.quota.capacity": 25,
        "root.quota.instantaneous-max-capacity": 50,
        "root.quota.average-capacity": 25,
        "root.quota.reservation-window": 3_600_000,
        "root.strict.capacity": 12.5,
        "root.strict.reservation-move-on-expiry": "false",
        **{f"root.{queue}.reservable": "true" for queue in ("plan", "quota", "strict")},
    }
)


def check_calls(cluster):
    """The five calls and their errors; where gangs are placed; quotas, recurrence, ACLs; running in a window."""
    deliberate = {
        # Apache's reservation ACLs know a plan by its path alone, and refuse everybody for any other name.
        "calls.list-by-short-name": "1",
        "running.in-a-plain-queue": "ACCEPTED in root.default",
        # Apache gives up at the first gap. We try the whole chain again after what is in its way.
        "planning.no-gap-around-it": "25-55: 1024 MB 1 vcores",
        # Apache loses the part of the room that lies beyond the end of a period.
        "recurring.room-across-periods": "0-10: 1024 MB 1 vcores, 10-350: 0 MB 0 vcores, 350-360: 1024 MB 1 vcores",
    }
    with cluster(core=GROUPS, yarn=SITE, capacity=QUEUES) as c:
        return compare(c, probe(c, "ReservationProbe"), "reservations", deliberate)
