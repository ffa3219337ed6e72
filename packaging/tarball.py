"""The tarball, which runs where it is unpacked and also fits `/usr/local`."""

import gzip
import tarfile
import tempfile
from pathlib import Path

from release import Release


def write(release: Release, out: Path) -> Path:
    name = f"ironwool-{release.version}-{release.binary.machine}-linux"
    path = out / f"{name}.tar.gz"

    def as_roots(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.uid, entry.gid, entry.uname, entry.gname, entry.mtime = 0, 0, "root", "root", release.seconds
        return entry

    with tempfile.TemporaryDirectory() as folder:
        release.lay_out(Path(folder, name), zsh_folder="site-functions")
        level = 9 if release.compressed else 0
        with gzip.GzipFile(path, "wb", level, mtime=0) as stream, tarfile.open(fileobj=stream, mode="w") as archive:
            archive.add(Path(folder, name), name, filter=as_roots)
    return path
