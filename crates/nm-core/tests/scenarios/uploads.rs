//! When logs are uploaded, when they may go, and what the ResourceManager hears.

use std::time::Duration;

use ironwool_model::*;
use ironwool_nm_core::*;

use crate::bench::*;

const POLICIES: &str = "org.apache.hadoop.yarn.server.nodemanager.containermanager.logaggregation";

/// Containers 1, a master, and 2 run. The site rolls every minute, and tries three times.
fn running(wishes: LogAggregationContext) -> Bench {
    let mut bench = Bench::with(|config| {
        config.aggregation = Some(AggregationConfig {
            roll_interval: Some(Duration::from_secs(60)),
            retries: 2,
            local_cleanup: true,
            ..AggregationConfig::default()
        });
    });
    for number in [1, 2] {
        let (is_master, log_aggregation) = (number == 1, Some(wishes.clone()));
        let grant =
            ContainerTokenIdentifier { is_master, log_aggregation, ..bench.grant(number, 100) };
        bench.try_start(grant, command("job")).unwrap();
    }
    bench
}

fn rolling() -> LogAggregationContext {
    LogAggregationContext { rolled_include_pattern: Some("log".into()), ..Default::default() }
}

fn stored(bookmark: &str) -> UploadOutcome {
    UploadOutcome::Stored { bookmark: bookmark.into() }
}

fn failed() -> UploadOutcome {
    UploadOutcome::Failed("no room".to_owned())
}

impl Bench {
    fn uploaded(&mut self, outcome: UploadOutcome) -> &mut Self {
        self.node.handle_uploaded(application(0), outcome);
        self
    }

    fn uploads(&mut self) -> Vec<String> {
        self.effects()
            .iter()
            .filter_map(|effect| effect.strip_prefix("logs: "))
            .map(str::to_owned)
            .collect()
    }

    fn log_removals(&mut self) -> Vec<String> {
        self.removals().into_iter().filter(|removal| removal.starts_with("logs")).collect()
    }

    fn end_all(&mut self) -> &mut Self {
        self.exit(1, 0).exit(2, 0).forget_effects().finish_application(0)
    }
}

#[test]
fn logs_go_up_when_the_last_container_is_gone_and_leave_when_nobody_reads_them() {
    let mut bench = running(LogAggregationContext::default());
    assert_eq!(bench.wait(600).exit(1, 0).finish_application(0).uploads(), ["note"]);
    assert_eq!(bench.die(2).uploads(), ["last [1 ended, 2 ended]"]);
    bench.node.release_logs(application(0));
    assert_eq!(bench.wait(9000).uploaded(stored("")).uploads(), ["SUCCEEDED"]);
    assert_eq!(bench.log_removals(), NOTHING);

    bench.node.release_logs(application(0));
    assert_eq!(bench.log_removals(), ["logs of [1, 2]"]);
    assert_eq!(bench.node.application(application(0)), None);
}

#[test]
fn a_report_is_in_one_heartbeat_and_in_any_later_registration() {
    let mut bench = running(LogAggregationContext::default());
    bench.end_all().uploaded(stored(""));
    let reports = bench.node.heartbeat(0).log_reports;
    assert_eq!(
        Vec::from_iter(reports.iter().map(|report| report.status)),
        [LogAggregationStatus::Succeeded]
    );
    assert_eq!(
        (bench.node.heartbeat(1).log_reports, bench.node.registration().log_reports),
        (vec![], reports)
    );
}

#[test]
fn a_failed_upload_is_tried_again_after_growing_pauses_and_its_logs_are_never_deleted() {
    let mut bench = running(LogAggregationContext::default());
    bench.end_all().forget_effects();
    for pause in [1, 2] {
        assert_eq!(
            bench.uploaded(failed()).wait(pause - 1).uploads(),
            ["RUNNING_WITH_FAILURE no room"]
        );
        assert_eq!(bench.wait(1).uploads(), ["last [1 ended, 2 ended]"]);
    }
    assert_eq!(bench.uploaded(failed()).wait(9000).uploads(), ["FAILED no room"]);
    assert_eq!(bench.log_removals(), [""; 0]);
    assert!(bench.node.application(application(0)).is_some(), "the logs have lost their owner");
}

