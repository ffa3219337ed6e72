"""An application built on the client jars of an older and of a newer Hadoop release."""

import fcntl
import shutil
import subprocess
import sys

from cluster import HERE, QUICK_JVM, expect, hadoop_home, javac


def client_jars(version):
    """A class path of hadoop-yarn-client and all that it needs, fetched on first use."""
    folder = hadoop_home().parent / f"yarn-client-{version}"
    with (folder.parent / f"{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            dependencies = "".join(
                f"<dependency><groupId>org.apache.hadoop</groupId><artifactId>{artifact}</artifactId>"
                f"<version>{version}</version></dependency>"
                for artifact in ("hadoop-yarn-client", "hadoop-common")
            )
            (folder / "pom.xml").write_text(
                "<project><modelVersion>4.0.0</modelVersion><groupId>interop</groupId><artifactId>client</artifactId>"
                f"<version>1</version><packaging>pom</packaging><dependencies>{dependencies}</dependencies></project>"
            )
            copy = ["dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory=lib"]
            subprocess.run(["mvn", "-B", "-q", *copy], cwd=folder, stdout=sys.stderr, check=True)
            (folder / ".complete").touch()
    return f"{folder}/lib/*"


def run_containers(cluster, version):
    jars = client_jars(version)
    with cluster(nodes=2) as c:
        classes = c.dir / "classes"
        javac(jars, classes, HERE / "java/SmallApplication.java")
        java = ["java", *QUICK_JVM.split(), "-cp", f"{c.conf}:{classes}:{jars}"]
        printed = c.run(*java, "SmallApplication", "client", classes, jars, seconds=120)
        for line in ("nodes: 2", "queue: RUNNING", "ending: SUCCEEDED exits [0, 0, 0]"):
            expect(line in printed.splitlines(), f"the client did not print {line!r}:\n{printed[-3000:]}")
        outputs = list(c.container_logs().values())
        expect(outputs.count(f"started by {version}\n") == 3, f"the containers printed {outputs}")


def check_hadoop_3_3_0(cluster):
    """A client and a master on the jars of Hadoop 3.3.0 run three containers."""
    run_containers(cluster, "3.3.0")


def check_hadoop_3_5_0(cluster):
    """A client and a master on the jars of Hadoop 3.5.0 run three containers."""
    run_containers(cluster, "3.5.0")
