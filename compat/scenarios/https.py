"""TLS and SPNEGO with the files that Java's tools make, and against Apache's clients and daemons."""

import json
import re
import socket
import ssl
import urllib.request

from mapreduce import SHUFFLE, SMALL_JOBS, example

from cluster import (
    HOST,
    QUICK_JVM,
    Cluster,
    address,
    expect,
    ironwool,
    needs,
    opener,
    runs_on,
    wait_for,
)
from failover import FailoverCluster
from kerberos import KerberosCluster

STORE_PASSWORD, KEY_PASSWORD = "of the store", "of the key"
# What `hadoop credential` runs.
CREDENTIAL_COMMAND = "org.apache.hadoop.security.alias.CredentialShell"
RM_WEB = "yarn.resourcemanager.webapp.https.address"
SAYS_AND_WAITS = "echo said >$LOG_DIRS/stdout; sleep 300"


def keytool(c, *words):
    c.run("keytool", *(f"-J{flag}" for flag in QUICK_JVM.split()), "-noprompt", *words)


def keep_password(c, provider, key, password, env={}):
    c.run("hadoop", CREDENTIAL_COMMAND, "create", key, "-value", password, "-provider", provider, env=env)


class HttpsCluster(Cluster):
    """HTTPS with a self-signed key in JKS, which names its host only as the common name, as on many sites."""

    def __init__(self, *kinds, **options):
        super().__init__(*kinds, **options)
        self.keys = ["-keystore", self.dir / "keys.jks", "-storetype", "jks", "-storepass", STORE_PASSWORD]
        keytool(self, "-genkeypair", *self.keys, "-keypass", KEY_PASSWORD, "-keyalg", "RSA", "-dname", f"CN={HOST}")
        keytool(self, "-exportcert", *self.keys, "-rfc", "-file", "host.pem")
        self.trust("trusted.jks", "-storetype", "jks")
        for side in ("server", "client"):
            self.sites[f"ssl-{side}.xml"] = {
                f"ssl.{side}.keystore.location": self.dir / "keys.jks",
                f"ssl.{side}.keystore.password": STORE_PASSWORD,
                f"ssl.{side}.keystore.keypassword": KEY_PASSWORD,
                f"ssl.{side}.truststore.location": self.dir / "trusted.jks",
                f"ssl.{side}.truststore.password": STORE_PASSWORD,
            }
        self.web = f"https://{address()}"
        self.sites["yarn-site.xml"] |= {"yarn.http.policy": "HTTPS_ONLY", RM_WEB: self.web.removeprefix("https://")}
        self.write_conf(self.conf)

    def trust(self, file, *options):
        keytool(self, "-importcert", "-file", "host.pem", "-keystore", file, "-storepass", STORE_PASSWORD, *options)

    def tls(self):
        return ssl.create_default_context(cafile=self.dir / "host.pem")

    def start_nm(self, yarn={}):
        return super().start_nm({"yarn.nodemanager.webapp.https.address": address(), **yarn})

    def rest(self, path, body=None, method=None):
        data = None if body is None else json.dumps(body).encode()
        headers = {"Accept": "application/json", "Content-Type": "application/json"}
        request = urllib.request.Request(f"{self.web}/ws/v1/cluster/{path}", data, headers, method=method)
        with opener(urllib.request.HTTPSHandler(context=self.tls())).open(request, timeout=30) as reply:
            return json.loads(reply.read() or "null")


def await_log(c, program, app, env={}):
    wait_for("the master's output", lambda: "said" in "".join(c.container_logs().values()))
    container = next(name for name in c.container_logs() if name.endswith(f"{app[-5:]}_01_000001"))
    printed = c.run(program, "logs", "-containerId", container, "-log_files", "stdout", env=env)
    expect("\nsaid\n" in f"\n{printed}", f"{program} printed: {printed[-2000:]}")


def check_stores(cluster):
    """Each kind of store that keytool writes is served and trusted, with passwords from `hadoop credential`."""
    c = HttpsCluster(*cluster.args)
    server, provider = c.sites["ssl-server.xml"], f"localjceks://file{c.dir}/passwords.jceks"
    (c.dir / "lock").write_text("of the passwords\n")
    for key in ("ssl.server.keystore.password", "ssl.server.keystore.keypassword"):
        keep_password(c, provider, key, server[key], {"HADOOP_CREDSTORE_PASSWORD": "of the passwords"})
        server[key] = "outdated"
    c.sites["core-site.xml"] |= {
        "hadoop.security.credential.provider.path": f"jceks://file{c.dir}/absent.jceks,{provider}",
        "hadoop.security.credstore.java-keystore-provider.password-file": c.dir / "lock",
    }
    c.write_conf(c.conf)
    with c:
        app = c.submit(SAYS_AND_WAITS)
        await_log(c, ironwool(), app)
        await_log(c, "yarn", app)
        c.trust("trusted.p12", "-storetype", "pkcs12")
        trusting = {"ssl-client.xml": {"ssl.client.truststore.location": c.dir / "trusted.p12"}}
        await_log(c, ironwool(), app, {"HADOOP_CONF_DIR": str(c.write_conf(c.dir / "client", trusting))})

        c.rm.crash()
        said = c.run(ironwool(), "resourcemanager", check=False, env={"HADOOP_CREDSTORE_PASSWORD": "guessed"})
        expect("passwords.jceks: the password is wrong" in said and "guessed" not in said, said)
        del c.sites["core-site.xml"]["hadoop.security.credential.provider.path"]
        source = ["-srckeystore", "keys.jks", "-srcstorepass", STORE_PASSWORD, "-srckeypass", KEY_PASSWORD]
        for kind, *options in (["jceks"], ["pkcs12"], ["pkcs12", "-J-Dkeystore.pkcs12.legacy"]):
            store = c.dir / f"{kind}{len(options)}"
            copy = [
                "-destkeystore",
                store,
                "-deststoretype",
                kind,
                "-deststorepass",
                "another",
                "-destkeypass",
                "another",
            ]
            keytool(c, "-importkeystore", "-alias", "mykey", *source, *copy, *options)
            c.sites["ssl-server.xml"] = {
                "ssl.server.keystore.location": store,
                "ssl.server.keystore.password": "another",
            }
            c.write_conf(c.conf)
            c.start_rm()
            wait_for(f"HTTPS from {store.name}", lambda: c.rm.process.poll() or c.rest("info"))
            expect(c.rm.process.poll() is None, c.rm.log.read_text()[-1000:])
            c.rm.crash()


