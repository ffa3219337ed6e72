"""Apache's MapReduce examples, unmodified, with their files on HDFS.

MapReduce's master and Apache's shuffle handler advertise loopback here, but listen on every interface.
"""

import collections
import random
import re
import zlib
from fractions import Fraction

from cluster import Daemon, expect, hadoop_jar, runs_on, wait_for

SHUFFLE = {
    "yarn.nodemanager.aux-services": "mapreduce_shuffle",
    "yarn.nodemanager.aux-services.mapreduce_shuffle.class": "org.apache.hadoop.mapred.ShuffleHandler",
}
SMALL_JVM = "-Xmx256m -XX:TieredStopAtLevel=1"
SMALL_JOBS = {
    "yarn.app.mapreduce.am.resource.mb": 768,
    "yarn.app.mapreduce.am.command-opts": SMALL_JVM,
    **{f"mapreduce.{task}.memory.mb": 512 for task in ("map", "reduce")},
    **{f"mapreduce.{task}.java.opts": SMALL_JVM for task in ("map", "reduce")},
    "mapreduce.task.io.sort.mb": 16,
    "mapreduce.client.progressmonitor.pollinterval": 200,
}
# Such a JVM creates `vm.paused.<pid>` in its working folder and idles until that file is removed.
PAUSED_JVM = f"{SMALL_JVM} -XX:+UnlockDiagnosticVMOptions -XX:+PauseAtStartup"
PAUSED_MAPS = f"-Dmapreduce.map.java.opts={PAUSED_JVM}"


def for_mapreduce(cluster, nodes=1, yarn={}):
    return cluster(nodes=nodes, hdfs=True, yarn={**SHUFFLE, **yarn}, mapred=SMALL_JOBS)


def example(*args):
    return ["yarn", "jar", hadoop_jar("hadoop-mapreduce-examples"), *map(str, args)]


def download(c, folder):
    """The contents of a job's part files, in order."""
    c.run("hdfs", "dfs", "-get", f"/{folder}", folder)
    return [part.read_bytes() for part in sorted((c.dir / folder).glob("part-*"))]


def upload_words(c, files):
    """Puts random text in /words and returns how often each word occurs."""
    (c.dir / "words").mkdir()
    counts = collections.Counter()
    for number in range(files):
        words = random.Random(number).choices([f"wörd{n}" for n in range(500)], k=5000)
        (c.dir / "words" / f"{number}.txt").write_text("\n".join(words), encoding="utf-8")
        counts.update(words)
    c.run("hdfs", "dfs", "-put", "words", "/words")
    return counts


def expect_counts(c, wanted, reducers=1):
    parts = download(c, "counts")
    expect(len(parts) == reducers and all(parts), f"part files have sizes {[len(part) for part in parts]}")
    lines = sorted(b"".join(parts).decode().splitlines())
    expect(lines == sorted(f"{word}\t{count}" for word, count in wanted.items()), f"wrong counts: {lines[:5]}")


def start_paused_wordcount(c):
    """Starts a one-map job and returns its client, the job's id and the map's pause file."""
    client = Daemon(example("wordcount", PAUSED_MAPS, "/words", "/counts"), c.env(), c.dir / "client.log")
    pause = next_pause(c)
    return client, c.apps()[0]["id"].replace("application", "job"), pause


def next_pause(c, after=None):
    pattern = "nm*/local/usercache/*/appcache/*/container_*/vm.paused.*"
    return wait_for("a paused map", lambda: set(c.dir.glob(pattern)) - {after}, seconds=180).pop()


def expect_ended(c, pause):
    wait_for("the map's process to end", lambda: int(pause.suffix[1:]) not in c.pids(), seconds=30, every=0.5)


def master_of(report):
    return re.search(r"container_\w+", report["amContainerLogs"])[0]


def final_report(c):
    return wait_for("the application to end", lambda: next((app for app in c.apps() if app["finishedTime"]), None))


