"""Builds the tarball, the Debian package and the Python wheel. `cargo xtask dist` runs it."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

import deb
import portable
import tarball
import wheel
from binary import Binary, Version
from programs import Unfit, workspace
from release import Release

FORMATS = {"tarball": tarball.write, "deb": deb.write, "wheel": wheel.write}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="cargo xtask dist", description="Builds packages, and prints their paths.")
    parser.add_argument("formats", nargs="*", metavar="FORMAT", help=f"{', '.join(FORMATS)} (default: all)")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--binary", type=Path, metavar="FILE", help="package this binary, and build none")
    source.add_argument("--profile", default="release", help="Cargo's profile for the build (default: release)")
    parser.add_argument(
        "--glibc",
        type=Version.parse,
        metavar="VERSION",
        help=f"fail if the binary needs a newer one (default: {portable.GLIBC}, or any with --binary)",
    )
    parser.add_argument("--uncompressed", action="store_true", help="quick and large, for tests")
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="where the packages go (default: target/dist)")
    args = parser.parse_args()
    if unknown := set(args.formats) - set(FORMATS):
        parser.error(f"{', '.join(sorted(unknown))}: a format is one of {', '.join(FORMATS)}")
    return args


def build(args: argparse.Namespace) -> None:
    formats = args.formats or list(FORMATS)
    if "deb" in formats:
        deb.check_tools()
    glibc = args.glibc or (None if args.binary else portable.GLIBC)
    binary = Binary.read(args.binary or portable.build(args.profile, glibc or portable.GLIBC))
    if glibc:
        binary.check_runs_on(glibc)
    print(f"{binary.path} needs glibc {binary.glibc}", file=sys.stderr)

    release = Release.of(binary, compressed=not args.uncompressed)
    out = (args.out or Path(workspace()["target_directory"]) / "dist").resolve()
    out.mkdir(parents=True, exist_ok=True)
    for name in formats:
        print(FORMATS[name](release, out), flush=True)


def main() -> int:
    # The modes of the files that are made here become those of the installed ones.
    os.umask(0o022)
    try:
        build(arguments())
    except (Unfit, OSError, subprocess.CalledProcessError) as error:
        print(f"dist: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
