//! Each target on its seeds, damaged at random, from a fixed seed.

use std::cell::Cell;
use std::panic;
use std::sync::Once;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

thread_local! {
    static PANICS: Cell<usize> = const { Cell::new(0) };
}

/// A runtime catches the panics of its tasks, so they are counted where they begin.
fn count_panics() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            PANICS.set(PANICS.get() + 1);
            usual(panic);
        }));
    });
}

fn check(seeds: Vec<Vec<u8>>, run: fn(&[u8]), cases: u32) {
    count_panics();
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let changes = prop::collection::vec((any::<Index>(), any::<u8>(), 0..4), 0..5);
    let outcome = TestRunner::new(config).run(&(select(seeds), changes), |(mut input, changes)| {
        for (place, byte, how) in changes {
            match (place.index(input.len() + 1), how) {
                (place, _) if place == input.len() => input.push(byte),
                (place, 0) => input.insert(place, byte),
                (place, 1) => drop(input.remove(place)),
                (place, _) => input[place] = byte,
            }
        }
        PANICS.set(0);
        run(&input);
        prop_assert_eq!(PANICS.get(), 0);
        Ok(())
    });
    outcome.unwrap();
}

macro_rules! survives {
    ($($target:ident $cases:literal,)+) => {$(
        #[test]
        fn $target() {
            check(crate::$target::seeds(), crate::$target::run, $cases);
        }
    )+};
}

survives! {
    auth_to_local 1000,
    rpc 500,
    sasl 500,
    site_files 150,
    tfile 2000,
    tokens 2000,
    writables 2000,
}
