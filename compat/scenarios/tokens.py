"""Delegation tokens against a real KDC: the ResourceManager's own, HDFS's, and the timeline server's."""

import json
import re
import socket
import time

from job import wordcount_file
from mapreduce import PAUSED_JVM, SHUFFLE, SMALL_JOBS, expect_counts, next_pause, upload_words

from cluster import HERE, HOST, IRONWOOL, Daemon, address, expect, ironwool, needs, runs_on, wait_for
from kerberos import REALM, KerberosCluster
from secure_hdfs import SecureHdfsCluster, Token, field, read_tokens, write_tokens

HDFS, TIMELINE = "HDFS_DELEGATION_TOKEN", "TIMELINE_DELEGATION_TOKEN"
AGGREGATION = {"yarn.log-aggregation-enable": "true"}
JSON = ("--header", "Content-Type: application/json")


def recovery(c):
    c.sites["yarn-site.xml"]["yarn.resourcemanager.recovery.enabled"] = "true"
    c.write_conf(c.conf)
    return c


def restart_rm(c):
    c.rm.crash()
    c.rm.start()
    wait_for("the node to be back", lambda: c.rest("metrics")["clusterMetrics"]["activeNodes"])


def rm_token(c, user, renewer="yarn"):
    body = json.dumps({"renewer": renewer})
    status, text = c.curl(user, f"{c.web}/ws/v1/cluster/delegation-token", *JSON, "--data-binary", body)
    expect(status == 200, f"{user} got {status} for a token: {text}")
    return Token.from_url(json.loads(text)["token"])


def submit_with(c, command, *tokens, **spec):
    entries = [{"key": token.service.decode(), "value": token.to_url()} for token in tokens]
    spec |= {"commands": {"command": command}, "credentials": {"tokens": {"entry": entries}}}
    return c.submit(command, **{"am-container-spec": spec})


def masters_tokens(c, app):
    pattern = f"nm*/local/usercache/*/appcache/{app}/container_*_000001/container_tokens"
    return read_tokens(wait_for("the master's tokens", lambda: next(c.dir.glob(pattern), None)))


def await_upload(c, app):
    def status():
        found = c.app(app)["logAggregationStatus"]
        return found in ("SUCCEEDED", "FAILED") and found

    expect(wait_for("the logs to be uploaded", status) == "SUCCEEDED", c.nms[0].log.read_text()[-2000:])


def expect_no_leak(c, app, tokens):
    """No password is in a daemon's log, in a page, or in a REST resource."""
    paths = ["conf", "cluster", f"cluster/app/{app}", "ws/v1/cluster/apps", f"ws/v1/cluster/apps/{app}/appattempts"]
    urls = [f"{c.web}/{path}" for path in paths] + [f"{c.nm_webs[0]}/ws/v1/node/{it}" for it in ("apps", "containers")]
    texts = {url: c.curl("admin", url)[1].encode() for url in urls}
    texts |= {daemon.log.name: daemon.log.read_bytes() for daemon in (c.rm, *c.nms)}
    for token in tokens:
        leaks = [name for name, text in texts.items() if any(spelling in text for spelling in token.spellings())]
        expect(not leaks, f"the password of a {token.kind} is in {leaks}")


