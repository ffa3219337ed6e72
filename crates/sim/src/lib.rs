//! A whole cluster on a virtual clock, under faults that one seed chooses.
//!
//! The cores of the ResourceManager and the nodes, the scheduler and both record formats are the
//! real ones. Their drivers, the network, the store, processes, masters and clients are models.
//!
//! A seed picks a `site` and a `weather`. While the storm lasts, `faults` strike. Then all is mended,
//! and every application must end and leave nothing behind. The `witness` sees every step, knows
//! what really happened, and holds the daemons to each [`Invariant`].

/// Prints a line of the trace, if one was asked for.
macro_rules! trace {
    ($world:expr, $($words:tt)*) => {
        if $world.is_traced {
            println!("{:>7} {}", $world.now, format_args!($($words)*));
        }
    };
}

mod client;
mod election;
mod faults;
mod manager;
mod master;
mod messages;
mod network;
mod node;
mod operator;
mod processes;
mod site;
mod store;
mod witness;
mod world;

use std::collections::BTreeMap;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use world::World;

/// What must hold, whatever happens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Invariant {
    /// No grant takes a node or a queue over its limit, and no container stays larger than booked.
    Limits,
    /// No container or master starts twice, runs without an owner, or is killed without a cause.
    Ownership,
    /// Every container's end reaches its master, with its true status.
    Completions,
    /// Nothing that was acknowledged is lost.
    Acknowledged,
    /// Only the latest leader writes and answers, and each has an epoch of its own.
    OneLeader,
    /// When faults stop, every application ends and nothing is left of it.
    Progress,
    /// No code panics.
    NoPanic,
}

/// The first thing that went wrong under a seed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    pub seed: u64,
    pub invariant: Invariant,
    pub at_ms: i64,
    pub what: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seed, invariant, at_ms, what } = self;
        writeln!(f, "Seed {seed} breaks {invariant:?} at {at_ms} ms: {what}")?;
        write!(f, "Replay it with: cargo xtask sim --replay {seed}")
    }
}

/// How often each notable thing has happened, which shows what a run has covered.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally(pub BTreeMap<&'static str, u64>);

impl Tally {
    /// Adds another's counts.
    pub fn absorb(&mut self, other: Self) {
        other.0.into_iter().for_each(|(what, times)| self.add(what, times));
    }

    fn add(&mut self, what: &'static str, times: u64) {
        *self.0.entry(what).or_default() += times;
    }
}

/// Runs one seed to its end. With `is_traced`, prints every step.
pub fn simulate(seed: u64, is_traced: bool) -> Result<Tally, Violation> {
    let mut world = World::new(seed, is_traced);
    if let Err(panic) = catch_unwind(AssertUnwindSafe(|| world.run())) {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
        world.violate(Invariant::NoPanic, text.to_owned());
    }
    world.violation.map_or(Ok(world.tally), Err)
}
