//! The seeds that every change must pass.

use ironwool_sim::{Tally, simulate};

#[test]
fn the_fixed_seeds_pass_and_reach_what_is_hard() {
    let mut tally = Tally::default();
    for seed in 0..400 {
        tally.absorb(simulate(seed, false).unwrap_or_else(|violation| panic!("{violation}")));
    }
    for what in [
        "containers adopted by a ResourceManager",
        "processes adopted by a node",
        "ends told to masters",
        "leaders deposed",
        "nodes lost",
        "nodes that had to leave",
        "nodes that left when their work was done",
        "drains that outlived a leader",
        "records set aside",
        "writes that failed",
        "writes that were fenced",
        "overtaken calls served",
    ] {
        assert!(tally.0.contains_key(what), "there were no {what}");
    }
}

/// An overtaken registration hides a master, and attempts fail while their launches are held.
#[test]
fn seeds_with_rare_courses_pass() {
    for seed in [15_470, 20_223, 49_835, 64_662, 65_291] {
        simulate(seed, false).unwrap_or_else(|violation| panic!("{violation}"));
    }
}

#[test]
fn a_seed_takes_the_same_course_every_time() {
    for seed in 0..5 {
        assert_eq!(simulate(seed, false), simulate(seed, false));
    }
    assert_ne!(simulate(0, false), simulate(1, false));
}