@needs("krb5kdc")
def check_own(cluster):
    """The RM's tokens come only for a ticket, open RPC and REST, outlive a restart, and end when they should."""
    yarn = {"yarn.resourcemanager.delegation.token.renew-interval": 15_000}
    with recovery(KerberosCluster(*cluster.args, yarn=yarn)) as c:
        resource = f"{c.web}/ws/v1/cluster/delegation-token"

        def on_rest(token, url=f"{c.web}/ws/v1/cluster/apps", *options):
            return c.curl(None, url, "--header", f"X-Hadoop-Delegation-Token: {token.to_url()}", *options)[0]

        def is_accepted(token):
            files = f"{write_tokens(c.dir / 'none')},{write_tokens(c.dir / 'one', token)}"
            env = {**c.realm.env(None), "HADOOP_TOKEN_FILE_LOCATION": files}
            on_rpc = "Total number" in c.run(ironwool(), "application", "-list", env=env, check=False)
            expect(on_rpc == (on_rest(token) == 200), f"RPC and REST disagree: RPC says {on_rpc}")
            return on_rpc

        def manage(user, token, method):
            url = f"{resource}/expiration" if method == "POST" else resource
            header = f"Hadoop-YARN-RM-Delegation-Token: {token.to_url()}"
            return c.curl(user, url, *JSON, "--request", method, "--header", header)[0]

        neglected, token = rm_token(c, "alice"), rm_token(c, "alice", renewer="bob")
        expect(is_accepted(token), "a new token is refused")
        forged = token._replace(password=bytes(20))
        renamed = token._replace(identifier=token.identifier.replace(b"alice", b"admin"))
        expect(not is_accepted(forged) and not is_accepted(renamed), "a forged token is accepted")
        statuses = [
            on_rest(token, resource, *JSON, "--data-binary", '{"renewer": "alice"}'),
            *(manage(user, token, "POST") for user in ("alice", "admin", "bob")),
            *(manage("bob", forged, method) for method in ("POST", "DELETE")),
            manage("admin", token, "DELETE"),
        ]
        expect(statuses == [403, 403, 403, 200, 400, 400, 403], f"statuses: {statuses}")

        held = rm_token(c, "alice")
        app = submit_with(c, "sleep 300", held)
        bobs, kill = rm_token(c, "bob"), ("--request", "PUT", *JSON, "--data-binary", '{"state": "KILLED"}')
        state = f"{c.web}/ws/v1/cluster/apps/{app}/state"
        expect(on_rest(bobs, state, *kill) == 403, "bob's token acts on alice's application")
        restart_rm(c)
        expect(is_accepted(token), "a token is lost in a restart")
        expect(manage("alice", token, "DELETE") == 200 and not is_accepted(token), "a cancelled token lives")
        wait_for("a token to lapse", lambda: on_rest(neglected) != 200 and on_rest(bobs) != 200, every=0.5)
        expect(not is_accepted(neglected) and is_accepted(held), "the job's token has lapsed with the others")
        expect(on_rest(held, state, *kill) in (200, 202), "the job's token does not act as its user")
        wait_for("the job's token to be cancelled", lambda: on_rest(held) != 200)
        expect_no_leak(c, app, [neglected, token, held, bobs])


@needs("krb5kdc")
def check_hung_namenode(cluster):
    """A NameNode that never answers holds up only the job with its token, which says so and fails in the end."""
    renewer = "yarn.resourcemanager.delegation-token-renewer"
    yarn = {f"{renewer}.thread-timeout": "3s", f"{renewer}.thread-retry-max-attempts": 1}
    with KerberosCluster(*cluster.args, yarn=yarn) as c, socket.create_server(("127.0.0.1", 0)) as silent:
        service = f"127.0.0.1:{silent.getsockname()[1]}"
        names = b"".join(map(field, (b"alice", b"yarn", b"")))
        lasting = b"\x8a" + int(time.time() * 1000 + 600_000).to_bytes(6)
        token = Token(b"\0" + names + b"\0" + lasting + b"\1\1", b"p" * 20, HDFS.encode(), service.encode())
        stuck, other = submit_with(c, "sleep 300", token), c.submit("sleep 300")
        why = c.run(ironwool(), "why", stuck)
        expect(f"{HDFS} for {service}" in why, why)
        wait_for("the other job's master", lambda: c.app(other).get("launchTime"))
        report = wait_for("the job to fail", lambda: (app := c.app(stuck))["state"] == "FAILED" and app)
        expect(f"cannot renew the {HDFS} for {service}" in report["diagnostics"], report["diagnostics"])
        expect(c.app(other)["launchTime"] < report["finishedTime"], "the other job has waited")
        expect_no_leak(c, stuck, [token])


