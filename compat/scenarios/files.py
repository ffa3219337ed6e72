"""Localization from a real HDFS, a real S3 server and HTTPS, all on loopback; and staging."""

import email.utils
import functools
import http.server
import io
import json
import os
import pwd
import random
import socket
import ssl
import tarfile
import threading
import urllib.parse
import urllib.request
import zipfile
from hashlib import sha256
from unittest import mock

from cluster import APACHE_NM, Daemon, address, expect, free_port, ironwool, needs, opener, runs_on, wait_for
from downloads import installed_by

# Several blocks of the size that `Hdfs.put` asks for.
LARGE = random.Random(1).randbytes(3_000_000)
LARGE_SUM = sha256(LARGE).hexdigest()


def request(method, url, body=None):
    headers = {"Content-Type": "application/octet-stream"}
    with opener().open(urllib.request.Request(url, body, headers, method=method), timeout=120) as reply:
        return reply.headers, reply.read()


def zipped():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr("lib/large", LARGE)
    return archive.getvalue()


def tarred():
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as writer:
        entry = tarfile.TarInfo("lib/large")
        entry.size = len(LARGE)
        writer.addfile(entry, io.BytesIO(LARGE))
    return archive.getvalue()


class Job:
    """An application whose master prints the checksum of `path`, where `file` is the resource at `url`."""

    def __init__(self, c, url, modified, user="alice", kind="FILE", visibility="APPLICATION", path="file", token=None):
        self.c, self.url = c, url
        resource = {"resource": url, "type": kind, "visibility": visibility, "size": 1, "timestamp": modified}
        launch = {
            "commands": {"command": f"sha256sum {path} >'<LOG_DIR>/stdout'"},
            "local-resources": {"entry": [{"key": "file", "value": resource}]},
            "credentials": {"tokens": {"entry": [{"key": "hdfs", "value": token}] if token else []}},
        }
        self.id = c.rest("apps/new-application", method="POST")["application-id"]
        size = {"memory": 128, "vCores": 1}
        body = {"application-id": self.id, "am-container-spec": launch, "resource": size, "max-app-attempts": 1}
        c.rest(f"apps?user.name={user}", body)

    def end(self):
        """Its diagnostics and what it printed."""
        wait_for(f"the job on {self.url}", lambda: self.c.app(self.id)["state"] in ("FINISHED", "FAILED"), seconds=180)
        printed = "".join(log.read_text() for log in self.c.dir.glob(f"nm*/logs/{self.id}/*/stdout"))
        return self.c.app(self.id)["diagnostics"], printed

    def reads(self):
        diagnostics, printed = self.end()
        expect(printed.startswith(LARGE_SUM), f"{self.url} did not arrive whole: {printed} {diagnostics}")

    def fails(self, *words):
        diagnostics, _ = self.end()
        for word in ("-1000", self.url, *words):
            expect(word in diagnostics, f"no {word!r} in the diagnostics: {diagnostics}")


class Hdfs:
    """Changes HDFS through its REST interface, which needs no JVM."""

    def __init__(self, c):
        self.url = c.sites["core-site.xml"]["fs.defaultFS"]
        self.web = f"http://{c.sites['hdfs-site.xml']['dfs.namenode.http-address']}/webhdfs/v1"

    def call(self, method, path, op, user=None, **options):
        query = urllib.parse.urlencode({"op": op, "user.name": user or pwd.getpwuid(os.getuid()).pw_name, **options})
        _, body = request(method, f"{self.web}{urllib.parse.quote(path)}?{query}")
        return json.loads(body or "{}")

    def status(self, path):
        return self.call("GET", path, "GETFILESTATUS")["FileStatus"]

    def names(self, path):
        return [entry["pathSuffix"] for entry in self.call("GET", path, "LISTSTATUS")["FileStatuses"]["FileStatus"]]

    def home(self, user):
        self.call("PUT", f"/user/{user}", "MKDIRS")
        self.call("PUT", f"/user/{user}", "SETOWNER", owner=user)

    def put(self, path, content, mode="644"):
        """Writes a file as alice, and returns its time."""
        place = self.call("PUT", path, "CREATE", "alice", permission=mode, blocksize=1 << 20, noredirect="true")
        request("PUT", place["Location"], content)
        return self.status(path)["modificationTime"]

    def token(self, service):
        reply = self.call("GET", "/", "GETDELEGATIONTOKEN", "alice", kind="HDFS_DELEGATION_TOKEN", service=service)
        return reply["Token"]["urlString"]


