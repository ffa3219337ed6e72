"""An application built on the client jars of an older and of a newer Hadoop release."""

from cluster import HERE, QUICK_JVM, expect, javac
from downloads import copy_jars, installed


def client_jars(version):
    """A class path of hadoop-yarn-client and all that it needs."""
    artifacts = ["hadoop-yarn-client", "hadoop-common"]
    folder = installed(f"yarn-client-{version}", lambda into: copy_jars(into, "org.apache.hadoop", artifacts, version))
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
