"""A cluster whose nodes run containers as their users. It needs root, and changes no account of the machine."""

from __future__ import annotations

import functools
import os
import subprocess
from pathlib import Path
from typing import Any

from cluster import Cluster, Daemon, hadoop_home, ironwool

IDS = {"yarn": 54000, "alice": 54001, "bob": 54002}
# Hadoop's jars may lie in root's home, which the users cannot enter.
IN_NAMESPACE = """mount --bind "$0/passwd" /etc/passwd && mount --bind "$0/group" /etc/group &&
mount --bind -o ro "$1" "$0/hadoop" && exec "$2" nodemanager"""


@functools.cache
def can_have_accounts() -> bool:
    return os.geteuid() == 0 and subprocess.run(["unshare", "--mount", "true"], check=False).returncode == 0


class AccountsCluster(Cluster):
    """Ironwool's nodes with LinuxContainerExecutor, each in a mount namespace that has the accounts of IDS."""

    def __init__(self, *kinds: str, **options: Any) -> None:
        super().__init__(*kinds, **options)
        ids = {"root": 0, **IDS}
        (self.dir / "passwd").write_text("".join(f"{name}:x:{n}:{n}::/:/bin/sh\n" for name, n in ids.items()))
        (self.dir / "group").write_text("".join(f"{name}:x:{n}:\n" for name, n in ids.items()))
        (self.dir / "hadoop").mkdir()
        rules = self.dir / "container-executor.cfg"
        rules.write_text("yarn.nodemanager.linux-container-executor.group=yarn\nmin.user.id=1000\n")
        rules.chmod(0o644)
        executor = "org.apache.hadoop.yarn.server.nodemanager.LinuxContainerExecutor"
        self.sites["yarn-site.xml"]["yarn.nodemanager.container-executor.class"] = executor
        self.sites["yarn-site.xml"]["ironwool.nodemanager.container-executor.rules-file"] = rules
        self.write_conf(self.conf)

    def daemon(self, kind: str, command: str, name: str, conf: Path | None = None) -> Daemon:
        if command != "nodemanager":
            return super().daemon(kind, command, name, conf)
        home, mounted = str(hadoop_home()), str(self.dir / "hadoop")
        env = {key: value.replace(home, mounted) for key, value in self.env(conf).items()}
        argv = ["unshare", "--mount", "sh", "-c", IN_NAMESPACE, str(self.dir), home, ironwool()]
        return Daemon(argv, env, self.dir / f"{name}.log")
