"""The packages, installed on throwaway hosts by the very commands of the manual. These need root."""

import contextlib
import functools
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from cluster import HERE, expect, ironwool, needs, requires, runs_on, wait_for
from hosts import USER, Switch, can_have_hosts, host

DIST = [sys.executable, "-B", HERE.parent / "packaging/dist.py", "--uncompressed"]
TEN_DATES = "mkdir empty; cd empty; ironwool run -n 10 -- date"
# Each task notes that it has begun, and waits for a file on its host.
TASK = "echo $CONTAINER_ID >>/tmp/begun; until [ -e /tmp/go ]; do sleep 0.05; done; echo $IRONWOOL_INDEX $NM_HOST"
LOGS = "/var/log/ironwool/containers"
DAEMON = "runuser -u ironwool -- ironwool --conf /etc/ironwool --daemon"


def on_hosts(scenario):
    @functools.wraps(scenario)
    def without_a_cluster(_cluster):
        return scenario()

    return needs("ip")(requires("root, `unshare` and overlayfs", can_have_hosts)(without_a_cluster))


@contextlib.contextmanager
def package(kind):
    """The binary under test, without its symbols, in a package."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["strip", "-o", f"{folder}/ironwool", ironwool()], check=True)
        words = [*DIST, kind, "--binary", f"{folder}/ironwool", "--out", folder]
        made = subprocess.run(words, capture_output=True, text=True)
        expect(made.returncode == 0, made.stderr)
        yield Path(made.stdout.strip())


def blocks(page, *headings):
    """The `sh` blocks under these headings, in the page's order. The first line of each says where it runs."""
    text = (HERE.parent / "docs" / page).read_text()
    found, heading = [], None
    for title, block in re.findall(r"^##+ ([^\n]*)$|^```sh\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
        heading = title or heading
        if block and heading in headings:
            found.append((heading, block))
    expect({heading for heading, _ in found} == set(headings), f"{page} lacks commands under one of {headings}")
    return [block for _, block in found]


def user_of(block):
    return USER if "as any user" in block.partition("\n")[0].lower() else "root"


def expect_ten_dates(output):
    expect(len(re.findall(r"\d\d:\d\d:\d\d.* \d{4}$", output, re.MULTILINE)) == 10, output)


def glibc_of_binary():
    """By objdump and the symbols, where the packager asks readelf for the versions."""
    symbols = subprocess.check_output(["objdump", "--dynamic-syms", ironwool()], text=True)
    return max(map(int, re.findall(r"GLIBC_2\.(\d+)", symbols)))


def expect_a_whole_installation(machine):
    expect_ten_dates(machine.run(TEN_DATES, USER))
    machine.run("runuser -u ironwool -- ironwool --conf /etc/ironwool check --strict")
    machine.run("runuser -u ironwool -- touch /var/lib/ironwool/trial /var/log/ironwool/trial")
    page = machine.run("zcat $(find /usr/share/man /usr/local/share/man -name ironwool-shell.1.gz)", USER)
    expect("num_containers" in page, page)
    complete = """. $(find /usr/share/bash-completion /usr/local/share -path '*/completions/ironwool')
        COMP_WORDS=(ironwool resourcem) COMP_CWORD=1; _ironwool ironwool resourcem ironwool; echo ${COMPREPLY[@]}"""
    expect(machine.run(complete, USER) == "resourcemanager\n", "bash does not complete a command")
    if shutil.which("systemd-analyze"):
        units = "ironwool-resourcemanager.service ironwool-nodemanager.service ironwool-containers.service"
        complaints = machine.run(f"systemd-analyze verify --man=no {units}")
        expect("ironwool" not in complaints, complaints)


def check_glibc(_cluster):
    """A binary that needs a newer glibc than it may is refused, with the functions that are the cause."""
    needed = glibc_of_binary()
    with tempfile.TemporaryDirectory() as folder:
        words = [*DIST, "--binary", ironwool(), "--glibc", f"2.{needed - 1}", "--out", folder]
        made = subprocess.run(words, capture_output=True, text=True)
        expect(made.returncode == 1 and not os.listdir(folder), "it was packaged")
    expect(f"needs glibc 2.{needed}," in made.stderr and f"@2.{needed}" in made.stderr, made.stderr)


@on_hosts
def check_tarball():
    """It runs a job where a user unpacks it, and from /usr/local."""
    unpack, install = blocks("install.md", "The tarball")
    with package("tarball") as tarball, host("laptop") as laptop:
        for block in (unpack, install):
            laptop.receive(tarball, user_of(block))
        expect_ten_dates(laptop.run(unpack, user_of(unpack)))
        laptop.run(install, user_of(install))
        expect_a_whole_installation(laptop)


@on_hosts
def check_debian():
    """It installs, runs a job, keeps a changed site file through an upgrade, and is purged of all but its data."""
    (install,) = blocks("install.md", "The Debian package")
    with package("deb") as deb, host("server") as server:
        server.receive(deb)
        server.run(install, user_of(install))
        expect_a_whole_installation(server)
        depends = server.run("dpkg-query --show --showformat='${Depends}' ironwool")
        expect(f"libc6 (>= 2.{glibc_of_binary()})" in depends, depends)
        files = server.run("dpkg --listfiles ironwool").splitlines()
        expect(not any(Path(file).name in ("yarn", "hadoop") for file in files), "it takes another package's name")
        server.run("grep -q '^aws-lc-sys ' /usr/share/doc/ironwool/THIRD-PARTY-LICENSES")

        server.run(f"echo '# mine' >>/etc/ironwool/yarn-env.sh\n{install}\ngrep -q '# mine' /etc/ironwool/yarn-env.sh")
        server.run(
            "dpkg --purge ironwool; test ! -e /usr/bin/ironwool -a ! -e /etc/ironwool -a -e /var/lib/ironwool/trial"
        )


PYTHON_USER = """
import ironwool, os, subprocess, sys
with ironwool.local_cluster(nodes=2, settings={"yarn.resourcemanager.cluster-id": "a b"}) as conf:
    subprocess.run([ironwool.binary(), "node", "-list"], check=True)
    subprocess.run([ironwool.binary(), "conf", "yarn.resourcemanager.cluster-id"], check=True)
assert not conf.exists() and "HADOOP_CONF_DIR" not in os.environ
try:
    with ironwool.local_cluster(nodes=0):
        sys.exit("a cluster without nodes has started")
except RuntimeError:
    pass
with ironwool.local_cluster():
    os._exit(0)
"""


@on_hosts
def check_wheel():
    """pip installs it, and its module runs a cluster that ends with the block, or with Python."""
    (install,) = blocks("install.md", "The wheel")
    with package("wheel") as wheel, host("laptop") as laptop:
        expect(f"-manylinux_2_{glibc_of_binary()}_" in wheel.name, wheel.name)
        laptop.receive(wheel, USER)
        expect_ten_dates(laptop.run(f"export PIP_NO_INDEX=1\n{install}", user_of(install)))
        output = laptop.run(f"venv/bin/python -c {shlex.quote(PYTHON_USER)}", USER)
        expect("Total Nodes:2\n" in output and "\na b\n" in output, output)
        wait_for("the last cluster's end", lambda: not laptop.succeeds("pgrep -x ironwool"))


def hosts_of(block, master, workers):
    where = {"# On every host": [master, *workers], "# On master": [master], "# On each worker": workers}
    return where[re.split("[,\n]", block)[0]]


def ask(master, words):
    return json.loads(master.run(f"ironwool {words} --json", USER))


def await_states(master, **states):
    def found():
        return {node["id"].partition(":")[0]: node["state"] for node in ask(master, "node -list -all")}

    wait_for(f"the nodes to be {states}", lambda: found() == states, every=0.2)


def start_job_on_both(master, workers):
    """Gives the job, the worker that has its master, and the other one, once four tasks run."""
    for worker in workers:
        worker.run("rm -f /tmp/go; install -o ironwool /dev/null /tmp/begun")
    job = master.start(f"ironwool run -n 4 -- sh -c {shlex.quote(TASK)}", USER)
    wait_for("four tasks", lambda: sum(map(tasks_begun, workers)) == 4, every=0.2)
    expect(all(map(tasks_begun, workers)), "the job runs on one worker alone")
    (application,) = ask(master, "application -list")
    return job, *sorted(workers, key=lambda worker: not worker.succeeds(f"ls {LOGS}/{application['id']}/*_000001"))


def tasks_begun(worker):
    return len(worker.run("cat /tmp/begun").split())


def is_running_tasks(worker):
    return worker.succeeds("pgrep --uid ironwool --full /tmp/go")


def hosts_of_indexes(master, job):
    lines = sorted(re.findall(r"^(\d) (\w+)$", master.outcome(job), re.MULTILINE))
    expect([index for index, _ in lines] == list("0123"), f"not each index has spoken once: {lines}")
    return [name for _, name in lines]


@on_hosts
def check_many_hosts():
    """Three hosts follow the manual. A job outlasts a short cut of a worker, and another the worker's loss."""
    *set_up, first_job = blocks("cluster.md", "Setting it up", "Starting without systemd", "A first job")
    with package("deb") as deb, contextlib.ExitStack() as stack:
        switch, machines = Switch(), []
        for address, name in re.findall(r"^([\d.]+) (\w+)$", set_up[0], re.MULTILINE):
            machines.append(stack.enter_context(host(name)))
            switch.add(machines[-1], address)
            machines[-1].receive(deb)
        master, *workers = machines
        for block in set_up:
            for machine in hosts_of(block, master, workers):
                machine.run(block, user_of(block))
        await_states(master, worker1="RUNNING", worker2="RUNNING")
        names = re.findall(r"^worker\d$", master.run(first_job, user_of(first_job)), re.MULTILINE)
        expect(len(names) == 4 and set(names) == {"worker1", "worker2"}, f"the first job ran on {names}")

        outlast_a_cut(switch, master, workers)
        outlast_a_loss(switch, master, workers)


def outlast_a_cut(switch, master, workers):
    job, near, far = start_job_on_both(master, workers)
    switch.cut(far)
    for worker in workers:
        worker.run("touch /tmp/go")
    wait_for("the tasks' ends", lambda: not any(map(is_running_tasks, workers)))
    expect(not far.succeeds("timeout 3 bash -c ': </dev/tcp/master/8031'"), "the worker is not cut off")
    expect(job.poll() is None, "the job has ended without word from its worker")
    switch.heal(far)
    expect(hosts_of_indexes(master, job).count(far.name) == tasks_begun(far), "the worker's results are not used")
    expect(tasks_begun(near) + tasks_begun(far) == 4, "a task has run twice")


def outlast_a_loss(switch, master, workers):
    expiry = "<property><name>yarn.nm.liveness-monitor.expiry-interval-ms</name><value>5000</value></property>"
    master.run(f"sed -i 's|</configuration>|{expiry}&|' /etc/ironwool/yarn-site.xml")
    master.run(f"{DAEMON} stop resourcemanager; {DAEMON} start resourcemanager")
    await_states(master, worker1="RUNNING", worker2="RUNNING")
    job, near, far = start_job_on_both(master, workers)
    switch.cut(far)
    await_states(master, **{near.name: "RUNNING", far.name: "LOST"})
    wait_for("the replacements", lambda: tasks_begun(near) == 4, every=0.2)
    expect(is_running_tasks(far), "the worker has ended its tasks by itself")
    switch.heal(far)
    await_states(master, worker1="RUNNING", worker2="RUNNING")
    wait_for("the end of the lost tasks", lambda: not is_running_tasks(far), every=0.2)
    near.run("touch /tmp/go")
    expect(set(hosts_of_indexes(master, job)) == {near.name}, "a lost task has spoken")


@runs_on()
@on_hosts
def check_systemd():
    """A virtual machine follows the manual with systemd, and a container keeps its limit through restarts."""
    kernel = shutil.which("linux.uml")
    expect(kernel, "install user-mode-linux")
    _names, install, *start, first_job = blocks("cluster.md", "Setting it up", "Starting with systemd", "A first job")
    with package("deb") as deb:
        for version in (1, 2):
            with host("master") as machine:
                for file in (deb, Path(kernel), HERE / "systemd-trial"):
                    machine.receive(file)
                machine.run(f"echo 192.0.2.1 master >>/etc/hosts\n{install}")
                machine.run(f"printf %s {shlex.quote(''.join(start))} >start; printf %s {shlex.quote(first_job)} >/job")
                output = machine.outcome(machine.start(f"bash systemd-trial boot {version}"), seconds=240)
                expect("ALL IS WELL" in output, f"with cgroups of version {version}:\n{output[-20000:]}")
