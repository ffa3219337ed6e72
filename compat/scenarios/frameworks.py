"""Flink, Skein and Tez, unmodified.

Skein's and Tez's masters take orders on every interface, so these scenarios need a network of their own, and so root.
"""

import collections
import json
import os
import random
import re
import shutil
import tarfile
from pathlib import Path

from mapreduce import SHUFFLE, master_of
from spark import proxied

from cluster import (
    HERE,
    QUICK_JVM,
    Daemon,
    expect,
    hadoop_home,
    ironwool,
    javac,
    runs_on,
    wait_for,
    write_site,
)
from downloads import copy_jars, installed, virtual_environment
from network import is_isolated
from zookeeper import ZooKeeper

FLINK, SKEIN, TEZ = "2.3.0", "0.8.2", "0.10.5"
FLINK_LOG = """\
rootLogger.level = INFO
rootLogger.appenderRef.console.ref = console
appender.console.name = console
appender.console.type = Console
appender.console.target = SYSTEM_ERR
"""
SKEIN_CLIENT = """\
import json, os, sys, time
import skein

with skein.Client() as client:
    app = client.submit_and_connect(skein.ApplicationSpec.from_file("skein.json"))
    print("SUBMITTED", app.id, flush=True)
    while not os.path.exists("seen"):
        time.sleep(0.1)
    report = client.application_report(app.id)
    seen = {
        "state": str(report.state),
        "containers": report.usage.num_used_containers,
        "workers": [str(container.state) for container in app.get_containers()],
        "listed": [listed.id for listed in client.get_applications()],
        "nodes": [str(node.state) for node in client.get_nodes()],
        "queues": [queue.name for queue in client.get_all_queues()],
    }
    client.move_application(app.id, "other")
    seen["moved to"] = client.application_report(app.id).queue
    client.kill_application(app.id)
    seen["end"] = str(client.application_report(app.id).final_status)
    print("SAW", json.dumps(seen), flush=True)
"""


def isolated(cluster, **options):
    expect(is_isolated(), "this scenario needs a network namespace: run it as root")
    return cluster(**options)


def install_tez(folder):
    """Tez's "minimal" archive, which takes Hadoop's jars from the nodes."""
    copy_jars(folder, "org.apache.tez", ["tez-dag", "tez-examples"], TEZ, without_group="org.apache.hadoop")
    with tarfile.open(folder / "tez.tar.gz", "w:gz", compresslevel=1) as archive:
        archive.add(folder / "lib", "lib")


def ended(c, app):
    """The application's final report, once it holds nothing and its nodes have removed its folders."""
    wait_for("the application to end", lambda: c.app(app)["state"] in ("FINISHED", "FAILED", "KILLED"), 180, 0.2)
    wait_for("all memory to be free", lambda: c.rest("metrics")["clusterMetrics"]["allocatedMB"] == 0, every=0.2)
    wait_for("its folders to go", lambda: not any(c.dir.glob("nm*/local/usercache/*/appcache/*")), every=0.2)
    return c.app(app)


def flink_home():
    folder = virtual_environment(f"flink-{FLINK}", f"apache-flink-libraries=={FLINK}")
    return next(folder.glob("lib/*/site-packages/pyflink"))


def flink_command(c, home):
    """What the script `flink` runs; PyPI's package of the jars lacks the scripts."""
    conf = c.dir / "flink"
    conf.mkdir()
    settings = {
        "env.java.opts.all": f"{QUICK_JVM} --add-opens=java.base/java.util=ALL-UNNAMED",
        "jobmanager.memory.process.size": "1g",
        "taskmanager.memory.process.size": "1280m",
        "parallelism.default": 2,
        "taskmanager.numberOfTaskSlots": 2,
        "yarn.staging-directory": f"file://{c.dir}/staging",
    }
    (conf / "config.yaml").write_text("".join(f"{key}: {json.dumps(value)}\n" for key, value in settings.items()))
    (conf / "log4j.properties").write_text(FLINK_LOG)
    classpath = f"{home}/lib/*:{c.run('hadoop', 'classpath').strip()}"
    options = [*QUICK_JVM.split(), f"-Djava.io.tmpdir={c.dir}", f"-Dlog4j.configurationFile={conf}/log4j.properties"]
    java = ["java", *options, "-cp", classpath, "org.apache.flink.client.cli.CliFrontend"]
    return ["env", f"FLINK_CONF_DIR={conf}", f"FLINK_LIB_DIR={home}/lib", f"FLINK_PLUGINS_DIR={home}/plugins", *java]


