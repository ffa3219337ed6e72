"""Measures of a ResourceManager under `ironwool load`, whose nodes and masters are simulated."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
from typing import Any, NamedTuple

from benchmark.contenders import Entry, Figures, cpu_s, memory_mib, peak_mib
from cluster import Cluster, expect, ironwool

SITE = {
    # All masters connect from one address.
    "ironwool.rpc.max-connections-per-peer": 30_000,
    # The default is longer than a run, in which no node could then be lost.
    "yarn.nm.liveness-monitor.expiry-interval-ms": 10_000,
}


class Size(NamedTuple):
    nodes: int
    applications: int
    rate: int
    container_seconds: int = 2
    nodes_per_connection: int = 1000

    def name(self) -> str:
        return "/".join(map(str, self))


FULL = Size(20_000, 10_000, 62_000)
SIZES = (
    FULL._replace(nodes=2000),
    FULL,
    FULL._replace(rate=125_000),
    FULL._replace(rate=250_000),
    FULL._replace(rate=8000, container_seconds=30),
    Size(8000, 1, 0, nodes_per_connection=1),
    Size(20_000, 1, 0),
    Size(100_000, 1, 0),
)


def drive(c: Cluster, size: Size, *options: object) -> tuple[Figures, list[float]]:
    """Runs a load to its end. Gives its figures, and the ResourceManager's memory at each line of them."""
    flags = [word for name, value in size._asdict().items() for word in (f"--{name.replace('_', '-')}", value)]
    argv = [str(word) for word in (ironwool(), "load", "--json", *flags, *options)]
    lines: dict[str, dict[str, Any]] = {}
    memory = []
    with subprocess.Popen(argv, env=c.env(), stdout=subprocess.PIPE, text=True) as process:
        for text in process.stdout or ():
            line = json.loads(text)
            costs = {"rm_s": cpu_s(c.rm.process.pid), "load_s": cpu_s(process.pid), "peak_mib": peak_mib(c.rm)}
            lines[line["span"]] = line | costs
            memory.append(memory_mib(c.rm))
    expect(process.returncode == 0, f"`ironwool load` exited {process.returncode}")
    first, total = lines["warm-up"], lines["total"]
    rm_s, seconds = total["rm_s"] - first["rm_s"], total["seconds"]
    figures = {
        "allocations_per_s": total["allocations"] / seconds,
        "completions_per_s": total["completions"] / seconds,
        "heartbeats_per_s": total["heartbeat"]["calls"] / seconds,
        "allocate_p99_ms": total["allocate"]["p99_ms"],
        "heartbeat_p99_ms": total["heartbeat"]["p99_ms"],
        "rm_cores": rm_s / seconds,
        "load_cores": (total["load_s"] - first["load_s"]) / seconds,
        "rm_mib": memory[-1],
        "rm_peak_mib": total["peak_mib"],
        "nodes_lost": first["nodes_lost"] + total["nodes_lost"],
    }
    unit, count = ("allocation", total["allocations"]) if size.rate else ("heartbeat", total["heartbeat"]["calls"])
    return figures | {f"cpu_us_per_{unit}": 1e6 * rm_s / count}, memory[:-1]


def load(contender: str) -> Figures:
    """More than either can grant is asked for, and each container is reported by its node until it ends."""
    with Entry(contender, nodes=0) as c:
        options = ("--master-interval", 0.1, "--node-slots", 256)
        figures, _ = drive(c, Size(2000, 100, 400_000, container_seconds=1), *options, "--warm-up", 20, "--seconds", 20)
    return {f"load_{name}": figures[name] for name in ("allocations_per_s", "cpu_us_per_allocation", "rm_mib")}


def scale(contender: str) -> Figures:
    """Each size on a new ResourceManager."""
    found: Figures = {}
    for size in SIZES if contender == "ironwool" else ():
        with Entry(contender, nodes=0, yarn=SITE) as c:
            warm_up, seconds = (8 + size.container_seconds, 30) if size.rate else (3, 10)
            figures, _ = drive(c, size, "--warm-up", warm_up, "--seconds", seconds)
        found |= {f"{size.name()} {name}": value for name, value in figures.items()}
    return found


def steady(contender: str) -> Figures:
    """The full size for a long time. Each application is replaced after five minutes, and memory is level from then."""
    if contender != "ironwool":
        return {}
    minutes = int(os.environ.get("BENCH_MINUTES", 20))
    with Entry(contender, nodes=0, yarn=SITE) as c:
        figures, memory = drive(c, FULL, "--seconds", 60 * minutes, "--every", 15)
    quarter = len(memory) // 4
    return {
        **{f"steady_{name}": value for name, value in figures.items()},
        "steady_second_quarter_mib": statistics.mean(memory[quarter : 2 * quarter]),
        "steady_last_quarter_mib": statistics.mean(memory[-quarter:]),
        **{f"at {15 * number}": mib for number, mib in enumerate(memory)},
    }
