"""Auxiliary services of Ironwool's NodeManager, most of them in the JVM beside it."""

import base64
import contextlib
import getpass
import os
import signal
import subprocess
import tempfile
from pathlib import Path

from mapreduce import PAUSED_JVM, SHUFFLE, SMALL_JOBS, example, next_pause

from cluster import HERE, QUICK_JVM, Daemon, expect, hadoop_home, java_classes, runs_on, wait_for

HOST_SOURCE = HERE.parent / "crates/nm/src/services/host/ServiceHost.java"
JVM = {"ironwool.nodemanager.service-jvm.options": f"-Xmx256m {QUICK_JVM}"}


def service_jvms(c):
    found = []
    for pid in c.pids():
        with contextlib.suppress(OSError):
            if Path(f"/proc/{pid}/cmdline").read_bytes().endswith(b"\0ServiceHost\0"):
                found.append(pid)
    return found


def signal_jvm(c, number):
    # For a moment, a child that the JVM forks has its command line too.
    (pid,) = wait_for("one JVM of the services", lambda: len(found := service_jvms(c)) == 1 and found)
    os.kill(pid, number)


def local_wordcount(c, *options):
    (c.dir / "words").write_text("wool iron wool\n")
    return example("wordcount", *options, c.dir / "words", c.dir / "counts")


def start_paused_reducer(c):
    paused = f"-Dmapreduce.reduce.java.opts={PAUSED_JVM}"
    client = Daemon(local_wordcount(c, paused), c.env(), c.dir / "client.log")
    pause = next_pause(c)
    outputs = f"nm0/local/usercache/{getpass.getuser()}/appcache/*/output/*/file.out"
    expect(list(c.dir.glob(outputs)), "the reducer began before the map had ended")
    return client, pause


def finish_wordcount(c, client, pause):
    pause.unlink()
    expect(client.process.wait(300) == 0, client.log.read_text()[-3000:])
    counts = (c.dir / "counts/part-r-00000").read_text()
    expect(counts == "iron\t1\nwool\t2\n", f"counts: {counts!r}")


def check_host_class(_cluster):
    """The class file that the binary embeds is what its source compiles to, for Java 8."""
    classpath = subprocess.check_output([hadoop_home() / "bin/hadoop", "classpath"], text=True).strip()
    options = ["--release", "8", "-g:source,lines", "-proc:none", "-nowarn", "-J-XX:TieredStopAtLevel=1"]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["javac", *options, "-cp", classpath, "-d", folder, HOST_SOURCE], check=True)
        made = {file.name: file.read_bytes() for file in Path(folder).iterdir()}
    embedded = HOST_SOURCE.with_suffix(".class")
    if os.environ.get("INTEROP_RECORD"):
        embedded.write_bytes(made[embedded.name])
    expect(made == {embedded.name: embedded.read_bytes()}, "stale: run this again with INTEROP_RECORD=1")


def check_own_jars(cluster):
    """A service from its own jars hears of a job, again after a crash of its JVM or the NM, and dies with the NM."""
    settings = {
        **JVM,
        "yarn.nodemanager.aux-services": "recorder",
        "yarn.nodemanager.aux-services.recorder.class": "RecordingService",
        "yarn.nodemanager.aux-services.recorder.classpath": java_classes(HERE / "java/RecordingService.java"),
        "recorder.port": 0,
    }
    with cluster(yarn=settings) as c:

        def record(length):
            file = c.dir / "nm0/local/nmPrivate/services/recorder/record"
            wait_for(f"{length} lines of the service", lambda: file.read_text().count("\n") >= length)
            return file.read_text().splitlines()

        command = f"echo $NM_AUX_SERVICE_recorder >'<LOG_DIR>/stdout'; until [ -e {c.dir}/go ]; do sleep 0.1; done"
        data = {"entry": [{"key": "recorder", "value": base64.b64encode(b"secret").decode()}]}
        launch = {"am-container-spec": {"commands": {"command": command}, "service-data": data}}
        app = c.submit(command, **launch)
        metadata = wait_for("the container's output", lambda: "".join(c.container_logs().values()))
        port, user = base64.b64decode(metadata).decode().removeprefix("port "), c.app(app)["user"]
        start = f"start {port} ApplicationClassLoader"
        told = [start, f"application {app} {user} secret", "container APPLICATION_MASTER 256"]
        expect(record(3) == told, f"before the crash: {record(3)}")

        signal_jvm(c, signal.SIGKILL)
        expect(record(6) == 2 * told, f"after the crash: {record(6)}")
        c.nms[0].crash()
        c.nms[0].start()
        expect(record(9) == 3 * told, f"after the node's crash: {record(9)}")
        expect(c.rest("metrics")["clusterMetrics"]["containersAllocated"] == 1, "the container did not live on")
        (c.dir / "go").touch()
        ends = [f"container-end {c.dir}/nm0/local/usercache/{user}", f"application-end {app}"]
        expect(record(11)[9:] == ends, f"at the end: {record(11)}")

        c.nms[0].process.terminate()
        expect(c.nms[0].process.wait(120) == 0 and not service_jvms(c), "the JVM outlived a shutdown")
        expect("the recorder has stopped" in c.nms[0].log.read_text(), "the service was not stopped")
        c.nms[0].start()
        wait_for("the node's next start", lambda: c.nms[0].log.read_text().count("recorder has started") == 4)
        signal_jvm(c, signal.SIGSTOP)
        c.nms[0].crash()
        wait_for("the hung JVM to die with the NodeManager", lambda: not service_jvms(c))


def check_apache_shuffle_handler(cluster):
    """Apache's own ShuffleHandler serves a job, although its JVM is killed between the map and the reduce."""
    settings = {**SHUFFLE, **JVM, "ironwool.nodemanager.native-shuffle": "false", "mapreduce.shuffle.port": 0}
    with cluster(yarn=settings, mapred=SMALL_JOBS) as c:
        client, pause = start_paused_reducer(c)
        signal_jvm(c, signal.SIGKILL)
        wait_for("the handler's restart", lambda: c.nms[0].log.read_text().count("mapreduce_shuffle has started") == 2)
        finish_wordcount(c, client, pause)
        expect("Launched map tasks=1\n" in client.log.read_text(), "the map's output was lost with the JVM")


def check_shuffle_after_node_restart(cluster):
    """The node is killed between the map and the reduce. Its shuffle comes back with its port and the job's secret."""
    with cluster(yarn={**SHUFFLE, "mapreduce.shuffle.port": 0}, mapred=SMALL_JOBS) as c:
        client, pause = start_paused_reducer(c)
        c.nms[0].crash()
        c.nms[0].start()
        wait_for("the node's return", lambda: c.nms[0].log.read_text().count("registered as") == 2)
        finish_wordcount(c, client, pause)
        for kind in ("map", "reduce"):
            expect(f"Launched {kind} tasks=1\n" in client.log.read_text(), f"the {kind} ran again")


@runs_on()
def check_missing_shuffle(cluster):
    """The client of a MapReduce job on a node without the service prints the setting that is missing."""
    with cluster(mapred={**SMALL_JOBS, "mapreduce.map.maxattempts": 2}) as c:
        printed = c.run(*local_wordcount(c), check=False)
        expect("yarn.nodemanager.aux-services" in printed and "mapreduce_shuffle" in printed, printed[-3000:])
