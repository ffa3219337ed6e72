"""A real ZooKeeper server from Hadoop's jars, and just enough of a client to see what is in it."""

from __future__ import annotations

import contextlib
import socket
import struct
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from cluster import QUICK_JVM, Daemon, expect, free_port, hadoop_home, wait_for

# From an operation, a path and further arguments to the reply, or to None if there is no such znode.
Call = Callable[[int, str, bytes], bytes | None]

CREATE, DELETE, SET_ACL, GET_CHILDREN_AND_STAT = 1, 2, 7, 12
MAY_READ, MAY_DO_ALL = 1, 31
ANY_VERSION = struct.pack(">i", -1)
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
        wait_for("ZooKeeper", self.answers)

    def answers(self) -> bool:
        """A server that is starting takes connections, and never answers them."""
        with self.session(patience_s=1):
            return True

    def changes(self, root: str) -> dict[str, int]:
        """The latest transaction that changed each znode from `root` down, as a stranger sees it."""

        def walk(call: Call, path: str) -> Iterator[tuple[str, int]]:
            if (reply := call(GET_CHILDREN_AND_STAT, path, b"\0")) is None:
                return
            at = 4
            for _ in range(int.from_bytes(reply[:at], "big")):
                end = at + 4 + int.from_bytes(reply[at : at + 4], "big")
                yield from walk(call, f"{path}/{reply[at + 4 : end].decode()}")
                at = end
            yield path, struct.unpack_from(">qq", reply, at)[1]

        with self.session() as call:
            return dict(walk(call, root))

    def delete(self, path: str) -> None:
        with self.session() as call:
            expect(call(DELETE, path, ANY_VERSION) is not None, f"there is no {path}")

    def confine_to(self, *paths: str) -> None:
        """Makes these znodes, and leaves nobody the right to make others beside them."""
        with self.session() as call:
            for path in paths:
                call(CREATE, path, sized(b"") + anyone(MAY_DO_ALL) + bytes(4))
            call(SET_ACL, "/", anyone(MAY_READ) + ANY_VERSION)

    @contextlib.contextmanager
    def session(self, patience_s: float = 30) -> Iterator[Call]:
        with socket.create_connection(("127.0.0.1", self.port), patience_s) as link, link.makefile("rb") as replies:

            def exchange(request: bytes) -> bytes:
                link.sendall(sized(request))
                if len(length := replies.read(4)) < 4:
                    raise ConnectionError("ZooKeeper hung up")
                return replies.read(int.from_bytes(length, "big"))

            def call(operation: int, path: str, arguments: bytes) -> bytes | None:
                reply = exchange(struct.pack(">ii", 1, operation) + sized(path.encode()) + arguments)
                (error,) = struct.unpack_from(">i", reply, 12)
                if error == NO_AUTH:
                    raise PermissionError(path)
                expect(error in (0, NO_NODE), f"ZooKeeper's error {error} for {path}")
                return None if error else reply[16:]

            exchange(struct.pack(">iqiq", 0, 0, 30_000, 0) + sized(bytes(16)) + b"\0")
            yield call


def anyone(permissions: int) -> bytes:
    """An ACL of one rule."""
    return struct.pack(">ii", 1, permissions) + sized(b"world") + sized(b"anyone")


def sized(data: bytes) -> bytes:
    return struct.pack(">i", len(data)) + data
