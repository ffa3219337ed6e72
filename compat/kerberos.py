"""A throwaway MIT realm on loopback, and a cluster that uses it."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import uuid
from pathlib import Path
from typing import Any

from cluster import HERE, HOST, Cluster, Daemon, Failed, free_port, java_classes, wait_for

REALM = "COMPAT.TEST"
USERS = ("alice", "bob", "admin")
# It names no other realm and asks no name server, so nothing leaves loopback.
PROFILE = """\
[libdefaults]
default_realm = {realm}
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
qualify_shortname = ""
rdns = false
udp_preference_limit = 1
[realms]
{realm} = {{
  kdc = 127.0.0.1:{port}
  kdc_listen = 127.0.0.1:{port}
  kdc_tcp_listen = 127.0.0.1:{port}
  database_name = {folder}/principals
  key_stash_file = {folder}/stash
}}
"""


class Realm:
    """A KDC with its files in `folder`. It needs Debian's krb5-kdc, krb5-admin-server and krb5-user."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.profile = folder, folder / "krb5.conf"
        folder.mkdir()
        self.profile.write_text(PROFILE.format(realm=REALM, port=free_port(), folder=folder))
        self._tool("kdb5_util", "create", "-s", "-P", uuid.uuid4().hex)

    def env(self, user: str | None = None) -> dict[str, str]:
        """What makes a program use this realm, with the tickets of `user` or with none."""
        return {
            "KRB5_CONFIG": str(self.profile),
            "KRB5_KDC_PROFILE": str(self.profile),
            "KRB5RCACHEDIR": str(self.folder),
            "KRB5CCNAME": f"FILE:{self.folder}/{user or 'nobody'}.tickets",
        }

    def keytab(self, name: str) -> Path:
        return self.folder / f"{name.partition('/')[0]}.keytab"

    def add(self, name: str, *options: str) -> Path:
        """Makes a principal, with further options of `addprinc`, and gives its keytab."""
        self._tool("kadmin.local", "addprinc", "-randkey", *options, name)
        self._tool("kadmin.local", "ktadd", "-k", str(self.keytab(name)), name)
        return self.keytab(name)

    def start(self, env: dict[str, str]) -> None:
        self.kdc = Daemon(["krb5kdc", "-n"], with_sbin({**env, **self.env()}), self.folder / "kdc.log")

    def kinit(self, name: str) -> None:
        """Fills the cache that `env` names for the principal's first component."""
        argv = ["kinit", "-k", "-t", str(self.keytab(name)), name]
        env = {**os.environ, **self.env(name.partition("/")[0])}

        def granted() -> bool:
            return subprocess.run(argv, env=env, capture_output=True, check=False).returncode == 0

        wait_for(f"a ticket for {name}", granted, 30)

    def _tool(self, *argv: str) -> None:
        env = with_sbin({**os.environ, **self.env()})
        done = subprocess.run(argv, env=env, capture_output=True, text=True, timeout=60, check=False)
        if done.returncode:
            raise Failed(f"{argv[0]} {argv[1]} exited {done.returncode}: {done.stderr}")


def with_sbin(env: dict[str, str]) -> dict[str, str]:
    return {**env, "PATH": f"{env['PATH']}:/usr/sbin"}