@needs("krb5kdc")
@runs_on(IRONWOOL)
def check_wordcount(cluster):
    """WordCount outlasts its HDFS token's renewal interval and a restart of the RM, and its logs reach HDFS."""
    options = {"yarn": SHUFFLE | AGGREGATION, "mapred": SMALL_JOBS, "renew_seconds": 15}
    with recovery(SecureHdfsCluster(*cluster.args, **options)) as c:
        wanted = upload_words(c, 1)
        paused = {"mapreduce.map.java.opts": PAUSED_JVM}
        c.run(ironwool(), "job", "-background", "-submit", wordcount_file(c, **paused))
        (app,) = (app["id"] for app in c.apps())
        tokens, unrenewed = masters_tokens(c, app), c.hdfs_token("alice")
        pause = next_pause(c)
        task = read_tokens(pause.parent / "container_tokens")
        expect("YARN_AM_RM_TOKEN" not in task and task[HDFS] == tokens[HDFS], f"a task has {list(task)}")
        restart_rm(c)
        wait_for("the master to be back", lambda: c.app(app)["state"] == "RUNNING")
        calls = c.run_java(HERE / "java/ClientTokens.java", app, "bob", c.realm.keytab("bob"))
        refused = re.findall(r"^(\w+) = refused", calls, re.MULTILINE)
        expect("own = served" in calls and refused == ["forged", "renamed", "moved", "stranger"], calls[-3000:])
        status = c.run(ironwool(), "job", "-status", app.replace("application", "job"))
        expect("Number of maps: 1" in status, status)
        wait_for("a younger token to lapse", lambda: not c.is_accepted(unrenewed), every=0.5)
        expect(c.is_accepted(tokens[HDFS]), "the job's token has lapsed")
        pause.unlink()
        report = wait_for("the job's end", lambda: (found := c.app(app))["finishedTime"] and found, 180, 0.5)
        expect(report["finalStatus"] == "SUCCEEDED", f"report: {report}")
        await_upload(c, app)
        wait_for("the token to be cancelled", lambda: f"cancelled the {HDFS} of {app}" in c.rm.log.read_text())
        expect(not c.is_accepted(tokens[HDFS]), "the job's token outlives it")
        expect_counts(c, wanted)
        expect("MRAppMaster" in c.run(ironwool(), "logs", "-applicationId", app), "the master's log is missing")
        owners = [
            c.webhdfs("nn", path, "GETFILESTATUS")["FileStatus"]["owner"] for path in ("/app-logs", "/app-logs/alice")
        ]
        expect(owners == ["yarn", "alice"], f"the log folders belong to {owners}")
        expect_no_leak(c, app, tokens.values())


@runs_on()
def check_fresh(cluster):
    """A job without tokens gets its file and has its logs uploaded by those that either RM obtains.

    Apache's node gets the files too, but no further: it makes the folder for logs with the job's own tokens alone.
    """
    yarn = AGGREGATION | {"yarn.resourcemanager.proxy-user-privileges.enabled": "true"}
    with SecureHdfsCluster(*cluster.args, yarn=yarn, renew_seconds=15, lifetime_seconds=600) as c:
        visibilities = {"own": "APPLICATION", "shared": "PUBLIC"}
        for name in visibilities:
            (c.dir / name).write_text(f"{name} file, ")
        c.run("hdfs", "dfs", "-put", *visibilities, "/")
        c.webhdfs("alice", "/own", "SETPERMISSION&permission=600", "PUT")

        def resource(name, visibility):
            status = c.webhdfs("alice", f"/{name}", "GETFILESTATUS")["FileStatus"]
            url = f"{c.sites['core-site.xml']['fs.defaultFS']}/{name}"
            value = {"resource": url, "type": "FILE", "visibility": visibility, "size": status["length"]}
            return {"key": name, "value": value | {"timestamp": status["modificationTime"]}}

        resources = {"entry": [resource(*entry) for entry in visibilities.items()]}
        app = submit_with(c, "cat own shared > <LOG_DIR>/stdout; sleep 300", **{"local-resources": resources})
        printed = "own file, shared file, "
        wait_for("the files", lambda: printed in c.container_logs().values() or c.app(app)["finishedTime"])
        expect(not c.app(app)["finishedTime"], c.app(app)["diagnostics"])
        expect(HDFS not in masters_tokens(c, app), "the container has the node's token")
        # Each is near its end from the start, so it is renewed little, and soon has a successor.
        for _ in range(2):
            younger = c.hdfs_token("alice")
            wait_for("a younger token to lapse", lambda token=younger: not c.is_accepted(token), every=0.5)
        c.run(ironwool(), "application", "-kill", app)
        await_upload(c, app)
        expect(printed in c.run(ironwool(), "logs", "-applicationId", app), "the log is missing")


