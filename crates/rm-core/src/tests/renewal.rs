use std::mem;
use std::time::Duration;

use ironwool_model::*;

use super::rig::*;
use crate::*;

const HOUR: Duration = Duration::from_secs(3600);
const START: Timestamp = Timestamp(1_700_000_000_000);

/// Each byte of the credentials is a token: an upper-case one of HDFS, and `-` one without renewer.
fn read(context: &LaunchContext) -> Vec<JobToken> {
    context.tokens.0.iter().map(|name| job_token(*name)).collect()
}

fn job_token(name: u8) -> JobToken {
    let (kind, service) = ("KIND".to_owned(), "names:8020".to_owned());
    JobToken {
        token: Token { kind, service, identifier: vec![name].into(), ..Token::default() },
        is_hdfs: !name.is_ascii_lowercase(),
        is_renewable: name != b'-',
        maximum_expiry: START + 10 * HOUR,
    }
}

fn secure(successor_margin: Option<Duration>) -> Config {
    let rules = RenewalRules {
        read,
        successor_margin,
        supplies_missing: true,
        always_cancel: false,
        retry_interval: 60 * SECOND,
        max_retries: 2,
    };
    Config { renewal: Some(rules), ..config() }
}

impl Rig {
    fn submit_with(&mut self, tokens: &'static str, keep: bool) -> ApplicationId {
        self.submit(|submission| {
            submission.master.tokens = Secret(tokens.into());
            submission.keep_tokens_when_complete = keep;
        })
    }

    /// Answers the errands that are due, and names them.
    fn answer(&mut self, outcome: ErrandOutcome) -> Vec<String> {
        let name = |token: &Token| char::from(token.identifier[0]);
        let each = mem::take(&mut self.errands).into_iter().map(|errand| {
            self.call(|cluster| cluster.errand_done(errand.ticket, outcome.clone()));
            match &errand.chore {
                Chore::Renew(token) => format!("renew {}", name(token)),
                Chore::Cancel(token) => format!("cancel {}", name(token)),
                Chore::Obtain(service) => format!("obtain {service:?} for {}", errand.user),
            }
        });
        each.collect()
    }

    /// As an issuer whose tokens last for an hour.
    fn renew(&mut self) -> Vec<String> {
        self.answer(ErrandOutcome::Renewed((self.now.wall + HOUR).min(START + 10 * HOUR)))
    }

    fn kill_and_cancel(&mut self, id: ApplicationId) -> Vec<String> {
        self.call(|cluster| cluster.kill(&alice(), "here", id, None)).unwrap();
        self.answer(ErrandOutcome::Cancelled)
    }

    /// The reply's sequence number, and the names of the fresh tokens in it.
    fn beat_with(&mut self, token_sequence: i64) -> (i64, Vec<u8>) {
        let beat = Heartbeat { token_sequence, ..self.next_beat("a") };
        let reply = self.call(|cluster| cluster.heartbeat(beat));
        self.node("a").response_id = reply.orders.response_id;
        let all = reply.fresh_tokens.iter().flat_map(|all| all.iter());
        let names = all.flat_map(|(_, tokens)| tokens).map(|token| token.identifier[0]);
        (reply.orders.token_sequence, names.collect())
    }

    fn holds_nothing(&self) -> bool {
        self.core.inspect().renewals.is_empty()
    }
}

#[test]
fn a_token_is_renewed_before_the_master_starts_then_in_time_until_its_maximum() {
    let mut rig = Rig::with(secure(None), &["a"]);
    let id = rig.submit(|submission| {
        (submission.unmanaged, submission.keep_containers) = (true, true);
        submission.master.tokens = Secret("A-".into());
    });
    assert!(rig.register_master(id.attempt(1)).is_err());
    assert_eq!(rig.renew(), ["renew A"]);
    rig.register_master(id.attempt(1)).unwrap();
    let mut renewed_at = Vec::new();
    for quarter in 1..=44 {
        for _ in 0..3 {
            rig.wait(HOUR / 12);
            rig.poll(id.attempt(1));
        }
        renewed_at.extend(rig.renew().iter().map(|_| quarter));
    }
    assert_eq!(renewed_at, Vec::from_iter((3..=36).step_by(3)));
    assert_eq!(rig.kill_and_cancel(id), [""; 0], "it has lapsed, so there is nothing to cancel");
    assert!(rig.holds_nothing());
}

