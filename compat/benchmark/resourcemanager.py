"""Measures of a ResourceManager, through Apache's clients and ours."""

from __future__ import annotations

import re
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

from benchmark.contenders import CS, ROOMY, Entry, Figures, cpu_s, java_load, memory_mib
from cluster import example, expect, hadoop_home, ironwool, wait_for
from failover import FailoverCluster
from pollers import Pollers

STORE = "org.apache.hadoop.yarn.server.resourcemanager.recovery.LeveldbRMStateStore"


def allocate(contender: str) -> Figures:
    """1,000 simulated nodes and 100 masters, over real RPC with real tokens."""
    with Entry(contender, nodes=0) as c:
        return {**java_load(c, "allocate", 1000, 100, 20, c.rm.process.pid), "rm_loaded_mib": memory_mib(c.rm)}


def polling(contender: str, count: int = 10_000, clients: int = 200, seconds: int = 60) -> Figures:
    """`allocate` beside waiting applications, first alone and then while clients poll them over REST.

    Its 99th percentile must stay under a bound of twice the quiet one plus 5 ms.
    """
    if contender != "ironwool":
        return {}
    # No master fits this queue. Of all reports, a waiting application's takes the most work.
    narrow = {"capacity": 1, "maximum-capacity": 1, "maximum-applications": count, "user-limit-factor": 100}
    queues = {CS + "root.queues": "default,narrow", CS + "root.default.capacity": 99}
    queues |= {f"{CS}root.narrow.{key}": value for key, value in narrow.items()}
    with Entry(contender, nodes=0, queues=queues) as c:
        with ThreadPoolExecutor(8) as pool:
            apps = list(pool.map(lambda _: c.submit("true", 4096, queue="narrow"), range(count)))
        quiet_ms = java_load(c, "latency", 10, seconds)["allocate_p99_ms"]
        began, cpu_before_s = time.monotonic(), cpu_s(c.rm.process.pid)
        with Pollers(c.web, apps, clients) as crowd:
            polled_ms = java_load(c, "latency", 10, seconds)["allocate_p99_ms"]
        busy = (cpu_s(c.rm.process.pid) - cpu_before_s) / (time.monotonic() - began)
        for failure in crowd.failures[:5]:
            print(f"not served: {failure}", file=sys.stderr)
        served = len(crowd.report_times_s) + len(crowd.list_times_s)
        lists = {"full_list_median_ms": 1000 * statistics.median(crowd.list_times_s)} if crowd.list_times_s else {}
        return {
            "polls_served_percent": 100 * served / (served + len(crowd.failures)),
            "poll_p99_ms": 1000 * statistics.quantiles(crowd.report_times_s, n=100)[-1],
            **lists,
            "allocate_quiet_p99_ms": quiet_ms,
            "allocate_polled_p99_ms": polled_ms,
            "allocate_percent_of_bound": 100 * polled_ms / (2 * quiet_ms + 5),
            "rm_polled_cpu_percent": 100 * busy,
            "rm_polled_mib": memory_mib(c.rm),
        }


def listing(contender: str) -> Figures:
    """`application -list` of ten applications, from start to exit. Each contender runs its own command."""
    program = ironwool() if contender == "ironwool" else hadoop_home() / "bin/yarn"
    with Entry(contender, nodes=0) as c:
        apps, env, times = [c.submit("true") for _ in range(10)], c.env(), []
        for _ in range(7):
            began = time.monotonic()
            listed = subprocess.run([program, "application", "-list"], env=env, capture_output=True, text=True)
            times.append(time.monotonic() - began)
        expect(all(app in listed.stdout for app in apps), f"the listing lacks applications: {listed}")
        return {"application_list_ms": 1000 * statistics.median(times)}


def submit(contender: str) -> Figures:
    """10,000 stored submissions, then a crash and the time until all are back. Apache's store does not sync."""
    count = 10_000
    durable = {
        "yarn.resourcemanager.recovery.enabled": "true",
        "yarn.resourcemanager.store.class": STORE,
        "yarn.resourcemanager.leveldb-state-store.path": "${hadoop.tmp.dir}/rm-state",
    }
    with Entry(contender, nodes=0, yarn=durable) as c:
        figures = java_load(c, "submit", count, c.rm.process.pid)
        c.rm.crash()
        began = time.monotonic()
        c.rm.start()
        wait_for("recovery", lambda: c.rest("metrics")["clusterMetrics"]["appsPending"] == count, 600, 0.01)
        return {**figures, "restart_s": time.monotonic() - began, "rm_10k_apps_mib": memory_mib(c.rm)}


def failover(contender: str, count: int = 10_000) -> Figures:
    """The leader of 10,000 applications is killed, on default timers. The last figure ends when the SDK has a grant."""
    if contender != "ironwool":
        return {}
    defaults = {"yarn.resourcemanager.connect.retry-interval.ms": None}
    with FailoverCluster(contender, contender, yarn=defaults, capacity=ROOMY) as c:
        argv = [example("sdk_probe"), "first-grant", str(count)]
        probe = subprocess.Popen(argv, env=c.env(), text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        expect(probe.stdout and probe.stdout.readline() == "ready\n", "the applications were not submitted")
        c.await_leader()
        c.rm.crash()
        killed = time.time()
        granted = float(probe.communicate(timeout=120)[0])
        c.await_leader()
        known = sum(app["state"] == "ACCEPTED" for app in c.apps())
        expect(probe.returncode == 0 and known == count, f"the new leader has {known} waiting applications")
        (stamp,) = re.findall(r"^(\S+) .* won the election$", c.rm.log.read_text(), re.M)
        won = datetime.fromisoformat(stamp).timestamp()
        return {"kill_to_election_s": won - killed, "election_to_grant_s": granted - won}
