//! What reaches the containers, and how they are scheduled.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use ironwool_client::model::FinalStatus;

use super::sandbox::{Running, Sandbox, finish, sorted_lines};

#[test]
fn with_no_configuration_ten_containers_run_at_once_on_a_private_cluster() {
    let sandbox = Sandbox::new();
    let script = r#"touch "$HERE/$IRONWOOL_INDEX"; for i in {0..9}; do await $i; done
        echo "$IRONWOOL_INDEX/$IRONWOOL_COUNT $CONTAINER_ID""#;
    let ended = finish(&mut sandbox.script("-n 10", script)).with_code(0).saying("private cluster");
    let lines = sorted_lines(&ended.stdout);
    assert_eq!(lines.len(), 10);
    for (index, line) in lines.iter().enumerate() {
        assert!(line.starts_with(&format!("{index}/10 container_")), "{line}");
    }
    assert!(sandbox.temporary_files().is_empty());
}

#[test]
fn a_private_cluster_heeds_neither_proxies_nor_site_files_without_a_resource_manager() {
    let sandbox = Sandbox::new();
    let tiny_node = "<configuration><property><name>yarn.nodemanager.resource.memory-mb</name>\
        <value>1</value></property></configuration>";
    sandbox.write("conf/yarn-site.xml", tiny_node);
    let proxy = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", proxy.local_addr().unwrap());
    let mut command = sandbox.command("run -- echo hello");
    command.envs(["HADOOP_CONF_DIR", "YARN_CONF_DIR"].map(|name| (name, sandbox.path("conf"))));
    command.envs(["http_proxy", "HTTP_PROXY", "ALL_PROXY"].map(|name| (name, &url)));
    assert_eq!(finish(&mut command).with_code(0).stdout, "hello\n");
}

#[test]
fn words_and_variables_arrive_exactly_as_typed_however_long() {
    let sandbox = Sandbox::with_cluster("");
    let every_byte = Vec::from_iter(1..=255);
    let awkward: [&[u8]; 7] = [
        b"",
        b"a  b",
        b"{{HOME}} <LOG_DIR> <CPS>",
        b"$(id) `id` \\\\ \"'",
        b"*",
        b"--help",
        &every_byte,
    ];
    for copies in [1, 2000] {
        let words = awkward.repeat(copies);
        let mut command = sandbox.command(r"run -- printf %s\0");
        command.args(words.iter().map(|word| OsStr::from_bytes(word)));
        let expected = [words.join(&0), vec![0]].concat();
        assert!(finish(&mut command).with_code(0).bytes == expected, "{copies} copies");
    }

    let value = every_byte.repeat(50);
    let mut command = sandbox.command("run");
    for name in ["A", "B", "C", "HOME"] {
        command.arg("--env").arg(OsStr::from_bytes(&[name.as_bytes(), b"=", &value].concat()));
    }
    let ended = finish(command.args(["--", "printenv", "-0", "C", "HOME"])).with_code(0);
    assert!(ended.bytes == [&value[..], b"\0"].concat().repeat(2));
    assert_eq!(sandbox.temporary_files().len(), 1, "only the cluster's folder is left");
}

#[test]
fn files_and_archives_lie_in_each_container_under_their_names() {
    let sandbox = Sandbox::new();
    sandbox.write("data/a.txt", "a\n");
    sandbox.write("b#1.txt", "b\n");
    let mut tar = Command::new("tar");
    assert!(
        tar.args(["czf", "d.tgz", "data"])
            .current_dir(sandbox.path(""))
            .status()
            .unwrap()
            .success()
    );
    let flags = "-n 2 --file data/a.txt --file data/a.txt#in/c --file b#1.txt --archive d.tgz#d";
    let mut command =
        sandbox.command(&format!("run {flags} -- cat a.txt in/c b#1.txt d/data/a.txt"));
    let ended = finish(&mut command).with_code(0);
    assert_eq!(sorted_lines(&ended.stdout), ["a", "a", "a", "a", "a", "a", "b", "b"]);

    finish(&mut sandbox.command("run --file absent -- true")).with_code(1).saying("\"absent\"");
    let mut twice = sandbox.command("run --file data/a.txt --archive d.tgz#a.txt -- true");
    finish(&mut twice).with_code(1).saying("two files would be named \"a.txt\"");
}

#[test]
fn more_containers_than_fit_run_in_waves_of_the_size_asked() {
    let sandbox = Sandbox::with_cluster("-D yarn.nodemanager.resource.memory-mb=4224");
    let script = r#"mkdir -p "$HERE/live/$IRONWOOL_INDEX"; echo $IRONWOOL_INDEX $(ls "$HERE/live" | wc -l)
        rmdir "$HERE/live/$IRONWOOL_INDEX""#;
    let ended = finish(&mut sandbox.script("-n 100 --memory 2g --name waves", script)).with_code(0);
    let mut indexes = Vec::from_iter(ended.stdout.lines().map(|line| {
        let (index, live) = line.split_once(' ').unwrap();
        assert!(["1", "2"].contains(&live), "{line}");
        index.parse::<u32>().unwrap()
    }));
    indexes.sort_unstable();
    assert_eq!(indexes, Vec::from_iter(0..100));
    let report = sandbox.last_application();
    assert_eq!((&*report.name, report.final_status), ("waves", FinalStatus::Succeeded));
}

#[test]
fn a_huge_count_starts_at_once() {
    let sandbox = Sandbox::with_cluster("-D yarn.nodemanager.resource.memory-mb=1024");
    let mut job =
        Running::start(&mut sandbox.command("run -n 4000000000 -- printenv IRONWOOL_COUNT"));
    assert_eq!(job.line(), "4000000000");
}

#[test]
fn two_runs_at_once_do_not_disturb_each_other() {
    for sandbox in [Sandbox::new(), Sandbox::with_cluster("--nodes 2")] {
        let start = |own: &str, other: &str| {
            let script = format!(r#"touch "$HERE/{own}"; await {other}; echo {own}"#);
            Running::start(&mut sandbox.script("-n 3", &script))
        };
        let (first, second) = (start("a", "b"), start("b", "a"));
        assert_eq!(first.finish().with_code(0).stdout, "a\na\na\n");
        assert_eq!(second.finish().with_code(0).stdout, "b\nb\nb\n");
    }
}

#[test]
fn a_job_that_waits_says_why_and_runs_when_there_is_room() {
    let sandbox = Sandbox::with_cluster("-D yarn.nodemanager.resource.memory-mb=1024");
    let mut hog = Running::start(&mut sandbox.script("--memory 896", "echo full; await go"));
    assert_eq!(hog.line(), "full");
    let mut job = Running::start(&mut sandbox.command("run -- echo at last"));
    let line = job.error_line();
    let diagnostics = sandbox.last_application().diagnostics;
    let reason = diagnostics.lines().next().expect("the report explains the wait");
    assert!(line.contains("_0002 waits: ") && line.ends_with(reason), "{line}");
    sandbox.write("go", "");
    assert_eq!(job.finish().with_code(0).stdout, "at last\n");
}
