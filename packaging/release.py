"""What goes into the packages."""

from __future__ import annotations

import contextlib
import gzip
import os
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import licences
from binary import Binary
from programs import CHECKOUT, HERE, Unfit, output

SUMMARY = "Hadoop YARN in one binary"
DESCRIPTION = """\
The ResourceManager, the NodeManager and the commands of Hadoop YARN. It
speaks YARN's protocols and reads its site files, so Spark, MapReduce and
Java clients run on it unmodified. The daemons need no JVM.
"""


@dataclass(frozen=True)
class Release:
    binary: Binary
    version: str
    # The time of every file, so that one binary always gives the same packages.
    seconds: int
    compressed: bool
    licence: str
    third_party_licences: str

    @classmethod
    def of(cls, binary: Binary, *, compressed: bool) -> Release:
        name, _, version = output(binary.path, "--version").strip().partition(" ")
        if name != "ironwool":
            raise Unfit(f"{binary.path} is not ironwool")
        licence = (CHECKOUT / "LICENSE").read_text("utf-8")
        return cls(binary, version, time_of_sources(), compressed, licence, licences.third_party())

    def lay_out(self, prefix: Path, *, zsh_folder: str) -> None:
        """The files of `/usr` or `/usr/local`."""
        program = self.binary.path
        copy(program, prefix / "bin/ironwool", executable=True)
        copy(HERE / "systemd/ironwool-delegate-cgroups", prefix / "sbin/ironwool-delegate-cgroups", executable=True)
        for unit in (HERE / "systemd").glob("*.service"):
            copy(unit, prefix / "lib/systemd/system" / unit.name)

        share = prefix / "share"
        copy_folder(HERE / "site", share / "ironwool/site")
        for shell, path in (
            ("bash", "bash-completion/completions/ironwool"),
            ("fish", "fish/vendor_completions.d/ironwool.fish"),
            ("zsh", f"zsh/{zsh_folder}/_ironwool"),
        ):
            write(share / path, output(program, "completions", shell))
        output(program, "manpages", share / "man/man1")
        for page in list((share / "man/man1").iterdir()):
            page.with_name(f"{page.name}.gz").write_bytes(gzip.compress(page.read_bytes(), mtime=0))
            page.unlink()

        manual = share / "doc/ironwool"
        for page in CHECKOUT.glob("*.md"):
            copy(page, manual / page.name)
        copy_folder(CHECKOUT / "docs", manual / "docs")
        write(manual / "LICENSE", self.licence)
        write(manual / "THIRD-PARTY-LICENSES", self.third_party_licences)


def time_of_sources() -> int:
    if stated := os.environ.get("SOURCE_DATE_EPOCH"):
        return int(stated)
    with contextlib.suppress(OSError, ValueError):
        return int(subprocess.run(["git", "log", "-1", "--format=%ct"], cwd=CHECKOUT, capture_output=True).stdout)
    return int(time.time())


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


def copy(source: Path, path: Path, *, executable: bool = False) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, path)
    path.chmod(0o755 if executable else 0o644)


def copy_folder(source: Path, folder: Path) -> None:
    for path in source.rglob("*"):
        if path.is_file():
            copy(path, folder / path.relative_to(source))
