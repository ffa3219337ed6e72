//! `logs`.

use std::fs;

use ironwool_client::model::Submission;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Cluster, Ran, each};

/// The records that `--json` prints for the files' contents.
fn records(cluster: &Cluster, flags: &str) -> Value {
    let lines = cluster.run(&format!("logs {flags} --json")).succeeded();
    lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect()
}

#[test]
fn the_logs_of_an_ended_application_are_found_and_framed() {
    let cluster = Cluster::start(&[]);
    let id = cluster.submit("echo hello", Submission { max_attempts: 2, ..Submission::default() });
    cluster.await_end(id);
    let masters = [1, 2].map(|attempt| id.attempt(attempt).container(1).to_string());
    let found = cluster.json(&format!("logs -applicationId {id} -show_container_log_info"));
    assert_eq!(each(&found, "container"), json!(masters));
    let node = found[0]["node"].as_str().unwrap();

    let text = cluster.run(&format!("logs -containerId {} -log_files stdout", masters[0]));
    let text = text.succeeded();
    let title = format!("Container: {} on {node}", masters[0]);
    let start = format!("{title}\nLogAggregationType: LOCAL\n{}\n", "=".repeat(title.len()));
    let end =
        format!("LogLength:6\nLogContents:\nhello\nEnd of LogType:stdout.\n{:*<71}\n\n\n", "");
    assert!(text.starts_with(&start) && text.ends_with(&end), "{text}");

    let of = |flags: &str| {
        each(
            &records(&cluster, &format!("-applicationId {id} -log_files stdout {flags}")),
            "container",
        )
    };
    assert_eq!(of("-am -1"), json!(masters[1..]));
    assert_eq!(of("-am ALL"), json!(masters));
    assert_eq!(of(&format!("-applicationAttemptId {}", id.attempt(1))), json!(masters[..1]));
    let nodes = cluster.run(&format!("logs -applicationId {id} -list_nodes")).succeeded();
    assert!(nodes.contains(&format!("{}\n", node.replace(':', "_"))), "{nodes}");

    let folder = TempDir::new().unwrap();
    let save =
        format!("logs -applicationId {id} -log_files stdout -out {}", folder.path().display());
    assert_eq!(cluster.run(&save).succeeded(), "");
    let saved = folder.path().join(node.replace(':', "_")).join(&masters[0]);
    assert_eq!(fs::read_to_string(saved).unwrap(), text);
}

#[test]
fn flags_choose_files_and_bytes() {
    let cluster = Cluster::start(&[]);
    let id = cluster.launch("printf 0123456789", Submission::default());
    let texts = |flags| each(&records(&cluster, &format!("-applicationId {id} {flags}")), "text");
    assert_eq!(texts("-log_files_pattern ^std"), json!(["ready", "0123456789"]));
    assert_eq!(texts("-log_files stdout -size 3"), json!(["012"]));
    assert_eq!(texts("-logFiles stdout -size -3"), json!(["789"]));
    assert_eq!(texts("--log-files stdout --size -99"), json!(["0123456789"]));
    assert_eq!(texts("-log_files stdout -size 0 -size_limit_mb 0"), json!([""]));

    let refused = |flags, code, cause| {
        assert_eq!(
            cluster.run(&format!("logs -applicationId {id} {flags}")).failed(code, &[cause]),
            ""
        );
    };
    refused("-size_limit_mb 0", 1, "-size_limit_mb -1");
    refused("-log_files absent", 255, "no such log file");
    refused("-log_files_pattern (", 255, "log-files-pattern");
    refused("-am 2", 255, "1 attempt");
    refused("-am 0", 255, "a number from 1");
    refused("-list_nodes", 255, "have ended");
    refused("-appOwner bob", 255, "belongs to alice");
    refused("-nodeAddress gone:1", 255, "needs -containerId");
    refused("-nodeAddress gone:1 -show_application_log_info", 255, "gone:1 has no logs");
    refused("-containerId container_1_0001_01_000001", 255, "is not of");
    refused("-out /dev/null", 255, "cannot make /dev/null/");
}

#[test]
fn a_long_log_arrives_whole_and_a_closed_stdout_ends_it_quietly() {
    let cluster = Cluster::start(&[]);
    let id = cluster.launch("yes €€ | head -n 300000", Submission::default());
    let pieces =
        each(&records(&cluster, &format!("-applicationId {id} -log_files stdout")), "text");
    let text = String::from_iter(pieces.as_array().unwrap().iter().filter_map(Value::as_str));
    assert!(text == "€€\n".repeat(300_000), "{} bytes came", text.len());

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    Ran::of(cluster.command(&format!("logs -applicationId {id}")).stdout(writer)).succeeded();
}

#[test]
fn a_stranger_is_told_that_the_logs_are_not_theirs() {
    let cluster = Cluster::start(&[
        ("yarn.acl.enable", "true"),
        ("yarn.admin.acl", "admin"),
        ("yarn.scheduler.capacity.root.acl_administer_queue", " "),
    ]);
    let id = cluster.launch("echo secret", Submission::default());
    let mut as_bob = cluster.command(&format!("logs -applicationId {id}"));
    assert_eq!(Ran::of(as_bob.env("HADOOP_USER_NAME", "bob")).failed(255, &["refused", "bob"]), "");
}
