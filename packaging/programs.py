"""The checkout, and the programs that are asked about it."""

import functools
import json
import os
import subprocess
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parent
CARGO = os.environ.get("CARGO", "cargo")


class Unfit(Exception):
    """No package can be made of this binary, or on this machine."""


def output(*words: str | Path) -> str:
    return subprocess.check_output(words, cwd=CHECKOUT, env={**os.environ, "LC_ALL": "C"}, encoding="utf-8")


@functools.cache
def host_triple() -> str:
    return output("rustc", "--print", "host-tuple").strip()


@functools.cache
def workspace() -> Any:
    return json.loads(output(CARGO, "metadata", "--locked", "--format-version=1", "--filter-platform", host_triple()))
