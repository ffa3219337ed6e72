"""Builds for an older glibc than this machine's. Zig compiles the C and links, against its stubs of that release."""

import os
import subprocess
import sys
from pathlib import Path

from binary import Version
from programs import CARGO, CHECKOUT, host_triple, workspace

# RHEL 8's.
GLIBC = Version(2, 28)
TOOLS = ("ziglang==0.15.2", "cargo-zigbuild==0.24.1")


def build(profile: str, glibc: Version) -> Path:
    target = Path(workspace()["target_directory"]) / "portable"
    programs = install_tools(target / "tools")
    env = {
        **os.environ,
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        "CARGO_ZIGBUILD_CACHE_DIR": str(target / "wrappers"),
        "ZIG_GLOBAL_CACHE_DIR": str(target / "zig"),
        "ZIG_LOCAL_CACHE_DIR": str(target / "zig"),
    }
    what = ["--locked", "--package", "ironwool", "--bin", "ironwool", "--profile", profile]
    where = ["--target", f"{host_triple()}.{glibc}", "--target-dir", str(target)]
    subprocess.run([CARGO, "zigbuild", *what, *where], cwd=CHECKOUT, env=env, stdout=sys.stderr, check=True)
    return target / host_triple() / ("debug" if profile == "dev" else profile) / "ironwool"


def install_tools(folder: Path) -> Path:
    pip = folder / "bin/pip"
    if not pip.exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], stdout=sys.stderr, check=True)
    subprocess.run([pip, "install", "--quiet", "--disable-pip-version-check", *TOOLS], stdout=sys.stderr, check=True)
    return pip.parent
