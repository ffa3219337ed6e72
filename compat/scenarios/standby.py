"""Ironwool's ResourceManagers elect a leader in a real ZooKeeper, and take over from each other."""

import base64
import contextlib
import hashlib
import json
import os
import signal
import subprocess
import urllib.error
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

from recovery import SITE, expect_work_to_carry_on

from cluster import APACHE_NM, APACHE_RM, IRONWOOL, RM_ADDRESSES, Failed, expect, http, ironwool, runs_on, wait_for
from failover import ZOOKEEPER_STORE, FailoverCluster
from zookeeper import ZooKeeper

SHORT_SESSIONS = {"hadoop.zk.timeout-ms": 6000}
# Longer than any wait here, so only a leader that gives up its lock is ever succeeded.
LONG_SESSIONS = {"hadoop.zk.timeout-ms": 120_000}
STATE = "/rmstore/IronwoolRMStateRoot"


def other(rm):
    return {"rm1": "rm2", "rm2": "rm1"}[rm]


def rmadmin(c, *words, code=0, answer=""):
    """Gives all that our command printed, if it ends with this code."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run([ironwool(), "rmadmin", *words], env=c.env(), input=answer, text=True, timeout=90, **pipes)
    expect(done.returncode == code, f"rmadmin {words} exited {done.returncode}: {done.stdout}")
    return done.stdout


def link_to(c, rm):
    """A connection that follows no redirect."""
    link = HTTPConnection(c.address_of(rm, "webapp"), timeout=60)
    link.connect()
    return link


def get(c, rm, path):
    with contextlib.closing(link_to(c, rm)) as link:
        link.request("GET", path)
        reply = link.getresponse()
        return reply.status, reply.getheader("Location"), reply.read().decode()


def active_nodes(c, rm):
    return http(f"{c.web_of(rm)}/ws/v1/cluster/metrics")["clusterMetrics"]["activeNodes"]


def start_sleeper(c):
    """Submits a master that notes each of its starts, and gives its application, container and process."""
    notes = c.dir / "sleeper"
    app = c.submit(f"echo $CONTAINER_ID $$ >>{notes}; exec sleep 300", **{"max-app-attempts": 2})
    container, pid = wait_for("the master to start", lambda: notes.read_text().split())
    return app, container, int(pid)


def start_two_in_turn(c, conf):
    """A job whose second container gets room when the file `go` ends its first. Each notes its id in a file."""
    starts = c.dir / "starts"
    script = f"echo $CONTAINER_ID >>{starts}; until [ -e {c.dir}/go ]; do sleep 0.1; done"
    job = subprocess.Popen([ironwool(), "run", "-n", "2", "--memory", "5g", "--", "sh", "-c", script], env=c.env(conf))
    wait_for("the first container", starts.exists)
    return job, starts


def expect_undisturbed(c, app, container, pid):
    """The leader counts the sleeper's container, which is still its first."""
    wait_for("the leader to hear of the master", lambda: c.app(app)["runningContainers"] == 1)
    expect((c.dir / "sleeper").read_text().split() == [container, str(pid)], "the master was started again")
    expect(pid in c.pids(), "the master was killed")
    expect(c.app(app)["state"] == "ACCEPTED", f"its report: {c.app(app)}")


@runs_on(IRONWOOL, APACHE_NM)
def check_running_work(cluster):
    """The leader is killed under DistributedShell. One container ends meanwhile, one runs through, one starts later."""
    with FailoverCluster(*cluster.args, core=SHORT_SESSIONS, yarn=SITE) as c:
        old = c.await_leader()

        def come_back():
            expect(c.await_leader() == other(old), "the dead one leads")
            c.rms[old].start()

        third = expect_work_to_carry_on(c, c.rm.crash, come_back)
        expect(third.startswith("container_e"), f"{third} carries no new epoch")


