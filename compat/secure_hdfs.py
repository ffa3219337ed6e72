"""A Kerberos cluster with a Kerberized HDFS, and Hadoop's tokens as plain values."""

from __future__ import annotations

import base64
import io
import json
from pathlib import Path
from typing import Any, NamedTuple

from cluster import HOST, expect, wait_for
from kerberos import REALM, KerberosCluster


class Token(NamedTuple):
    identifier: bytes
    password: bytes
    kind: bytes
    service: bytes

    @classmethod
    def read(cls, stream: io.BytesIO) -> Token:
        return cls(*(read_field(stream) for _ in cls._fields))

    @classmethod
    def from_url(cls, text: str) -> Token:
        return cls.read(io.BytesIO(base64.urlsafe_b64decode(text + "==")))

    def to_bytes(self) -> bytes:
        return b"".join(map(field, self))

    def to_url(self) -> str:
        return base64.urlsafe_b64encode(self.to_bytes()).decode().rstrip("=")

    def spellings(self) -> list[bytes]:
        """The forms in which its password could slip into a text."""
        encoded = (base64.b64encode(self.password), base64.urlsafe_b64encode(self.password))
        texts = (self.password.hex(), str(list(self.password))[1:-1], self.to_url())
        return [self.password, *(text.rstrip(b"=") for text in encoded), *(text.encode() for text in texts)]


def field(content: bytes) -> bytes:
    """Hadoop's variable-length number, and the bytes that it counts."""
    length = len(content)
    return (bytes([length]) if length < 128 else b"\x8e" + length.to_bytes(2)) + content


def read_number(stream: io.BytesIO) -> int:
    first = stream.read(1)[0]
    return first if first < 128 else int.from_bytes(stream.read(0x90 - first))


def read_field(stream: io.BytesIO) -> bytes:
    return stream.read(read_number(stream))


def read_tokens(path: Path) -> dict[str, Token]:
    """The tokens of a credentials file, by kind."""
    stream = io.BytesIO(path.read_bytes().removeprefix(b"HDTS\0"))
    entries = [(read_field(stream), Token.read(stream)) for _ in range(read_number(stream))]
    return {token.kind.decode(): token for _alias, token in entries}


def write_tokens(path: Path, *tokens: Token) -> Path:
    entries = b"".join(field(token.service) + token.to_bytes() for token in tokens)
    path.write_bytes(b"HDTS\0" + bytes([len(tokens)]) + entries + b"\0")
    return path


class SecureHdfsCluster(KerberosCluster):
    """HDFS's tokens lapse after `renew_seconds` without renewal. The ResourceManager may act for any user.

    The superuser is "nn", and everybody may write at the root.
    """

    def __init__(self, *kinds: str, renew_seconds: int = 86400, lifetime_seconds: int = 604800, **options: Any) -> None:
        rules = f"RULE:[2:$1@$0]([rn]m@\\Q{REALM}\\E)s/.*/yarn/ RULE:[2:$1@$0](.*@\\Q{REALM}\\E)s/@.*// DEFAULT"
        core = {
            "hadoop.security.auth_to_local": rules,
            "hadoop.proxyuser.yarn.hosts": "*",
            "hadoop.proxyuser.yarn.users": "*",
        }
        super().__init__(*kinds, hdfs=True, core=core | options.pop("core", {}), **options)
        keytab = self.realm.add(f"nn/{HOST}")
        self.sites["hdfs-site.xml"] |= {
            **{f"dfs.{daemon}node.kerberos.principal": f"nn/{HOST}@{REALM}" for daemon in ("name", "data")},
            **{f"dfs.{daemon}node.keytab.file": keytab for daemon in ("name", "data")},
            "dfs.web.authentication.kerberos.principal": f"HTTP/{HOST}@{REALM}",
            "dfs.web.authentication.kerberos.keytab": self.realm.keytab("HTTP"),
            "dfs.block.access.token.enable": "true",
            "dfs.data.transfer.protection": "authentication",
            # Otherwise a DataNode needs privileged ports or HTTPS.
            "ignore.secure.ports.for.testing": "true",
            "dfs.namenode.delegation.token.renew-interval": renew_seconds * 1000,
            "dfs.namenode.delegation.token.max-lifetime": lifetime_seconds * 1000,
        }
        self.namenode_web = f"http://{self.sites['hdfs-site.xml']['dfs.namenode.http-address']}"
        self.hdfs_service = str(self.sites["core-site.xml"]["fs.defaultFS"]).replace(f"hdfs://{HOST}", "127.0.0.1")
        self.write_conf(self.conf)

    def start_hdfs(self) -> None:
        self.realm.kinit(f"nn/{HOST}")
        self.run("hdfs", "namenode", "-format", "-force")
        self.namenode = self.daemon("apache", "namenode", "namenode")
        self.daemon("apache", "datanode", "datanode")
        wait_for("a DataNode", lambda: "Adding new storage" in self.namenode.log.read_text(), seconds=180)
        self.webhdfs("nn", "/", "SETPERMISSION&permission=777", "PUT")

    def webhdfs(self, user: str, path: str, operation: str, method: str = "GET") -> Any:
        url = f"{self.namenode_web}/webhdfs/v1{path}?op={operation}"
        status, text = self.curl(user, url, "--request", method)
        expect(status == 200, f"{operation.partition('&')[0]} of {path} gave {status}: {text[:500]}")
        return json.loads(text) if text else None

    def hdfs_token(self, user: str, renewer: str = "yarn") -> Token:
        text = self.webhdfs(user, "/", f"GETDELEGATIONTOKEN&renewer={renewer}")["Token"]["urlString"]
        return Token.from_url(text)._replace(kind=b"HDFS_DELEGATION_TOKEN", service=self.hdfs_service.encode())

    def is_accepted(self, token: Token) -> bool:
        url = f"{self.namenode_web}/webhdfs/v1/?op=GETFILESTATUS&delegation={token.to_url()}"
        return self.curl(None, url)[0] == 200