def start_flink(c, home, *options):
    """Submits the job that waits for the file `seen`, and gives its application's id."""
    javac(f"{home}/lib/*", c.dir / "classes", HERE / "java/FlinkSums.java")
    jar = Path(shutil.make_archive(c.dir / "job", "zip", c.dir / "classes")).rename(c.dir / "job.jar")
    run = ["run", "-t", "yarn-application", "-Drestart-strategy.type=fixed-delay", *options]
    c.run(*flink_command(c, home), *run, "-c", "FlinkSums", jar, c.dir / "seen")
    (app,) = [report["id"] for report in c.apps()]
    return app


def busy_task_manager(c, app, other_than=None):
    """Waits until Flink's REST pages, read through the proxy, show all tasks running, and gives their container."""

    def page(path):
        return json.loads(proxied(c, f"/proxy/{app}/{path}"))

    def busy():
        report = c.app(app)
        expect(report["finalStatus"] == "UNDEFINED", f"it ended early: {report}")
        if report["state"] != "RUNNING" or [job["tasks"]["running"] for job in page("jobs/overview")["jobs"]] != [4]:
            return None
        workers = page("taskmanagers")["taskmanagers"]
        return {worker["id"] for worker in workers if worker["freeSlots"] == 0} - {other_than}

    (container,) = wait_for("four running tasks", busy, 240, 0.5)
    return container


def expect_flink_sums(c, app, container):
    (c.dir / "seen").touch()
    report = ended(c, app)
    expect((report["applicationType"], report["finalStatus"]) == ("Apache Flink", "SUCCEEDED"), f"{report}")
    sums = [int(text) for text in re.findall(r"sum:\d> (\d+)", c.container_logs("taskmanager.out")[container])]
    expect(len(sums) == 100 and max(sums) == 2550 and 2500 in sums, f"running sums: {sums}")


def crash(c, container):
    c.run(ironwool(), "container", "-signal", container, "FORCEFUL_SHUTDOWN")


@runs_on()
def check_flink(cluster):
    """An application-mode job outlives its TaskManager, shows its pages through the proxy, and sums rightly."""
    home = flink_home()
    with isolated(cluster) as c:
        app = start_flink(c, home)
        first = busy_task_manager(c, app)
        expect("Flink Web Dashboard" in proxied(c, f"/proxy/{app}/"), "the front page is not Flink's")
        crash(c, first)
        expect_flink_sums(c, app, busy_task_manager(c, app, other_than=first))


@runs_on()
def check_flink_failover(cluster):
    """With high availability, a second JobManager takes over the first one's TaskManager and finishes the job."""
    home = flink_home()
    with isolated(cluster) as c:
        zookeeper = ZooKeeper(c.dir)
        zookeeper.start(c.env())
        settings = {
            "type": "zookeeper",
            "storageDir": f"file://{c.dir}/flink-state",
            "zookeeper.quorum": f"127.0.0.1:{zookeeper.port}",
            "zookeeper.client.session-timeout": "20s",
        }
        app = start_flink(c, home, *(f"-Dhigh-availability.{key}={value}" for key, value in settings.items()))
        worker, master = busy_task_manager(c, app), master_of(c.app(app))
        crash(c, master)
        wait_for("a second master", lambda: re.search(r"_02_\d+/", c.app(app).get("amContainerLogs", "")))
        expect(busy_task_manager(c, app) == worker, "the first attempt's TaskManager was replaced")
        expect_flink_sums(c, app, worker)


def write_skein_application(c):
    """Two workers run, through a link, a program from an archive, as dask-yarn's do."""
    (c.dir / "packed/bin").mkdir(parents=True)
    (c.dir / "packed/bin/greet").write_text('#!/bin/sh\necho "hello from $SKEIN_CONTAINER_ID"\n')
    (c.dir / "packed/bin/greet").chmod(0o755)
    (c.dir / "packed/bin/link").symlink_to("greet")
    worker = {
        "instances": 2,
        "resources": {"memory": 128, "vcores": 1},
        "files": {"packed": shutil.make_archive(c.dir / "packed", "gztar", c.dir / "packed")},
        "script": 'set -e; test -f "$LOCAL_DIRS/$CONTAINER_ID/.skein.crt"; packed/bin/link; exec sleep 600',
    }
    master = {"env": {"JAVA_TOOL_OPTIONS": QUICK_JVM}}
    (c.dir / "skein.json").write_text(json.dumps({"master": master, "services": {"worker": worker}}))
    (c.dir / "client.py").write_text(SKEIN_CLIENT)


