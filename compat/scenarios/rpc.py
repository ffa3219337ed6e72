"""The hadoop-rpc library against Apache's RPC classes: both engines, DIGEST-MD5 and credentials files. No cluster."""

import contextlib
import difflib
import select
import subprocess
import tempfile
from pathlib import Path

from cluster import HERE, QUICK_JVM, example, expect, hadoop_home, java_classes

SECONDS = 120

# What either client prints, against either server.
CALLS = """\
primitives = true -2 € -300 1.5
add = 1099511627775
rows = 3.5
ints = [2147483647, -2, 1]
bytes = [3, 2, 1]
strings = [b, null, é🐑]
text = é🐑
null = null
writable = -8589934592
void = done
exception = throws java.io.IOException
wrong-port = throws org.apache.hadoop.ipc.RpcServerException
token = [asked, bob, TOKEN]
wrong-password = throws javax.security.sasl.SaslException
expired = throws org.apache.hadoop.security.token.SecretManager$InvalidToken
no-token = throws org.apache.hadoop.security.AccessControlException
mixed.token = [asked, bob, TOKEN]
mixed.simple = [asked, alice, SIMPLE]
unwanted-token = throws org.apache.hadoop.ipc.RpcNoSuchProtocolException
""".splitlines()

# Calls that only Java's client can make.
JAVA_CALLS = ["version = 7", "mixed.unrelated-token = [asked, alice, SIMPLE]"]


def java():
    jars = hadoop_home() / "share/hadoop/common"
    classpath = f"{java_classes(HERE / 'java/RpcPeer.java')}:{jars}/*:{jars}/lib/*"
    utf8 = ["-Dfile.encoding=UTF-8", "-Dstdout.encoding=UTF-8"]
    return ["java", *QUICK_JVM.split(), *utf8, "-cp", classpath, "RpcPeer"]


def rust():
    return [example("java_peer")]


def lines(peer, *args):
    done = subprocess.run([*peer, *args], capture_output=True, encoding="utf-8", timeout=SECONDS, check=False)
    expect(done.returncode == 0, f"{args[0]} exited with {done.returncode}: {done.stderr}")
    return done.stdout.splitlines()


@contextlib.contextmanager
def serving(peer):
    """Yields the ports of a peer's servers."""
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(
            [*peer, "serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, text=True
        ) as server,
    ):
        try:
            ready, _, _ = select.select([server.stdout], [], [], SECONDS)
            ports = server.stdout.readline().split() if ready else []
            expect(len(ports) == 3, f"the server did not start: {Path(log.name).read_text()}")
            yield ports
        finally:
            server.kill()


def expect_lines(found, expected):
    difference = "\n".join(difflib.unified_diff(sorted(expected), sorted(found), "expected", "found", lineterm=""))
    expect(not difference, difference)


def check_java_calls_rust(_cluster):
    """Apache's client gets the same answers from our server as from Apache's."""
    for peer in (java(), rust()):
        with serving(peer) as ports:
            expect_lines(lines(java(), "call", *ports), CALLS + JAVA_CALLS)


def check_rust_calls_java(_cluster):
    """Our client gets those answers from Apache's server."""
    with serving(java()) as ports:
        expect_lines(lines(rust(), "call", *ports), CALLS)


def check_credentials(_cluster):
    """We read Apache's credentials files in both formats, and Apache reads ours."""
    with tempfile.TemporaryDirectory() as folder:
        theirs = [Path(folder, "writable"), Path(folder, "protobuf")]
        ours = [path.with_suffix(".extended") for path in theirs]
        token = lines(java(), "write-credentials", *theirs)
        expect([path.read_bytes()[:5] for path in theirs] == [b"HDTS\0", b"HDTS\1"], "Java wrote other formats")
        for source, target in zip(theirs, ours, strict=True):
            expect_lines(lines(rust(), "credentials", source, target), token)
        expect_lines(lines(java(), "read-credentials", *ours), [*token, "added = true", "key = [0, -1, 2]"] * 2)
