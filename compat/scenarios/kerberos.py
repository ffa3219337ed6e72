"""Kerberos on RPC: the daemons, the commands and Apache's peers, against a real KDC."""

import json
import subprocess

from cluster import APACHE_NM, APACHE_RM, HOST, Mix, expect, ironwool, needs, runs_on, wait_for
from failover import FailoverCluster
from kerberos import REALM, KerberosCluster

# Longer than a wrapped piece, which Java never cuts and Ironwool always does.
LONG_WORD = "0123456789" * 10_000


def refused(c, *words, saying, env={}):
    argv = [ironwool(), *words]
    done = subprocess.run(argv, env={**c.env(), **env}, cwd=c.dir, capture_output=True, text=True, timeout=60)
    expect(done.returncode != 0, f"{words} was served: {done.stdout}")
    expect(all(part in done.stderr for part in saying), f"{words} did not say {saying}: {done.stderr}")


def run_as_alice(c):
    printed = c.run(ironwool(), "run", "-n", 2, "--", "sh", "-c", 'echo "$USER ${#0}"', LONG_WORD)
    expect(printed.count(f"alice {len(LONG_WORD)}\n") == 2, f"output: {printed[-2000:]}")


def long_calls_pass(cluster, protection):
    with KerberosCluster(*cluster.args, protection=protection) as c:
        run_as_alice(c)
        master = c.submit(
            f"echo {LONG_WORD} | wc -c > <LOG_DIR>/stdout; sleep 300", **{"application-name": LONG_WORD[:1000]}
        )
        wait_for("the long command", lambda: f"{len(LONG_WORD) + 1}\n" in c.container_logs().values())
        for yarn in ("yarn", ironwool()):
            report = c.run(yarn, "application", "-status", master)
            expect("User : alice" in report and LONG_WORD[:1000] in report, f"report: {report}")


@needs("krb5kdc")
@runs_on(APACHE_RM, APACHE_NM)
def check_privacy(cluster):
    """`run` and Apache's client work with a ticket, and every call is encrypted, by a ticket or by a token."""
    long_calls_pass(cluster, "privacy")


@runs_on()
def check_integrity(cluster):
    """The same with every call signed."""
    long_calls_pass(cluster, "integrity")


@runs_on()
def check_authentication(cluster):
    """The same with neither."""
    long_calls_pass(cluster, "authentication")


@needs("krb5kdc")
def check_commands(cluster):
    """Commands take the user from the ticket, act for others where allowed, and say why they cannot authenticate."""
    proxies = {"hadoop.proxyuser.bob.users": "alice", "hadoop.proxyuser.bob.hosts": "*"}
    with KerberosCluster(*cluster.args, protection="privacy,integrity", core=proxies) as c:
        whoami = (ironwool(), "run", "--", "printenv", "USER")
        expect("alice\n" in c.run(*whoami, env={"HADOOP_USER_NAME": "admin"}), "a stated name counted")
        refused(c, "rmadmin", "-refreshQueues", saying=["alice"], env={"HADOOP_USER_NAME": "admin"})
        refused(c, "node", "-list", saying=["not allowed to impersonate"], env={"HADOOP_PROXY_USER": "admin"})
        c.run(ironwool(), "node", "-Dhadoop.rpc.protection=integrity", "-list")
        for setting, saying in [
            ("hadoop.rpc.protection=authentication", "hadoop.rpc.protection"),
            (f"yarn.resourcemanager.principal=nm/_HOST@{REALM}", f'says that it is "rm/{HOST}"'),
            ("hadoop.security.authentication=simple", "SIMPLE authentication is not enabled"),
        ]:
            refused(c, "node", f"-D{setting}", "-list", saying=[saying])
        c.user = "bob"
        expect("alice\n" in c.run(*whoami, env={"HADOOP_PROXY_USER": "alice"}), "bob did not act for alice")
        c.user = None
        for words in (["application", "-list"], ["rmadmin", "-refreshQueues"], ["run", "--", "true"]):
            refused(c, *words, saying=["cannot authenticate", "kinit"])
        c.run(ironwool(), "node", "-list", env={"KRB5_CLIENT_KTNAME": str(c.realm.keytab("bob"))})
        c.user = "admin"
        c.run(ironwool(), "rmadmin", "-refreshAdminAcls")
        for web, daemon in ((c.web, "ResourceManager"), (c.nm_webs[0], "NodeManager")):
            _, beans = c.curl("admin", f"{web}/jmx?qry=Hadoop:service={daemon},name={daemon}")
            expect(json.loads(beans)["beans"][0]["SecurityEnabled"], f"beans: {beans}")
        expect([app["user"] for app in c.apps()] == ["alice"] * 2, f"reports: {c.apps()}")

        # The daemon's own user is its principal's, before and after a refresh, and not its Unix user.
        unix_user = c.run("id", "-un").strip()
        c.realm.add(unix_user)
        for name in (unix_user, f"rm/{HOST}"):
            c.realm.kinit(name)
        c.user = "rm"
        c.run(ironwool(), "rmadmin", "-refreshQueues")
        c.user = unix_user
        refused(c, "rmadmin", "-refreshQueues", saying=[unix_user])