def check_shuffle(cluster):
    """WordCount runs over a shuffle that speaks only TLS, and only to reducers with a certificate."""
    c = HttpsCluster(
        *cluster.args,
        core={"hadoop.ssl.require.client.cert": "true"},
        yarn=SHUFFLE,
        mapred={**SMALL_JOBS, "mapreduce.shuffle.ssl.enabled": "true"},
    )
    with c:
        words = [f"word{number % 40_000}" for number in range(60_000)]
        (c.dir / "words").write_text("\n".join(words))
        c.run(*example("wordcount", c.dir / "words", c.dir / "counts"))
        wanted = sorted(f"word{number}\t{2 if number < 20_000 else 1}" for number in range(40_000))
        expect(sorted((c.dir / "counts/part-r-00000").read_text().splitlines()) == wanted, "wrong counts")

        port = int(re.search(r"map outputs on port (\d+)", c.nms[0].log.read_text())[1])
        for secure in (lambda link: link, lambda link: c.tls().wrap_socket(link, server_hostname=HOST)):
            try:
                with secure(socket.create_connection((HOST, port), 30)) as link:
                    link.sendall(b"GET /mapOutput HTTP/1.1\r\n\r\n")
                    expect(not link.recv(100).startswith(b"HTTP"), "the shuffle answered a stranger")
            except (ssl.SSLError, ConnectionError):
                pass


@runs_on()
def check_mixed(cluster):
    """Under HTTPS, `ironwool run` and both commands for logs work, whoever's daemons they are."""
    with HttpsCluster(*cluster.args) as c:
        expect("ran" in c.run(ironwool(), "run", "--", "echo", "ran"), "the job printed nothing")
        app = c.submit(SAYS_AND_WAITS)
        await_log(c, ironwool(), app)
        await_log(c, "yarn", app)


@needs("krb5kdc")
def check_spnego(cluster):
    """Both commands read logs with a ticket, and each daemon takes the cookie that the other gave."""
    with KerberosCluster(*cluster.args) as c:
        app = c.submit(SAYS_AND_WAITS)
        await_log(c, ironwool(), app)
        await_log(c, "yarn", app)
        rm, nm = f"{c.web}/ws/v1/cluster/info", f"{c.nm_webs[0]}/ws/v1/node/info"
        expect(c.curl(None, rm)[0] == 401, "the ResourceManager wants no ticket")
        # Apache's ResourceManager has a type of cookie of its own, and takes that of no node.
        for giver, taker in [(rm, nm)] + [(nm, rm)] * (c.rm_kind == "ironwool"):
            cookie = re.search(r'hadoop.auth="[^"]+"', c.curl("alice", giver, "--include")[1])[0]
            status, body = c.curl(None, taker, "--cookie", cookie)
            expect(status == 200, f"{taker} gave {status} for {cookie}: {body}")


class HttpsPair(HttpsCluster, FailoverCluster):
    def __init__(self, *kinds, **options):
        super().__init__(*kinds, **options)
        self.sites["yarn-site.xml"] |= {RM_WEB: None, **{f"{RM_WEB}.{rm}": address() for rm in ("rm1", "rm2")}}

    def web_of(self, rm):
        return f"https://{self.address_of(rm, 'webapp.https')}"

    def role(self, rm):
        leader, self.web = self.web, self.web_of(rm)
        try:
            return self.rest("info")["clusterInfo"]["haState"]
        except OSError:
            return "DOWN"
        finally:
            self.web = leader


@runs_on()
def check_standby(cluster):
    """A standby redirects to HTTPS, and the state is private to a password from a credential store."""
    c = HttpsPair(*cluster.args)
    provider = f"jceks://file{c.dir}/passwords.jceks"
    keep_password(c, provider, "hadoop.zk.auth", "digest:rm:sesame")
    c.sites["core-site.xml"]["hadoop.security.credential.provider.path"] = provider
    with c:
        app, leader = c.submit("sleep 300"), c.await_leader()
        c.web = c.web_of("rm1" if leader == "rm2" else "rm2")
        wait_for("the standby to lead to the application", lambda: c.app(app)["id"] == app, 30)
        try:
            seen = c.zookeeper.changes("/rmstore/IronwoolRMStateRoot")
        except PermissionError:
            seen = None
        expect(seen is None, f"a stranger sees {seen}")
        c.rm.crash()
        c.await_leader()
        expect(c.app(app)["state"] == "ACCEPTED", f"after the failover: {c.app(app)}")
