"""Our commands beside Apache's `yarn` on the same cluster: stdout and the exit code must be the same."""

import base64
import difflib
import os
import pty
import re
import select
import signal
import subprocess
import termios
import zipfile

from cluster import APACHE, HERE, IRONWOOL, expect, hadoop_home, hadoop_jar, ironwool, java_classes, runs_on, wait_for
from transcript import QUICK, queues

SITE = {**QUICK, "yarn.cluster.max-application-priority": 10}
QUEUES = queues(
    {
        "root.queues": "default,team,brief",
        "root.default.capacity": 74.5,
        "root.team.capacity": 25,
        "root.team.maximum-capacity": 60,
        "root.team.queues": "etl,adhoc",
        "root.team.etl.capacity": 100,
        "root.team.adhoc.capacity": 0,
        "root.team.adhoc.state": "STOPPED",
        "root.brief.capacity": 0.5,
        "root.brief.maximum-application-lifetime": 7200,
    }
)
# Half an hour off, and with a name, so that every part of a printed time is compared.
ZONE = {"TZ": "Asia/Kolkata"}
WRITER = "printf 'one\\ntwo é\\nno end' > <LOG_DIR>/stdout; touch <LOG_DIR>/written; sleep 600"
UNKNOWN = "application_1_0001"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "encoding": "utf-8"}


def unchanged(text):
    return text


def without_elapsed(text):
    return re.sub(r"\d+(?= (MB|vcore)-seconds)|(?<=RemainingTime : )\d+", "#", text)


def without_expiry(text):
    return re.sub(r"\d\d\d\d-\d\d-\d\dT[\d:.]{12}", "#", text)


def sorted_logs(text):
    """Apache prints containers and files in the order of a hash table."""
    return "".join(sorted(re.split(r"(?m)^(?=Container: )", text)))


def sorted_lines(text):
    return "".join(sorted(text.splitlines(keepends=True)))


def without_help(text):
    return re.sub(r"(?is)(^[^\n]*\n\n)?usage: .*|Retrieve logs.*|Missing argument for options\n", "", text)


class Pair:
    """Runs commands through both, and collects the differences."""

    def __init__(self, c):
        self.c, self.count, self.differences = c, 0, []
        self.env = {**c.env(), **ZONE}
        env = {**self.env, "HADOOP_CLASSPATH": java_classes(HERE / "java/CommandDriver.java")}
        with (c.dir / "driver.log").open("w") as log:
            self.driver = subprocess.Popen(["yarn", "CommandDriver"], env=env, cwd=c.dir, stderr=log, **PIPES)

    def apache(self, words):
        self.driver.stdin.write("\t".join(words.split()) + "\n")
        self.driver.stdin.flush()
        code, printed = self.driver.stdout.readline().split(" ")
        return int(code), base64.b64decode(printed).decode()

    def ours(self, words):
        done = subprocess.run([ironwool(), *words.split()], env=self.env, cwd=self.c.dir, capture_output=True)
        errors = done.stderr.decode().splitlines()
        expect(done.returncode == 0 or len(errors) == 1, f"`{words}` failed, and not with one line: {errors}")
        return done.returncode, done.stdout.decode()

    def same(self, *commands, mask=unchanged):
        """A node's load or health may change between two calls, so a difference counts when it lasts."""
        for words in commands:
            for _ in range(5):
                answers = [f"exit {code}\n{mask(text)}" for code, text in (self.apache(words), self.ours(words))]
                if answers[0] == answers[1]:
                    break
            self.compare(words, *answers)

    def same_effect(self, words, theirs, ours):
        """For a change that can be made only once: each makes it to a subject of its own."""
        answers = self.apache(words.format(theirs)), self.ours(words.format(ours))
        ids = re.compile(r"_\d{4}(?!\d)")
        self.compare(words, *(f"exit {code}\n{ids.sub('_#', text)}" for code, text in answers))

    def compare(self, what, theirs, ours):
        self.count += 1
        if theirs != ours:
            lines = ([repr(line) for line in text.splitlines(keepends=True)] for text in (theirs, ours))
            self.differences += difflib.unified_diff(*lines, f"Apache: {what}", "ours", lineterm="", n=1)


