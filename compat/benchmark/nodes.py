"""Measures of real nodes, and of the containers that they start."""

from __future__ import annotations

import os
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from benchmark.contenders import Entry, Figures, children, cpu_s, java_load, memory_mib, peak_mib
from cluster import expect, http, ironwool, wait_for
from reducers import Outputs


def xargs_s(script: Path, count: int) -> float:
    """How long the machine takes to run a script so often, with nothing around it."""
    began = time.monotonic()
    subprocess.run(["xargs", "-n1", "-P8", "/bin/bash", script], input=b"x\n" * count, cwd=script.parent, check=True)
    return time.monotonic() - began


def bare_starts_per_s(folder: Path) -> float:
    """The yardstick: a launch script's two shells."""
    script = folder / "launch.sh"
    script.write_text("".join(f'export V{n}="{folder}"\n' for n in range(20)) + 'exec /bin/bash -c "true"\n')
    return 2000 / xargs_s(script, 2000)


def start(contender: str) -> Figures:
    """From launching both daemons to a running node, and their memory then."""
    entry = Entry(contender, nodes=1)
    began = time.monotonic()
    with entry as c:
        return {
            "start_s": time.monotonic() - began,
            "rm_idle_mib": memory_mib(c.rm),
            "nm_idle_mib": memory_mib(c.nms[0]),
        }


def shell(contender: str) -> Figures:
    """Apache's DistributedShell with ten containers, from submission to finish."""
    with Entry(contender, nodes=1) as c:
        for _ in range(3):
            c.shell("-shell_command", "/bin/date", "-num_containers", 10, "-container_memory", 128)
        return {"stock_shell_s": statistics.median(app["elapsedTime"] for app in c.apps()) / 1000}


def turnaround(contender: str) -> Figures:
    with Entry(contender, nodes=1) as c:
        return java_load(c, "turnaround", 41)


def launch(contender: str) -> Figures:
    with Entry(contender, nodes=1) as c:
        limit = bare_starts_per_s(c.dir)
        figures = java_load(c, "launch", 2000 if contender == "ironwool" else 200)
        return {**figures, "percent_of_xargs": 100 * figures["containers_per_s"] / limit}


def expanding(contender: str) -> Figures:
    """As `launch`, with a command that names a variable. Its launch script cannot be left out."""
    if contender != "ironwool":
        return {}
    with Entry(contender, nodes=1) as c:
        limit = bare_starts_per_s(c.dir)
        return {"expanding_percent_of_xargs": 100 * java_load(c, "launch-expanding", 2000)["containers_per_s"] / limit}


def run(contender: str, count: int = 1000) -> Figures:
    """`ironwool run` on its private cluster, beside `xargs` with the script that such a container has."""
    if contender != "ironwool":
        return {}
    env = {name: value for name, value in os.environ.items() if not name.endswith("_CONF_DIR")}
    with tempfile.TemporaryDirectory() as folder:

        def printed_by(*words: str) -> str:
            argv = [ironwool(), "run", *words]
            return subprocess.run(argv, env=env, cwd=folder, check=True, capture_output=True, text=True).stdout

        text = printed_by("--", "cat", "launch_container.sh")
        (logs,) = re.findall(r"^export LOG_DIRS='(.*)'$", text, re.M)
        (work,) = re.findall(r"^export PWD='(.*)'$", text, re.M)
        expect(" cat launch_container.sh " in text, f"the script lacks its command: {text}")
        script = Path(folder) / "launch.sh"
        script.write_text(
            text.replace(" cat launch_container.sh ", " true ").replace(logs, folder).replace(work, folder)
        )
        script.with_name(".ironwool").symlink_to(ironwool())
        own, bare = [], []
        for _ in range(3):
            bare.append(xargs_s(script, count))
            began = time.monotonic()
            printed_by("-n", str(count), "--", "true")
            own.append(time.monotonic() - began)
    run_s, bare_s = statistics.median(own), statistics.median(bare)
    return {"run_s": run_s, "run_xargs_s": bare_s, "run_times_xargs": run_s / bare_s}


def shuffle(contender: str, total_mib: int = 1024) -> Figures:
    """Map outputs from the page cache over loopback, and the most memory that the NodeManager's process has held."""
    with Entry(contender, nodes=1, yarn={"yarn.nodemanager.aux-services": "mapreduce_shuffle"}) as c:
        outputs, times = Outputs(c, total_mib << 20), []
        outputs.fetch_all(compare=True)
        cpu_before_s = cpu_s(c.nms[0].process.pid)
        for _ in range(9):
            began = time.monotonic()
            outputs.fetch_all(compare=False)
            times.append(time.monotonic() - began)
        return {
            "shuffle_mib_per_s": total_mib / statistics.median(times),
            "nm_shuffle_cpu_ms": 1000 * (cpu_s(c.nms[0].process.pid) - cpu_before_s) / len(times),
            "nm_shuffle_peak_mib": peak_mib(c.nms[0]),
        }


def supervisors(contender: str) -> Figures:
    """The private memory of each supervisor of 1,000 sleeping containers, and what measuring those costs them all."""
    if contender != "ironwool":
        return {}
    count, watched_s = int(os.environ.get("BENCH_CONTAINERS", 1000)), 12
    size = {"yarn.nodemanager.resource.memory-mb": 128 * count, "yarn.nodemanager.resource.cpu-vcores": count}
    with Entry(contender, nodes=1, yarn=size) as c:
        for _ in range(count):
            c.submit("exec sleep 3600", memory_mb=128)

        def all_measured() -> bool:
            (node,) = c.rest("nodes")["nodes"]["node"]
            listed = http(f"http://{node['nodeHTTPAddress']}/ws/v1/node/containers")["containers"] or {}
            return sum("memoryUsedMB" in container for container in listed.get("container", [])) == count

        wait_for("every container's first measurement", all_measured, 300, 1)
        (launcher,) = children(c.nms[0].process.pid)
        pids = children(launcher)
        expect(len(pids) == count, f"{count} containers have {len(pids)} supervisors")

        def busy_ns() -> int:
            return sum(int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for pid in pids)

        def private_kib(pid: str) -> int:
            sums = Path(f"/proc/{pid}/smaps_rollup").read_text()
            return sum(map(int, re.findall(r"^Private_(?:Clean|Dirty):\s+(\d+)", sums, re.M)))

        time.sleep(6)  # A young container is measured more often.
        before_ns = busy_ns()
        time.sleep(watched_s)
        percent = (busy_ns() - before_ns) / watched_s / 1e7
        sizes = [private_kib(pid) for pid in pids]
        expect(max(sizes) < 1024, f"a supervisor has {max(sizes)} KiB of private memory")
        return {
            "supervisor_mean_kib": statistics.mean(sizes),
            "supervisor_most_kib": max(sizes),
            "supervisors_cpu_percent": percent,
        }