def check_paused_leader(cluster):
    """A leader wakes late, to waiting calls and a loyal node and master. It writes, grants and kills nothing."""
    patient = {"yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms": 600_000}
    with FailoverCluster(*cluster.args, nodes=0, core=SHORT_SESSIONS, yarn=patient) as c:
        old = c.await_leader()
        loyal = {key: c.sites["yarn-site.xml"][f"{key}.{old}"] for key in RM_ADDRESSES}
        loyal["yarn.resourcemanager.ha.enabled"] = "false"
        c.start_nm(loyal)
        app, container, pid = start_sleeper(c)
        job, starts = start_two_in_turn(c, c.write_conf(c.dir / "loyal", {"yarn-site.xml": loyal}))
        c.start_nm({"yarn.nodemanager.resource.memory-mb": 1024})
        wait_for("an ordinary node too", lambda: active_nodes(c, old) == 2)
        late = c.rest("apps/new-application", method="POST")["application-id"]
        submission = {
            "application-id": late,
            "am-container-spec": {"commands": {"command": f"touch {c.dir}/granted"}},
            "resource": {"memory": 256, "vCores": 1},
        }
        # Nothing is stored for a signal or a new id, so the store's fence alone would not stop them.
        calls = [
            ("POST", f"containers/{container}/signal/FORCEFUL_SHUTDOWN", None),
            ("POST", "apps/new-application", None),
            ("PUT", f"apps/{app}/state", {"state": "KILLED"}),
            ("POST", "apps", submission),
        ]
        links = [link_to(c, old) for _ in calls]

        c.rms[old].process.send_signal(signal.SIGSTOP)
        os.waitpid(c.rms[old].process.pid, os.WUNTRACED)
        for link, (method, path, body) in zip(links, calls, strict=True):
            link.request(method, f"/ws/v1/cluster/{path}", json.dumps(body), {"Content-Type": "application/json"})
        # Its end would let the old leader grant the second, for which nothing is stored either.
        (c.dir / "go").touch()
        wait_for("the standby to take over", lambda: c.role(other(old)) == "ACTIVE")
        wait_for("the ordinary node to leave the silent one", lambda: active_nodes(c, other(old)) == 1, 60)
        # Once this is acknowledged, the new leader's earlier writes are in the log too.
        http(f"{c.web_of(other(old))}/ws/v1/cluster/apps/{app}/priority", {"priority": 0}, "PUT")
        entries = set(c.zookeeper.changes(f"{STATE}/log"))
        c.rms[old].process.send_signal(signal.SIGCONT)

        statuses = [link.getresponse().status for link in links]
        expect(set(statuses) <= {307, 503}, f"the old leader answered with {statuses}")
        wait_for("it to step down", lambda: c.role(old) == "STANDBY")
        written = set(c.zookeeper.changes(f"{STATE}/log")) - entries
        expect(not written, f"the log gained {written}")

        # Led by the old one again, the node shows what became of its container, and the store what it holds.
        rmadmin(c, "-transitionToStandby", "--forcemanual", other(old), answer="Y\n")
        expect(c.await_leader() == old, "the lead did not go back")
        expect_undisturbed(c, app, container, pid)
        expect(job.wait(90) == 0, "the job failed")
        expect(starts.read_text().split()[1].startswith("container_e02_"), f"granted were {starts.read_text()}")
        expect(late not in [known["id"] for known in c.apps()], f"the store has {c.apps()}")
        expect(not (c.dir / "granted").exists(), "the late submission ran")


def check_cut_off_leader(cluster):
    """While ZooKeeper is silent, the leader steps down by itself. Once it is back, the work goes on."""
    with FailoverCluster(*cluster.args, core=SHORT_SESSIONS) as c:
        sleeper, old = start_sleeper(c), c.await_leader()
        c.zookeeper.daemon.process.send_signal(signal.SIGSTOP)
        wait_for("the leader to step down", lambda: c.role(old) == "STANDBY")
        status, location, text = get(c, old, "/ws/v1/cluster/apps")
        expect((status, location) == (307, None) and "any active RM" in text, f"{status} {location} {text}")
        c.zookeeper.daemon.process.send_signal(signal.SIGCONT)
        c.await_leader()
        expect_undisturbed(c, *sleeper)


def check_hand_over(cluster):
    """SIGTERM hands over without waiting for the session, with the archive and a record of several znodes."""
    site = {
        "yarn.resourcemanager.max-completed-applications": 1,
        "ironwool.resourcemanager.zookeeper.max-state-size": "32m",
    }
    with FailoverCluster(*cluster.args, nodes=0, core=LONG_SESSIONS, yarn=site) as c:
        old = c.await_leader()
        for app in (ended := [c.submit("true") for _ in range(2)]):
            c.rest(f"apps/{app}/state", {"state": "KILLED", "diagnostics": "not today"}, "PUT")

        def submit_with(values):
            command = f"printenv {' '.join(values)} | sha1sum >{c.dir}/sum.new; mv {c.dir}/sum.new {c.dir}/sum"
            variables = {"entry": [{"key": key, "value": value} for key, value in values.items()]}
            return c.submit("", **{"am-container-spec": {"commands": {"command": command}, "environment": variables}})

        large = {f"PART_{number}": os.urandom(50_000).hex() for number in range(13)}
        waiting = submit_with(large)
        try:
            submit_with({f"PART_{number}": "x" * 100_000 for number in range(22)})
            raise Failed("a submission of more than a sixteenth of the state was taken")
        except urllib.error.HTTPError as refusal:
            expect(b"max-state-size" in (text := refusal.read()), text)

        path = "/ws/v1/cluster/apps?states=ACCEPTED"
        wait_for("the standby to point to the leader", lambda: get(c, other(old), path)[:2] == (307, c.web + path))
        probes = [get(c, rm, "/isActive")[0] for rm in (old, other(old))]
        expect(probes == [200, 405], f"/isActive gave {probes}")
        expect("automatic" in rmadmin(c, "-transitionToStandby", old, code=255), "no reason for the refusal")

        c.rm.process.terminate()
        expect(c.rm.process.wait(60) == 0, c.rm.log.read_text())
        expect(c.await_leader() == other(old), "the stopped one leads")
        expect([app["id"] for app in c.apps()] == [ended[1], waiting], f"the new leader lists {c.apps()}")
        expect(c.rest("metrics")["clusterMetrics"]["appsPending"] == 1, "the waiting one is not counted")
        archived = c.app(ended[0])
        expect(archived["state"] == "KILLED" and "not today" in archived["diagnostics"], f"{archived}")
        c.start_nm()
        digest = hashlib.sha1("".join(f"{value}\n" for value in large.values()).encode()).hexdigest()
        expect(wait_for("the large one to run", (c.dir / "sum").read_text).split()[0] == digest, "it has changed")


