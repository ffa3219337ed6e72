"""Map outputs on a node's disk, and a client that fetches them from its shuffle service as reducers do."""

from __future__ import annotations

import base64
import hmac
import random
import socket
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPResponse

from cluster import Cluster, expect, wait_for

SECRET = b"a secret of the job"
MAPS = 16
REDUCERS = 16
# MapReduce's default for mapreduce.reduce.shuffle.parallelcopies.
FETCHERS = 5


def sign(text: str) -> str:
    return base64.b64encode(hmac.digest(SECRET, text.encode(), "sha1")).decode()


def vlong(number: int) -> bytes:
    """Hadoop's form of a number from 0."""
    digits = number.to_bytes(max(1, (number.bit_length() + 7) // 8))
    return digits if number < 128 else bytes([144 - len(digits)]) + digits


class Outputs:
    """A running application on the first node, whose maps have left `total_bytes` there."""

    def __init__(self, c: Cluster, total_bytes: int) -> None:
        token = b"\x03job" + vlong(len(SECRET)) + SECRET + b"\0\0"
        data = {"entry": [{"key": "mapreduce_shuffle", "value": base64.b64encode(token).decode()}]}
        command = "echo $NM_AUX_SERVICE_mapreduce_shuffle >'<LOG_DIR>/stdout'; sleep 3600"
        launch = {"commands": {"command": command}, "service-data": data}
        app = c.submit(command, 256, **{"am-container-spec": launch})
        metadata = wait_for("the master to run", lambda: "".join(c.container_logs().values()))
        self.port = int.from_bytes(base64.b64decode(metadata)[:4])
        self.job = app.replace("application", "job")
        self.maps = [f"{app.replace('application', 'attempt')}_m_{number:06}_0" for number in range(MAPS)]
        size = total_bytes // (MAPS * REDUCERS)
        self.parts = [random.Random(reducer).randbytes(size) for reducer in range(REDUCERS)]
        index = b"".join(struct.pack(">qqq", reducer * size, size, size) for reducer in range(REDUCERS))
        (folder,) = c.dir.glob(f"nm0/local/usercache/*/appcache/{app}")
        for name in self.maps:
            (folder / "output" / name).mkdir(parents=True)
            (folder / "output" / name / "file.out").write_bytes(b"".join(self.parts))
            (folder / "output" / name / "file.out.index").write_bytes(index + struct.pack(">q", zlib.crc32(index)))

    def fetch_all(self, *, compare: bool) -> None:
        """Fetches every byte once. Without `compare`, only the preambles and lengths are checked."""
        with ThreadPoolExecutor(FETCHERS) as fetchers:
            list(fetchers.map(lambda reducer: self._fetch(reducer, compare), range(REDUCERS)))

    def _fetch(self, reducer: int, compare: bool) -> None:
        target = f"/mapOutput?job={self.job}&reduce={reducer}&map={','.join(self.maps)}"
        url_hash, part = sign(f"{self.port}{target}"), self.parts[reducer]
        request = f"GET {target} HTTP/1.1\r\nUrlHash: {url_hash}\r\nname: mapreduce\r\nversion: 1.0.0\r\n\r\n"
        with socket.create_connection(("127.0.0.1", self.port), timeout=120) as connection:
            connection.sendall(request.encode())
            with HTTPResponse(connection) as reply:
                reply.begin()
                expect(reply.getheader("ReplyHash") == sign(url_hash), f"the service answers {reply.status}")
                received = bytearray(len(part))
                for name in self.maps:
                    preamble = vlong(len(name)) + name.encode() + 2 * vlong(len(part)) + vlong(reducer)
                    expect(reply.read(len(preamble)) == preamble, f"a wrong preamble for {name}")
                    expect(reply.readinto(received) == len(part), f"too few bytes of {name}")
                    expect(not compare or received == part, f"wrong bytes of {name}")
