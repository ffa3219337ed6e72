"""Aggregated logs: Apache's tools read what Ironwool's nodes upload, and `ironwool logs` reads what Apache's do."""

import getpass
import html
import re

from cluster import APACHE_NM, APACHE_RM, IRONWOOL, Daemon, expect, http, ironwool, opener, runs_on, wait_for

ON = {"yarn.log-aggregation-enable": "true"}
ROLLING_GZ = {
    "yarn.nodemanager.log-aggregation.compression-type": "gz",
    "yarn.nodemanager.log-aggregation.roll-monitoring-interval-seconds": 1,
    "yarn.nodemanager.log-aggregation.debug-enabled": "true",
}
# `long` spans several chunks and ends a block.
SCRIPT = """cd "$1"; exec >stdout
echo early >new; mv new early.rolled; echo first; echo hidden >private; : >empty; seq 400000 >long
until [ -e "$2" ]; do sleep 0.05; done
echo '<last> wörd'
"""
WISHES = {"log-exclude-pattern": "^private|^launch_|^directory", "rolled-log-include-pattern": "rolled$"}
LOGS = {
    "early.rolled": "early\n",
    "empty": "",
    "long": "".join(f"{number}\n" for number in range(1, 400001)),
    "stdout": "first\n<last> wörd\n",
}
FRAME = re.compile(
    r"^Container: [^\n]*\nLogAggregationType: AGGREGATED\n=+\nLogType:([^\n]*)\n.*?^\*{51,}\n\n", re.M | re.S
)


def start_job(c):
    (c.dir / "job.sh").write_text(SCRIPT, encoding="utf-8")
    return c.submit(f"bash {c.dir}/job.sh <LOG_DIR> {c.dir}/end", **{"log-aggregation-context": WISHES})


def end_job(c, app):
    (c.dir / "end").touch()
    wait_for("the upload", lambda: c.app(app)["logAggregationStatus"] == "SUCCEEDED", every=0.2)
    wait_for("the local logs to go", lambda: not list(c.dir.glob(f"nm*/logs/{app}*")))


def frames(text):
    return {frame[1]: frame[0] for frame in FRAME.finditer(text)}


def expect_both_read_the_same(c, app, *flags):
    apache, ours = (frames(c.run(program, "logs", "-applicationId", app, *flags)) for program in ("yarn", ironwool()))
    differing = [name for name in apache.keys() | ours.keys() if apache.get(name) != ours.get(name)]
    expect(not differing, f"{[(apache.get(name, '')[:400], ours.get(name, '')[:400]) for name in differing]}")
    return {name: frame.split("LogContents:\n")[1].split("\nEnd of LogType:")[0] for name, frame in apache.items()}


def expect_whole_logs(c, app):
    logs = expect_both_read_the_same(c, app)
    wrong = [name for name, text in LOGS.items() if logs.get(name) != text]
    expect(not wrong and "private" not in logs, f"{wrong} are wrong among {list(logs)}")


@runs_on(APACHE_RM, APACHE_NM)
def check_rolled_and_compressed(cluster):
    """Both commands print the same of rolled, compressed logs, and a follower sees each line once."""
    with cluster(yarn={**ON, **ROLLING_GZ}) as c:
        app = start_job(c)
        wait_for("a rolling upload", lambda: list(c.dir.glob(f"app-logs/*/bucket-logs-tfile/0001/{app}/*_*_*[0-9]")))
        wait_for("its report", lambda: c.app(app)["logAggregationStatus"] == "RUNNING")
        follow = [ironwool(), "logs", app, "--follow", "--log-files", "stdout,early.rolled"]
        follower = Daemon(follow, c.env(), c.dir / "followed")
        wait_for("the follower", lambda: "stdout: first" in follower.log.read_text())
        end_job(c, app)
        expect(follower.process.wait(timeout=120) == 0, follower.log.read_text())
        lines = re.findall(r"^container_\w+/(.*)", follower.log.read_text(encoding="utf-8"), re.M)
        expect(lines == ["early.rolled: early", "stdout: first", "stdout: <last> wörd"], f"followed: {lines}")

        expect_whole_logs(c, app)
        tails = expect_both_read_the_same(c, app, "-log_files", "long", "-size", -7)
        expect(tails == {"long": "400000\n"}, f"tails: {tails}")


@runs_on(IRONWOOL)
def check_history_server_on_hdfs(cluster):
    """A node leads to the JobHistory server, which shows the logs from HDFS, and deletes them when they are old."""
    retention = {"yarn.log-aggregation.retain-seconds": 86400, "yarn.log-aggregation.retain-check-interval-seconds": 1}
    c = cluster(hdfs=True, yarn={**ON, **retention})
    history = f"http://{c.sites['mapred-site.xml']['mapreduce.jobhistory.webapp.address']}"
    c.sites["yarn-site.xml"]["yarn.log.server.url"] = f"{history}/jobhistory/logs"
    c.sites["yarn-site.xml"]["yarn.log.server.web-service.url"] = f"{history}/ws/v1/history"
    c.write_conf(c.conf)
    with c:
        Daemon(["mapred", "historyserver"], c.env(), c.dir / "history.log")
        app = start_job(c)
        end_job(c, app)
        expect_whole_logs(c, app)

        def hdfs(path, operation, method=None):
            namenode = c.sites["hdfs-site.xml"]["dfs.namenode.http-address"]
            return http(
                f"http://{namenode}/webhdfs/v1{path}?user.name={getpass.getuser()}&op={operation}", None, method
            )

        def entries(path):
            listing = hdfs(path, "LISTSTATUS")["FileStatuses"]["FileStatus"]
            return {entry["pathSuffix"]: (entry["permission"], entry["owner"]) for entry in listing}

        user, (node,) = c.app(app)["user"], c.rest("nodes")["nodes"]["node"]
        bucket, name = f"/app-logs/{user}/bucket-logs-tfile/0001", node["id"].replace(":", "_")
        found = [entries("/")["app-logs"], entries(bucket), entries(f"{bucket}/{app}")]
        expect(
            found == [("1777", getpass.getuser()), {app: ("770", user)}, {name: ("640", user)}],
            f"modes and owners: {found}",
        )

        def fetch(path):
            with opener().open(c.nm_webs[0] + path) as reply:
                return reply.url.startswith(history) and html.unescape(reply.read().decode())

        master = f"{app.replace('application', 'container')}_01_000001"
        for path in (
            f"/node/containerlogs/{master}/{user}/stdout?start=0",
            f"/ws/v1/node/containers/{master}/logs/stdout",
        ):
            page = wait_for(f"the history server's {path}", lambda path=path: fetch(path), seconds=180, every=0.3)
            expect(LOGS["stdout"] in page, f"{path} led to: {page[-2000:]}")

        for path in (f"{bucket}/{app}/{name}", f"{bucket}/{app}"):
            hdfs(path, "SETTIMES&modificationtime=1000", "PUT")
        wait_for("the old logs to be deleted", lambda: app not in entries(bucket), every=0.3)
