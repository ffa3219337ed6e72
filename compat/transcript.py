"""Runs a probe, and compares its transcript, line by line, with the one that Apache YARN gave.

The files in `expected/` are recorded from Apache's daemons, and never edited by hand. To record one
again after changing its probe: `INTEROP_RECORD=1 compat/check --rm apache GROUP.NAME`.
"""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping

from cluster import HERE, Cluster, Failed, Settings, expect, java_classes

Transcript = dict[str, str]

QUICK = {"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 100}


def queues(settings: Settings) -> Settings:
    return {f"yarn.scheduler.capacity.{key}": value for key, value in settings.items()}


def parse(text: str) -> Transcript:
    return dict(line.split(" = ", 1) for line in text.splitlines())


def probe(c: Cluster, name: str, *args: object) -> Transcript:
    """Runs the subclass of Probe.java called `name`, and returns its transcript as far as it got."""
    classes = java_classes(HERE / "java/Probe.java", HERE / f"java/{name}.java")
    transcript = c.dir / "transcript"
    transcript.write_text("")
    env = {"HADOOP_CLASSPATH": classes, "HADOOP_USER_NAME": "alice"}
    try:
        (c.dir / "probe.log").write_text(c.run("yarn", name, *args, env=env, seconds=420))
    except subprocess.TimeoutExpired:
        print(f"{name} ran out of time")
    return parse(transcript.read_text(encoding="utf-8"))


def compare(c: Cluster, seen: Transcript, name: str, deliberate: Mapping[str, str] = {}) -> str:
    """Every line of `expected/<name>.txt` must be in the transcript, which may hold more.

    `deliberate` gives the lines that Ironwool's ResourceManager must answer differently.
    """
    path = HERE / "expected" / f"{name}.txt"
    aborted = [f"  {key}: {value}" for key, value in seen.items() if key.endswith(".aborted")]
    if os.environ.get("INTEROP_RECORD"):
        expect(c.rm_kind == c.nm_kind == "apache", "transcripts are recorded from Apache's daemons only")
        lines = "".join(f"{key} = {value}\n" for key, value in seen.items())
        expect(not aborted and "TimeoutException" not in lines, f"the probe did not run through:\n{lines}")
        path.write_text(lines, encoding="utf-8")
    expected = parse(path.read_text(encoding="utf-8"))
    if c.rm_kind == "ironwool":
        expected |= deliberate
    wrong = [
        f"  {key}\n    expected {value}\n    got      {seen.get(key, '(no such line)')}"
        for key, value in expected.items()
        if seen.get(key) != value
    ]
    count = f"{len(expected) - len(wrong)} of {len(expected)} lines agree"
    if wrong or aborted:
        raise Failed("\n".join([count, *aborted, *wrong]))
    return count
