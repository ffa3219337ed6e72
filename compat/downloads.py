"""Programs and jars that scenarios need, fetched on first use into the cache that holds Hadoop."""

from __future__ import annotations

import fcntl
import functools
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from network import outside


@functools.cache
def installed_by(script: str) -> Path:
    """The path that one of the `install-*` scripts prints."""
    with outside():
        return Path(subprocess.check_output([Path(__file__).resolve().parent / script], text=True).strip())


def installed(name: str, install: Callable[[Path], None]) -> Path:
    """The cache's folder `name`, which `install` fills."""
    folder = installed_by("install-hadoop").parent / name
    with (folder.parent / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            with outside():
                install(folder)
            (folder / ".complete").touch()
    return folder


def virtual_environment(name: str, *requirements: str) -> Path:
    def install(folder: Path) -> None:
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *requirements], check=True)

    return installed(name, install)


def copy_jars(folder: Path, group: str, artifacts: list[str], version: str, without_group: str | None = None) -> None:
    """Puts Maven artifacts, and all that they need, into `folder/lib`."""
    exclusion = f"<exclusion><groupId>{without_group}</groupId><artifactId>*</artifactId></exclusion>"
    dependencies = "".join(
        f"<dependency><groupId>{group}</groupId><artifactId>{artifact}</artifactId><version>{version}</version>"
        f"<exclusions>{exclusion if without_group else ''}</exclusions></dependency>"
        for artifact in artifacts
    )
    (folder / "pom.xml").write_text(
        "<project><modelVersion>4.0.0</modelVersion><groupId>interop</groupId><artifactId>jars</artifactId>"
        f"<version>1</version><packaging>pom</packaging><dependencies>{dependencies}</dependencies></project>"
    )
    copy = ["dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory=lib"]
    subprocess.run(["mvn", "-B", "-q", *copy], cwd=folder, stdout=sys.stderr, check=True)
