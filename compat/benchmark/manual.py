"""Writes measured figures into the manual: each table between its two markers, and the charts beside it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from benchmark import charts
from benchmark.contenders import Figures
from benchmark.scale import SIZES
from cluster import HERE, expect

# For each figure, what each contender has reached.
Results = Mapping[str, Figures]

DOCS = HERE.parent / "docs"


class Row(NamedTuple):
    figure: str
    label: str
    unit: str = ""


TABLES = {
    "comparison": (
        Row("start_s", "From launching both daemons to a running node", " s"),
        Row("rm_idle_mib", "Memory of an idle ResourceManager", " MiB"),
        Row("nm_idle_mib", "Memory of an idle NodeManager", " MiB"),
        Row("turnaround_median_ms", "From asking for a container to hearing of its end", " ms"),
        Row("percent_of_xargs", "Containers started on one node, as a share of xargs' rate", "%"),
        Row("stock_shell_s", "Apache's DistributedShell, from submission to finish", " s"),
        Row("allocations_per_s", "Java load: allocations a second"),
        Row("rm_cpu_us_per_allocation", "Java load: CPU time for each", " µs"),
        Row("rm_loaded_mib", "Java load: the ResourceManager's memory", " MiB"),
        Row("load_allocations_per_s", "ironwool load: allocations a second"),
        Row("load_cpu_us_per_allocation", "ironwool load: CPU time for each", " µs"),
        Row("load_rm_mib", "ironwool load: the ResourceManager's memory", " MiB"),
        Row("submissions_per_s", "Stored submissions a second"),
        Row("rm_cpu_us_per_submission", "CPU time for each submission", " µs"),
        Row("restart_s", "Restart with 10,000 applications", " s"),
        Row("rm_10k_apps_mib", "Memory after that restart", " MiB"),
    ),
    "services": (
        Row("application_list_ms", "`application -list` of ten applications", " ms"),
        Row("shuffle_mib_per_s", "Shuffling 1 GiB from the page cache", " MiB/s"),
        Row("nm_shuffle_cpu_ms", "The NodeManager's CPU time for it", " ms"),
        Row("nm_shuffle_peak_mib", "The NodeManager's peak memory", " MiB"),
    ),
    "steady": (
        Row("steady_allocations_per_s", "Allocations a second"),
        Row("steady_heartbeats_per_s", "Heartbeats a second"),
        Row("steady_allocate_p99_ms", "`allocate`, 99th percentile", " ms"),
        Row("steady_second_quarter_mib", "Mean memory in the second quarter of the time", " MiB"),
        Row("steady_last_quarter_mib", "Mean memory in the last quarter", " MiB"),
        Row("steady_rm_peak_mib", "Peak memory", " MiB"),
        Row("steady_nodes_lost", "Nodes lost"),
    ),
    "starts": (
        Row("expanding_percent_of_xargs", "Containers started with both shells, as a share of xargs' rate", "%"),
        Row("run_s", "`ironwool run -n 1000 -- true`, with its cluster's start and end", " s"),
        Row("run_xargs_s", "`xargs -P8` with the same launch script", " s"),
    ),
    "supervisors": (
        Row("supervisor_mean_kib", "Private memory of a supervisor, on average", " KiB"),
        Row("supervisor_most_kib", "The most that one has", " KiB"),
        Row("supervisors_cpu_percent", "Measuring all their containers, as a share of one core", "%"),
    ),
    "failover": (
        Row("kill_to_election_s", "From the kill to the election", " s"),
        Row("election_to_grant_s", "From the election until the SDK has a grant", " s"),
    ),
    "polling": (
        Row("polls_served_percent", "Polls served", "%"),
        Row("poll_p99_ms", "One application, 99th percentile", " ms"),
        Row("full_list_median_ms", "The full list, median", " ms"),
        Row("allocate_quiet_p99_ms", "`allocate` before the polling, 99th percentile", " ms"),
        Row("allocate_polled_p99_ms", "`allocate` during it, 99th percentile", " ms"),
    ),
}


def best_apache(figure: str, reached: Figures) -> str | None:
    choose = max if is_rate(figure) else min
    return choose((name for name in reached if name != "ironwool"), key=reached.__getitem__, default=None)


def is_rate(figure: str) -> bool:
    return figure.endswith(("_per_s", "_of_xargs"))


def advantage(figure: str, reached: Figures) -> float | None:
    """How many times better Ironwool is than the best Apache setting."""
    if (best := best_apache(figure, reached)) is None or "ironwool" not in reached:
        return None
    return reached["ironwool"] / reached[best] if is_rate(figure) else reached[best] / reached["ironwool"]


def number(value: float) -> str:
    decimals = 0 if value >= 100 or value == int(value) else 1 if value >= 1 else 2 if value >= 0.1 else 3
    return f"{value:,.{decimals}f}"


def table(heads: Iterable[str], rows: Iterable[Iterable[str]], left: int = 1) -> str:
    heads = list(heads)
    rules = ["---"] * left + ["---:"] * (len(heads) - left)
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (heads, rules, *rows))


def figure_table(rows: Iterable[Row], results: Results) -> str:
    lines = []
    for figure, label, unit in rows:
        reached = results[figure]
        own, best, ratio = number(reached["ironwool"]) + unit, best_apache(figure, reached), advantage(figure, reached)
        if best and ratio:
            setting = best.partition("-")[2] or "default"
            lines.append([label, f"{number(reached[best])}{unit} ({setting})", own, charts.times(ratio)])
        else:
            lines.append([label, own])
    is_compared = all(len(line) == 4 for line in lines)
    heads = ["Figure", "Apache's best", "Ironwool", "Advantage"] if is_compared else ["Figure", "Ironwool"]
    expect(all(len(line) == len(heads) for line in lines), f"Apache is missing from some of {lines}")
    return table(heads, lines)


def scale_tables(results: Results) -> dict[str, str]:
    busy: list[list[str]] = []
    idle: list[list[str]] = []
    for size in SIZES:
        if size.rate:
            rows, given = busy, [size.nodes, size.container_seconds, size.rate]
            names = [
                "allocations_per_s",
                "completions_per_s",
                "heartbeats_per_s",
                "allocate_p99_ms",
                "cpu_us_per_allocation",
            ]
        else:
            rows, given = idle, [size.nodes, size.nodes_per_connection]
            names = ["heartbeats_per_s", "heartbeat_p99_ms", "cpu_us_per_heartbeat"]
        names += ["rm_cores", "load_cores", "rm_peak_mib", "nodes_lost"]
        rows.append([*map(number, given), *(number(results[f"{size.name()} {name}"]["ironwool"]) for name in names)])
    costs = ["99%, ms", "CPU for each, µs", "Cores", "The load's cores", "Peak MiB", "Nodes lost"]
    return {
        "scale": table(["Nodes", "Life, s", "Asked", "Granted", "Ended", "Heartbeats", *costs], busy, left=0),
        "heartbeats": table(["Nodes", "On a connection", "Heartbeats", *costs], idle, left=0),
    }


def write(results: Results) -> None:
    """A table stays as it is unless all its figures are among the results."""
    complete = {name: rows for name, rows in TABLES.items() if all(row.figure in results for row in rows)}
    tables = {name: figure_table(rows, results) for name, rows in complete.items()}
    if all(f"{size.name()} rm_cores" in results for size in SIZES):
        tables |= scale_tables(results)
    page = (DOCS / "performance.md").read_text()
    for name, content in tables.items():
        place = re.search(rf"<!-- bench {name} -->\n(.*?)<!-- end -->", page, re.S)
        assert place, f"performance.md has no place for the table {name}"
        page = f"{page[: place.start(1)]}\n{content}\n{page[place.end(1) :]}"
    (DOCS / "performance.md").write_text(page)
    ratios = [(row.label, advantage(row.figure, results[row.figure])) for row in complete.get("comparison", ())]
    if bars := [(label, ratio) for label, ratio in ratios if ratio]:
        title = "How many times better Ironwool is than Apache YARN's best setting"
        (DOCS / "advantage.svg").write_text(charts.ratio_bars(title, bars))
    if points := [(float(name[3:]), value["ironwool"]) for name, value in results.items() if name.startswith("at ")]:
        title = "The ResourceManager's memory under steady load"
        (DOCS / "steady.svg").write_text(charts.over_time(title, "MiB", points))
    print(f"wrote into docs/performance.md: {', '.join(tables) or 'no table, since none has all its figures'}")
