"""Throwaway hosts: copies of this machine, in namespaces of their own, that write to memory alone. They need root."""

from __future__ import annotations

import contextlib
import functools
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from cluster import HERE, expect
from network import is_isolated

# The first process of a host. All others die with it, and it ends when its input does.
BOOT = """set -e
mount -t tmpfs -o size=4g layers /mnt
mkdir /mnt/upper /mnt/work /mnt/root
mount -t overlay -o lowerdir=/,upperdir=/mnt/upper,workdir=/mnt/work root /mnt/root
cd /mnt/root
mount -t proc proc proc
mount -t sysfs -o ro sys sys
for folder in dev run tmp; do mount -t tmpfs -o size=2g $folder $folder; done
chmod 755 dev run
cp -a /dev/null /dev/zero /dev/random /dev/urandom /dev/fd /dev/stdin /dev/stdout /dev/stderr dev
mkdir -m 1777 dev/shm
if [ -d ".$2" ]; then mount -t tmpfs -o ro hidden ".$2"; fi
pivot_root . mnt
umount --lazy /mnt
cd /

hostname "$1"
ip link set lo up
echo 127.0.0.1 localhost >/etc/hosts
sed -i 's/^hosts:.*/hosts: files/' /etc/nsswitch.conf
# Spares dpkg the indexing of every man page.
rm -f /var/lib/man-db/auto-update
# The Python that runs the tests is known to have pip, and may lie in root's home.
echo "PATH='$3':\\$PATH" >/etc/profile.d/python.sh
chmod o+x /root
useradd --create-home --shell /bin/bash visitor
echo up
read -r _
"""
NAMESPACES = {"mount": "mnt", "net": "net", "uts": "uts", "ipc": "ipc", "pid": "pid_for_children"}
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
USER = "visitor"
HOMES = {"root": "/root", USER: f"/home/{USER}"}


@functools.cache
def can_have_hosts() -> bool:
    trial = ["unshare", *(f"--{kind}" for kind in NAMESPACES), "--fork", "grep", "-qw", "overlay", "/proc/filesystems"]
    return os.geteuid() == 0 and subprocess.run(trial, check=False).returncode == 0


class Host:
    def __init__(self, name: str, keeper: subprocess.Popen[str]) -> None:
        self.name, self.keeper = name, keeper

    def start(
        self, script: str, user: str = "root", stdin: IO[bytes] | int = subprocess.DEVNULL
    ) -> subprocess.Popen[str]:
        """Runs a script in its user's home, up to the first command that fails. All but root get a login shell."""
        enter = ["nsenter", *(f"--{kind}=/proc/{self.keeper.pid}/ns/{file}" for kind, file in NAMESPACES.items())]
        become = ["setpriv", f"--reuid={user}", f"--regid={user}", "--init-groups"]
        shell = ["env", f"--chdir={HOMES[user]}", "bash", *([] if user == "root" else ["--login"]), "-c"]
        return subprocess.Popen(
            [*enter, *become, *shell, f"set -e -o pipefail\n{script}"],
            env={"PATH": PATH, "HOME": HOMES[user], "USER": user, "LANG": "C.UTF-8"},
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def outcome(self, process: subprocess.Popen[str], seconds: float = 180) -> str:
        output = process.communicate(timeout=seconds)[0]
        expect(process.returncode == 0, f"exit code {process.returncode} on {self.name}:\n{output}")
        return output

    def run(self, script: str, user: str = "root") -> str:
        return self.outcome(self.start(script, user))

    def succeeds(self, script: str) -> bool:
        process = self.start(script)
        process.communicate(timeout=180)
        return process.returncode == 0

    def receive(self, file: Path, user: str = "root") -> None:
        """Copies a file into a user's home."""
        with file.open("rb") as content:
            self.outcome(self.start(f"cat >{file.name}", user, content))


@contextlib.contextmanager
def host(name: str) -> Iterator[Host]:
    """It cannot see the checkout, and has the ordinary account `USER`."""
    leave = ["unshare", *(f"--{kind}" for kind in NAMESPACES), "--propagation=private", "--kill-child"]
    words = [*leave, "bash", "-c", BOOT, "boot", name, str(HERE.parent), str(Path(sys.executable).resolve().parent)]
    with subprocess.Popen(
        words, env={"PATH": PATH}, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as keeper:
        assert keeper.stdout
        expect(keeper.stdout.readline() == "up\n", f"{name} has not come up")
        yield Host(name, keeper)


class Switch:
    """Joins hosts, and nothing else. It lies in the scenario's own network, and ends with that."""

    def __init__(self) -> None:
        expect(is_isolated(), "a switch is not made in the machine's own network")
        _ip("link add name switch up type bridge")

    def add(self, member: Host, address: str) -> None:
        _ip(f"link add name {member.name} up type veth peer name eth0 netns {member.keeper.pid}")
        member.run(f"ip address add {address}/24 dev eth0; ip link set eth0 up")
        self.heal(member)

    def cut(self, member: Host) -> None:
        """Packets vanish, and neither side is told."""
        _ip(f"link set dev {member.name} nomaster")

    def heal(self, member: Host) -> None:
        _ip(f"link set dev {member.name} master switch")


def _ip(words: str) -> None:
    subprocess.run(["ip", *words.split()], env={"PATH": PATH}, check=True)
