//! The status of an application's logs.

use ironwool_model::LogAggregationStatus::*;
use ironwool_model::*;

use super::rig::*;
use crate::Config;

fn aggregating() -> Config {
    Config { log_status_timeout: Some(60 * SECOND), ..config() }
}

/// An application that has a grant on each of the nodes `a` and `b`, and has started the first.
fn running() -> (Rig, ApplicationId, Container) {
    let mut rig = Rig::with(aggregating(), &["a", "b"]);
    let attempt = rig.unmanaged();
    let grants = rig.ask(attempt, 8);
    let on = |host| grants.iter().find(|grant| &*grant.node.host == host).unwrap().clone();
    rig.start(&on("a"));
    (rig, attempt.application, on("b"))
}

impl Rig {
    fn say(
        &mut self,
        host: &str,
        application: ApplicationId,
        status: LogAggregationStatus,
    ) -> LogAggregationStatus {
        let log_reports =
            vec![LogAggregationReport { application, status, diagnostics: String::new() }];
        let beat = Heartbeat { log_reports, ..self.next_beat(host) };
        self.node(host).response_id =
            self.call(|cluster| cluster.heartbeat(beat)).orders.response_id;
        self.upload(application)
    }

    fn upload(&mut self, id: ApplicationId) -> LogAggregationStatus {
        self.report(id).log_aggregation_status.unwrap()
    }

    fn end(&mut self, id: ApplicationId) {
        self.call(|cluster| cluster.kill(&alice(), "a test", id, None)).unwrap();
        self.beat("a");
    }
}

#[test]
fn the_status_is_final_once_every_node_with_logs_has_reported_and_outlives_a_restart() {
    for last in [Succeeded, Failed] {
        let (mut rig, id, second) = running();
        rig.start(&second);
        assert_eq!(rig.upload(id), NotStarted);
        assert_eq!(rig.say("a", id, Running), Running);
        assert_eq!(rig.say("b", id, RunningWithFailure), RunningWithFailure);
        assert_eq!(rig.say("b", id, Running), RunningWithFailure);
        rig.end(id);
        rig.beat("b");
        assert_eq!(rig.say("b", id, last), Running);
        assert_eq!(rig.say("a", id, Succeeded), last);
        assert_eq!(rig.say("a", id, Running), last);
        rig.restart(aggregating());
        assert_eq!(rig.upload(id), last);
    }
}

#[test]
fn a_node_with_a_grant_is_waited_for_only_if_its_next_heartbeat_shows_a_container() {
    for (was_started, expected) in [(false, Succeeded), (true, Running)] {
        let (mut rig, id, second) = running();
        rig.end(id);
        assert_eq!(rig.say("a", id, Succeeded), Running);
        rig.node("b").containers.extend(was_started.then_some((second.id, None)));
        rig.beat("b");
        assert_eq!(rig.upload(id), expected);
    }
}

#[test]
fn a_node_that_never_reports_makes_the_status_time_out() {
    let (mut rig, id, _) = running();
    rig.wait(100 * SECOND);
    rig.end(id);
    rig.wait(59 * SECOND);
    assert_eq!(rig.upload(id), NotStarted);
    rig.wait(SECOND);
    assert_eq!(rig.say("a", id, Succeeded), TimedOut);
}

#[test]
fn after_a_restart_the_status_waits_for_the_nodes_to_repeat_their_reports() {
    let (mut rig, id, second) = running();
    rig.exit(&second, ExitStatus::SUCCESS);
    rig.end(id);
    rig.restart(aggregating());
    for (host, said, expected) in [("a", Succeeded, Running), ("b", Failed, Failed)] {
        let log_reports = vec![LogAggregationReport {
            application: id,
            status: said,
            diagnostics: String::new(),
        }];
        let node = NodeRegistration {
            id: node_id(host),
            capacity: gigabytes(4),
            log_reports,
            ..Default::default()
        };
        rig.call(|cluster| cluster.register_node(node, DEFAULT_RACK.into()));
        rig.node(host).response_id = 0;
        rig.nodes.iter_mut().for_each(|(node, fake)| fake.silent = &*node.host > host);
        rig.wait(SECOND);
        assert_eq!(rig.upload(id), expected);
    }
}
