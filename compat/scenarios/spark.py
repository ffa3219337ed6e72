"""PySpark, unmodified, submitted with `spark-submit --master yarn`."""

import html
import json
import re
import shutil
import subprocess
from pathlib import Path

from cluster import HERE, Daemon, expect, http, ironwool, opener, runs_on, wait_for
from downloads import virtual_environment

VERSION = "4.0.1"
QUICK = "-XX:TieredStopAtLevel=1"
JOB = """\
import operator, os, sys, time
from pyspark import SparkContext

sc = SparkContext()
sc.setJobDescription("a job to look for")
sc.parallelize([6], 1).foreach(lambda n: print("the product is", n * 7, file=sys.stderr, flush=True))
sums = sc.parallelize(range(100), 4).map(lambda n: (n % 2, n)).reduceByKey(operator.add).collectAsMap()
print("SUMS", sums[0], sums[1], sc.applicationId, flush=True)
while not os.path.exists("seen"):
    time.sleep(0.1)
sc.stop()
"""
HOG = """\
import time
from pyspark import SparkContext

SparkContext().parallelize([1], 1).foreach(lambda _: (b"x" * (1 << 30), time.sleep(600)))
"""


def pyspark():
    return virtual_environment(f"pyspark-{VERSION}", f"pyspark=={VERSION}")


def spark_submit(c):
    home = next(pyspark().glob("lib/*/site-packages/pyspark"))
    conf = {
        "spark.pyspark.python": pyspark() / "bin/python",
        "spark.yarn.jars": f"local:{home}/jars/*",
        "spark.yarn.stagingDir": c.dir / "staging",
        "spark.local.dir": c.dir / "spark",
        "spark.ui.port": 0,
        "spark.executor.instances": 1,
        **{f"spark.{part}.SPARK_LOCAL_IP": "127.0.0.1" for part in ("yarn.appMasterEnv", "executorEnv")},
        **{f"spark.{part}.memory": "512m" for part in ("driver", "executor", "yarn.am")},
        **{f"spark.{part}.extraJavaOptions": QUICK for part in ("driver", "executor", "yarn.am")},
    }
    (c.dir / "job.py").write_text(JOB)
    options = [word for key, value in conf.items() for word in ("--conf", f"{key}={value}")]
    command = [f"{home}/bin/spark-submit", "--master", "yarn", *options, "job.py"]
    return ["env", f"SPARK_HOME={home}", "SPARK_LOCAL_IP=127.0.0.1", *command]


def proxied(c, path):
    with opener().open(c.web + path, timeout=60) as reply:
        expect(reply.url.startswith(f"{c.web}/proxy/"), f"{path} redirects to {reply.url}")
        return reply.read().decode()


def check_job_and_its_pages(cluster):
    """A job shuffles its way to the right sums; the proxy serves its pages, whose links lead to its logs."""
    with cluster() as c:
        driver = Daemon(spark_submit(c), c.env(), c.dir / "driver.log")

        def answer():
            expect(driver.process.poll() is None, f"{driver.log.read_text()[-3000:]}\nthe driver ended early")
            return re.search(r"^SUMS (\d+) (\d+) (\w+)\n", driver.log.read_text(), re.MULTILINE)

        even, odd, app = wait_for("the sums", answer, seconds=300).groups()
        expect((even, odd) == ("2450", "2500"), f"sums: {even}, {odd}")
        wait_for("the job on the front page", lambda: "a job to look for" in proxied(c, f"/proxy/{app}/"), every=0.5)
        executors = json.loads(proxied(c, f"/proxy/{app}/api/v1/applications/{app}/executors"))
        (executor,) = [entry for entry in executors if entry["id"] != "driver"]
        page = http(executor["executorLogs"]["stderr"].replace("start=-4096", "start=0"))
        expect("the product is 42" in html.unescape(page), f"the executor's log page: {page[-1000:]}")
        (c.dir / "seen").touch()
        expect(driver.process.wait(120) == 0, driver.log.read_text()[-3000:])
        wait_for("the application to succeed", lambda: c.app(app)["finalStatus"] == "SUCCEEDED")


@runs_on()
def check_executor_out_of_memory(cluster):
    """Spark knows that the node killed its executor for memory, and reads the figures from the diagnostics."""
    with cluster() as c:
        command = spark_submit(c)
        (c.dir / "job.py").write_text(HOG)
        driver = Daemon(command, c.env(), c.dir / "driver.log")
        told = r"exceeding physical memory limits\. [\d.]+ [MG]B of 896 MB physical memory used"

        def is_told():
            has_ended = driver.process.poll() is not None
            found = re.search(told, driver.log.read_text())
            expect(found or not has_ended, f"{driver.log.read_text()[-3000:]}\nthe driver was not told")
            return found

        return wait_for("Spark's verdict", is_told, seconds=300).group()


@runs_on()
def check_lines_of_the_manual(cluster):
    """The five lines of docs/frameworks.md print the sum, on `ironwool dev`."""
    install, *lines = (HERE.parent / "docs/frameworks.md").read_text().split("```")[1].splitlines()[1:]
    expect(install == "pip install pyspark" and len(lines) == 4, f"not the five lines: {install}, {lines}")
    c = cluster()
    folders = [pyspark() / "bin", Path(ironwool()).parent, Path(shutil.which("java")).parent, "/usr/bin", "/bin"]
    bare = {"PATH": ":".join(map(str, folders)), "HOME": str(c.dir), "TMPDIR": str(c.dir), "INTEROP_CLUSTER": c.marker}
    bare["SPARK_SUBMIT_OPTS"] = f"-Duser.home={c.dir}"
    try:
        script = "\n".join([*lines, "kill %1; wait"])
        done = subprocess.run(["bash", "-c", script], env=bare, cwd=c.dir, text=True, capture_output=True, timeout=400)
        expect(done.stdout.split() == ["5050"], f"{done.stderr[-3000:]}\nit printed {done.stdout!r}")
    finally:
        c.close()
