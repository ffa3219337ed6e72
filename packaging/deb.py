"""The Debian package."""

import hashlib
import os
import shutil
import subprocess
import tempfile
import textwrap
from pathlib import Path

from programs import HERE, Unfit
from release import DESCRIPTION, SUMMARY, Release, copy, copy_folder

COPYRIGHT = """\
Ironwool is licensed under the Apache License, Version 2.0: see
/usr/share/common-licenses/Apache-2.0. THIRD-PARTY-LICENSES, beside this file,
has the terms of the libraries in its binary.
"""


def check_tools() -> None:
    if not shutil.which("dpkg-deb"):
        raise Unfit("the Debian package needs dpkg-deb. Install dpkg, or name the other formats")


def write(release: Release, out: Path) -> Path:
    # To dpkg, a tilde marks what comes before a release.
    version = release.version.replace("-", "~")
    path = out / f"ironwool_{version}_{release.binary.debian_machine}.deb"
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "root")
        release.lay_out(root / "usr", zsh_folder="vendor-completions")
        copy_folder(HERE / "site", root / "etc/ironwool")
        (root / "usr/share/doc/ironwool/copyright").write_text(COPYRIGHT)
        describe(root, release, version)
        compression = "xz" if release.compressed else "none"
        subprocess.run(
            ["dpkg-deb", "--root-owner-group", f"-Z{compression}", "--build", root, path],
            env={**os.environ, "SOURCE_DATE_EPOCH": str(release.seconds)},
            stdout=subprocess.DEVNULL,
            check=True,
        )
    return path


def describe(root: Path, release: Release, version: str) -> None:
    files = sorted(path.relative_to(root) for path in root.rglob("*") if path.is_file())
    needs = [f"libc6 (>= {release.binary.glibc})", "passwd"]
    if "libgcc_s.so.1" in release.binary.libraries:
        needs.append("libgcc-s1 | libgcc1")
    maintainer = os.environ.get("DEBFULLNAME") or "The Ironwool project"
    if address := os.environ.get("DEBEMAIL"):
        maintainer += f" <{address}>"
    fields = {
        "Package": "ironwool",
        "Version": version,
        "Architecture": release.binary.debian_machine,
        "Maintainer": maintainer,
        "Installed-Size": sum((root / name).stat().st_size // 1024 + 1 for name in files),
        "Depends": ", ".join(needs),
        "Recommends": "ca-certificates",
        "Suggests": "libgssapi-krb5-2, default-jre-headless",
        "Section": "admin",
        "Priority": "optional",
        "Description": f"{SUMMARY}\n{textwrap.indent(DESCRIPTION.strip(), ' ')}",
    }
    texts = {
        "control": [f"{name}: {value}" for name, value in fields.items()],
        "conffiles": [f"/{name}" for name in files if name.parts[0] == "etc"],
        "md5sums": [f"{md5(root / name)}  {name}" for name in files if name.parts[0] != "etc"],
    }
    for script in (HERE / "debian").iterdir():
        copy(script, root / "DEBIAN" / script.name, executable=True)
    for name, lines in texts.items():
        (root / "DEBIAN" / name).write_text("\n".join(lines) + "\n", "utf-8")


def md5(path: Path) -> str:
    return hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest()