def check_hdfs(cluster):
    """Files come from HDFS as the job's user, through a name service and with tokens too. `run` stages there."""
    c = cluster(hdfs=True, nodes=0)
    c.sites["hdfs-site.xml"]["dfs.namenode.delegation.token.always-use"] = "true"
    c.write_conf(c.conf)
    with c, socket.socket() as dead:
        hdfs = Hdfs(c)
        namenode = hdfs.url.removeprefix("hdfs://")
        dead.bind(("127.0.0.1", 0))
        c.sites["hdfs-site.xml"] |= {
            "dfs.nameservices": "names",
            "dfs.ha.namenodes.names": "one, two",
            "dfs.namenode.rpc-address.names.one": f"127.0.0.1:{dead.getsockname()[1]}",
            "dfs.namenode.rpc-address.names.two": "${test.namenode}",
            "test.namenode": namenode,
        }
        c.start_nm()
        hdfs.home("alice")
        home = f"{hdfs.url}/user/alice"
        open_time = hdfs.put("/user/alice/tree/lib/large", LARGE)
        own_time = hdfs.put("/user/alice/own", LARGE, mode="600")

        Job(c, f"{home}/own", own_time).reads()
        Job(c, "/user/alice/own", own_time).reads()
        Job(c, "hdfs://names/user/alice/own", own_time).reads()
        Job(c, f"{home}/tree/lib/large", open_time, "bob", visibility="PUBLIC").reads()
        Job(c, f"{home}/tree", hdfs.status("/user/alice/tree")["modificationTime"], path="file/lib/large").reads()
        for name, content in (("a.zip", zipped()), ("a.tgz", tarred())):
            modified = hdfs.put(f"/user/alice/{name}", content)
            Job(c, f"{home}/{name}", modified, kind="ARCHIVE", path="file/lib/large").reads()

        Job(c, f"{home}/own", own_time + 1).fails("it has changed", str(own_time))
        Job(c, f"{home}/absent", 1).fails("does not exist")
        Job(c, f"{home}/own", own_time, "bob").fails("as bob", "Permission denied")
        Job(c, f"{home}/own", own_time, visibility="PUBLIC").fails("marked public")
        Job(c, "viewfs://names/user/alice/own", own_time).fails('"viewfs" is not supported')

        # Only alice's token lets bob's job read her file. Hadoop files a token under the IP address.
        token = hdfs.token(namenode.replace("localhost", "127.0.0.1"))
        Job(c, f"{home}/own", own_time, "bob", token=token).reads()
        Job(c, "hdfs://names/user/alice/own", own_time, "bob", token=hdfs.token("ha-hdfs:names")).reads()
        hdfs.call("PUT", "/", "CANCELDELEGATIONTOKEN", "alice", token=token)
        Job(c, f"{home}/own", own_time, token=token).fails("the delegation token is refused")

        expect_staging_on_hdfs(c, hdfs)


def start_second_datanode(c):
    ports = {f"dfs.datanode.{kind}address": address() for kind in ("", "ipc.", "http.")}
    own = {**ports, "dfs.datanode.data.dir": c.dir / "second/data"}
    datanode = c.daemon("apache", "datanode", "second", c.write_conf(c.dir / "second/conf", {"hdfs-site.xml": own}))
    wait_for("the second DataNode", lambda: c.namenode.log.read_text().count("Adding new storage") == 2, seconds=180)
    return datanode


@runs_on()
def check_datanode_down(cluster):
    """Files are staged while the NameNode still offers a dead DataNode, and fetched across a DataNode's restart."""
    c = cluster(hdfs=True)
    # Only a file's first block gets past a dead DataNode, and a debug binary is large.
    c.sites["hdfs-site.xml"] |= {"dfs.replication": 2, "dfs.blocksize": "512m"}
    c.write_conf(c.conf)
    with c:
        hdfs = Hdfs(c)
        hdfs.home("alice")
        modified = hdfs.put("/user/alice/large", LARGE)
        start_second_datanode(c).crash()

        printed = run_with_files(c, "alice")
        expect(printed.count(LARGE_SUM) == 3, f"the staged files did not arrive whole: {printed}")
        programs = "/user/alice/.ironwool/programs"
        copies = hdfs.status(f"{programs}/{hdfs.names(programs)[0]}/ironwool")["replication"]
        expect(copies == 2, f"the binary is to have {copies} copies")

        c.datanode.crash()
        job = Job(c, f"{hdfs.url}/user/alice/large", modified)
        c.datanode.start()
        job.reads()


def start_s3(c, port):
    """Starts SeaweedFS, and returns the URL of its buckets on a port that takes files without keys."""
    weed = str(installed_by("install-seaweedfs"))
    folder = c.dir / "s3"
    folder.mkdir()
    credentials = [{"accessKey": "reader", "secretKey": "secret"}]
    identities = {"identities": [{"name": "reader", "credentials": credentials, "actions": ["Read", "List"]}]}
    (folder / "keys.json").write_text(json.dumps(identities))
    ports = {"master": free_port(), "volume": free_port(), "filer": free_port(), "s3": port}
    flags = ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", f"-dir={folder}", "-filer", "-s3"]
    flags += ["-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=0", "-master.electionTimeout=1s"]
    flags += [f"-s3.config={folder}/keys.json", "-s3.port.iceberg=0"]
    flags += [f"-{part}.localSocket={folder}/{part}.sock" for part in ("filer", "s3")]
    for part, number in ports.items():
        flags += [f"-{part}.port={number}", f"-{part}.port.grpc={free_port()}"]
    Daemon([weed, "server", *flags], c.env(), folder / "weed.log")
    wait_for("the S3 server", lambda: request("GET", f"http://127.0.0.1:{port}/healthz"), seconds=180, every=0.2)
    return f"http://127.0.0.1:{ports['filer']}/buckets"