@runs_on()
def check_submitters(cluster):
    """`run`, `shell` and `unmanaged` collect tokens, and commands work from token files alone."""
    yarn = AGGREGATION | {"ironwool.client.staging": "/stage"}
    with SecureHdfsCluster(*cluster.args, yarn=yarn) as c:
        show = "tr -cd A-Z_ < $HADOOP_TOKEN_FILE_LOCATION"
        for command in (("run", "--", "sh", "-c", show), ("shell", "-shell_command", show)):
            printed = c.run(ironwool(), *command)
            expect(HDFS in printed and "YARN_AM_RM_TOKEN" not in printed, f"{command[0]}: {printed}")
        printed = c.run(ironwool(), "unmanaged", "-cmd", f"sh -c '{show}'", check=False)
        expect(HDFS in printed and "YARN_AM_RM_TOKEN" in printed, f"unmanaged: {printed}")
        first = c.apps()[0]["id"]
        await_upload(c, first)

        def without_ticket(*argv, files, check=True):
            env = {**c.realm.env(None), "HADOOP_TOKEN_FILE_LOCATION": ",".join(map(str, files))}
            return c.run(ironwool(), *argv, env=env, check=check)

        def token_files(user):
            tokens = {"rm": rm_token(c, user, renewer=""), "hdfs": c.hdfs_token(user, renewer="")}
            return [write_tokens(c.dir / f"{user}.{name}", token) for name, token in tokens.items()]

        of_rm, of_hdfs = token_files("alice")
        expect(HDFS in without_ticket("logs", "-applicationId", first, files=[of_rm, of_hdfs]), "no log")
        printed = without_ticket(
            "logs", "-applicationId", first, "-appOwner", "alice", files=token_files("bob"), check=False
        )
        expect(HDFS not in printed, "bob's tokens open alice's logs")
        c.webhdfs("alice", "/words", "MKDIRS", "PUT")
        words = ("job", "-tokenCacheFile", of_hdfs, "-background", "-submit", wordcount_file(c))
        expect("job_" in without_ticket(*words, files=[of_rm]), "no job")

        stolen = c.hdfs_token("bob")
        app = submit_with(c, "sleep 300", stolen._replace(password=bytes(20)))
        report = wait_for("the job to fail", lambda: (found := c.app(app))["state"] == "FAILED" and found)
        expect("renew" in report["diagnostics"], report["diagnostics"])
        expect(c.is_accepted(stolen), "a forged copy has had bob's token cancelled")


@runs_on()
def check_history_server(cluster):
    """A job that may submit others gets a token of MapReduce's history server, which the RM renews and cancels."""
    mapred = SMALL_JOBS | {"mapreduce.jobhistory.principal": f"jhs/{HOST}@{REALM}"}
    c = SecureHdfsCluster(*cluster.args, yarn=SHUFFLE, mapred=mapred)
    c.sites["mapred-site.xml"]["mapreduce.jobhistory.keytab"] = c.realm.add(f"jhs/{HOST}")
    c.write_conf(c.conf)
    with c:
        for operation in ("MKDIRS", "SETPERMISSION&permission=777"):
            c.webhdfs("nn", "/staging", operation, "PUT")
        c.webhdfs("alice", "/words", "MKDIRS", "PUT")
        server = Daemon(["mapred", "historyserver"], c.env(), c.dir / "history.log")
        wait_for("the history server", lambda: "Instantiated HistoryClientService" in server.log.read_text(), 180)
        of_rm = write_tokens(c.dir / "rm", rm_token(c, "alice"))
        c.run(ironwool(), "job", "-tokenCacheFile", of_rm, "-background", "-submit", wordcount_file(c))
        (app,) = (app["id"] for app in c.apps())
        expect("MR_DELEGATION_TOKEN" in masters_tokens(c, app), "the master has no token of the history server")
        c.run(ironwool(), "application", "-kill", app)
        for step in ("renewal", "cancellation"):
            wait_for(f"the token's {step}", lambda step=step: f"Token {step}" in server.log.read_text())


