//! `application`, `applicationattempt` and `container`.

use ironwool_client::model::Submission;
use serde_json::json;

use super::{Cluster, Ran, UNKNOWN, each, keys};
use crate::waiting::wait_until;

fn named(name: &str) -> Submission {
    Submission { name: Some(name.to_owned()), ..Submission::default() }
}

#[test]
fn a_listing_has_apaches_columns_and_honours_each_filter() {
    let cluster = Cluster::start(&[]);
    let application_type = Some("SPARK".to_owned());
    let tags = ["nightly".to_owned()].into();
    let live = cluster.launch("", Submission { application_type, tags, ..named("live") });
    cluster.await_end(cluster.submit("exit 1", named("ended")));

    let listing = cluster.run("application -list").succeeded();
    let lines = Vec::from_iter(listing.lines());
    assert_eq!(
        lines[0],
        "Total number of applications (application-types: [], states: [SUBMITTED, ACCEPTED, \
         RUNNING] and tags: []):1"
    );
    let row = format!("{live}\t{:>20}\t{:>20}\t{:>10}\t", "live", "SPARK", "alice");
    assert!(lines.len() == 3 && lines[2].starts_with(&row), "{listing}");

    let names = |flags| each(&cluster.json(&format!("app -list {flags}")), "name");
    assert_eq!(names("-appStates failed,KILLED"), json!(["ended"]));
    assert_eq!(names("--app-states ALL --appTypes spark"), json!(["live"]));
    assert_eq!(names("-appStates ALL -appTags other nightly"), json!(["live"]));
    assert_eq!(names("-appTags other"), json!([]));
    cluster.run("app -list -appStates DONE").failed(255, &["\"DONE\" is not one of NEW, "]);
}

#[test]
fn reports_have_their_documented_keys() {
    let cluster = Cluster::start(&[]);
    let id = cluster.launch("", named("job"));
    let (attempt, container) = (id.attempt(1), id.attempt(1).container(1));

    let report = cluster.json(&format!("application -status {id}"));
    assert_eq!(
        keys(&report),
        "attempt diagnostics expiry final_status finished_ms host id name priority progress queue \
         rpc_port started_ms state tags tracking_url type unmanaged usage user"
    );
    assert_eq!(report["usage"]["used"], json!({ "memory-mb": 1024, "vcores": 1 }));
    assert_eq!((&report["finished_ms"], &report["expiry"]), (&json!(null), &json!(null)));

    let report = cluster.json(&format!("applicationattempt -status {attempt}"));
    assert_eq!(
        keys(&report),
        "diagnostics finished_ms host id master_container rpc_port started_ms state tracking_url"
    );
    let attempts = cluster.json(&format!("applicationattempt -list {id}"));
    assert_eq!(each(&attempts, "master_container"), json!([container.to_string()]));

    assert_eq!(
        keys(&cluster.json(&format!("container -status {container}"))),
        "diagnostics execution_type exit_status finished_ms id log_url node node_http_url \
         priority resource started_ms state"
    );
    let containers = cluster.json(&format!("container -list {attempt}"));
    assert_eq!(each(&containers, "id"), json!([container.to_string()]));
}

#[test]
fn an_unknown_id_gives_apaches_sentence_and_one_line_with_the_address() {
    let cluster = Cluster::start(&[]);
    let parts = [cluster.address(), UNKNOWN];
    assert_eq!(
        cluster.run(&format!("application -status {UNKNOWN}")).failed(255, &parts),
        format!("Application with id '{UNKNOWN}' doesn't exist in RM or Timeline Server.\n")
    );
    assert_eq!(cluster.run(&format!("app -status {UNKNOWN} --json")).failed(255, &parts), "");
    cluster.run(&format!("application -kill {UNKNOWN}")).failed(255, &parts);
    cluster.run(&format!("applicationattempt -list {UNKNOWN}")).failed(1, &parts);
    cluster.run(&format!("logs -applicationId {UNKNOWN}")).failed(255, &parts);
    cluster.run("container -status container_1_0001_01_000001").failed(255, &parts[..1]);
}