@needs("weed", "micromamba")
def check_s3(cluster):
    """Files come from S3 with the keys of the site, or of their bucket."""
    port = free_port()
    core = {
        "fs.s3a.endpoint": f"http://127.0.0.1:{port}",
        "fs.s3a.access.key": "reader",
        "fs.s3a.secret.key": "secret",
        "fs.s3a.bucket.closed.secret.key": "wrong",
    }
    with cluster(core=core) as c:
        buckets = start_s3(c, port)

        def put(key, content):
            url = f"{buckets}/{key}"
            wait_for("S3 to take a file", lambda: request("PUT", url, content), every=0.2)
            modified = request("HEAD", url)[0]["Last-Modified"]
            return int(email.utils.parsedate_to_datetime(modified).timestamp()) * 1000

        modified = put("data/tree/lib/large", LARGE)
        Job(c, "s3a://data/tree/lib/large", modified).reads()
        Job(c, "s3a://data/tree/lib/large", modified, visibility="PUBLIC").reads()
        Job(c, "s3a://data/tree", 0, path="file/lib/large").reads()
        Job(c, "s3a://data/a+b.zip", put("data/a+b.zip", zipped()), kind="ARCHIVE", path="file/lib/large").reads()
        Job(c, "s3a://data/tree/lib/large", modified - 1000).fails("it has changed")
        Job(c, "s3a://data/absent", 1).fails("does not exist")
        Job(c, "s3a://closed/large", put("closed/large", LARGE)).fails("denies access")


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@needs("openssl")
def check_https(cluster):
    """A file comes over HTTPS, but only under a name that the server's certificate has."""
    with cluster(nodes=0) as c:
        key, certificate = c.dir / "key.pem", c.dir / "certificate.pem"
        names = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
        leaf = ["-addext", "basicConstraints=critical,CA:FALSE", "-keyout", key, "-out", certificate]
        c.run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *names, *leaf)
        with mock.patch.dict(os.environ, SSL_CERT_FILE=str(certificate)):
            c.start_nm()
        (c.dir / "served").mkdir()
        (c.dir / "served/large").write_bytes(LARGE)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate, key)
        handler = functools.partial(QuietHandler, directory=c.dir / "served")
        with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
            threading.Thread(target=server.serve_forever, daemon=True).start()
            try:
                Job(c, f"https://localhost:{server.server_port}/large", 0).reads()
                Job(c, f"https://127.0.0.1:{server.server_port}/large", 0).fails("certificate")
            finally:
                server.shutdown()


def run_with_files(c, user, check=True):
    """Runs a job with a file, a folder and an archive, and returns all that the command printed."""
    (c.dir / "tree/lib").mkdir(parents=True, exist_ok=True)
    (c.dir / "tree/lib/large").write_bytes(LARGE)
    (c.dir / "a.zip").write_bytes(zipped())
    files = ["--file", "tree/lib/large#the file", "--file", "tree", "--archive", "a.zip"]
    command = ["sha256sum", "the file", "tree/lib/large", "a.zip/lib/large"]
    return c.run(ironwool(), "run", *files, "--", *command, check=check, env={"HADOOP_USER_NAME": user})


def expect_staging_on_hdfs(c, hdfs):
    printed = run_with_files(c, "alice")
    expect(printed.count(LARGE_SUM) == 3, f"the staged files did not arrive whole: {printed}")
    staging = "/user/alice/.ironwool"
    expect(hdfs.status(staging)["permission"] == "700", "the staging folder is open to others")
    expect(hdfs.names(staging) == ["programs"], f"left behind: {hdfs.names(staging)}")
    binary = f"{staging}/programs/{hdfs.names(f'{staging}/programs')[0]}/ironwool"
    uploaded = hdfs.status(binary)["fileId"]
    c.run(ironwool(), "run", "--", "true", env={"HADOOP_USER_NAME": "alice"})
    expect(hdfs.status(binary)["fileId"] == uploaded, "the binary was uploaded again")

    printed = run_with_files(c, "bob", check=False)
    for words in (f"bob may not write the staging folder {hdfs.url}/user/bob/.ironwool", "hdfs dfs -chown bob"):
        expect(words in printed, f"no {words!r} in: {printed}")


@runs_on(APACHE_NM)
def check_staging_area(cluster):
    """Nodes fetch the files of `run` from the ResourceManager."""
    with cluster(yarn={"ironwool.client.staging": "resourcemanager"}) as c:
        printed = run_with_files(c, "alice")
        expect(printed.count(LARGE_SUM) == 3, f"the staged files did not arrive whole: {printed}")
