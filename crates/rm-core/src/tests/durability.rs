use ironwool_model::*;

use super::rig::*;
use crate::Effect;

#[test]
fn a_master_is_launched_only_once_its_attempt_is_stored() {
    let mut rig = Rig::new(&["a"]);
    let submission = rig.submission();
    let answer = rig.core.handle(rig.now, |cluster| cluster.submit(&alice(), submission));
    let (batch, _) = rig.core.poll_batch().unwrap();
    assert_eq!(answer.until, Some(batch));
    let launches = |rig: &mut Rig| {
        let effects = std::iter::from_fn(|| rig.core.poll_effect());
        effects.filter(|effect| matches!(effect, Effect::LaunchMaster(_))).count()
    };
    assert_eq!(launches(&mut rig), 0);
    rig.core.handle_stored(batch);
    assert_eq!(launches(&mut rig), 1);
}

#[test]
fn nobody_hears_of_a_kill_before_it_is_stored() {
    let mut rig = Rig::new(&["a"]);
    let id = rig.submit(|_| {});
    let master = rig.run_master();
    let (now, beat) = (rig.now, rig.next_beat("a"));
    let killed = rig.core.handle(now, |cluster| cluster.kill(&alice(), "here", id, None)).until;
    assert!(killed.is_some());

    let token = MasterTokenIdentifier { attempt: master.id.attempt, key_id: 0 };
    let everything = ApplicationFilter::default();
    let others = [
        rig.core.handle(now, |cluster| cluster.application_view(&alice(), id)).until,
        rig.core.handle(now, |cluster| cluster.applications(&alice(), &everything, None)).until,
        rig.core.handle(now, |cluster| cluster.allocate(token, AllocateRequest::default())).until,
        rig.core.handle(now, |cluster| cluster.heartbeat(beat.clone())).until,
        rig.core.handle(now, |cluster| cluster.heartbeat(beat.clone())).until,
    ];
    assert_eq!(others, [killed; 5]);
}

#[test]
fn an_allocate_waits_for_no_record_of_another_application() {
    let mut rig = Rig::new(&["a"]);
    let attempt = rig.unmanaged();
    let releases = rig.ask(attempt, 4).iter().map(|container| container.id).collect();
    rig.submit(|_| {});
    let request = AllocateRequest { response_id: 1, releases, ..AllocateRequest::default() };
    let token = MasterTokenIdentifier { attempt, key_id: 0 };
    let answer = rig.core.handle(rig.now, |cluster| cluster.allocate(token, request));
    assert!(answer.value.is_ok() && answer.until.is_none());
    assert!(rig.core.poll_batch().is_some(), "the other application's master was granted");
}

#[test]
fn asks_and_grants_are_never_stored() {
    let mut rig = Rig::new(&["a"]);
    let attempt = rig.unmanaged();
    rig.records.clear();
    let containers = rig.ask(attempt, 2);
    rig.start(&containers[0]);
    rig.exit(&containers[0], ExitStatus::SUCCESS);
    rig.poll(attempt);
    assert_eq!(rig.records, []);
}