#[test]
fn logs_whose_upload_is_refused_get_the_ordinary_retention() {
    let mut bench = running(LogAggregationContext::default());
    bench.end_all().forget_effects().uploaded(UploadOutcome::Refused("bad pattern".to_owned()));
    assert_eq!(
        (bench.wait(3599).uploads(), bench.log_removals()),
        (vec!["FAILED bad pattern".into()], vec![])
    );
    assert_eq!(bench.wait(1).log_removals(), ["logs 0"]);
}

#[test]
fn rolling_uploads_never_overlap_and_each_begins_where_the_last_success_ended() {
    let mut bench = running(rolling());
    assert_eq!(bench.exit(2, 0).wait(60).wait(600).uploads(), ["note", "roll [1, 2 ended]"]);
    assert_eq!(
        bench.uploaded(stored("at 5")).wait(60).uploads(),
        ["RUNNING", "roll [1, 2 ended] at 5"]
    );
    assert_eq!(bench.exit(1, 0).finish_application(0).uploads(), NOTHING);
    assert_eq!(bench.uploaded(failed()).uploads()[1], "last [1 ended, 2 ended] at 5");
    assert_eq!(bench.uploaded(stored("")).wait(600).uploads(), ["SUCCEEDED"]);
}

#[test]
fn an_applications_policy_chooses_the_containers_and_an_unknown_one_is_reported() {
    let with = |class: &str| {
        running(LogAggregationContext { policy_class: Some(class.into()), ..Default::default() })
    };
    let mut bench = with(&format!("{POLICIES}.AMOnlyLogAggregationPolicy"));
    assert_eq!(bench.end_all().uploads(), ["last [1 ended]"]);
    let told = with("com.example.Mine").end_all().uploaded(stored("")).uploads();
    assert_eq!(told[0], "last [1 ended, 2 ended]");
    assert!(told[1].starts_with("SUCCEEDED") && told[1].contains("com.example.Mine"), "{told:?}");
}

#[test]
fn a_shutdown_cuts_a_pause_short_and_tries_once() {
    for (outcome, report, removals) in
        [(stored(""), "SUCCEEDED", 1), (failed(), "FAILED no room", 0)]
    {
        let mut bench = running(LogAggregationContext::default());
        bench.end_all().uploaded(failed()).forget_effects().node.shut_down();
        assert!(bench.node.has_logs_to_upload());
        assert_eq!(bench.uploaded(outcome).uploads(), ["last [1 ended, 2 ended]", report]);
        assert_eq!(
            (bench.node.has_logs_to_upload(), bench.log_removals().len()),
            (false, removals)
        );
    }
}

#[test]
fn fresh_tokens_serve_their_own_applications_downloads_and_uploads_and_no_container() {
    let mut bench = running(LogAggregationContext::default());
    let fresh = |number, text: &'static str| NodeOrders {
        fresh_tokens: vec![(application(number), Secret(text.into()))],
        token_sequence: 7,
        ..NodeOrders::default()
    };
    // As after a restart of the ResourceManager, the second list lacks the first application.
    bench.order(fresh(0, "mine")).order(fresh(1, "another's"));
    assert_eq!(bench.node.heartbeat(0).token_sequence, 7);
    let (caller, grant) = (bench.caller(0), bench.grant(3, 100));
    bench.node.start(&caller, grant, needing(Visibility::Application, &["file"])).unwrap();
    let download = bench.take_effects().into_iter().find_map(|effect| match effect {
        Effect::Download(download) => Some(download),
        _ => None,
    });
    let Download { file, tokens, fresh_tokens, .. } = download.unwrap();
    assert_eq!((tokens, fresh_tokens), (Secret::default(), Secret("mine".into())));

    bench.node.handle_downloaded(file, Err("it is gone".to_owned()));
    bench.exit(1, 0).exit(2, 0);
    assert_eq!(bench.node.heartbeat(0).uploading, []);
    let finished_applications = vec![application(0)];
    bench.node.handle_orders(NodeOrders { finished_applications, ..NodeOrders::default() });
    let is_upload = |it: &Effect| matches!(it, Effect::Upload(it) if it.fresh_tokens.0 == "mine");
    assert!(bench.take_effects().iter().any(is_upload));
    assert_eq!(bench.uploaded(failed()).node.heartbeat(0).uploading, [application(0)]);
    assert_eq!(bench.wait(600).uploaded(stored("")).node.heartbeat(0).uploading, []);
}