def check_churn(cluster):
    """The log stays short, and loses nothing when ZooKeeper crashes under load, or an operator deletes the lock."""
    site = {"yarn.resourcemanager.max-completed-applications": 1}
    with (
        FailoverCluster(*cluster.args, nodes=0, core=LONG_SESSIONS, yarn=site) as c,
        ThreadPoolExecutor(4) as clients,
    ):
        old, waiting = c.await_leader(), c.submit("true")

        def come_and_go(number):
            app = c.submit(f": {'x' * 60_000 * (number % 12)}")
            c.rest(f"apps/{app}/state", {"state": "KILLED"}, "PUT")
            return app

        jobs = [clients.submit(come_and_go, number) for number in range(60)]
        jobs[20].result()
        c.zookeeper.daemon.crash()
        c.zookeeper.daemon.start()
        ended = [job.result() for job in jobs]
        expect("steps down" not in c.rm.log.read_text(), "the leader did not outlast the crash")
        expect(f"{STATE}/log/0" not in c.zookeeper.changes(STATE), "the log was never cleaned")

        c.zookeeper.delete("/yarn-leader-election/interop/ActiveStandbyElectorLock")
        wait_for("the leader to notice", lambda: "was taken from it" in c.rms[old].log.read_text())
        states = wait_for("a new term", lambda: c.await_leader() and [c.app(app)["state"] for app in (waiting, *ended)])
        expect(states == ["ACCEPTED"] + ["KILLED"] * len(ended), f"their states: {states}")


class ManualCluster(FailoverCluster):
    def start_members(self):
        super().start_members()
        wait_for("two standbys", lambda: list(map(self.role, self.rms)) == ["STANDBY"] * 2)
        rmadmin(self, "-transitionToActive", "rm2")


def check_manual_transitions(cluster):
    """Without automatic failover, our rmadmin and Apache's move the lead. ZooKeeper's ACL keeps strangers out."""
    digest = base64.b64encode(hashlib.sha1(b"rm:sesame").digest()).decode()
    guarded = {**LONG_SESSIONS, "hadoop.zk.acl": f"digest:rm:{digest}:rwcda", "hadoop.zk.auth": "digest:rm:sesame"}
    manual = {"yarn.resourcemanager.ha.automatic-failover.enabled": "false"}
    with ManualCluster(*cluster.args, core=guarded, yarn=manual) as c:
        sleeper = start_sleeper(c)
        listing = rmadmin(c, "-getAllServiceState")
        expect(listing.split()[1::2] == ["standby", "active"], listing)
        expect(listing in c.run("yarn", "rmadmin", "-getAllServiceState"), "Apache's command lists them otherwise")
        expect("rm2 is already active" in rmadmin(c, "-transitionToActive", "rm1", code=255), "no reason")
        rmadmin(c, "-refreshQueues")
        rmadmin(c, "-checkHealth", "rm1")

        rmadmin(c, "-transitionToStandby", "rm2")
        expect(rmadmin(c, "-getServiceState", "rm2") == "standby\n", "rm2 is still active")
        c.run("yarn", "rmadmin", "-transitionToActive", "rm1")
        expect(c.await_leader() == "rm1", "rm1 is not active")
        expect_undisturbed(c, *sleeper)

        with contextlib.suppress(PermissionError):
            raise Failed(f"a stranger can read {c.zookeeper.changes(STATE)}")
        c.rms["rm2"].crash()
        expect("Failed to connect" in rmadmin(c, "-getAllServiceState"), "a dead one is listed as alive")
        mistaken = c.start_member("rm2", "ironwool", {"hadoop.zk.auth": "digest:rm:guess"})
        expect(mistaken.process.wait(60) == 1, "it runs without access to the state")
        log = mistaken.log.read_text()
        expect("hadoop.zk.auth" in log and "sesame" not in log and "guess" not in log, log)


