"""What a built binary needs of the machine that runs it, as its own file says."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from programs import Unfit, output

# By readelf's name: the kernel's, and Debian's.
MACHINES = {"Advanced Micro Devices X86-64": ("x86_64", "amd64"), "AArch64": ("aarch64", "arm64")}
# A manylinux wheel may link against these, and every distribution has them.
COMMON_LIBRARY = re.compile(r"(lib(c|m|dl|rt|pthread|util|gcc_s)|ld-linux-[\w-]+)\.so\.\d")


class Version(NamedTuple):
    major: int
    minor: int

    @classmethod
    def parse(cls, text: str) -> Version:
        major, minor, *_ = map(int, text.split("."))
        return cls(major, minor)

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"


# Versions that stand for a feature of the loader, and the release that brought it.
LOADER_FEATURES = {"ABI_DT_RELR": "2.36"}


@dataclass(frozen=True)
class Binary:
    path: Path
    machine: str
    debian_machine: str
    libraries: list[str]
    glibc: Version

    @classmethod
    def read(cls, path: Path) -> Binary:
        path = path.resolve(strict=True)
        facts = output("readelf", "--wide", "--file-header", "--dynamic", "--version-info", path)
        machine = "".join(re.findall(r"^ *Machine: *(.*)$", facts, re.MULTILINE))
        if machine not in MACHINES:
            raise Unfit(f"{path} is for {machine}, and packages are made for {' and '.join(MACHINES)}")
        libraries = re.findall(r"\(NEEDED\).*\[(.*)\]", facts)
        if rare := [name for name in libraries if not COMMON_LIBRARY.fullmatch(name)]:
            raise Unfit(f"{path} links against {', '.join(rare)}, which not every machine has")
        needs = [LOADER_FEATURES.get(name, name) for name in re.findall(r"Name: GLIBC_(\S+)", facts)]
        if unknown := [name for name in needs if not re.fullmatch(r"\d+(\.\d+)+", name)]:
            raise Unfit(f"{path} needs GLIBC_{unknown[0]}, of an unknown release")
        if not needs:
            raise Unfit(f"{path} is not linked against glibc, and so could not load the system's GSSAPI library")
        return cls(path, *MACHINES[machine], libraries, max(map(Version.parse, needs)))

    def check_runs_on(self, glibc: Version) -> None:
        if self.glibc > glibc:
            used = re.findall(r"UND (\w+)@GLIBC_([\d.]+)", output("readelf", "--wide", "--dyn-syms", self.path))
            newer = sorted(f"{name}@{version}" for name, version in used if Version.parse(version) > glibc)
            raise Unfit(f"{self.path} needs glibc {self.glibc}, which is newer than {glibc}: {' '.join(newer)}")
