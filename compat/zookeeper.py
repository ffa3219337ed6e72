"""A real ZooKeeper server from Hadoop's jars, and just enough of a client to see what is in it."""

from __future__ import annotations

import socket
import struct
from collections.abc import Iterator, Mapping
from pathlib import Path

from cluster import QUICK_JVM, Daemon, free_port, hadoop_home, wait_for

GET_CHILDREN_AND_STAT = 12
NO_NODE, NO_AUTH = -101, -102


class ZooKeeper:
    """One server. It grants sessions of 4 to 120 seconds."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.port = folder, free_port()

    def start(self, env: Mapping[str, str]) -> None:
        config = self.folder / "zoo.cfg"
        config.write_text(
            f"dataDir={self.folder}/zookeeper\nclientPortAddress=127.0.0.1\nclientPort={self.port}\n"
            "tickTime=2000\nmaxSessionTimeout=120000\npreAllocSize=1024\nadmin.enableServer=false\n"
        )
        server = [str(hadoop_home() / "bin/hadoop"), "org.apache.zookeeper.server.ZooKeeperServerMain", str(config)]
        self.daemon = Daemon(server, {**env, "HADOOP_OPTS": QUICK_JVM}, self.folder / "zookeeper.log")
        wait_for("ZooKeeper", lambda: self.changes("/zookeeper"))

    def changes(self, root: str) -> dict[str, int]:
        """The latest transaction that changed each znode from `root` down, as a stranger sees it."""
        with socket.create_connection(("127.0.0.1", self.port), timeout=30) as link, link.makefile("rb") as replies:

            def call(request: bytes) -> bytes:
                link.sendall(sized(request))
                if len(length := replies.read(4)) < 4:
                    raise ConnectionError("ZooKeeper hung up")
                return replies.read(int.from_bytes(length, "big"))

            def walk(path: str) -> Iterator[tuple[str, int]]:
                reply = call(struct.pack(">ii", 1, GET_CHILDREN_AND_STAT) + sized(path.encode()) + b"\0")
                (error,) = struct.unpack_from(">i", reply, 12)
                if error == NO_AUTH:
                    raise PermissionError(path)
                if error == NO_NODE:
                    return
                at = 20
                for _ in range(int.from_bytes(reply[16:20], "big")):
                    end = at + 4 + int.from_bytes(reply[at : at + 4], "big")
                    yield from walk(f"{path}/{reply[at + 4 : end].decode()}")
                    at = end
                yield path, struct.unpack_from(">qq", reply, at)[1]

            call(struct.pack(">iqiq", 0, 0, 30_000, 0) + sized(bytes(16)) + b"\0")
            return dict(walk(root))


def sized(data: bytes) -> bytes:
    return struct.pack(">i", len(data)) + data
