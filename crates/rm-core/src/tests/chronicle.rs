use ironwool_model::*;

use super::rig::*;
use crate::{ContainerLife, MemoryUse};

fn life(rig: &mut Rig, id: ContainerId) -> ContainerLife {
    let lives = rig.call(|cluster| cluster.container_lives(&alice(), id.application(), 10));
    lives.unwrap().0.into_iter().find(|life| life.id == id).unwrap()
}

/// A heartbeat in which every container has this peak, and uses half of it.
fn beat_with_peak(rig: &mut Rig, peak_mb: u32) {
    let mut beat = rig.next_beat("a");
    for status in &mut beat.containers {
        let figures = [("MEMORY_USED_MB", peak_mb / 2), ("MEMORY_PEAK_MB", peak_mb)];
        status.attributes = figures.into_iter().map(|(name, mb)| (name, mb.to_string())).collect();
    }
    rig.node("a").response_id = rig.call(|cluster| cluster.heartbeat(beat)).orders.response_id;
}

#[test]
fn a_container_is_remembered_with_its_end_and_its_peak() {
    let mut rig = Rig::new(&["a"]);
    let attempt = rig.unmanaged();
    let [failing, killed] = rig.ask(attempt, 2).try_into().unwrap();
    assert!(!life(&mut rig, failing.id).has_started);
    rig.start(&failing);
    rig.start(&killed);
    beat_with_peak(&mut rig, 600);
    let memory = MemoryUse { used_mb: Some(300), peak_mb: Some(600) };
    assert_eq!(life(&mut rig, failing.id).memory, memory);

    rig.exit(&failing, ExitStatus(3));
    let ended = life(&mut rig, failing.id);
    assert_eq!((ended.exit_status, ended.ended), (Some(ExitStatus(3)), Some(rig.now.wall)));
    assert_eq!(ended.memory, MemoryUse { used_mb: None, ..memory });

    // The node has the last word on one that the ResourceManager ended first.
    rig.call(|cluster| cluster.kill(&alice(), "here", attempt.application, None)).unwrap();
    assert_eq!(life(&mut rig, killed.id).exit_status, None);
    rig.beat("a");
    beat_with_peak(&mut rig, 700);
    let ended = life(&mut rig, killed.id);
    assert_eq!(ended.exit_status, Some(ExitStatus::KILLED_BY_RESOURCE_MANAGER));
    assert_eq!(ended.memory.peak_mb, Some(700));
}

#[test]
fn a_short_list_has_the_containers_that_are_held_and_then_the_latest_ends() {
    let mut rig = Rig::new(&["a"]);
    let attempt = rig.unmanaged();
    let [held, first, last] = rig.ask(attempt, 3).try_into().unwrap();
    rig.exit(&first, ExitStatus::SUCCESS);
    rig.exit(&last, ExitStatus::SUCCESS);
    let found = rig.call(|cluster| cluster.container_lives(&alice(), attempt.application, 2));
    let (lives, known) = found.unwrap();
    assert_eq!((Vec::from_iter(lives.iter().map(|it| it.id)), known), (vec![held.id, last.id], 3));
}
