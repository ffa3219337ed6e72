//! When folders go.

use std::time::Duration;

use ironwool_model::*;
use ironwool_nm_core::ApplicationStage;

use crate::bench::*;

#[test]
fn work_goes_with_the_container_files_with_the_application_and_logs_after_the_retention() {
    let mut bench = Bench::new();
    bench.start(1, command("job")).start(2, command("job"));
    assert_eq!(bench.exit(1, 0).wait(9999).removals(), ["work 1"]);
    assert_eq!(bench.forget_effects().finish_application(0).effects(), ["stop 2"]);
    assert_eq!(bench.removals(), NOTHING);
    assert_eq!(bench.die(2).effects(), ["2 ended -107"]);
    assert_eq!(bench.wait(3599).removals(), ["work 2", "app 0"]);

    let kept = bench.node.application(application(0)).unwrap();
    assert_eq!((&*kept.user, kept.stage), ("alice", ApplicationStage::Finished));
    assert_eq!(bench.wait(1).removals(), ["logs 0"]);
    assert_eq!(bench.node.application(application(0)), None);
}

#[test]
fn an_applications_folder_stays_while_a_download_writes_to_it() {
    let mut bench = Bench::new();
    bench.start(1, needing(Visibility::Application, &["a"]));
    assert_eq!(bench.finish_application(0).removals(), ["work 1"]);
    assert_eq!(bench.deliver(1, 1).removals(), ["app 0"]);
}

#[test]
fn a_container_that_comes_after_its_applications_end_never_runs() {
    let mut bench = Bench::new();
    bench.start(1, command("job")).exit(1, 0).finish_application(0).forget_effects();
    assert_eq!(bench.start(2, command("job")).effects(), ["2 ended -107"]);
    assert_eq!(bench.order(NodeOrders::default()).node.containers(), []);
    assert_eq!(bench.node.applications(), []);
}

#[test]
fn the_debug_delay_postpones_every_deletion_or_forbids_it() {
    let mut bench = Bench::with(|config| config.delete_delay = Some(Duration::from_secs(60)));
    bench.start(1, command("job")).exit(1, 0).finish_application(0);
    assert_eq!(bench.wait(59).removals(), NOTHING);
    assert_eq!(bench.wait(1).removals(), ["work 1", "app 0"]);

    let mut bench = Bench::with(|config| config.delete_delay = None);
    bench.start(1, command("job")).exit(1, 0).finish_application(0);
    assert_eq!(bench.wait(99_999).removals(), NOTHING);
    assert_eq!(bench.node.next_deadline(), None);
}
