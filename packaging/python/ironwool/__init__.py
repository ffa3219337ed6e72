"""A YARN cluster on this machine, for PySpark and other Hadoop clients."""

from __future__ import annotations

import contextlib
import importlib.metadata
import os
import shlex
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path

__all__ = ["binary", "local_cluster"]

# The shell stops the cluster at a line or at the end of its input, and so also when Python is killed.
_KEEPER = '"$@" & exec >&-; read -r _; kill $! 2>/dev/null; wait'


def binary() -> Path:
    """The `ironwool` program that came with this module. Its folder need not be on the `PATH`."""
    for file in importlib.metadata.files("ironwool") or ():
        if file.parts[-2:] == ("bin", "ironwool"):
            return Path(str(file.locate())).resolve()
    raise FileNotFoundError("the ironwool package is installed without its program")


@contextlib.contextmanager
def local_cluster(nodes: int = 1, settings: Mapping[str, object] | None = None) -> Iterator[Path]:
    """Runs `ironwool dev` for the length of a `with` block, and gives the folder of its site files.

    Meanwhile `HADOOP_CONF_DIR` names that folder, so Spark's master `yarn` is this cluster.
    """
    flags = [f"--nodes={nodes}", *(f"--set={key}={value}" for key, value in (settings or {}).items())]
    words = ["/bin/sh", "-c", _KEEPER, "ironwool", str(binary()), "dev", *flags]
    # A session of its own keeps it from the Ctrl-C that interrupts a statement or a notebook's cell.
    keeper = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
    try:
        assert keeper.stdout
        _export, *assignments = shlex.split(os.fsdecode(keeper.stdout.readline())) or [""]
        if not assignments:
            raise RuntimeError("the cluster has not started; its reason is on stderr")
        variables = dict(assignment.split("=", 1) for assignment in assignments)
        with _environment(variables):
            yield Path(variables["HADOOP_CONF_DIR"])
    finally:
        keeper.communicate(b"\n")


@contextlib.contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    earlier = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(earlier)