def attempt_of(app):
    return app.replace("application", "appattempt") + "_000001"


def container_of(app, number=1):
    return app.replace("application", "container") + f"_01_{number:06}"


def start_writer(c, **fields):
    app = c.submit(WRITER, **fields)
    wait_for("a master to write", lambda: container_of(app) in c.container_logs("written"))
    wait_for("the RM to hear of it", lambda: c.app(app).get("amContainerLogs"))
    return app


def start_workers(c):
    """An application whose master has registered, and runs two containers."""
    argv = [ironwool(), "shell", "-shell_command", "echo working; sleep 600", "-num_containers", "2"]
    sizes = ["-container_memory", "1024", "-master_memory", "256", "-appname", "workers"]
    subprocess.Popen(argv + sizes, env=c.env(), cwd=c.dir, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    wait_for("two workers", lambda: list(c.container_logs().values()).count("working\n") == 2)
    return next(app["id"] for app in c.apps() if app["name"] == "workers")


def compare_reports(both, live, ended):
    both.same(
        "application -list",
        "app -list -appStates ALL",
        "application -list -appStates killed,FAILED running",
        "application -list -appStates NEW",
        "application -list -appStates RUNNING,bogus",
        "application -list -appTypes spark,YARN,mapreduce,tez,flink",
        "application -list -appTags nightly,team-a,zz -appStates ALL",
        "application -D some.key=value -list",
        f"application -status {UNKNOWN}",
        f"applicationattempt -list {UNKNOWN}",
        "applicationattempt -list nonsense",
        f"applicationattempt -status {attempt_of(UNKNOWN)}",
        f"applicationattempt -status {attempt_of(live[0])[:-1]}7",
        f"container -list {attempt_of(UNKNOWN)}",
        f"container -status {container_of(UNKNOWN)}",
        f"container -status {container_of(live[0], 99)}",
        "container -status nonsense",
    )
    both.same(*(f"application -status {app}" for app in live), mask=without_elapsed)
    both.same(*(f"application -status {app}" for app in ended))
    for app in live + ended:
        both.same(f"applicationattempt -list {app}", f"applicationattempt -status {attempt_of(app)}")
        both.same(f"container -list {attempt_of(app)}", f"container -status {container_of(app)}")


def compare_inventory(both, node):
    both.same(
        *(f"node -list {flags}" for flags in ("", "-all", "-ALL -showDetails", "-states lost,NEW", "-states bogus")),
        *(f"node -status {name}" for name in (node, "localhost:1", "nonsense")),
        *(f"queue -status {name}" for name in ("default", "root", "root.team", "adhoc", "brief", "missing")),
        *(f"queue -list {name}" for name in ("all", "root", "team", "default", "missing")),
        *(f"cluster {flag}" for flag in ("-lnl", "--list-node-labels", "-lna")),
    )
    mistakes = ("-status", "-bogus", "-list stray", "-updatePriority 1", f"-movetoqueue {UNKNOWN}")
    both.same(*(f"application {mistake}" for mistake in mistakes), mask=without_help)
    both.same(*(f"{name} -help" for name in ("app", "node", "queue", "cluster", "logs")), mask=without_help)
    both.same("application", "container", "node", "queue", "cluster", "logs", "logs -bogus", mask=without_help)


def compare_logs(both, writer, workers, node):
    logs = f"logs -applicationId {writer}"
    flags = ("", "-log_files stdout,absent", "-log_files_pattern ^pre,err$", "-size 5", "-size -6", "-size 0")
    both.same(*(f"{logs} {flag}" for flag in (*flags, "-am 1", "-am -1", "-am ALL", "-am 2")), mask=sorted_logs)
    both.same(f"logs -applicationId {workers}", f"logs -containerId {container_of(workers, 2)}", mask=sorted_logs)
    both.same(f"logs -applicationId {workers} -show_container_log_info", mask=sorted_lines)
    both.same(
        f"logs -applicationId {workers} -show_application_log_info",
        f"logs -applicationId {workers} -show_application_log_info -nodeAddress {node}",
        f"{logs} -log_files absent",
        f"{logs} -list_nodes",
        f"{logs} -size_limit_mb 0 -am 1",
        f"{logs} -containerId {container_of(workers)}",
        "logs -applicationId nonsense",
    )
    saved = []
    for run, folder in ((both.apache, both.c.dir / "theirs"), (both.ours, both.c.dir / "ours")):
        run(f"logs -applicationId {workers} -log_files stdout -out {folder}")
        saved.append("".join(f"{log.relative_to(folder)}\n{log.read_text()}" for log in sorted(folder.glob("*/*"))))
    expect("working" in saved[0], "Apache's -out saved no logs")
    both.compare("logs -out", *saved)


def compare_top(both):
    def steady(frame):
        """Without the clock, and the columns of elapsed seconds and minutes. Equal rows come in any order."""
        frame = re.sub(r"top - [\d:]+, up \d+d, [\d:]+", "top - #", frame)
        frame = re.sub(r"( +\d+){2}(?= +\d+\.\d\d )| \d\d:\d\d:\d\d(?= )", " #", frame)
        return "\n".join(sorted(line.rstrip() for line in frame.splitlines() if line.strip()))

    # On a dumb terminal Apache's prints no escape sequences. Its frame is one line short of the height.
    env = {**both.env, "TERM": "dumb"}
    top = subprocess.Popen(["yarn", "top", "-cols", "200", "-rows", "20"], env=env, stderr=subprocess.DEVNULL, **PIPES)
    frame = "".join(top.stdout.readline() for _ in range(19))
    top.kill()
    top.wait()
    both.compare("top", steady(frame), steady(both.ours("top -cols 200 -rows 20")[1]))


def compare_changes(both, app, ended):
    both.same(
        f"application -appId {app} -updatePriority 3",
        f"application -appId {app} -updatePriority 99",
        f"application -appId {UNKNOWN} -updatePriority 3",
        f"application -appId {app} -changeQueue missing",
        f"application -movetoqueue {ended} -queue etl",
        f"application -kill {UNKNOWN}",
        f"application -kill {UNKNOWN} {ended}",
        f"container -signal {container_of(UNKNOWN)}",
        f"container -signal {container_of(app)} NONSENSE",
    )
    both.same(f"application -appId {app} -updateLifetime 3600", mask=without_expiry)
    apps = [start_writer(both.c) for _ in range(4)]
    both.same_effect("application -appId {} -changeQueue etl", *apps[:2])
    both.same_effect("application -kill {}", *apps[:2])
    both.same_effect("container -signal {} OUTPUT_THREAD_DUMP", *map(container_of, apps[2:]))
    both.same_effect("applicationattempt -fail {}", *map(attempt_of, apps[2:]))
    for state, subject in zip(("KILLED", "KILLED", "FAILED", "FAILED"), apps, strict=True):
        wait_for(f"{subject} to be {state}", lambda: both.c.app(subject)["state"] == state)  # noqa: B023
    expect(both.c.app(apps[1])["queue"] == both.c.app(apps[0])["queue"], "our -changeQueue moved nothing")


@runs_on(IRONWOOL, APACHE)
def check_output(cluster):
    """Every listing, report, log and change, and the mistakes that users make with them."""
    with cluster(nodes=2, yarn=SITE, capacity=QUEUES) as c:
        both = Pair(c)
        failed = c.submit("echo first >&2; echo second >&2; exit 3", **{"application-name": "fails"})
        described = {
            "application-name": "a name that is longer than its column é😀",
            "application-type": "Spark",
            "application-tags": {"tag": ["nightly", "team-a"]},
            "queue": "etl",
            "priority": 2,
        }
        writer, workers = start_writer(c, **described), start_workers(c)
        wait_for("a master to fail", lambda: c.app(failed)["state"] == "FAILED")
        node = c.rest(f"apps/{workers}/appattempts")["appAttempts"]["appAttempt"][0]["nodeId"]
        compare_reports(both, [writer, workers], [failed])
        compare_inventory(both, node)
        compare_logs(both, writer, workers, node)
        compare_top(both)
        compare_changes(both, writer, failed)
        expect(not both.differences, "\n" + "\n".join(both.differences))

        both.ours(f"application -kill {workers}")
        ended = both.ours(f"logs -applicationId {workers} -log_files stdout")
        expect(ended[1].count("LogContents:\nworking\n") == 2, f"the logs of an ended application are {ended}")
        return f"{both.count} comparisons"


def check_java(cluster):
    """`classpath` names the jars that Apache's does, and `jar` runs a MapReduce example with them."""
    c = cluster()
    try:
        theirs = c.run("yarn", "org.apache.hadoop.util.Classpath", "--glob").strip().split(":")
        ours = c.run(ironwool(), "classpath", "--glob").strip().split(":")
        expect(sorted(ours) == sorted(theirs), f"the class paths differ in {set(ours) ^ set(theirs)}")

        c.run(ironwool(), "classpath", "--jar", "path.jar")
        expect(zipfile.ZipFile(c.dir / "path.jar").namelist() == ["META-INF/MANIFEST.MF"], "the jar has more")
        version = c.run("java", "-cp", "path.jar", "org.apache.hadoop.util.VersionInfo")
        expect(str(hadoop_home()) in version, f"by way of the jar, Java printed {version}")

        (c.dir / "words.txt").write_text("wool iron wool\n")
        job = ("wordcount", "-D", "mapreduce.framework.name=local", "words.txt", "counts")
        c.run(ironwool(), "jar", hadoop_jar("hadoop-mapreduce-examples"), *job)
        counts = (c.dir / "counts/part-r-00000").read_text()
        expect(counts == "iron\t1\nwool\t2\n", f"the counts are {counts!r}")
    finally:
        c.close()


def check_top_on_a_terminal(cluster):
    """`top` refreshes, takes keys without Enter, and puts the terminal back however it is ended."""
    with cluster() as c:
        for end in ("q", signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            keyboard, terminal = pty.openpty()
            termios.tcsetwinsize(terminal, (30, 200))
            modes = termios.tcgetattr(terminal)
            top = subprocess.Popen([ironwool(), "top", "-delay", "1"], env=c.env(), stdin=terminal, stdout=terminal)
            await_text(keyboard, "APPLICATIONID")
            expect(termios.tcgetattr(terminal) != modes, "top left the terminal waiting for Enter")
            if end == "q":
                await_text(keyboard, c.submit("sleep 600"))
                os.write(keyboard, b"s")
                await_text(keyboard, "sorts by its column")
                os.write(keyboard, b"nq")
            else:
                top.send_signal(end)
            await_text(keyboard, "\x1b[?25h\x1b[?1049l")
            expect(top.wait(90) == 0, f"after {end!r}, top exited {top.returncode}")
            expect(termios.tcgetattr(terminal) == modes, f"after {end!r}, the terminal is not as it was")
            os.close(keyboard)
            os.close(terminal)


def await_text(keyboard, text):
    seen = bytearray()

    def has_come():
        if select.select([keyboard], [], [], 0)[0]:
            seen.extend(os.read(keyboard, 65536))
        return text.encode() in seen

    wait_for(f"top to show {text!r}", has_come)