def check_queues_are_read_at_takeover(cluster):
    """A standby takes over the applications of a queue that is newer than it, and waits while its file is broken."""
    with FailoverCluster(*cluster.args, nodes=0, core=LONG_SESSIONS) as c:
        old = c.await_leader()
        root = "yarn.scheduler.capacity.root."
        c.sites["capacity-scheduler.xml"] |= {
            f"{root}queues": "default,late",
            f"{root}default.capacity": 50,
            f"{root}late.capacity": 50,
        }
        files = {rm: c.dir / rm / "conf/capacity-scheduler.xml" for rm in c.rms}
        good = (c.write_conf(c.conf) / "capacity-scheduler.xml").read_text()
        files[old].write_text(good)
        rmadmin(c, "-refreshQueues")
        app = c.submit("true", queue="late")

        files[other(old)].write_text("<configuration>")
        c.rm.process.terminate()
        wait_for("the standby to say why it waits", lambda: "cannot become" in c.rms[other(old)].log.read_text())
        expect("capacity-scheduler.xml" in rmadmin(c, "-checkHealth", other(old), code=255), "the file is not named")
        files[other(old)].write_text(good)
        c.rm.process.wait(60)
        c.await_leader()
        expect((c.app(app)["state"], c.app(app)["queue"]) == ("ACCEPTED", "root.late"), f"{c.app(app)}")


def check_alone_in_zookeeper(cluster):
    """A ResourceManager without a standby keeps its state there too."""
    c = cluster(nodes=0, core=LONG_SESSIONS, yarn={"yarn.resourcemanager.store.class": ZOOKEEPER_STORE})
    zookeeper = ZooKeeper(c.dir)
    c.sites["core-site.xml"]["hadoop.zk.address"] = f"127.0.0.1:{zookeeper.port}"
    c.write_conf(c.conf)
    with contextlib.closing(c):
        # It waits for a ZooKeeper that starts after it.
        c.start_rm()
        zookeeper.start(c.env())
        wait_for("it to lead", lambda: c.rest("metrics"))
        app = c.submit("true")
        c.rm.process.terminate()
        c.rm.process.wait(60)
        c.rm.start()
        expect(wait_for("it to be back", lambda: c.app(app))["state"] == "ACCEPTED", "the application has ended")


class ConfinedCluster(FailoverCluster):
    def start_members(self):
        self.zookeeper.confine_to("/rmstore", "/yarn-leader-election")
        super().start_members()


def check_shared_zookeeper(cluster):
    """The znodes that a ZooKeeper's administrator has made are enough, where its root is closed."""
    with ConfinedCluster(*cluster.args, nodes=0) as c:
        expect(c.app(c.submit("true"))["state"] == "ACCEPTED", "the application is not stored")


class MixedCluster(FailoverCluster):
    def start_members(self):
        self.start_member("rm1", "apache")
        wait_for("Apache's to lead", lambda: self.role("rm1") == "ACTIVE", 180)
        self.start_member("rm2", "ironwool")


@runs_on(APACHE_RM)
def check_beside_apache(cluster):
    """Ours stays a standby while Apache's holds the lock, leads once that has gone, and leaves its state alone."""
    with MixedCluster(*cluster.args, nodes=0) as c:
        app = c.submit("true")
        wait_for("Apache's to store it", lambda: c.app(app)["state"] == "ACCEPTED")
        wait_for("ours to find it", lambda: get(c, "rm2", "/cluster")[:2] == (307, f"{c.web_of('rm1')}/cluster"))
        expect(rmadmin(c, "-getAllServiceState").split()[1::2] == ["active", "standby"], "the parts are wrong")
        expect(list(c.zookeeper.changes(STATE)) == [f"{STATE}/log", STATE], "ours has begun to write")

        c.rm.process.terminate()
        c.rm.process.wait(60)
        theirs = c.zookeeper.changes("/rmstore/ZKRMStateRoot")
        expect(any(app in path for path in theirs), f"Apache's state is not there: {theirs}")
        expect(c.await_leader() == "rm2", "ours does not lead")
        c.submit("true")
        expect(c.zookeeper.changes("/rmstore/ZKRMStateRoot") == theirs, "Apache's state has changed")
        expect("is Apache YARN's state" in c.rm.log.read_text(), "the log does not mention it")

        c.rms["rm1"].start()
        wait_for("Apache's to find ours", lambda: get(c, "rm1", "/ws/v1/cluster/apps")[1], 180)
        expect(len(http(f"{c.web_of('rm1')}/ws/v1/cluster/apps")["apps"]["app"]) == 1, "it does not lead to ours")
        expect(c.role("rm1") == "STANDBY", "Apache's leads beside ours")
