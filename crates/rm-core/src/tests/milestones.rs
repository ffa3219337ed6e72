use ironwool_model::*;

use super::rig::*;
use crate::*;

fn told(rig: &mut Rig) -> Vec<String> {
    let describe = |milestone| match milestone {
        Milestone::Submitted { report, .. } => format!("submitted to {}", report.queue),
        Milestone::Launched(..) => "launched".to_owned(),
        Milestone::Changed(report, _) => format!("moved to {}", report.queue),
        Milestone::Ended(report) => format!("ended {}", report.state),
        Milestone::MasterRegistered(report, _) => format!("master {} is in", report.id.number),
        Milestone::AttemptEnded(report, status) => format!("attempt {} {status}", report.id.number),
        Milestone::ContainerEnded(report) => format!("container exits {}", report.exit_status),
    };
    rig.milestones.drain(..).map(describe).collect()
}

#[test]
fn each_step_of_an_application_is_told_once() {
    let site = Config { history: Some(HistoryScope::AllContainers), ..config() };
    let mut rig = Rig::with(site, &["a"]);
    let id = rig.submit(|_| {});
    let master = rig.run_master();
    assert_eq!(told(&mut rig), ["submitted to root.default", "launched", "master 1 is in"]);
    let task = rig.ask(id.attempt(1), 1).remove(0);
    rig.exit(&task, ExitStatus(3));
    rig.call(|cluster| cluster.move_application(&alice(), id, "other")).unwrap();
    assert_eq!(told(&mut rig), ["container exits 3", "moved to root.other"]);
    rig.exit(&master, ExitStatus(1));
    rig.run_master();
    assert_eq!(told(&mut rig), ["container exits 1", "attempt 1 UNDEFINED", "master 2 is in"]);
    rig.call(|cluster| cluster.kill(&alice(), "here", id, None)).unwrap();
    assert_eq!(told(&mut rig), ["container exits -100", "ended KILLED", "attempt 2 KILLED"]);

    rig.submit(|submission| submission.queue = Some("none".into()));
    assert_eq!(told(&mut rig), ["submitted to none", "ended FAILED"]);
}

#[test]
fn nothing_is_told_before_it_is_stored_and_tasks_are_left_out_on_request() {
    let mut rig = Rig::with(Config { history: Some(HistoryScope::Masters), ..config() }, &["a"]);
    let attempt = rig.unmanaged();
    told(&mut rig);
    let task = rig.ask(attempt, 1).remove(0);
    rig.exit(&task, ExitStatus(3));
    assert!(rig.milestones.is_empty());
    let kill = |cluster: &mut Cluster| cluster.kill(&alice(), "here", attempt.application, None);
    let _unanswered = rig.core.handle(rig.now, kill);
    rig.core.poll_batch().unwrap();
    while let Some(effect) = rig.core.poll_effect() {
        assert!(!matches!(effect, Effect::Publish(_)));
    }
}