#[test]
fn a_silent_issuer_delays_only_the_application_that_holds_its_token_and_is_the_reason_given() {
    let mut rig = Rig::with(secure(None), &["a"]);
    let (stuck, other) = (rig.submit_with("A", false), rig.submit_with("", false));
    assert_eq!(rig.run_master().id.application(), other);
    for pause in [1, 2] {
        assert_eq!(rig.answer(ErrandOutcome::Failed("no answer".into())), ["renew A"]);
        let why = rig.call(|cluster| cluster.explain(&alice(), stuck)).unwrap().reasons.remove(0);
        assert_eq!(why.cause, Cause::Tokens);
        assert!(why.summary.contains("names:8020") && why.summary.ends_with("no answer"));
        rig.wait(pause * SECOND);
    }
    rig.answer(ErrandOutcome::Failed("no answer".into()));
    let report = rig.report(stuck);
    assert_eq!(report.state, ApplicationState::Failed);
    assert!(report.diagnostics.ends_with("no answer") && rig.launches.is_empty());
}

#[test]
fn a_token_that_its_issuer_refuses_fails_a_new_application_and_is_never_cancelled() {
    let mut rig = Rig::with(secure(Some(HOUR)), &["a"]);
    let refused = rig.submit_with("A", false);
    rig.answer(ErrandOutcome::Refused("wrong password".into()));
    assert_eq!(rig.report(refused).state, ApplicationState::Failed);
    assert!(rig.errands.is_empty() && rig.launches.is_empty());

    let killed = rig.submit_with("B", false);
    rig.errands.clear();
    assert_eq!(rig.kill_and_cancel(killed), [""; 0]);
    assert!(rig.holds_nothing());
}

#[test]
fn a_shared_token_is_renewed_once_and_ends_with_its_last_holder_as_its_first_has_chosen() {
    for (first_keeps, at_the_end) in [(false, &["cancel A"][..]), (true, &[])] {
        let mut rig = Rig::with(secure(None), &["a"]);
        let first = rig.submit_with("A", first_keeps);
        assert_eq!(rig.renew(), ["renew A"]);
        let second = rig.submit_with("A", !first_keeps);
        assert_eq!((rig.launches.len(), rig.errands.len()), (2, 0));
        assert_eq!(rig.kill_and_cancel(first), [""; 0]);
        assert_eq!(rig.kill_and_cancel(second), at_the_end);
        assert!(rig.holds_nothing());
    }
}

#[test]
fn a_cancellation_waits_until_the_applications_end_is_stored() {
    let mut rig = Rig::with(secure(None), &["a"]);
    let id = rig.submit_with("A", false);
    rig.renew();
    let _unanswered = rig.core.handle(rig.now, |cluster| cluster.kill(&alice(), "here", id, None));
    while let Some(effect) = rig.core.poll_effect() {
        assert!(!matches!(effect, Effect::Errand(_)));
    }
    rig.settle();
    assert_eq!(rig.answer(ErrandOutcome::Cancelled), ["cancel A"]);
}

#[test]
fn tokens_outlive_their_application_until_its_logs_are_uploaded_or_its_nodes_are_silent_on_them() {
    for is_reported in [true, false] {
        let site = Config { log_status_timeout: Some(EXPIRY * 2), ..secure(None) };
        let mut rig = Rig::with(site, &["a"]);
        let id = rig.submit_with("A", false);
        rig.renew();
        rig.run_master();
        assert_eq!(rig.kill_and_cancel(id), [""; 0]);
        rig.wait(EXPIRY - SECOND);
        let mut beat = Heartbeat { uploading: vec![id], ..rig.next_beat("a") };
        let status = LogAggregationStatus::Succeeded;
        let report = LogAggregationReport { application: id, status, diagnostics: String::new() };
        beat.log_reports.extend(is_reported.then_some(report));
        beat.uploading.retain(|_| !is_reported);
        rig.node("a").response_id = rig.call(|it| it.heartbeat(beat)).orders.response_id;
        if !is_reported {
            rig.wait(EXPIRY - SECOND);
            assert!(rig.errands.is_empty());
            rig.wait(SECOND);
        }
        assert_eq!(rig.answer(ErrandOutcome::Cancelled), ["cancel A"]);
        assert!(rig.holds_nothing());
    }
}

#[test]
fn after_a_restart_renewals_go_on_and_their_failures_end_no_application() {
    let mut rig = Rig::with(secure(None), &["a"]);
    let id = rig.submit_with("Ab", false);
    rig.renew();
    rig.run_master();
    rig.restart(secure(None));
    rig.register("a");
    for _ in 0..5 {
        assert_eq!(rig.answer(ErrandOutcome::Failed("down".into())), ["renew A", "renew b"]);
        rig.wait(16 * SECOND);
    }
    rig.renew();
    assert!(!rig.report(id).state.is_final());
    assert_eq!(rig.kill_and_cancel(id), ["cancel A", "cancel b"]);
}

