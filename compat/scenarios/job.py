"""`ironwool job` submits and controls MapReduce jobs, which Apache's master and tasks then run on HDFS."""

import collections
import gzip
import json
import random
import re
import socket
import subprocess
import tarfile
import zipfile

from mapreduce import PAUSED_JVM, SHUFFLE, SMALL_JOBS, expect_counts, expect_ended, for_mapreduce, next_pause
from mapreduce import upload_words as upload_plain_words

from cluster import Daemon, expect, hadoop_jar, ironwool, runs_on, wait_for, write_site

EXAMPLE = "org.apache.hadoop.examples.WordCount"
JOB_COUNTER = "org.apache.hadoop.mapreduce.JobCounter"
TASK_COUNTER = "org.apache.hadoop.mapreduce.TaskCounter"
# It fails unless the archive, the folder, the library and the variable have all arrived.
MAPPER = """#!/bin/sh
set -e
test -f "notes/a b,c.txt" -a -f extra.jar
awk -v one="$(cat unpacked/one)" '{ print $1 "\\t" one; n++ }
  END { print "reporter:counter:" ENVIRON["GROUP"] ",words," n > "/dev/stderr" }'
"""
REDUCER = """#!/bin/sh
awk '{ sums[$1] += $2 } END { for (word in sums) print word "\\t" sums[word] }'
"""


def run(c, *argv, code=0, env={}):
    done = subprocess.run(
        list(map(str, argv)), env={**c.env(), **env}, cwd=c.dir, text=True, capture_output=True, timeout=300
    )
    expect(done.returncode == code, f"{done.stdout}{done.stderr[-4000:]}\n{argv[1:]} exited {done.returncode}")
    return done


def job(c, *words, **options):
    return run(c, ironwool(), "job", *words, **options)


def same_as_apache(c, *words, code=0):
    ours, theirs = job(c, *words, code=code).stdout, run(c, "mapred", "job", *words, code=code).stdout
    expect(ours == theirs, f"for {words}, ours:\n{ours}\nApache's:\n{theirs}")
    return ours


def wordcount_file(c, **more):
    keys = {
        "mapreduce.job.jar": hadoop_jar("hadoop-mapreduce-examples"),
        "mapreduce.job.map.class": f"{EXAMPLE}$TokenizerMapper",
        "mapreduce.job.combine.class": f"{EXAMPLE}$IntSumReducer",
        "mapreduce.job.reduce.class": f"{EXAMPLE}$IntSumReducer",
        "mapreduce.job.output.key.class": "org.apache.hadoop.io.Text",
        "mapreduce.job.output.value.class": "org.apache.hadoop.io.IntWritable",
        "mapreduce.input.fileinputformat.inputdir": "/words",
        "mapreduce.output.fileoutputformat.outputdir": "/counts",
    }
    write_site(c.dir / "wordcount.xml", {**keys, **more})
    return "wordcount.xml"


def upload_words(c):
    """Puts a file of 45 kB, a compressed one and a hidden one in /words, and returns the counts of the first two."""
    (c.dir / "words").mkdir()
    words = random.Random(0).choices([f"wörd{n}" for n in range(500)], k=25_000)
    (c.dir / "words/plain, 100%.txt").write_text("\n".join(words[:5000]), encoding="utf-8")
    (c.dir / "words/packed.gz").write_bytes(gzip.compress("\n".join(words[5000:]).encode()))
    (c.dir / "words/_hidden").write_text("unread")
    c.run("hdfs", "dfs", "-put", "words", "/words")
    return collections.Counter(words)


def streaming_words(c):
    """Writes the commands and what they need, and returns the words that ship and run them."""
    for name, text in {"map.sh": MAPPER, "bin/sum.sh": REDUCER, "one": "1", "notes/a b,c.txt": ""}.items():
        (c.dir / name).parent.mkdir(exist_ok=True)
        (c.dir / name).write_text(text)
    with tarfile.open(c.dir / "data.tgz", "w:gz") as archive:
        archive.add(c.dir / "one", "one")
    with zipfile.ZipFile(c.dir / "extra.jar", "w") as jar:
        jar.writestr("extra", "")
    shipped = "-files map.sh#mapper,notes -archives data.tgz#unpacked -libjars extra.jar -file bin/sum.sh"
    return f"{shipped} -mapper mapper -reducer bin/sum.sh -cmdenv GROUP=Mine".split()


def start_history_server(c):
    c.daemon("apache", "historyserver", "history")
    host, port = c.sites["mapred-site.xml"]["mapreduce.jobhistory.address"].split(":")
    wait_for("the history server", lambda: socket.create_connection((host, int(port))).close() is None, every=0.5)


def wait_until_running(c, attempt):
    """A task's process exists a moment before its master knows."""
    job_id = "job_" + "_".join(attempt.split("_")[1:3])
    wait_for(attempt, lambda: attempt in job(c, "-list-attempt-ids", job_id, "MAP", "running").stdout, every=0.3)