class KerberosCluster(Cluster):
    """Kerberos on RPC, and on HTTP unless `spnego` is off, with ACLs.

    Clients have the tickets of `user`: one of USERS, or None. It is "alice" once the cluster is up, and "admin" is the
    administrator. Daemons have their keytabs alone. The services rm, nm and HTTP exist; `realm.add` makes more.
    Settings that are passed in win over these. To mix it with another kind of cluster, name this class first.
    """

    def __init__(self, *kinds: str, protection: str = "authentication", spnego: bool = True, **options: Any) -> None:
        super().__init__(*kinds, **options)
        self.user: str | None = None
        self.realm = Realm(self.dir / "realm")
        for name in (*USERS, *(f"{service}/{HOST}" for service in ("rm", "nm", "HTTP"))):
            self.realm.add(name)
        self._default("core-site.xml", self._core_site(protection) | (self._spnego_site() if spnego else {}))
        self._default(
            "yarn-site.xml",
            {
                "yarn.resourcemanager.principal": f"rm/_HOST@{REALM}",
                "yarn.resourcemanager.keytab": self.realm.keytab("rm"),
                # A node's _HOST is the machine's name, which differs from one machine to the next.
                "yarn.nodemanager.principal": f"nm/{HOST}@{REALM}",
                "yarn.nodemanager.keytab": self.realm.keytab("nm"),
                "yarn.acl.enable": "true",
                "yarn.admin.acl": "admin",
            },
        )
        # Otherwise everybody administers the root queue, and so may kill any application.
        self._default("capacity-scheduler.xml", {"yarn.scheduler.capacity.root.acl_administer_queue": " "})
        self.write_conf(self.conf)

    def _default(self, file: str, settings: dict[str, object]) -> None:
        self.sites[file] = settings | self.sites[file]

    def _core_site(self, protection: str) -> dict[str, object]:
        return {
            "hadoop.security.authentication": "kerberos",
            "hadoop.security.authorization": "true",
            "hadoop.rpc.protection": protection,
            "hadoop.security.auth_to_local": f"RULE:[2:$1@$0]([rn]m@\\Q{REALM}\\E)s/.*/yarn/ DEFAULT",
            "hadoop.user.group.static.mapping.overrides": ";".join(f"{user}=" for user in ("yarn", *USERS)),
        }

    def _spnego_site(self) -> dict[str, object]:
        secret = self.realm.folder / "cookie-secret"
        secret.write_text(uuid.uuid4().hex)
        return {
            "hadoop.http.filter.initializers": "org.apache.hadoop.security.AuthenticationFilterInitializer",
            "hadoop.http.authentication.type": "kerberos",
            "hadoop.http.authentication.kerberos.principal": f"HTTP/{HOST}@{REALM}",
            "hadoop.http.authentication.kerberos.keytab": self.realm.keytab("HTTP"),
            "hadoop.http.authentication.signature.secret.file": secret,
        }

    def env(self, conf: Path | None = None) -> dict[str, str]:
        env = super().env(conf)
        java = f"{env.get('JAVA_TOOL_OPTIONS', '')} -Djava.security.krb5.conf={self.realm.profile}"
        return {**env, **self.realm.env(self.user), "JAVA_TOOL_OPTIONS": java.strip()}

    def daemon(self, kind: str, command: str, name: str, conf: Path | None = None) -> Daemon:
        if conf and (kind, command) == ("apache", "nodemanager"):
            # The folder of site files comes first on the class path.
            shutil.copytree(java_classes(HERE / "java/SecureIOUtils.java"), conf, dirs_exist_ok=True)
        user, self.user = self.user, None
        try:
            return super().daemon(kind, command, name, conf)
        finally:
            self.user = user

    def start(self) -> None:
        self.realm.start(self.env())
        for user in USERS:
            self.realm.kinit(user)
        super().start()
        self.user = "alice"

    def curl(self, user: str | None, url: str, *options: str) -> tuple[int, str]:
        """One request with the tickets of `user`, and further options of curl. Gives the status and the body."""
        argv = ["curl", "-q", "--silent", "--noproxy", "*", "--negotiate", "--user", ":"]
        argv += ["--header", "Accept: application/json, */*;q=0.1", "--write-out", "\n%{http_code}", *options, url]
        body, _, status = self.run(*argv, seconds=60, check=False, env=self.realm.env(user)).rpartition("\n")
        return int(status), body

    def rest(self, path: str, body: object = None, method: str | None = None) -> Any:
        options = ["--header", "Content-Type: application/json", *(["--request", method] if method else [])]
        options += [] if body is None else ["--data-binary", json.dumps(body)]
        status, text = self.curl(self.user or "admin", f"{self.web}/ws/v1/cluster/{path}", *options)
        if not 200 <= status < 300:
            raise OSError(f"{path} gave the status {status}: {text[:500]}")
        return json.loads(text) if text else text
