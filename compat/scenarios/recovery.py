"""The ResourceManager dies without warning under Apache's DistributedShell, whose work carries on."""

from concurrent.futures import ThreadPoolExecutor

from cluster import APACHE_NM, IRONWOOL, expect, runs_on, wait_for

SITE = {"yarn.nodemanager.resource.memory-mb": 4096}


def expect_work_to_carry_on(c, crash, come_back):
    """One container ends between the two calls, one runs through, and a third starts afterwards. Gives its id."""
    starts = c.dir / "starts"
    starts.touch()
    script = c.dir / "task.sh"
    script.write_text(f"cd {c.dir}; echo $CONTAINER_ID >>starts; until [ -e $CONTAINER_ID ]; do sleep 0.1; done\n")
    background = ThreadPoolExecutor(1)
    job = background.submit(
        c.shell, "-shell_command", f"bash {script}", "-num_containers", 3, "-container_memory", 1536
    )
    background.shutdown(wait=False)

    def started(count):
        def enough():
            if job.done():
                job.result()
            return len(starts.read_text().split()) >= count

        wait_for(f"{count} starts", enough, seconds=120)
        return starts.read_text().split()

    first, second = started(2)
    crash()
    (c.dir / first).touch()
    come_back()
    third = started(3)[2]
    wait_for("the master and two containers to be counted", lambda: c.apps()[0]["allocatedMB"] == 512 + 2 * 1536)
    for container in (second, third):
        (c.dir / container).touch()
    job.result()
    (app,) = c.apps()
    attempts = c.rest(f"apps/{app['id']}/appattempts")["appAttempts"]["appAttempt"]
    seen = app["finalStatus"], len(attempts), len(started(3))
    expect(seen == ("SUCCEEDED", 1, 3), f"status, attempts and starts: {seen}")
    return third


@runs_on(IRONWOOL, APACHE_NM)
def check_restart(cluster):
    """One container ends while the RM is down, one runs through, and a third starts afterwards."""
    with cluster(yarn=SITE) as c:
        third = expect_work_to_carry_on(c, c.rm.crash, c.rm.start)
        expect(third.startswith("container_e01_"), f"{third} does not carry the next epoch")