#[test]
fn a_master_without_an_hdfs_token_starts_once_its_node_has_the_one_that_was_obtained() {
    let mut rig = Rig::with(secure(Some(HOUR)), &["a"]);
    let id = rig.submit_with("", true);
    assert_eq!(rig.answer(ErrandOutcome::Obtained(job_token(b'F'))), ["obtain None for alice"]);
    assert_eq!(rig.renew(), ["renew F"]);
    assert!(rig.call(|cluster| cluster.node_has_orders(&node_id("a"))));
    let (sequence, sent) = rig.beat_with(0);
    assert_eq!((sent, rig.launches.len()), (b"F".to_vec(), 0));
    assert_eq!(rig.beat_with(sequence), (sequence, Vec::new()));
    assert!(rig.launches[0].submission.master.tokens.0.is_empty(), "containers do not get it");
    assert_eq!(rig.kill_and_cancel(id), ["cancel F"]);
    assert!(rig.beat_with(0).1.is_empty() && rig.holds_nothing());
}

#[test]
fn only_an_hdfs_token_near_its_maximum_gets_a_successor_and_is_still_renewed_itself() {
    let mut rig = Rig::with(secure(Some(2 * HOUR)), &[]);
    rig.submit_with("Ab", false);
    rig.answer(ErrandOutcome::Renewed(START + 7 * HOUR));
    rig.wait(6 * HOUR);
    assert_eq!(rig.answer(ErrandOutcome::Renewed(START + 9 * HOUR)), ["renew A", "renew b"]);
    rig.wait(3 * HOUR);
    let renewals = rig.errands.split_off(1);
    let fresh = JobToken { maximum_expiry: START + 100 * HOUR, ..job_token(b'F') };
    let asked = rig.answer(ErrandOutcome::Obtained(fresh));
    assert_eq!(asked, ["obtain Some(\"names:8020\") for alice"]);
    rig.errands.extend(renewals);
    assert_eq!(rig.renew(), ["renew F", "renew A", "renew b"]);
    rig.wait(HOUR);
    assert_eq!(rig.renew(), ["renew F"]);
    rig.register("a");
    assert_eq!(rig.beat_with(0).1, b"F");
}

#[test]
fn a_token_that_has_lapsed_during_a_restart_is_replaced_and_a_refused_successor_makes_no_loop() {
    let mut rig = Rig::with(secure(Some(HOUR)), &[]);
    rig.submit_with("A", false);
    rig.renew();
    rig.restart(secure(Some(HOUR)));
    assert_eq!(rig.answer(ErrandOutcome::Refused("expired".into())), ["renew A"]);
    assert_eq!(rig.answer(ErrandOutcome::Obtained(job_token(b'F'))).len(), 1);
    assert_eq!(rig.answer(ErrandOutcome::Refused("not the renewer".into())), ["renew F"]);
    assert!(rig.errands.is_empty());
    rig.wait(60 * SECOND);
    assert!(matches!(rig.errands[..], [Errand { chore: Chore::Obtain(_), .. }]));
}

#[test]
fn whatever_issuers_answer_no_token_in_use_is_cancelled_and_nothing_is_kept_after_the_end() {
    for seed in 0..30 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut rig = Rig::with(secure(Some(9 * HOUR)), &[]);
        let mut brought = Vec::new();
        for step in 0..60 {
            let tokens = ["", "A", "AB", "b-", "Bb"][random.usize(..5)];
            match random.u8(..8) {
                0 | 1 => brought.push((rig.submit_with(tokens, random.bool()), tokens)),
                2 if !brought.is_empty() => {
                    let id = brought[random.usize(..brought.len())].0;
                    rig.call(|cluster| cluster.kill(&alice(), "here", id, None)).unwrap();
                }
                3 => rig.wait(random.u32(..3000) * SECOND),
                _ if rig.errands.is_empty() => {}
                _ => {
                    let errand = rig.errands.swap_remove(random.usize(..rig.errands.len()));
                    let outcome = match (random.u8(..6), errand.chore) {
                        (0, _) => ErrandOutcome::Failed(String::new()),
                        (1, _) => ErrandOutcome::Refused(String::new()),
                        (_, Chore::Obtain(_)) => ErrandOutcome::Obtained(job_token(128 + step)),
                        _ => ErrandOutcome::Renewed(rig.now.wall + HOUR),
                    };
                    rig.call(|cluster| cluster.errand_done(errand.ticket, outcome));
                }
            }
            brought.retain(|(id, _)| !rig.report(*id).state.is_final());
            for errand in rig.errands.extract_if(.., |it| matches!(it.chore, Chore::Cancel(_))) {
                let Chore::Cancel(token) = errand.chore else { unreachable!() };
                let holds = |(_, it): &(_, &str)| it.as_bytes().contains(&token.identifier[0]);
                // A holder whose hold a refusal has ended does not count.
                let holders = brought.iter().filter(|it| holds(it) && it.0 > errand.application);
                assert_eq!(holders.count(), 0, "seed {seed}");
            }
        }
        brought.into_iter().for_each(|(id, _)| drop(rig.kill_and_cancel(id)));
        assert!(rig.holds_nothing(), "seed {seed}");
    }
}
