//! What the node keeps and says stays bounded, however much has run on it.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use ironwool_model::*;
use ironwool_nm_core::*;

use crate::bench::*;

fn uploading() -> Bench {
    Bench::with(|config| {
        config.aggregation = Some(AggregationConfig::default());
        config.diagnostics_limit_bytes = 1 << 20;
    })
}

/// The bench's own steps check the whole state each time, which is too slow for so many.
fn start(bench: &mut Bench, container: ContainerId) {
    let grant = ContainerTokenIdentifier { container, ..bench.grant(1, 1) };
    let caller = NodeTokenIdentifier { attempt: container.attempt, ..bench.caller(1) };
    bench.node.start(&caller, grant, command("job")).unwrap();
    bench.node.take_effects();
    bench.node.handle_prepared(container, Ok(()));
}

fn end(bench: &mut Bench, container: ContainerId, code: i32, details: String) {
    let end = ProcessEnd { details, ..ProcessEnd::new(code, ProcessEndCause::Finished) };
    bench.node.handle_exit(container, &end);
}

fn answer(bench: &mut Bench, orders: NodeOrders) -> (Heartbeat, Vec<Effect>) {
    let heartbeat = bench.node.heartbeat(0);
    bench.node.handle_orders(orders);
    (heartbeat, bench.node.take_effects())
}

/// Four at a time, which end out of order.
fn run(bench: &mut Bench, numbers: RangeInclusive<i64>) {
    for first in numbers.step_by(4) {
        let ids = [0, 1, 2, 3].map(|offset| id(1).attempt.container(first + offset));
        ids.into_iter().for_each(|id| start(bench, id));
        [2, 0, 3, 1].into_iter().for_each(|index| end(bench, ids[index], 0, String::new()));
        answer(bench, NodeOrders { forget: ids.into(), ..Default::default() });
    }
}

#[test]
fn a_long_series_of_containers_leaves_no_more_than_a_short_one() {
    let mut bench = uploading();
    // Its text shows every entry of every collection. Only the digits of numbers may grow.
    let size =
        |value: &dyn std::fmt::Debug| format!("{value:?}").replace(char::is_numeric, "").len();
    let sizes = |Bench { node, .. }: &Bench| {
        [size(node), size(&Vec::from_iter(node.records())), size(&node.registration())]
    };
    run(&mut bench, 1..=1000);
    let before = sizes(&bench);
    run(&mut bench, 1001..=20_000);
    assert_eq!(sizes(&bench), before);

    let finished_applications = vec![application(0)];
    let (_, effects) =
        answer(&mut bench, NodeOrders { finished_applications, ..Default::default() });
    let uploaded = effects.into_iter().find_map(|effect| match effect {
        Effect::Upload(upload) => Some(upload.containers),
        _ => None,
    });
    assert!(uploaded.unwrap().iter().map(|(id, _)| id.number).eq(1..=20_000));
}

#[test]
fn containers_that_ended_alike_are_told_apart_from_others_after_a_restart() {
    let mut bench = uploading();
    for number in [1, 2, 3, 4, 5, 7] {
        bench.start(number, command("job"));
    }
    bench.exit(3, 0).exit(1, 0).exit(2, 0).exit(4, 1).exit(7, 1).restart().rejoin().exit(5, 1);
    let effects = bench.finish_application(0).effects();
    let upload = "logs: last [1 ended, 2 ended, 3 ended, 4 ended, 5 ended, 7 ended]";
    assert!(effects.iter().any(|effect| effect == upload), "{effects:?}");
}

#[test]
fn ends_that_do_not_fit_a_heartbeat_come_whole_in_the_next_ones() {
    let mut bench = uploading();
    let details = "x".repeat(500_000);
    for number in 1..=30 {
        start(&mut bench, id(number));
        end(&mut bench, id(number), 1, details.clone());
    }
    let known = bench.node.registration().containers;
    assert_eq!(known.len(), 30);
    assert!(known.iter().map(|it| it.diagnostics.len()).sum::<usize>() <= 4 << 20);

    let mut waiting = BTreeSet::from_iter((1..=30).map(id));
    for _ in 0..4 {
        let statuses = answer(&mut bench, NodeOrders::default()).0.containers;
        // One that is missing would be taken for lost.
        assert_eq!(BTreeSet::from_iter(statuses.iter().map(|status| status.id)), waiting);
        assert!(statuses.iter().map(|it| it.diagnostics.len()).sum::<usize>() <= 4 << 20);
        for status in statuses.iter().filter(|status| status.state == ContainerState::Complete) {
            assert!(status.diagnostics.contains(&details) && waiting.remove(&status.id));
        }
    }
    assert_eq!(waiting.len(), 0);
}

#[test]
fn past_a_thousand_failed_uploads_the_oldest_logs_are_deleted() {
    let mut bench = uploading();
    for number in 0..1002 {
        let (id, finished_applications) = (id(number * 100), vec![application(number as i32)]);
        start(&mut bench, id);
        end(&mut bench, id, 0, String::new());
        bench.node.handle_orders(NodeOrders { finished_applications, ..Default::default() });
        bench.node.handle_uploaded(id.application(), UploadOutcome::Failed("no room".to_owned()));
    }
    let reports = [0, 1].map(|_| answer(&mut bench, NodeOrders::default()).0.log_reports.len());
    assert_eq!(reports, [1000, 2]);

    bench.node.advance(bench.now + std::time::Duration::from_secs(3600));
    let removed = bench.node.take_effects().into_iter().filter_map(|effect| match effect {
        Effect::Remove(Removal::Logs(id)) => Some(id.number),
        _ => None,
    });
    assert_eq!(Vec::from_iter(removed), [0, 1]);
    let is_kept = |number| bench.node.uploads_logs_of(application(number));
    assert_eq!([1, 2].map(is_kept), [false, true]);
}
