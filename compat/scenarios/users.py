"""Containers that run as their users, under LinuxContainerExecutor. These need root."""

import os

from mapreduce import SHUFFLE, SMALL_JOBS, example, expect_counts, upload_words

from accounts import IDS, AccountsCluster, can_have_accounts
from cluster import expect, needs, requires, runs_on, wait_for
from kerberos import KerberosCluster
from secure_hdfs import SecureHdfsCluster

with_accounts = requires("root and `unshare`", can_have_accounts)
# Nothing is deleted, so that the owners can be seen afterwards.
WORDCOUNT = {**SHUFFLE, "yarn.log-aggregation-enable": "true", "yarn.nodemanager.delete.debug-delay-sec": -1}


class KerberosAccountsCluster(KerberosCluster, AccountsCluster):
    def start(self):
        # A node reads its keytabs, and keeps its replay cache, after it has given up root.
        for service in ("nm", "HTTP"):
            os.chown(self.realm.keytab(service), IDS["yarn"], IDS["yarn"])
        self.realm.folder.chmod(0o1777)
        super().start()


class SecureHdfsAccountsCluster(SecureHdfsCluster, KerberosAccountsCluster):
    pass


def count_words_as_alice(c, env):
    wanted = upload_words(c, files=1)
    c.run(*example("wordcount", "/words", "/counts"), env=env)
    expect_counts(c, wanted)
    for pattern in ("local/usercache/alice/appcache/*/output/*/file.out", "logs/*/*/syslog"):
        owners = {(path.stat().st_uid, path.stat().st_gid) for path in c.dir.glob(f"nm0/{pattern}")}
        expect(owners == {(IDS["alice"], IDS["yarn"])}, f"{pattern} has the owners {owners}")

    app = c.apps()[0]["id"]
    wait_for("the upload", lambda: c.app(app)["logAggregationStatus"] == "SUCCEEDED", every=0.2)
    logs = c.run("yarn", "logs", "-applicationId", app, "-log_files", "syslog", env=env)
    expect(logs.count("LogType:syslog\nLog") == 3 and "AGGREGATED" in logs, logs[-2000:])


@with_accounts
def check_mapreduce(cluster):
    """WordCount runs as its submitter, with its shuffle, and Apache's `yarn logs` reads its logs from HDFS."""
    yarn = {**WORDCOUNT, "yarn.nodemanager.linux-container-executor.nonsecure-mode.limit-users": "false"}
    with AccountsCluster(*cluster.args, hdfs=True, yarn=yarn, mapred=SMALL_JOBS) as c:
        c.run("hdfs", "dfs", "-chmod", "1777", "/")
        count_words_as_alice(c, {"HADOOP_USER_NAME": "alice"})


@needs("krb5kdc")
@with_accounts
def check_kerberos(cluster):
    """With Kerberos and no further setting, a container runs as whoever has submitted it."""
    with KerberosAccountsCluster(*cluster.args) as c:
        for c.user in ("alice", "bob"):
            app = c.submit("id -un > <LOG_DIR>/who")
            wait_for("its end", lambda app=app: c.app(app)["state"] == "FAILED", every=0.2)
            names = [log.read_text() for log in c.dir.glob(f"nm0/logs/{app}/*/who")]
            expect(names == [f"{c.user}\n"], f"{names}: {c.app(app)['diagnostics']}")


@runs_on()
@with_accounts
def check_secure_mapreduce(cluster):
    """The same WordCount on a Kerberized HDFS, so that its files and logs travel on its own tokens."""
    with SecureHdfsAccountsCluster(*cluster.args, yarn=WORDCOUNT, mapred=SMALL_JOBS) as c:
        count_words_as_alice(c, {})