@runs_on()
def check_skein(cluster):
    """A service of two containers runs a packed program, and is listed, moved and killed."""
    folder = virtual_environment(f"skein-{SKEIN}", f"skein=={SKEIN}", "protobuf<3.21")
    queues = {"queues": "default,other", "default.capacity": 50, "other.capacity": 50}
    capacity = {f"yarn.scheduler.capacity.root.{key}": value for key, value in queues.items()}
    # Skein cannot stage its files on a local file system.
    with isolated(cluster, hdfs=True, capacity=capacity) as c:
        write_skein_application(c)
        (c.dir / "bin").mkdir()
        (c.dir / "bin/yarn").symlink_to(ironwool())
        env = {
            **{name: value for name, value in c.env().items() if not name.lower().endswith("_proxy")},
            "PATH": f"{c.dir}/bin:{os.environ['PATH']}",
            "SKEIN_CONFIG": str(c.dir / "skein"),
            "SKEIN_DRIVER_JAVA_OPTIONS": QUICK_JVM,
        }
        client = Daemon([str(folder / "bin/python"), "client.py"], env, c.dir / "client.log")

        def greetings():
            expect(client.process.poll() is None, f"{client.log.read_text()[-3000:]}\nthe client ended early")
            return sorted(re.findall(r"hello from (\w+)", "".join(c.container_logs("worker.log").values())))

        wait_for("both workers' greetings", lambda: greetings() == ["worker_0", "worker_1"], 240, 0.2)
        (app,) = [report["id"] for report in c.apps()]
        expect("worker_1" in proxied(c, f"/proxy/{app}/"), "Skein's page does not show the workers")
        (c.dir / "seen").touch()
        expect(client.process.wait(120) == 0, client.log.read_text()[-3000:])
        seen = json.loads(re.search(r"^SAW (.*)", client.log.read_text(), re.MULTILINE)[1])
        seen["queues"].sort()
        wanted = {
            "state": "RUNNING",
            "containers": 3,
            "workers": ["RUNNING", "RUNNING"],
            "listed": [app],
            "nodes": ["RUNNING"],
            "queues": ["default", "other"],
            "moved to": "root.other",
            "end": "KILLED",
        }
        expect(seen == wanted, f"Skein saw {seen}")
        expect(ended(c, app)["applicationType"] == "skein", f"{c.app(app)}")


def write_tez_site(c, folder):
    jvm = f"{QUICK_JVM} --add-opens=java.base/java.lang=ALL-UNNAMED"
    settings = {
        "tez.lib.uris": f"file://{folder}/tez.tar.gz",
        "tez.use.cluster.hadoop-libs": "true",
        "tez.cluster.additional.classpath.prefix": f"{hadoop_home()}/share/hadoop/mapreduce/*",
        "tez.staging-dir": c.dir / "staging",
        "tez.runtime.io.sort.mb": 16,
        # Or a task reads the outputs of its own host from the disk, and not from the shuffle service.
        "tez.runtime.optimize.local.fetch": "false",
        **{f"tez.{part}.resource.memory.mb": 512 for part in ("am", "task")},
        **{f"tez.{part}.launch.cmd-opts": jvm for part in ("am", "task")},
    }
    write_site(c.conf / "tez-site.xml", settings)


@runs_on()
def check_tez(cluster):
    """OrderedWordCount shuffles twice through `mapreduce_shuffle`, and gives every count in order."""
    folder = installed(f"tez-{TEZ}", install_tez)
    with isolated(cluster, yarn=SHUFFLE) as c:
        write_tez_site(c, folder)
        words = random.Random(0).choices([f"wörd{n}" for n in range(500)], k=20_000)
        (c.dir / "words.txt").write_text("\n".join(words), encoding="utf-8")
        example = [folder / f"lib/tez-examples-{TEZ}.jar", "orderedwordcount", "-counter"]
        arguments = [c.dir / "words.txt", c.dir / "counts", 2]
        printed = c.run("yarn", "jar", *example, *arguments, env={"HADOOP_CLASSPATH": f"{folder}/lib/*"})
        (part,) = (c.dir / "counts").glob("part-*")
        counts = [(word, int(count)) for word, count in map(str.split, part.read_text("utf-8").splitlines())]
        expect(sorted(counts) == sorted(collections.Counter(words).items()), f"wrong counts: {counts[:5]}")
        expect(counts == sorted(counts, key=lambda row: row[1]), "the counts are out of order")
        expect(re.search(r"SHUFFLE_BYTES_TO_MEM=[1-9]", printed), f"{printed[-3000:]}\nnothing was fetched")
        report = ended(c, c.apps()[0]["id"])
        expect((report["applicationType"], report["finalStatus"]) == ("TEZ", "SUCCEEDED"), f"{report}")
