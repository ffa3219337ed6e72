"""The Python wheel: the binary as a script of its environment, and the module in `python/`."""

import base64
import hashlib
import re
import stat
import time
import zipfile
from pathlib import Path

from programs import HERE
from release import DESCRIPTION, SUMMARY, Release

# 1980, before which a zip file knows no time.
EARLIEST_SECONDS = 315532800


def write(release: Release, out: Path) -> Path:
    # Python writes 1.0.0-rc.1 as 1.0.0rc1.
    version = re.sub(r"-([a-z]+)\.?", r"\1", release.version)
    binary = release.binary
    tag = f"py3-none-manylinux_{binary.glibc.major}_{binary.glibc.minor}_{binary.machine}"
    about, program = f"ironwool-{version}.dist-info", f"ironwool-{version}.data/scripts/ironwool"
    metadata = [
        "Metadata-Version: 2.1",
        "Name: ironwool",
        f"Version: {version}",
        f"Summary: {SUMMARY}",
        "License: Apache-2.0",
        "Requires-Python: >=3.9",
        "",
        DESCRIPTION,
    ]
    files = {
        "ironwool/__init__.py": (HERE / "python/ironwool/__init__.py").read_bytes(),
        "ironwool/py.typed": b"",
        program: binary.path.read_bytes(),
        f"{about}/licenses/LICENSE": release.licence.encode(),
        f"{about}/licenses/THIRD-PARTY-LICENSES": release.third_party_licences.encode(),
        f"{about}/METADATA": "\n".join(metadata).encode(),
        f"{about}/WHEEL": f"Wheel-Version: 1.0\nGenerator: xtask\nRoot-Is-Purelib: false\nTag: {tag}\n".encode(),
    }
    record = "".join(f"{name},sha256={digest(content)},{len(content)}\n" for name, content in files.items())
    files[f"{about}/RECORD"] = f"{record}{about}/RECORD,,\n".encode()

    path = out / f"ironwool-{version}-{tag}.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name, time.gmtime(max(release.seconds, EARLIEST_SECONDS))[:6])
            entry.external_attr = (stat.S_IFREG | (0o755 if name == program else 0o644)) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED if release.compressed else zipfile.ZIP_STORED)
    return path


def digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