def check_wordcount(cluster):
    """WordCount gives the right counts from a configuration file, and as a streaming job with shipped files."""
    with for_mapreduce(cluster) as c:
        wanted = upload_words(c)
        file = wordcount_file(c, **{"mapred.max.split.size": 25_000})
        told = job(c, "-submit", file).stderr
        for line in ("number of splits:3", " map 100% reduce 100%", "\t\tMap input records=25000"):
            expect(line in told.splitlines(), f"no line {line!r} in:\n{told}")
        expect_counts(c, wanted)

        words = ["streaming", *streaming_words(c), "-input", "/words/{p*,absent}", "-output"]
        expect("/counts already exists" in job(c, *words, "/counts", code=4).stderr, "the output was not checked")
        refusal = job(c, *words, "/sums", code=5, env={"HADOOP_USER_NAME": "alice"}).stderr
        expect(re.search(r"alice may not write .*/staging/alice/\.staging.*am\.staging-dir", refusal), refusal)
        report = json.loads(job(c, *words, "/sums", "-D", "mapreduce.job.maps=1", "--json").stdout)
        expect(report["counters"]["Mine"] == {"words": 25_000}, f"report: {report}")
        lines = sorted(run(c, "hdfs", "dfs", "-cat", "/sums/part-00000").stdout.splitlines())
        expect(lines == sorted(f"{word}\t{count}" for word, count in wanted.items()), f"wrong counts: {lines[:5]}")


@runs_on()
def check_control(cluster):
    """Tasks and jobs can be ended. Our client and Apache's say the same, from the master and from the history."""
    with for_mapreduce(cluster) as c:
        start_history_server(c)
        wanted = upload_plain_words(c, files=1)
        file = wordcount_file(c, **{"mapreduce.map.java.opts": PAUSED_JVM, "mapreduce.map.speculative": "false"})
        client = Daemon([ironwool(), "job", "-submit", file], c.env(), c.dir / "client.log")
        pause = next_pause(c)
        first = c.apps()[0]["id"].replace("application", "job")
        attempt = f"{first.replace('job', 'attempt')}_m_000000_"
        wait_until_running(c, f"{attempt}0")
        expect("Job state: RUNNING\n" in same_as_apache(c, "-status", first), "the master was not asked")
        expect(first in same_as_apache(c, "-list"), "the job is not listed")
        for number, flag in enumerate(("-kill-task", "-fail-task")):
            wait_until_running(c, f"{attempt}{number}")
            job(c, flag, f"{attempt}{number}")
            expect_ended(c, pause)
            pause = next_pause(c, after=pause)
        pause.unlink()
        expect(client.process.wait(180) == 0, client.log.read_text()[-3000:])
        expect(f"Task Id : {attempt}1, Status : FAILED\n" in client.log.read_text(), client.log.read_text())
        expect_counts(c, wanted)

        wait_for("the application to end", lambda: c.apps()[0]["state"] == "FINISHED", every=0.5)
        status = same_as_apache(c, "-status", first)
        expect("/history/done" in status and "\t\tMap input records=5000\n" in status, f"not the history's:\n{status}")
        expect(same_as_apache(c, "-counter", first, TASK_COUNTER, "MAP_INPUT_RECORDS") == "5000\n", "wrong counter")
        names = ("TOTAL_LAUNCHED_MAPS", "NUM_KILLED_MAPS", "NUM_FAILED_MAPS")
        maps = [int(job(c, "-counter", first, JOB_COUNTER, name).stdout) for name in names]
        expect(maps == [3, 1, 1], f"{names} are {maps}")
        same_as_apache(c, "-events", first, 0, 10)
        same_as_apache(c, "-kill", first, code=255)
        job(c, "-config", first, "copy.xml")
        expect("TokenizerMapper" in (c.dir / "copy.xml").read_text(), "not the job's configuration")

        created = job(c, "-submit", file, "-background", "-Dmapred.output.dir=/unfinished").stdout
        second, pause = created.removeprefix("Created job ").strip(), next_pause(c)
        expect(job(c, "-kill", second).stdout == f"Killed job {second}\n", "not killed")
        expect_ended(c, pause)
        wait_for("all memory to be free", lambda: c.rest("metrics")["clusterMetrics"]["allocatedMB"] == 0)
        expect(c.apps()[1]["finalStatus"] == "KILLED", f"reports: {c.apps()}")
        expect("Job state: KILLED\n" in job(c, "-status", second).stdout, "the job is not KILLED")


@runs_on()
def check_no_shuffle(cluster):
    """On nodes without the shuffle service, a job fails and its client names the setting."""
    with cluster(mapred={**SMALL_JOBS, "mapreduce.map.maxattempts": 1}) as c:
        (c.dir / "input").write_text("word\n")
        told = job(c, "streaming", "-input", "input", "-output", "output", "-mapper", "cat", code=1).stderr
        expect("Status : TIPFAILED" in told and "yarn.nodemanager.aux-services" in told.splitlines()[-1], told)


@runs_on()
def check_formats(cluster):
    """Streaming writes sequence files from lines cut by count, and reads them back through `aggregate`."""
    with cluster(yarn=SHUFFLE, mapred=SMALL_JOBS) as c:
        (c.dir / "input").write_bytes(b"a\r\nb\na\rb\nb")
        first = job(
            c,
            *(
                "streaming",
                "-jobconf",
                "mapred.line.input.format.linespermap=3",
                "-input",
                "input",
                "-output",
                "middle",
            ),
            *(
                "-inputformat",
                "org.apache.hadoop.mapred.lib.NLineInputFormat",
                "-mapper",
                "cut -f2",
                "-reducer",
                "NONE",
            ),
            *("-outputformat", "org.apache.hadoop.mapred.SequenceFileOutputFormat", "-lazyOutput"),
        )
        expect("number of splits:2\n" in first.stderr, first.stderr)
        job(
            c,
            *("streaming", "-input", "middle", "-inputformat", "SequenceFileAsTextInputFormat", "-output", "output"),
            *("-mapper", 'awk \'{ print "LongValueSum:" $1 "\\t1" }\'', "-reducer", "aggregate"),
        )
        counts = (c.dir / "output/part-00000").read_text()
        expect(counts == "a\t2\nb\t3\n", f"wrong counts: {counts!r}")
