//! Counts what the simulated nodes and masters see.

use std::mem;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use hdrhistogram::Histogram;
use serde::Serialize;

const LONGEST_CALL_US: u64 = 3_600_000_000;

/// What happened in some span of time.
#[derive(Clone, Debug, Serialize)]
pub struct Figures {
    pub seconds: f64,
    /// Containers that masters have heard were granted.
    pub allocations: u64,
    /// Containers whose ends they have heard of.
    pub completions: u64,
    pub applications_finished: u64,
    /// How often the ResourceManager no longer knew a node.
    pub nodes_lost: u64,
    pub allocate: Latency,
    pub heartbeat: Latency,
}

/// From the start of a call to its decoded answer, so with any delay of the load's own process.
#[derive(Clone, Debug, Serialize)]
pub struct Latency {
    pub calls: u64,
    pub median_ms: f64,
    pub p99_ms: f64,
    pub longest_ms: f64,
}

pub(crate) struct Tally {
    time: Duration,
    pub(crate) allocations: u64,
    pub(crate) completions: u64,
    pub(crate) applications_finished: u64,
    pub(crate) nodes_lost: u64,
    pub(crate) allocate: Calls,
    pub(crate) heartbeat: Calls,
}

pub(crate) struct Calls(Histogram<u64>);

impl Calls {
    fn new() -> Self {
        Self(Histogram::new_with_max(LONGEST_CALL_US, 2).expect("these bounds are valid"))
    }

    pub(crate) fn add(&mut self, took: Duration) {
        self.0.saturating_record(took.as_micros().try_into().unwrap_or(u64::MAX));
    }

    fn latency(&self) -> Latency {
        let [median_ms, p99_ms, longest_ms] =
            [0.5, 0.99, 1.0].map(|quantile| self.0.value_at_quantile(quantile) as f64 / 1000.0);
        Latency { calls: self.0.len(), median_ms, p99_ms, longest_ms }
    }
}

impl Tally {
    fn new() -> Self {
        Self {
            time: Duration::ZERO,
            allocations: 0,
            completions: 0,
            applications_finished: 0,
            nodes_lost: 0,
            allocate: Calls::new(),
            heartbeat: Calls::new(),
        }
    }

    fn add(&mut self, other: &Self) {
        self.time += other.time;
        self.allocations += other.allocations;
        self.completions += other.completions;
        self.applications_finished += other.applications_finished;
        self.nodes_lost += other.nodes_lost;
        self.allocate.0 += &other.allocate.0;
        self.heartbeat.0 += &other.heartbeat.0;
    }

    fn figures(&self) -> Figures {
        Figures {
            seconds: self.time.as_secs_f64(),
            allocations: self.allocations,
            completions: self.completions,
            applications_finished: self.applications_finished,
            nodes_lost: self.nodes_lost,
            allocate: self.allocate.latency(),
            heartbeat: self.heartbeat.latency(),
        }
    }
}

pub(crate) struct Meter {
    is_open: AtomicBool,
    latest: Mutex<Tally>,
    /// With the time of the last look.
    total: Mutex<(Tally, Instant)>,
}

impl Meter {
    pub(crate) fn new() -> Self {
        let (latest, total) =
            (Mutex::new(Tally::new()), Mutex::new((Tally::new(), Instant::now())));
        Self { is_open: AtomicBool::new(false), latest, total }
    }

    /// Begins the load proper, and forgets the set-up.
    pub(crate) fn open(&self) {
        self.look();
        self.take_total();
        self.is_open.store(true, Ordering::Relaxed);
    }

    pub(crate) fn is_open(&self) -> bool {
        self.is_open.load(Ordering::Relaxed)
    }

    pub(crate) fn tally(&self) -> MutexGuard<'_, Tally> {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn look(&self) -> Figures {
        let (total, last_look) = &mut *self.total.lock().unwrap_or_else(PoisonError::into_inner);
        let mut latest = mem::replace(&mut *self.tally(), Tally::new());
        latest.time = mem::replace(last_look, Instant::now()).elapsed();
        total.add(&latest);
        latest.figures()
    }

    pub(crate) fn take_total(&self) -> Figures {
        let mut total = self.total.lock().unwrap_or_else(PoisonError::into_inner);
        mem::replace(&mut total.0, Tally::new()).figures()
    }
}
