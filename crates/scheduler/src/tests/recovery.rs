//! What ran before a restart.

use super::rig::*;

fn adopt(rig: &mut Rig, app: AppKey, size: i64, is_master: bool) -> Option<AllocationKey> {
    let (node, size) = (rig.nodes[0], Resource::new(size * GB, 1));
    rig.adopt(app, node, &size, 0, -1, ExecutionType::Guaranteed, is_master)
}

#[test]
fn a_restored_application_runs_in_a_queue_that_takes_no_new_ones() {
    let (state, maximum_applications) = (QueueState::Stopped, Some(0));
    let closed = QueueDefinition { state, maximum_applications, ..queue("default", 1.0) };
    let mut rig = Rig::with(rules(), vec![closed], &[4]);
    let leaf = rig.find_leaf("default").unwrap();
    let app = rig.restore_application(ApplicationId::default(), "alice", leaf, 0);
    assert_eq!(rig.ask(app, &[any(1, 2)]).len(), 2);
}

#[test]
fn adopted_containers_count_even_past_the_size_of_their_node() {
    let mut rig = Rig::new(&[4]);
    let app = rig.app();
    let [small, large] = [2, 4].map(|size| adopt(&mut rig, app, size, false).unwrap());
    assert_eq!((rig.ask(app, &[any(1, 9)]), rig.used_gb(app)), (vec![], 6));
    rig.release(small);
    assert_eq!(rig.pass(), []);
    rig.release(large);
    assert_eq!(rig.pass().len(), 4);
    rig.remove_application(app);
    assert_eq!(adopt(&mut rig, app, 1, false), None);
}

#[test]
fn an_adopted_master_takes_its_share_and_ends_the_ask_for_another() {
    let default = QueueDefinition { masters_share: 0.25, ..queue("default", 1.0) };
    let mut rig = Rig::with(rules(), vec![default], &[8]);
    let [old, new] = [(); 2].map(|()| rig.app());
    rig.ask_for_master(old, &[any(2, 1)], &[]).unwrap();
    adopt(&mut rig, old, 2, true);
    assert_eq!(rig.master(new, 1), []);
    rig.clear_asks(old, false);
    assert_eq!(apps(&rig.pass()), [new]);
}