def expect_failed_start(node, *saying):
    wait_for("the node to give up", lambda: node.process.poll() is not None)
    log = node.log.read_text()
    expect(node.process.returncode != 0 and all(str(part) in log for part in saying), f"{saying} not in: {log}")


@needs("krb5kdc")
def check_nodes(cluster):
    """Only the nodes' principal joins, and a node that cannot log in or authenticate says why."""
    rm, _ = cluster.args
    principal, keytab = "yarn.nodemanager.principal", "yarn.nodemanager.keytab"
    with KerberosCluster(*Mix(rm, "ironwool"), nodes=0, yarn={principal: f"nm/_HOST@{REALM}"}) as c:
        proper = {principal: f"nm/{HOST}@{REALM}"}
        for name in ("bob", "nm/elsewhere"):
            own = c.realm.keytab(name) if name == "bob" else c.realm.add(name)
            node = c.start_nm({principal: f"{name}@{REALM}", keytab: own})
            expect_failed_start(node, "not authorized", f"nm/{HOST}@{REALM}")
        node = c.start_nm({**proper, keytab: c.realm.keytab("bob")})
        expect_failed_start(node, f"nm/{HOST}@{REALM}", c.realm.keytab("bob"), "no suitable keys")
        expect_failed_start(c.start_nm({principal: None}), principal, "must be set")
        expect_failed_start(c.start_nm({**proper, "hadoop.rpc.protection": "privacy"}), "hadoop.rpc.protection")
        c.start_nm(proper)
        wait_for("the proper node", lambda: c.rest("metrics")["clusterMetrics"]["activeNodes"] == 1)


@needs("krb5kdc")
def check_short_tickets(cluster):
    """A node logs in again, and so finds a restarted ResourceManager long after its first ticket has ended."""
    c = KerberosCluster(*cluster.args, protection="privacy")
    keytab = c.realm.add("brief/node", "-maxlife", "2 seconds")
    c.sites["yarn-site.xml"] |= {"yarn.nodemanager.principal": "brief/node", "yarn.nodemanager.keytab": keytab}
    c.write_conf(c.conf)
    with c:
        # This ticket is younger than the node's, and as short.
        c.realm.kinit("brief/node")
        wait_for("its end", lambda: subprocess.run(["klist", "-s"], env=c.env() | c.realm.env("brief")).returncode)
        run_as_alice(c)
        c.rm.crash()
        c.rm.start()
        wait_for("the node's return", lambda: c.rest("metrics")["clusterMetrics"]["activeNodes"] == 1)
        expect(c.nms[0].log.read_text().count("logged in as brief/node") >= 2, "the node logged in only once")


class SecureFailoverCluster(KerberosCluster, FailoverCluster):
    pass


@runs_on()
def check_failover(cluster):
    """Nodes, a running job and both kinds of `rmadmin` follow a failover with their tickets."""
    password = {"hadoop.zk.auth": "digest:rm:sesame"}
    with SecureFailoverCluster(*cluster.args, protection="privacy", spnego=False, core=password) as c:
        first, gate = c.await_leader(), c.dir / "gate"
        script = f"touch {gate}.reached; until [ -e {gate} ]; do sleep 0.1; done; echo $USER"
        argv = [ironwool(), "run", "--", "sh", "-c", script]
        job = subprocess.Popen(argv, env=c.env(), cwd=c.dir, stdout=subprocess.PIPE, text=True)
        wait_for("the job", gate.with_suffix(".reached").exists)
        refused(c, "rmadmin", "-getServiceState", first, saying=["alice"])
        c.user = "admin"
        for yarn in ("yarn", ironwool()):
            expect("active" in c.run(yarn, "rmadmin", "-getServiceState", first), "the leader is not active")
        c.rms[first].crash()
        expect(c.await_leader() != first, "the standby did not take over")
        gate.touch()
        expect(job.communicate(timeout=120)[0] == "alice\n" and job.returncode == 0, "the job failed")
        for yarn in ("yarn", ironwool()):
            expect("RUNNING" in c.run(yarn, "node", "-list"), "the node did not follow")
