"""Ironwool's `run`, `shell` and `unmanaged` on every mix of daemons, and Apache's client on `ironwool dev`."""

import os
import re
import signal
import subprocess
import tarfile
from pathlib import Path

from cluster import APACHE, APACHE_NM, APACHE_RM, IRONWOOL, example, expect, ironwool, runs_on, wait_for

AWKWARD_WORDS = [b"", b"a  b", b"{{HOME}} <LOG_DIR>", b"$(id) `id` \\\\ \"'", b"\xff\xfe\n"]


def start(c, *words, env={}):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([ironwool(), *words], env={**c.env(), **env}, cwd=c.dir, **pipes)


def finish(process, code):
    out, err = process.communicate(timeout=300)
    err = err.decode(errors="replace")
    expect(process.returncode == code, f"{process.args[1]} exited {process.returncode}, not {code}: {err[-3000:]}")
    return out, err


def words_files_and_bytes_arrive(c):
    (c.dir / "note").write_text("noted")
    with tarfile.open(c.dir / "pack.tgz", "w:gz") as pack:
        pack.add(c.dir / "note", "note")
    script = 'echo "$IRONWOOL_INDEX/$IRONWOOL_COUNT $COST $(cat a b/note)"; echo e$IRONWOOL_INDEX >&2'
    flags = ["-n", "3", "--env", "COST=$5", "--file", "note#a", "--archive", "pack.tgz#b"]
    many = start(c, "run", *flags, "--", "sh", "-c", script)
    words = AWKWARD_WORDS * 3000
    one = start(c, "run", "--", "printf", "%s\\0", *words)
    expect(finish(one, 0)[0] == b"".join(word + b"\0" for word in words), "the words were changed")
    out, err = finish(many, 0)
    expect(sorted(out.decode().splitlines()) == [f"{index}/3 $5 notednoted" for index in range(3)], f"output: {out}")
    expect({"e0", "e1", "e2"} <= set(err.splitlines()), f"errors: {err}")


def failures_are_explained(c):
    missing = start(c, "run", "--", "no-such-program")
    failing = start(c, "shell", "-shell_command", "echo oops >&2; exit 3", "-num_containers", "2")
    for flags, message in [(["--memory", "8g"], "would is 8064 MiB"), (["--queue", "etl"], "these do: root.default")]:
        _, err = finish(start(c, "run", *flags, "--", "true"), 1)
        expect(message in err, f"refusal: {err}")
    _, err = finish(missing, 1)
    expect("index 0: exit code 127 (`no-such-program`" in err, f"report: {err}")
    _, err = finish(failing, 2)
    expect("indexes 0, 1: exit code 3, such as: oops" in err, f"report: {err}")


def shell_runs_ten_dates(c):
    out, err = finish(start(c, "shell", "-shell_command", "/bin/date", "-num_containers", "10"), 0)
    expect(len(re.findall(rb"\d\d:\d\d:\d\d", out)) == 10, f"output: {out}")
    expect("numNodeManagers=1" in err and "userAcl=SUBMIT_APPLICATIONS" in err, f"report: {err}")


def an_interrupt_kills_the_application(c):
    job = start(c, "run", "--name", "interrupted", "--", "sh", "-c", "echo up; sleep 600")
    expect(job.stdout.readline() == b"up\n", "no output came while the container ran")
    job.send_signal(signal.SIGINT)
    finish(job, 130)
    states = [app["state"] for app in c.apps() if app["name"] == "interrupted"]
    expect(states == ["KILLED"], f"states: {states}")


def unmanaged_runs_masters(c):
    # Apache's master reads its command from this file, as a length-prefixed string.
    (c.dir / "shellCommands").write_bytes(b"\0\x0eecho unmanaged")
    master = "org.apache.hadoop.yarn.applications.distributedshell.ApplicationMaster"
    java = start(c, "unmanaged", "-cmd", f"yarn {master} --num_containers 3 --container_memory 128 --priority 0")
    rust = start(c, "unmanaged", "-cmd", f"'{example('greetings')}' alice", env={"GREETINGS_MASTER": "1"})
    finish(java, 0)
    finish(rust, 0)
    logs = [log.read_text(errors="replace").strip() for log in c.dir.glob("nm*/logs/*/*/stdout")]
    expect((logs.count("unmanaged"), logs.count("Hello, alice!")) == (3, 1), "the masters' containers did not run")


@runs_on(IRONWOOL, APACHE)
def check_commands(cluster):
    """`run`, `shell` and `unmanaged` carry words, files and output, explain failures, and clean up."""
    with cluster() as c:
        words_files_and_bytes_arrive(c)
        failures_are_explained(c)
        shell_runs_ten_dates(c)
        an_interrupt_kills_the_application(c)
        unmanaged_runs_masters(c)


@runs_on(APACHE_RM, APACHE_NM)
def check_output_outlives_log_aggregation(cluster):
    """A reader that falls behind loses nothing, though nodes delete an application's logs at its end."""
    with cluster(yarn={"yarn.log-aggregation-enable": "true"}) as c:
        job = start(c, "run", "-n", "4", "--", "seq", "1000000")
        wait_for("the last container's end", lambda: c.apps() and c.apps()[0]["progress"] == 100)
        expect(c.apps()[0]["state"] == "RUNNING", "the master did not wait for its client")
        lines = finish(job, 0)[0].splitlines()
        expect((len(lines), sum(map(int, lines))) == (4_000_000, 2_000_002_000_000), "lines were lost or torn")
        expect(c.apps()[0]["finalStatus"] == "SUCCEEDED", f"report: {c.apps()}")


def check_apache_client_on_dev(cluster):
    """Apache's DistributedShell runs on `ironwool dev`, which was told only where Hadoop's commands are."""
    c = cluster()
    bare = {"PATH": c.env()["PATH"], "INTEROP_CLUSTER": c.marker, "TMPDIR": os.fspath(c.dir)}
    with subprocess.Popen([ironwool(), "dev", "--nodes", "2"], env=bare, stdout=subprocess.PIPE, text=True) as dev:
        try:
            c.conf = Path(dev.stdout.readline().strip().removeprefix("export HADOOP_CONF_DIR="))
            c.shell("-shell_command", "/bin/date", "-num_containers", 10)
            logs = [log.read_text() for log in c.conf.parent.glob("node*/logs/*/*/stdout")]
            expect(sum(bool(re.search(r"\d\d:\d\d:\d\d", log)) for log in logs) == 10, f"output: {logs}")
            dev.terminate()
            expect(dev.wait(timeout=120) == 0 and not c.conf.parent.exists(), "dev did not clean up")
        finally:
            dev.kill()
            c.close()