@needs("krb5kdc")
def check_timeline(cluster):
    """Apache's timeline server gives a token that the RM renews, and reports what the RM has published."""
    web, prefix = address(), "yarn.timeline-service"
    yarn = {
        "yarn.system-metrics-publisher.enabled": "true",
        f"{prefix}.enabled": "true",
        f"{prefix}.address": address(),
        f"{prefix}.webapp.address": web,
        f"{prefix}.generic-application-history.enabled": "true",
        f"{prefix}.store-class": "org.apache.hadoop.yarn.server.timeline.MemoryTimelineStore",
        f"{prefix}.principal": f"ats/{HOST}@{REALM}",
        f"{prefix}.http-authentication.type": "kerberos",
        f"{prefix}.http-authentication.kerberos.principal": f"HTTP/{HOST}@{REALM}",
        f"{prefix}.client.max-retries": 200,
    }
    c = KerberosCluster(*cluster.args, yarn=yarn)
    c.sites["yarn-site.xml"] |= {
        f"{prefix}.keytab": c.realm.add(f"ats/{HOST}"),
        f"{prefix}.http-authentication.kerberos.keytab": c.realm.keytab("HTTP"),
    }
    c.sites["core-site.xml"]["hadoop.security.auth_to_local"] += " RULE:[2:$1]"
    c.write_conf(c.conf)
    with c:

        def history(path, user="alice"):
            status, text = c.curl(user, f"http://{web}/ws/v1/applicationhistory/apps/{path}")
            return json.loads(text) if status == 200 else {}

        for_bob = {"application-acls": {"entry": [{"key": "VIEW_APP", "value": "bob"}]}}
        spec = {"commands": {"command": "exit 3"}, **for_bob}
        early = c.submit("", **{"application-name": "before <its> server", "am-container-spec": spec})
        wait_for("a job to end without the server", lambda: c.app(early)["state"] == "FAILED")
        c.daemon("apache", "timelineserver", "timeline")
        report = wait_for("its history", lambda: (it := history(early)).get("appState") == "FAILED" and it, 180, 0.5)
        expect(report["name"] == "before <its> server" and "exitCode: 3" in report["diagnosticsInfo"], f"{report}")

        gate = c.dir / "go"
        script = f"until test -e {gate}; do sleep 0.1; done"
        Daemon([ironwool(), "run", "-n", "2", "--", "sh", "-c", script], c.env(), c.dir / "run.log")
        app = wait_for("the job", lambda: c.apps()[1:])[0]["id"]
        token = masters_tokens(c, app)[TIMELINE]
        expect(token.service.decode() == web.replace(HOST, "127.0.0.1"), f"its service is {token.service}")

        def is_accepted():
            return c.curl(None, f"http://{web}/ws/v1/timeline/?delegation={token.to_url()}")[0] == 200

        expect(is_accepted() and f"renewed the {TIMELINE} of {app}" in c.rm.log.read_text(), "it was not renewed")
        gate.touch()
        wait_for("the token to be cancelled", lambda: not is_accepted())
        wait_for("the attempt's end", lambda: "FINISHED" in str(history(f"{app}/appattempts")))
        ours, theirs = c.app(app), history(app)
        pairs = {"user": "user", "name": "name", "queue": "queue", "applicationType": "type", "state": "appState"}
        pairs |= {
            "finalStatus": "finalAppStatus",
            **{key: key for key in ("startedTime", "launchTime", "finishedTime")},
        }
        wrong = {key: (ours[key], theirs.get(name)) for key, name in pairs.items() if ours[key] != theirs.get(name)}
        expect(not wrong, f"the RM and the timeline server differ: {wrong}")
        containers = history(f"{app}/appattempts/{theirs['currentAppAttemptId']}/containers")["container"]
        ends = [(it["containerState"], it["containerExitStatus"], it["assignedNodeId"]) for it in containers]
        expect(ends == [("COMPLETE", 0, c.rest("nodes")["nodes"]["node"][0]["id"])] * 3, f"containers: {ends}")
        seen = [bool(history(f"{it}/appattempts", "bob")) for it in (early, app)]
        expect(seen == [True, False], f"the server does not follow the applications' ACLs: {seen}")
        expect("events are lost" not in c.rm.log.read_text(), "events were lost")
        expect_no_leak(c, app, [token])
