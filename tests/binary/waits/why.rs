use ironwool_client::model::{Cause, Quantity};
use serde_json::Value;

use super::cluster;
use crate::jobs::sandbox::{Running, finish};

const MASTERS_SHARE: &str = "yarn.scheduler.capacity.root.default.maximum-am-resource-percent";

#[test]
fn the_command_the_sdk_rest_and_the_diagnostics_give_one_answer() {
    let sandbox = cluster(&[format!("{MASTERS_SHARE}=0.1")]);
    let mut first = Running::start(&mut sandbox.script("--name first", "echo up; await go"));
    assert_eq!(first.line(), "up");
    let second = Running::start(&mut sandbox.command("run --name second --memory 128 -- true"));
    let (holder, id) = (sandbox.id_of("first"), sandbox.id_of("second"));

    let why = sandbox.await_cause(id, Cause::MastersShare);
    let reason = &why.reasons[0];
    assert_eq!(reason.setting.as_deref(), Some(MASTERS_SHARE));
    assert!(matches!(&reason.limit, Some(Quantity::Resources(limit)) if limit.memory_mb == 128));
    assert_eq!(Vec::from_iter(reason.holders.iter().map(|it| it.application)), [holder]);

    let printed = |words: String| finish(&mut sandbox.command(&words)).with_code(0).stdout;
    let text = reason.to_string();
    assert!(text.contains(MASTERS_SHARE) && text.contains(&holder.to_string()), "{text}");
    assert_eq!(
        printed(format!("why {id}")),
        format!("{id} in root.default is ACCEPTED.\n\n{text}\n")
    );
    assert!(printed(format!("application -status {id}")).contains(&text));
    assert_eq!(sandbox.rest(&format!("apps/{id}"))["app"]["diagnostics"], text);
    let json: Value = serde_json::from_str(&printed(format!("why {id} --json"))).unwrap();
    assert_eq!(json, sandbox.rest(&format!("apps/{id}/why"))["why"]);
    assert_eq!(json["reasons"][0]["cause"], "MASTERS_SHARE");
    assert_eq!(json["reasons"][0]["limit"]["memory-mb"], 128);

    printed(format!("application -kill {holder}"));
    second.finish().with_code(0);
    let ended = printed(format!("why {holder}"));
    assert!(ended.contains("is KILLED, with the final status KILLED.\n\n"), "{ended}");
    assert!(ended.contains("was killed by user"), "{ended}");
    finish(&mut sandbox.command("why application_1_0009")).with_code(255).saying("does not know");
}

#[test]
fn the_limit_on_waiting_fails_a_job_with_its_reason() {
    let sandbox = cluster(&["ironwool.resourcemanager.max-wait-ms=4000"]);
    let mut hog =
        Running::start(&mut sandbox.script("--name hog --memory 896", "echo up; await go"));
    assert_eq!(hog.line(), "up");
    finish(&mut sandbox.command("run -- true"))
        .with_code(1)
        .saying("(ironwool.resourcemanager.max-wait-ms).\nironwool: The master waits for ")
        .saying(&format!("In its way: {}", sandbox.id_of("hog")));
    sandbox.write("go", "");
    hog.finish().with_code(0);
}
