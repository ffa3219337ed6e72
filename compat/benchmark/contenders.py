"""Ironwool, Apache YARN in four settings, and what a daemon of either costs."""

from __future__ import annotations

import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

from cluster import HERE, Cluster, Daemon, Settings

Figures = dict[str, float]

CS = "yarn.scheduler.capacity."
ROOMY = {CS + "maximum-applications": 100_000, CS + "maximum-am-resource-percent": 1}
BATCHED = {CS + "per-node-heartbeat.maximum-offswitch-assignments": 100}
ASYNC = {CS + "schedule-asynchronously.enable": "true", CS + "schedule-asynchronously.scheduling-interval-ms": 1}
LEAN_JVM = "-XX:+UseSerialGC -Xms16m -XX:MinHeapFreeRatio=10 -XX:MaxHeapFreeRatio=30 -XX:NewRatio=6"


class Contender(NamedTuple):
    kind: str
    log_level: str = "INFO"
    capacity: Settings = {}
    jvm: str = ""


CONTENDERS = {
    "apache": Contender("apache"),
    "apache-batched": Contender("apache", "WARN", BATCHED, "-XX:+UseParallelGC -Xms2g"),
    "apache-async": Contender("apache", "WARN", {**BATCHED, **ASYNC}, "-XX:+UseParallelGC -Xms2g"),
    "apache-lean": Contender("apache", "WARN", BATCHED, LEAN_JVM),
    "ironwool": Contender("ironwool"),
}


class Entry(Cluster):
    """A contender's cluster."""

    client_jvm = ""

    def __init__(self, name: str, *, nodes: int, yarn: Settings = {}, queues: Settings = {}) -> None:
        kind, log_level, capacity, self.daemon_jvm = CONTENDERS[name]
        settings = {"yarn.resourcemanager.connect.retry-interval.ms": 10, **yarn}
        if capacity and nodes:  # A few real nodes can afford very quick heartbeats.
            settings["yarn.resourcemanager.nodemanagers.heartbeat-interval-ms"] = 10
        capacity = {**ROOMY, **capacity, **queues}
        super().__init__(kind, kind, nodes=nodes, log_level=log_level, yarn=settings, capacity=capacity)


def children(pid: int | str) -> list[str]:
    return subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True).stdout.split()


def memory_mib(daemon: Daemon) -> float:
    """Proportional set size of a daemon and of all its descendants."""

    def kib(pid: int | str) -> int:
        own = re.findall(r"^Pss:\s+(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M)
        return sum(map(int, own)) + sum(map(kib, children(pid)))

    return kib(daemon.process.pid) / 1024


def peak_mib(daemon: Daemon) -> float:
    """The most that a daemon's own process has had resident."""
    (peak_kib,) = re.findall(r"^VmHWM:\s+(\d+)", Path(f"/proc/{daemon.process.pid}/status").read_text(), re.M)
    return int(peak_kib) / 1024


def cpu_s(pid: int) -> float:
    """The user and system time of one process."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def java_load(c: Cluster, *args: object) -> Figures:
    printed = c.run_java(HERE / "java/Load.java", *args, seconds=900)
    return {name: float(value) for name, value in re.findall(r"^figure (\S+) (\S+)$", printed, re.M)}
