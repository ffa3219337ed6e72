"""The steps of docs/migration.md, there and back, on the same folders and ports."""

import shutil
from pathlib import Path

from marking import start_nodes

from cluster import address, expect, ironwool, runs_on, wait_for

HOSTS = ("127.0.0.2", "127.0.0.3")
ROOT_STATE = "yarn.scheduler.capacity.root.state"
SITE = {
    "yarn.log-aggregation-enable": "true",
    "yarn.nodemanager.recovery.enabled": "true",
    "yarn.nodemanager.resource.memory-mb": 1024,
    "yarn.resourcemanager.recovery.enabled": "true",
    "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 200,
}


def running_nodes(c):
    return [node for node in (c.rest("nodes")["nodes"] or {}).get("node", []) if node["state"] == "RUNNING"]


def await_both_nodes(c):
    wait_for("two running nodes", lambda: len(running_nodes(c)) == 2, 180, 0.2)


def run_on_both_nodes(c, name):
    """Neither node has room for both containers. Gives the application, once its logs are uploaded."""
    job = ["-n", 2, "--memory", 640, "--name", name]
    meet = f"cd {c.dir}; touch {name}.$IRONWOOL_INDEX; until [ -e {name}.0 -a -e {name}.1 ]; do sleep 0.1; done"
    printed = c.run(ironwool(), "run", *job, "--", "sh", "-c", f"{meet}; echo {name} on $NM_PORT", seconds=120)
    expect(len({line for line in printed.splitlines() if line.startswith(name)}) == 2, printed)
    (app,) = [report["id"] for report in c.apps() if report["name"] == name]
    wait_for("the upload", lambda: c.app(app)["logAggregationStatus"] == "SUCCEEDED", every=0.2)
    return app


def refresh_nodes(c, excluded, *flags):
    (c.dir / "excluded").write_text(excluded)
    c.run(ironwool(), "rmadmin", "-refreshNodes", *flags)


def swap_node(c, kind):
    """Drains the second node, and starts another kind of daemon in its place."""
    folder = c.dir / "nm1"
    refresh_nodes(c, HOSTS[1], "-g", 60, "-client")
    c.nms[1].process.wait(60)
    if kind == "apache":
        for path in [*folder.glob("state/*"), *folder.glob("l*/ironwool-*")]:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    litter = [folder / "local/filecache/999", folder / "logs/application_1700000000000_0001"]
    for path in litter:
        path.mkdir(parents=True)
    refresh_nodes(c, "")
    c.nms[1] = c.daemon(kind, "nodemanager", "nm1", folder / "conf")
    await_both_nodes(c)
    wait_for("the last daemon's files and logs to go", lambda: not any(map(Path.exists, litter)))


def set_queues(c, state):
    c.sites["capacity-scheduler.xml"][ROOT_STATE] = state
    c.write_conf(c.conf)


def swap_resourcemanager(c, kind):
    """The nodes run on, and are left to find the new one."""
    set_queues(c, "STOPPED")
    c.run(ironwool(), "rmadmin", "-refreshQueues")
    refusal = c.run(ironwool(), "run", "--", "true", check=False)
    expect("stopped" in refusal.lower(), f"a stopped root takes work: {refusal}")
    c.rm.process.terminate()
    c.rm.process.wait(60)
    set_queues(c, "RUNNING")
    c.rm_kind = kind
    c.start_rm()
    await_both_nodes(c)


@runs_on()
def check_there_and_back(cluster):
    """A node and then the RM become Ironwool's, and Apache's again. A job spans both nodes at each stage."""
    c = cluster(nodes=0, yarn=SITE)
    c.rm_kind = c.nm_kind = "apache"
    (c.dir / "excluded").touch()
    c.sites["yarn-site.xml"]["yarn.resourcemanager.nodes.exclude-path"] = c.dir / "excluded"
    set_queues(c, "RUNNING")
    with c:
        start_nodes(c, {host: {"yarn.nodemanager.webapp.address": address(host)} for host in HOSTS})
        jobs = {"before": run_on_both_nodes(c, "before")}

        swap_node(c, "ironwool")
        jobs["mixed"] = run_on_both_nodes(c, "mixed")
        swap_resourcemanager(c, "ironwool")
        expect(not c.apps(), f"Apache's applications are known: {c.apps()}")
        jobs["moved"] = run_on_both_nodes(c, "moved")

        swap_resourcemanager(c, "apache")
        known = {report["id"] for report in c.apps()} & set(jobs.values())
        expect(known == {jobs["before"], jobs["mixed"]}, f"Apache's old state is not as it was left: {known}")
        swap_node(c, "apache")
        jobs["back"] = run_on_both_nodes(c, "back")

        for name, app in jobs.items():
            logs = c.run(ironwool(), "logs", app, "-log_files", "stdout")
            expect(logs.count(f"{name} on ") >= 2, f"the logs of {name}: {logs}")
        logs = c.run("yarn", "logs", "-applicationId", jobs["moved"], "-log_files", "stdout")
        expect(logs.count("moved on ") >= 2, f"Apache's command does not find the logs: {logs}")
