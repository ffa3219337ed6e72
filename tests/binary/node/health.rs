//! The site's health scripts.

use std::fs;

use super::rig::*;

/// The script is the site's file `check`, which a test replaces.
async fn checked(more: &[(&str, &str)]) -> Rig {
    let settings = [
        ("health-checker.script.path", "/bin/sh"),
        ("health-checker.script.opts", "@/check,first,second word"),
        ("health-checker.interval-ms", "20"),
    ];
    Rig::new(&[&settings, more].concat()).await
}

fn set_script(rig: &Rig, text: &str) {
    fs::write(rig.path("next"), text).unwrap();
    fs::rename(rig.path("next"), rig.path("check")).unwrap();
}

#[tokio::test]
async fn a_line_that_starts_with_error_makes_the_node_unhealthy_unless_the_script_fails() {
    let rig = checked(&[]).await;
    set_script(&rig, "yes 'no ERROR here' | head -n 20000; printf 'ERROR %s|%s' \"$1\" \"$2\"");
    let health = rig.health_with("ERROR").await;
    assert_eq!((health.healthy, health.report.as_str()), (false, "ERROR first|second word"));

    set_script(&rig, "echo ERROR of a broken script; exit 7");
    assert!(rig.health_with("").await.healthy);
    assert!(rig.daemon.log().contains("exited with 7, so its verdict does not count"));
}

#[tokio::test]
async fn a_script_that_takes_too_long_is_killed_with_its_children() {
    let rig = checked(&[("health-checker.script.timeout-ms", "1000")]).await;
    let note = rig.path("child");
    set_script(&rig, &format!("sleep 600 & echo $! >>{note:?}; wait"));
    eventually("the script runs", async || note.metadata().is_ok_and(|it| it.len() > 0)).await;
    assert!(!rig.health_with("it ran for over 1s").await.healthy);
    set_script(&rig, "true");
    rig.health_with("").await;
    for child in fs::read_to_string(note).unwrap().lines() {
        eventually("its child is dead", async || !is_alive(child.parse().unwrap())).await;
    }
}

#[tokio::test]
async fn a_node_can_be_held_to_register_with_the_verdict_of_every_script() {
    let rig = Rig::new(&[
        ("health-checker.scripts", "absent,slow"),
        ("health-checker.absent.path", "@/absent"),
        ("health-checker.slow.path", "/bin/sh"),
        ("health-checker.slow.opts", "-c,sleep 0.3; echo ERROR late"),
        ("health-checker.run-before-startup", "true"),
    ])
    .await;
    let health = rig.rm.notes.borrow().registrations[0].health.clone().unwrap();
    assert_eq!((health.healthy, health.report.as_str()), (false, "ERROR late"));
    assert!(rig.daemon.log().contains("absent cannot be run"));
}
