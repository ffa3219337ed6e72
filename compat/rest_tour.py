"""A tour of every REST resource of both daemons, errors included."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping
from typing import Any

from cluster import Cluster, http, wait_for
from rest_client import Body, Witness

# Markup, and characters beyond ASCII, must come back as they went in.
NAME = "<b>&\"é' ]]> 名"
MASTER = "echo $GREETING ><LOG_DIR>/stdout; trap '' QUIT; exec sleep 600"


def entries(pairs: Mapping[str, object]) -> dict[str, Any]:
    return {"entry": [{"key": key, "value": value} for key, value in pairs.items()]}


def values(key: str, text: str) -> list[str]:
    """The plain values of a key, in a document of either form."""
    return [one or other for one, other in re.findall(rf'"{key}":\s*"?([^",}}]*)|<{key}>([^<]*)<', text)]


class Tour:
    """It leaves the cluster as it found it, but for ended applications."""

    def __init__(self, c: Cluster, witness: Witness) -> None:
        self.c, self.witness = c, witness
        self.node = c.rest("nodes")["nodes"]["node"][0]["id"]

    def rm(
        self,
        name: str,
        path: str,
        method: str = "GET",
        body: Body | bytes | None = None,
        user: str = "alice",
        whole: bool = True,
    ) -> str:
        url = f"{self.c.web}/ws/v1/cluster{path}{'&' if '?' in path else '?'}user.name={user}"
        return self.witness.see(f"rm.{name}", url, method, body, whole)

    def nm(self, name: str, path: str, method: str = "GET", body: Body | None = None, whole: bool = True) -> str:
        return self.witness.see(
            f"nm.{name}", f"{self.c.nm_webs[0]}/ws/v1/node{path}?user.name=admin", method, body, whole
        )

    def application(self, app: str) -> dict[str, Any]:
        return dict(self.c.rest(f"apps/{app}?user.name=alice")["app"])

    def run(self) -> None:
        self.rm("no-apps", "/apps?user=nobody")
        self.rm("no-nodes", "/nodes?states=lost")
        app = self.submit("submit", "default")
        (container,) = wait_for("the master's output", lambda: self.greeted(app))
        waiting = self.submit("submit-waiting", "spare")
        self.cluster()
        self.reports(app, container)
        self.node_manager(app, container)
        self.changes(app, container)
        self.kill(waiting)
        self.labels()
        self.reservations()
        self.queue_changes()
        self.node_resource()
        self.absent_features(app)
        self.errors(app)

    def submit(self, name: str, queue: str) -> str:
        (app,) = values("application-id", self.rm("new-application", "/apps/new-application", "POST"))
        launch = {
            "commands": {"command": MASTER},
            "environment": entries({"GREETING": "hello", "UNUSED": ""}),
            "application-acls": entries({"VIEW_APP": "viewer"}),
        }
        fields = {
            "application-id": app,
            "application-name": NAME,
            "application-type": "SPARK",
            "application-tags": {"tag": ["red", self.witness.form]},
            "queue": queue,
            "priority": 2,
            "unmanaged-AM": False,
            "max-app-attempts": 1,
            "resource": {"memory": 256, "vCores": 1},
            "am-container-spec": launch,
        }
        self.rm(name, "/apps", "POST", Body("application-submission-context", fields))
        wait_for("an accepted application", lambda: self.application(app)["state"] == "ACCEPTED")
        self.witness.note("rm.submit keeps the name", self.application(app)["name"] == NAME)
        return app

    def greeted(self, app: str) -> list[str]:
        logs = self.c.container_logs().items()
        return [name for name, text in logs if app.removeprefix("application") in name and text == "hello\n"]

    def kill(self, app: str) -> None:
        kill = Body("appstate", {"state": "KILLED"})
        self.witness.send("PUT", f"{self.c.web}/ws/v1/cluster/apps/{app}/state?user.name=alice", kill)
        wait_for("a killed application", lambda: self.application(app)["state"] == "KILLED")
        self.rm("kill-again", f"/apps/{app}/state", "PUT", kill)

    def cluster(self) -> None:
        self.rm("root", "", whole=False)
        self.rm("nodes", "/nodes", whole=False)
        self.rm("node", f"/nodes/{self.node}")
        for name in ("info", "userinfo", "metrics", "scheduler", "scheduler-overview"):
            self.rm(name, f"/{name}")
        self.rm("statistics", "/appstatistics?states=accepted&applicationTypes=spark")
        self.rm("access", "/queues/default/access?user=bob", user="admin")

    def reports(self, app: str, container: str) -> None:
        self.rm("apps", "/apps?queue=spare&states=accepted")
        short = self.rm("short", "/apps?states=accepted&deSelects=resourceRequests,resourceInfo", whole=False)
        self.witness.note(
            "rm.short has", [key for key in ("resourceRequests", "resourceInfo", "timeouts") if key in short]
        )
        self.rm("app", f"/apps/{app}")
        self.witness.send("GET", f"{self.c.web}/ws/v1/cluster/apps/{app}/why?user.name=alice")  # Apache lacks it.
        for name in ("state", "queue", "priority", "timeouts", "timeouts/LIFETIME"):
            self.rm(name, f"/apps/{app}/{name}")
        (attempt,) = values("appAttemptId", self.rm("attempts", f"/apps/{app}/appattempts"))
        self.rm("attempt", f"/apps/{app}/appattempts/{attempt}")
        self.rm("containers", f"/apps/{app}/appattempts/{attempt}/containers")
        self.rm("container", f"/apps/{app}/appattempts/{attempt}/containers/{container}")

    def node_manager(self, app: str, container: str) -> None:
        known = f"{self.c.nm_webs[0]}/ws/v1/node/containers/{container}"
        wait_for("a running container", lambda: http(known)["container"]["state"] == "RUNNING")
        self.nm("root", "", whole=False)
        self.nm("info", "/info")
        self.witness.note("nm.apps names it", app in values("id", self.nm("apps", "/apps", whole=False)))
        self.nm("app", f"/apps/{app}")
        listed = self.nm("containers", "/containers", whole=False)
        self.witness.note("nm.containers names it", container in values("id", listed))
        self.nm("container", f"/containers/{container}")
        self.nm("logs", f"/containers/{container}/logs")
        for path in (f"/containers/{container}/logs/stdout", f"/containerlogs/{container}/stdout"):
            self.witness.note("nm.log has the text", "\nhello\n" in self.nm("log", path))

    def changes(self, app: str, container: str) -> None:
        self.rm("put-priority", f"/apps/{app}/priority", "PUT", Body("applicationpriority", {"priority": 5}))
        expiry = time.strftime("%Y-%m-%dT%H:%M:%S.000+0000", time.gmtime(time.time() + 3600))
        timeout = Body("timeout", {"type": "LIFETIME", "expiryTime": expiry}, named_in_json=True)
        self.rm("put-timeout", f"/apps/{app}/timeout", "PUT", timeout)
        self.rm("put-queue", f"/apps/{app}/queue", "PUT", Body("appqueue", {"queue": "root.other"}))
        self.rm("signal", f"/containers/{container}/signal/OUTPUT_THREAD_DUMP", "POST", whole=False)
        self.rm("put-other-state", f"/apps/{app}/state", "PUT", Body("appstate", {"state": "FINISHED"}))
        self.kill(app)
        self.rm("killed", f"/apps/{app}")

    def labels(self) -> None:
        def change(name: str, path: str, body: Body | None = None) -> None:
            self.rm(name, path, "POST", body, user="admin")

        self.rm("no-labels", "/get-node-labels")
        self.rm("no-node-labels", "/get-node-to-labels")
        labels = [{"name": "gpu", "exclusivity": False}, {"name": "ssd", "exclusivity": True}]
        change("add-labels", "/add-node-labels", Body("nodeLabelsInfo", {"nodeLabelInfo": labels}))
        mapping = Body("nodeToLabelsName", {"nodeToLabels": [{"nodeId": self.node, "labels": ["gpu"]}]})
        change("replace-labels", "/replace-node-to-labels", mapping)
        for name in ("get-node-labels", "get-rm-node-labels", "get-node-to-labels", "label-mappings"):
            self.rm(name, f"/{name}")
        self.rm("labels-of-node", f"/nodes/{self.node}/get-labels")
        change("clear-labels", f"/nodes/{self.node}/replace-labels")
        change("remove-labels", "/remove-node-labels?labels=gpu&labels=ssd")

    def reservations(self) -> None:
        def change(name: str, root: str, **more: object) -> None:
            self.rm(f"reservation.{name}", f"/reservation/{name}", "POST", Body(root, {"reservation-id": id, **more}))

        def definition(containers: int) -> dict[str, object]:
            size = {"memory": 256, "vCores": 1}
            request = {"capability": size, "num-containers": containers, "min-concurrency": 1, "duration": 60_000}
            arrival = int(time.time() + 3600) * 1000
            requests = {"reservation-request-interpreter": 1, "reservation-request": [request]}
            fields = {"arrival": arrival, "deadline": arrival + 600_000, "reservation-requests": requests}
            return {"reservation-definition": {**fields, "reservation-name": "night"}}

        (id,) = values("reservation-id", self.rm("reservation.new", "/reservation/new-reservation", "POST"))
        url = f"{self.c.web}/ws/v1/cluster/reservation/submit?user.name=alice"
        body = Body("reservation-submission-context", {"reservation-id": id, "queue": "plan", **definition(1)})
        # Apache's plan learns of the cluster's size on a timer.
        wait_for("room in the plan", lambda: self.witness.send("POST", url, body)[0] == 202, seconds=30, every=0.3)
        change("update", "reservation-update-context", **definition(2))
        listed = self.rm("reservation.list", "/reservation/list?queue=plan&include-resource-allocations=true")
        self.witness.note("rm.reservation.list containers", values("num-containers", listed))
        change("delete", "reservation-delete-context")
        self.rm("reservation.none", "/reservation/list?queue=plan")

    def queue_changes(self) -> None:
        def change(name: str, fields: Mapping[str, object], user: str = "admin") -> None:
            self.rm(f"conf.{name}", "/scheduler-conf", "PUT", Body("sched-conf", fields), user=user)
            stated = self.rm("conf.read", "/scheduler-conf", user="admin", whole=False)
            own = re.findall(r'root\.(queues|extra\.\w+|other\.capacity)(?:","value":"|</name><value>)([^"<]*)', stated)
            self.witness.note(f"rm.conf.{name} leaves", sorted(own))
            shown = self.c.rest("scheduler")["scheduler"]["schedulerInfo"]["queues"]["queue"]
            self.witness.note(f"rm.conf.{name} shows", sorted((it["queueName"], round(it["capacity"])) for it in shown))

        def queue(name: str, **params: object) -> dict[str, object]:
            return {"queue-name": f"root.{name}", "params": entries(params)}

        self.rm("conf", "/scheduler-conf", user="admin")
        before = self.version()
        self.rm("conf.stranger", "/scheduler-conf", whole=False)
        added = {"add-queue": [queue("extra", capacity=5)], "update-queue": [queue("other", capacity=15)]}
        self.rm("conf.validate", "/scheduler-conf/validate", "POST", Body("sched-conf", added), user="admin")
        bad_sum = {"update-queue": [queue("other", capacity=90)]}
        self.rm("conf.invalid", "/scheduler-conf/validate", "POST", Body("sched-conf", bad_sum), user="admin")
        change("by-stranger", added, user="alice")
        change("bad-sum", bad_sum)
        change("remove-unknown", {"remove-queue": ["root.absent"]})
        change("add", added)
        change("add-twice", added)
        removed = {"remove-queue": ["root.extra"], "update-queue": [queue("other", capacity=20)]}
        change("stop", {"update-queue": [queue("extra", state="STOPPED")]})
        change("remove", removed)
        change("global", {"global-updates": entries({"yarn.scheduler.capacity.maximum-applications": 777})})
        self.witness.note("rm.conf.global is kept", "777" in self.rm("conf", "/scheduler-conf", user="admin"))
        self.witness.note("rm.conf.version grew by", self.version() - before)
        self.rm("conf.format", "/scheduler-conf/format", user="admin")
        self.witness.note("rm.conf.format drops it", "777" not in self.rm("conf", "/scheduler-conf", user="admin"))

    def version(self) -> int:
        return int(*values("versionID", self.rm("conf.version", "/scheduler-conf/version", user="admin")))

    def node_resource(self) -> None:
        def resize(memory_mb: int) -> None:
            option = Body("resourceOption", {"resource": {"memory": memory_mb, "vCores": 8}, "overCommitTimeout": -1})
            self.rm("resize", f"/nodes/{self.node}/resource", "POST", option, user="admin")
            wait_for("the new size", lambda: self.c.rest("metrics")["clusterMetrics"]["totalMB"] == memory_mb, 20)

        resize(4096)
        resize(8192)

    def absent_features(self, app: str) -> None:
        self.rm("activities", "/scheduler/activities", user="admin", whole=False)
        self.rm("bulk-activities", "/scheduler/bulk-activities?activitiesCount=1", user="admin", whole=False)
        self.rm("app-activities", f"/scheduler/app-activities/{app}", user="admin", whole=False)
        self.rm("scheduler-logs", "/scheduler/logs?time=-1", "POST", user="admin", whole=False)
        renewer = Body("delegation-token", {"renewer": "alice"})
        self.rm("token.get", "/delegation-token", "POST", renewer, whole=False)
        self.rm("token.renew", "/delegation-token/expiration", "POST", whole=False)
        self.rm("token.cancel", "/delegation-token", "DELETE", whole=False)
        self.nm("devices", "/resources/example.com%2Fwidget")
        self.nm("services", "/auxiliaryservices")
        self.nm("put-services", "/auxiliaryservices", "PUT", Body("services", {}), whole=False)
        self.nm("sysfs", f"/yarn/sysfs/alice/{app}", "PUT", Body("spec", {}), whole=False)

    def errors(self, app: str) -> None:
        self.rm("unknown-app", "/apps/application_1_0001")
        self.rm("malformed-app", "/apps/nonsense")
        self.rm("unknown-node", "/nodes/absent:1")
        self.rm("bad-state", "/apps?states=nonsense")
        self.rm("bad-limit", "/apps?limit=0")
        self.rm("unknown-path", "/nonsense", whole=False)
        self.rm("other-method", "/info", "DELETE", whole=False)
        cut_short = {"json": b'{"state": ', "xml": b"<appstate><state>"}[self.witness.form]
        self.rm("broken-body", f"/apps/{app}/state", "PUT", cut_short, whole=False)
        self.nm("unknown-app", "/apps/application_1_0001")
        self.nm("malformed-container", "/containers/nonsense")
