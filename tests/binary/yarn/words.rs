//! The command line itself: its spellings, its mistakes, and how it finds the cluster.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::process::{Command, Stdio};

use ironwool_settings::write_site;
use tempfile::TempDir;
use tokio::net::TcpSocket;

use super::{BINARY, Cluster, Ran, command};

fn run(words: &str) -> Ran {
    Ran::of(&mut command(words))
}

/// An address that refuses connections, and that nobody else takes while the socket lives.
fn closed_port() -> (TcpSocket, String) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap().to_string();
    (socket, address)
}

#[test]
fn a_link_named_yarn_takes_the_same_words() {
    let (cluster, folder) = (Cluster::start(&[]), TempDir::new().unwrap());
    let link = folder.path().join("yarn");
    symlink(BINARY, &link).unwrap();
    let yarn = |words: &[&str]| Ran::of(Command::new(&link).env_clear().args(words)).succeeded();
    let listing =
        yarn(&["--config", cluster.conf_dir().to_str().unwrap(), "queue", "-list", "all"]);
    assert_eq!(listing, cluster.run("queue --list all").succeeded());
    assert!(yarn(&["version"]).starts_with("Hadoop 3."));
    let script = yarn(&["completions", "bash"]);
    assert!(script.contains("_yarn()") && script.contains("--app-states"));
}

#[test]
fn a_definition_wins_over_an_added_file_and_that_over_the_site() {
    let (cluster, folder) = (Cluster::start(&[]), TempDir::new().unwrap());
    let (_socket, closed) = closed_port();
    let (key, file) = ("yarn.resourcemanager.address", folder.path().join("more.xml"));
    write_site(&file, [(key, closed.as_str())]).unwrap();
    let (added, open) = (format!("node -conf {}", file.display()), cluster.address());
    cluster.run(&format!("{added} -list")).failed(1, &[&closed]);
    cluster.run(&format!("{added} -D {key}={open} -list")).succeeded();
    cluster.run(&format!("{added} -list -D{key}={open}")).succeeded();
    cluster.run(&format!("{added} -jt {open} -list")).succeeded();
    cluster.run("node -conf /absent.xml -list").failed(1, &["/absent.xml"]);
}

#[test]
fn an_unreachable_rm_is_one_line_unless_the_site_says_to_wait() {
    let (_socket, closed) = closed_port();
    for words in ["app -list", "node -list", "queue -list all", "cluster -lnl", "top"] {
        assert_eq!(run(&format!("{words} -jt {closed}")).failed(1, &[&closed, "refused"]), "");
    }
    let wait = "-D yarn.resourcemanager.connect.max-wait.ms=120000";
    let mut patient = command(&format!("app -list -jt {closed} {wait}"));
    let mut patient = patient.stderr(Stdio::piped()).spawn().unwrap();
    let notice = BufReader::new(patient.stderr.take().unwrap()).lines().next();
    patient.kill().unwrap();
    patient.wait().unwrap();
    let notice = notice.unwrap().unwrap();
    assert!(notice.contains(&closed) && notice.ends_with("; trying again"), "{notice}");
}

#[test]
fn a_mistake_is_named_in_one_line_with_apaches_exit_code() {
    let (_socket, closed) = closed_port();
    for (words, code, cause) in [
        ("application -lsit", 1, "'--lsit'"),
        ("application -status", 255, "--status"),
        ("application -list stray", 255, "stray"),
        ("application -updatePriority 1", 255, "--app-id"),
        ("application -status job_1", 255, "\"job_1\" is not a valid id"),
        ("application -kill job_1", 1, "\"job_1\" is not a valid id"),
        ("application -D novalue -list", 1, "KEY=VALUE"),
        ("container -signal container_1_1_1_1 HUP", 1, "GRACEFUL_SHUTDOWN"),
        ("logs -bogus", 255, "bogus"),
        ("top -delay 0", 1, "--delay"),
        ("application -launch web web.json", 255, "-launch is not supported"),
        ("app --flex web -component a 2", 255, "-flex is not supported"),
        ("container -shell container_1_1_1_1", 255, "-shell is not supported"),
        ("queue -status a -subClusterId b", 255, "no federation"),
        ("node -libjars a.jar -list", 255, "-libjars is not supported"),
    ] {
        let (name, flags) = words.split_once(' ').unwrap();
        assert_eq!(run(&format!("{name} -jt {closed} {flags}")).failed(code, &[cause]), "");
    }
}

#[test]
fn every_command_explains_itself() {
    for name in [
        "application",
        "applicationattempt",
        "container",
        "node",
        "queue",
        "cluster",
        "logs",
        "top",
        "classpath",
        "version",
    ] {
        assert!(run(&format!("{name} -help")).succeeded().contains("--json"), "{name}");
    }
    assert!(run("queue").failed(255, &["what to do"]).contains("--status"));
}