#[test]
fn a_kill_goes_on_past_unknown_ids_and_a_closed_stdout() {
    let cluster = Cluster::start(&[]);
    let [first, second, third] = [(); 3].map(|()| cluster.launch("", Submission::default()));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    Ran::of(cluster.command(&format!("app -kill {first} {second}")).stdout(writer)).succeeded();

    let ran = cluster.run(&format!("app -kill {second} {UNKNOWN} {third} --json"));
    let outcomes = each(&serde_json::from_str(&ran.failed(0, &[UNKNOWN])).unwrap(), "outcome");
    assert_eq!(outcomes, json!(["ALREADY_ENDED", "NOT_FOUND", "KILLED"]));
    assert_eq!(cluster.json("app -list"), json!([]));
}

#[test]
fn changes_take_effect_and_a_refusal_names_its_cause() {
    let cluster = Cluster::start(&[
        ("yarn.acl.enable", "true"),
        ("yarn.admin.acl", "admin"),
        ("yarn.cluster.max-application-priority", "5"),
        ("yarn.scheduler.capacity.root.acl_administer_queue", " "),
        ("yarn.scheduler.capacity.root.queues", "default,etl"),
        ("yarn.scheduler.capacity.root.default.capacity", "50"),
        ("yarn.scheduler.capacity.root.etl.capacity", "50"),
    ]);
    let id = cluster.launch("", Submission::default());
    let change = |flags| cluster.json(&format!("app -appId {id} {flags}"));
    assert_eq!(change("-updatePriority 9")["priority"], 5);
    assert_eq!(change("-changeQueue etl")["outcome"], "MOVED");
    let expiry = &change("-updateLifetime 3600")["expiry"];
    let report = cluster.json(&format!("app -status {id}"));
    assert!(expiry.is_string() && report["expiry"].is_string(), "{report}");
    assert_eq!((&report["priority"], &report["queue"]), (&json!(5), &json!("root.etl")));

    cluster
        .run(&format!("app -movetoqueue {id} -queue lost"))
        .failed(1, &[cluster.address(), "lost"]);
    let mut as_bob = cluster.command(&format!("app -kill {id}"));
    Ran::of(as_bob.env("HADOOP_USER_NAME", "bob")).failed(1, &[cluster.address(), "bob"]);
}

#[test]
fn a_failed_attempt_and_a_forceful_signal_each_end_a_master() {
    let cluster = Cluster::start(&[]);
    let id = cluster.launch("", Submission { max_attempts: 2, ..Submission::default() });
    cluster.run(&format!("applicationattempt -fail {}", id.attempt(1))).succeeded();
    let second = id.attempt(2).container(1);
    let read = format!("logs -containerId {second}");
    wait_until("a second master", || cluster.run(&read).stdout.contains("readyEnd of"));
    cluster.run(&format!("container -signal {second} FORCEFUL_SHUTDOWN")).succeeded();
    cluster.await_end(id);
    let attempts = cluster.json(&format!("applicationattempt -list {id}"));
    assert_eq!(each(&attempts, "state"), json!(["FAILED", "FAILED"]));
}

#[test]
fn users_text_neither_forges_rows_nor_drives_the_terminal() {
    let cluster = Cluster::start(&[]);
    let name = "a\tb\nforged\u{1b}[2J\u{9b}";
    let id = cluster.launch("", named(name));
    let listing = cluster.run("app -list").succeeded();
    assert_eq!(Vec::from_iter(listing.lines().map(|line| line.matches('\t').count())), [0, 8, 8]);
    assert_eq!(cluster.json("app -list")[0]["name"], name);
    for words in ["app -list", "app -list --json", &format!("app -status {id}"), "top"] {
        let printed = cluster.run(words).succeeded();
        assert!(printed.contains("b\\nforged\\u"), "{printed}");
        assert!(!printed.contains(['\u{1b}', '\u{9b}']), "{printed:?}");
    }
}