def halton(index, base):
    return (index % base + halton(index // base, base)) / base if index else Fraction(0)


def check_wordcount(cluster):
    """Four maps and two reducers share two small nodes, and every count is right."""
    with for_mapreduce(cluster, nodes=2, yarn={"yarn.nodemanager.resource.memory-mb": 1280}) as c:
        wanted = upload_words(c, files=4)
        c.run(*example("wordcount", "-Dmapreduce.job.reduces=2", "/words", "/counts"))
        expect_counts(c, wanted, reducers=2)
        app = final_report(c)
        expect((app["applicationType"], app["finalStatus"]) == ("MAPREDUCE", "SUCCEEDED"), f"report: {app}")
        for node in ("nm0", "nm1"):
            tasks = {folder.name for folder in c.dir.glob(f"{node}/logs/*/container_*")} - {master_of(app)}
            expect(tasks, f"no task ran on {node}")


@runs_on()
def check_pi(cluster):
    """The estimate of pi is exactly the one that the first 2000 Halton points give."""
    half = Fraction(1, 2)
    inside = sum((halton(n, 2) - half) ** 2 + (halton(n, 3) - half) ** 2 <= half**2 for n in range(1, 2001))
    with for_mapreduce(cluster) as c:
        printed = c.run(*example("pi", 2, 1000))
        estimate = re.search(r"Estimated value of Pi is ([\d.]+)", printed)
        expect(estimate and Fraction(estimate[1]) == Fraction(4 * inside, 2000), printed[-500:])


@runs_on()
def check_terasort(cluster):
    """TeraGen, TeraSort and TeraValidate give the sorted records and their checksum."""
    with for_mapreduce(cluster, nodes=2) as c:
        c.run(*example("teragen", "-Dmapreduce.job.maps=2", 50_000, "/unsorted"))
        c.run(*example("terasort", "-Dmapreduce.job.reduces=2", "/unsorted", "/sorted"))
        c.run(*example("teravalidate", "/sorted", "/verdict"))
        data = b"".join(download(c, "unsorted"))
        records = [data[at : at + 100] for at in range(0, len(data), 100)]
        expect(len(records) == 50_000, f"{len(records)} records were generated")
        expect(b"".join(download(c, "sorted")) == b"".join(sorted(records)), "the output is not the sorted input")
        verdict = b"".join(download(c, "verdict")).decode()
        expect(verdict == f"checksum\t{sum(map(zlib.crc32, records)):x}\n", f"TeraValidate says {verdict!r}")


@runs_on()
def check_kill_job(cluster):
    """`mapred job -kill` ends a running job and its processes, and frees what it held."""
    with for_mapreduce(cluster) as c:
        upload_words(c, files=1)
        client, job, pause = start_paused_wordcount(c)
        c.run("mapred", "job", "-kill", job)
        expect(client.process.wait(120) != 0, "the killed job's client reported success")
        expect(final_report(c)["finalStatus"] == "KILLED", f"report: {c.apps()}")
        expect_ended(c, pause)
        wait_for("all memory to be free", lambda: c.rest("metrics")["clusterMetrics"]["allocatedMB"] == 0)


@runs_on()
def check_kill_task(cluster):
    """`mapred job -kill-task` ends one attempt, and a second one finishes the job."""
    with for_mapreduce(cluster) as c:
        wanted = upload_words(c, files=1)
        client, job, pause = start_paused_wordcount(c)
        c.run("mapred", "job", "-kill-task", f"{job.replace('job', 'attempt')}_m_000000_0")
        expect_ended(c, pause)
        next_pause(c, after=pause).unlink()
        expect(client.process.wait(180) == 0, client.log.read_text()[-3000:])
        expect_counts(c, wanted)
        counters = dict(re.findall(r"(\w+) map tasks=(\d+)", client.log.read_text()))
        seen = [counters.get(name) for name in ("Launched", "Killed", "Failed")]
        expect(seen == ["2", "1", None], f"map task counters: {counters}")
