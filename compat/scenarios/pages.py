"""The daemons' pages in real Chromium. Set PAGES_SCREENSHOTS to a folder to get a picture of each."""

import contextlib
import itertools
import os
import shutil
import subprocess
import urllib.error
from pathlib import Path
from unittest import mock

from browser import PROGRAMS, Browser
from cluster import Failed, address, expect, http, ironwool, needs, runs_on, wait_for
from failover import FailoverCluster
from kerberos import KerberosCluster

HOSTILE = "<img src=x onerror=\"document.title='hacked'\">&amp;</script>"


@contextlib.contextmanager
def watching(c, *flags):
    """A browser whose console must show no error."""
    with Browser(c.dir, c.env(), *flags) as browser:
        yield browser
        expect(not browser.errors, f"the console has errors: {browser.errors}")


def start(c, name, script, *options):
    """Starts a job, and gives its id."""
    argv = [ironwool(), "run", "--name", name, *options, "--", "sh", "-c", script]
    subprocess.Popen(argv, env=c.env(), cwd=c.dir, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return wait_for("the submission", lambda: [app["id"] for app in c.apps() if app["name"] == name])[0]


def until_exists(path):
    return f"until [ -e {path} ]; do sleep 0.05; done"


def inspect(browser, name):
    """The page has made no element of users' text, and fits a phone and a desktop in both themes."""
    expect(not browser.value("document.querySelector('main img, dialog img')"), f"{name}: text became markup")
    backgrounds = set()
    for width, theme in itertools.product((360, 1280), ("dark", "light")):
        browser.resize(width, 800)
        browser.prefer(theme)
        excess = browser.value("document.documentElement.scrollWidth - document.documentElement.clientWidth")
        expect(excess <= 0, f"{name} is {excess} px too wide for {width} px")
        backgrounds.add(browser.value("getComputedStyle(document.body).backgroundColor"))
        if folder := os.environ.get("PAGES_SCREENSHOTS"):
            browser.screenshot(Path(folder, f"{name}-{width}-{theme}.png"))
    expect(len(backgrounds) == 2, f"{name} has the backgrounds {backgrounds}")


def excuse(browser, cause):
    """The errors so far were to be expected, if they all name this cause."""
    expect(all(cause in error for error in browser.errors), f"the console has errors: {browser.errors}")
    browser.errors.clear()


def status_of(url):
    try:
        http(url)
    except urllib.error.HTTPError as error:
        return error.code
    return 200


@needs(*PROGRAMS)
def check_life_of_a_job(cluster):
    """A job with a hostile name is watched as it waits and runs, its log is followed, and it is killed."""
    with cluster(nodes=0) as c, watching(c) as browser:
        browser.open(c.web)
        browser.see(".empty", "Nothing waits")
        script = f"echo '<b>first</b>'; printf half; {until_exists(c.dir / 'gate')}; echo ' and whole'; sleep 600"
        app = start(c, HOSTILE, script, "--memory", "512")
        browser.see(".items", "No NodeManager")
        inspect(browser, "overview-waiting")
        browser.click(".items a", HOSTILE)
        browser.see("h1", f"{HOSTILE}Waiting")
        browser.see(".notice", "No NodeManager")
        inspect(browser, "application-waiting")

        c.start_nm()
        browser.see("h1", f"{HOSTILE}Running")
        worker = f"tr[id='{app.replace('application', 'container')}_01_000002']"
        browser.see(worker, "Running")
        browser.see(f"{worker} .gauge", "of 512 MiB")
        inspect(browser, "application-running")

        browser.click(f"{worker} a", "Logs")
        browser.see(".line", "half")
        (c.dir / "gate").touch()
        browser.see(".line", "whole")
        expect(browser.texts(".line") == ["<b>first</b>", "half and whole"], f"the log: {browser.texts('.line')}")
        inspect(browser, "logs")

        browser.click(".heading a", app)
        browser.click("button", "Kill")
        browser.see("dialog", HOSTILE)
        browser.press("Escape")
        browser.click("button", "Kill")
        expect(c.app(app)["state"] == "RUNNING", "it was killed unasked")
        browser.press(*"<i>enough", "Tab", "Tab", "Enter")
        browser.see("h1", f"{HOSTILE}Killed")
        browser.see(".notice", "<i>enough")
        browser.see(f"{worker} .gauge", "at its peak")
        expect(c.app(app)["state"] == "KILLED", "it lives")
        expect(HOSTILE in browser.value("document.title"), "the title lacks the name")
        inspect(browser, "application-killed")


@needs(*PROGRAMS)
def check_lists(cluster):
    """Applications, queues and nodes are searched, sorted and paged from the keyboard, at Apache's addresses."""
    capacity = {
        "yarn.scheduler.capacity.root.queues": "default,batch",
        "yarn.scheduler.capacity.root.default.capacity": 25,
        "yarn.scheduler.capacity.root.default.user-limit-factor": 4,
        "yarn.scheduler.capacity.root.batch.capacity": 75,
    }
    with cluster(nodes=2, capacity=capacity) as c, watching(c) as browser:
        for index in range(55):
            c.submit("true", queue="absent", **{"application-name": f"report-{index:02}"})
        app = c.submit("sleep 600", 5120, **{"application-name": HOSTILE, "application-type": "<img>"})
        node = wait_for("its start", lambda: c.app(app).get("masterNodeId"))

        browser.open(f"{c.web}/cluster/apps/FAILED")
        browser.see(".pager", "1–50 of 55")
        browser.press("]")
        browser.see(".pager", "51–55 of 55")
        browser.click("th button", "Application")
        browser.see("tbody tr:first-child", "report-00")
        browser.click(".segments button", "All56")
        browser.see("tbody", HOSTILE)
        inspect(browser, "applications")
        browser.press("/", *"REPORT-42")
        browser.see(".heading", "1 of 56")
        browser.see("tbody tr:first-child", "report-42")
        browser.press("Enter", "Enter")
        browser.see("h1", "report-42Failed")
        browser.see(".notice", "absent")
        inspect(browser, "application-failed")

        browser.press("3")
        browser.see(".share[title='used 5 GiB, wanted 0, guaranteed 4 GiB, maximum 16 GiB']")
        browser.click("a", "default")
        browser.see(".queue-details", "dr.who")
        browser.see(".queue-details", "1 running, 0 waiting")
        inspect(browser, "queues")

        browser.press("4")
        browser.see(".map a", "63%")
        inspect(browser, "nodes")
        browser.click("tbody a", node)
        browser.see("tbody", HOSTILE)
        inspect(browser, "node")
        browser.click(".button", "Its own pages")
        browser.see(".tile", "of 1 application")
        inspect(browser, "nodemanager")
        browser.click("tbody a", app)
        browser.see("h1", app)

        browser.open(f"{c.web}/cluster/appattempt/{app.replace('application', 'appattempt')}_000001")
        browser.see("tr.marked", "Attempt 1")
        browser.press("1")
        browser.see(".tile", "5 GiB of 16 GiB")
        wait_for("a history", lambda: len(http(f"{c.web}/ironwool/pages/usage")["times"]) > 1)
        browser.see(".plot polyline[points*=' ']")
        inspect(browser, "overview")
        browser.press("t")
        browser.press("2")
        browser.see("h1", "Applications")
        expect(browser.value("document.documentElement.dataset.theme") == "dark", "the theme was forgotten")

        # What an application serves through the proxy has the pages' origin too.
        url = browser.value("document.querySelector('script').src")
        expect(browser.value(f"import('{url}').then(() => 'ran', () => 'refused')") == "refused", "a script ran")
        excuse(browser, "Content Security Policy")

        c.rm.crash()
        browser.see(".trouble", "The server does not answer")
        browser.see("tbody", HOSTILE)
        c.rm.start()
        browser.see(".light", "Live")
        excuse(browser, "net::ERR_")


@needs(*PROGRAMS)
def check_partitions(cluster):
    """What runs and waits in a labelled partition counts in the charts and in the queues."""
    key = "yarn.scheduler.capacity.root{}.accessible-node-labels.gpu.capacity"
    capacity = {key.format(""): 100, key.format(".default"): 100}
    with cluster(yarn={"yarn.node-labels.enabled": "true"}, capacity=capacity) as c, watching(c) as browser:
        c.run(ironwool(), "rmadmin", "-addToClusterNodeLabels", "gpu")
        c.run(ironwool(), "rmadmin", "-replaceLabelsOnNode", "localhost=gpu")
        start(c, "labelled", "sleep 600", "-n", "2", "--memory", "5g", "--node-label", "gpu")
        browser.open(c.web)
        browser.see(".tile", "5.1 GiB of 8 GiB")
        browser.see(".tile", "5 GiB pending")
        browser.open(f"{c.web}/cluster/scheduler?partition=gpu")
        browser.see(".share[title='used 5.1 GiB, wanted 5 GiB, guaranteed 8 GiB, maximum 8 GiB']")


def read_long_log(browser, count):
    """The log has a line `line N é` for each number."""
    browser.see(".line", f"line {count} é")
    browser.click("button", "Show earlier lines")
    browser.until("earlier lines", "document.querySelectorAll('.line').length > 5000")
    lines = browser.texts(".line")
    expect(lines == [f"line {n} é" for n in range(count - len(lines) + 1, count + 1)], "lines are lost or repeated")
    browser.press("/", *"E 1234")
    browser.see(".log footer", "11 matching lines")
    browser.click(".line a", "line 12345 é")
    browser.see(".line.marked[data-number='12345']", "line 12345 é")
    browser.see(".line[data-number='12344']", "line 12344 é")
    browser.click("button", "Show more")
    browser.see(".line[data-number='17346']", "line 17346 é")
    browser.click(".button", "Download")
    saved = wait_for("the download", lambda: list(browser.downloads.glob("*.stdout")))[0]
    expect(saved.read_text() == "".join(f"line {n} é\n" for n in range(1, count + 1)), "the download differs")
    saved.unlink()


@needs(*PROGRAMS)
def check_logs(cluster):
    """A long log is read, searched and downloaded: on its node, once it is uploaded, and with the node gone."""
    count = 40_000
    yarn = {"yarn.log-aggregation-enable": "true", "yarn.acl.enable": "true", "yarn.admin.acl": "dr.who"}
    capacity = {"yarn.scheduler.capacity.root.acl_administer_queue": " "}
    with cluster(yarn=yarn, capacity=capacity) as c, watching(c) as browser:
        app = c.submit(f"seq -f 'line %g é' {count} > <LOG_DIR>/stdout; {until_exists(c.dir / 'gate')}")
        link = wait_for("its start", lambda: c.app(app).get("amContainerLogs")) + "/stdout?start=-4096"
        wait_for("the log", lambda: f"line {count} é\n</pre>" in http(link))
        browser.open(link)
        read_long_log(browser, count)

        browser.open(f"{c.web}/cluster/app/{app}")
        (c.dir / "gate").touch()
        browser.see(".facts", "Complete")
        wait_for("the node to let go", lambda: status_of(link) == 404)
        with contextlib.suppress(Failed):
            browser.open(link)
        browser.see("h1", "Uploaded logs")
        excuse(browser, "404")

        c.nms[0].process.terminate()
        c.nms[0].process.wait()
        browser.open(f"{c.web}/cluster/app/{app}")
        browser.click(".button", "Master's logs")
        read_long_log(browser, count)
        inspect(browser, "archive")

        log = browser.value("document.querySelector('[download]').href")
        archive = f"{c.web}/ironwool/pages/archive/{app}"
        for url in (log, log.rsplit("/", 2)[0], archive, archive.replace("archive", "applications")):
            found = [status_of(url), status_of(f"{url}?user.name=bob")]
            expect(found == [200, 403], f"{url} gives its owner and a stranger {found}")
        expect(status_of(f"{log}-absent") == 404, "a log that is not there is served")
        browser.open(f"{c.web}/cluster/app/{app}?user.name=bob")
        browser.see(".notice", "User bob lacks VIEW_APP")
        inspect(browser, "forbidden")
        excuse(browser, "403")


@needs(*(PROGRAMS if shutil.which("krb5kdc") else ["krb5kdc"]))
def check_secure(cluster):
    """Over HTTPS, with a Kerberos ticket and a site's own CSRF header, a log is read and a job is killed."""
    web = address()
    yarn = {
        "yarn.http.policy": "HTTPS_ONLY",
        "yarn.resourcemanager.webapp.https.address": web,
        "yarn.nodemanager.webapp.https.address": address(),
        "yarn.resourcemanager.webapp.rest-csrf.enabled": "true",
        "yarn.resourcemanager.webapp.rest-csrf.custom-header": "X-Of-This-Site",
    }
    c = KerberosCluster(*cluster.args, yarn=yarn)
    pem = c.dir / "server.pem"
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    c.run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", pem, "-out", pem, *subject)
    c.sites["ssl-server.xml"] = {"ssl.server.keystore.location": pem}
    c.write_conf(c.conf)
    c.web = f"https://{web}"
    trust = [
        "--ignore-certificate-errors",
        "--auth-server-allowlist=localhost",
        "--disable-auth-negotiate-cname-lookup",
    ]
    with mock.patch.dict(os.environ, CURL_CA_BUNDLE=str(pem)), c, watching(c, *trust) as browser:
        app = c.submit("echo private > <LOG_DIR>/stdout; sleep 600")

        def is_logged_in():
            with contextlib.suppress(Failed):
                browser.open(f"{c.web}/cluster/app/{app}")
                return browser.value("document.contentType") == "text/html"

        # The first challenge only makes Chromium load the system's GSSAPI library.
        wait_for("a login", is_logged_in, every=0.5)
        browser.see(".viewer", "alice")
        browser.errors.clear()
        browser.click(".button", "Master's logs")
        browser.see(".line", "private")
        browser.click(".heading a", app)
        browser.click("button", "Kill")
        browser.click("dialog button", "Kill it")
        browser.see(".notice", "alice")
        expect(c.app(app)["state"] == "KILLED", "it lives")


@runs_on()
def check_failover(cluster):
    """A page whose ResourceManager has become the standby moves to the active one."""
    with FailoverCluster(*cluster.args) as c, watching(c) as browser:
        old = c.await_leader()
        browser.open(f"{c.web}/cluster/nodes?search=local")
        browser.see(".badge", "Healthy")
        c.rms[old].crash()
        browser.see(".trouble", "does not answer")
        wait_for("a new leader", lambda: c.await_leader() != old)
        c.rms[old].start()
        browser.until("the move", f"location.href === '{c.web}/cluster/nodes?search=local'")
        browser.see(".light", "Live")
        excuse(browser, "net::ERR_")
