//! The durations that a daemon records while it works.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use ironwool_hadoop_rpc::Served;
use prometheus::core::Collector;
use prometheus::proto::MetricFamily;
use prometheus::{Histogram, HistogramOpts, HistogramVec, IntCounterVec, Opts, Registry};

use crate::Readings;

const BUCKETS_SECONDS: [f64; 16] =
    [1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0];
/// Hadoop's averages are over the last period of this length, and alerts are tuned to that.
const AVERAGING_PERIOD: Duration = Duration::from_secs(10);
const NAMES_ARE_SOUND: &str = "metrics have valid names of their own";

/// One daemon's durations. Clones share them.
#[derive(Clone)]
pub struct Monitor(Arc<Shared>);

struct Shared {
    service: &'static str,
    started: SystemTime,
    registry: Registry,
    calls: HistogramVec,
    failures: IntCounterVec,
    /// By their numbers.
    ports: Mutex<BTreeMap<u16, Arc<Totals>>>,
    averages: Mutex<BTreeMap<String, Average>>,
}

#[derive(Default)]
struct Totals {
    calls: AtomicU64,
    microseconds: AtomicU64,
}

struct Average {
    since: Instant,
    count: u64,
    sum: f64,
    last: f64,
}

impl std::fmt::Debug for Monitor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Monitor({})", self.0.service)
    }
}

fn options(name: &str, help: &str) -> HistogramOpts {
    HistogramOpts::new(format!("ironwool_{name}"), help).buckets(BUCKETS_SECONDS.to_vec())
}

fn registered<C: Collector + Clone + 'static>(
    registry: &Registry,
    collector: prometheus::Result<C>,
) -> C {
    let collector = collector.expect(NAMES_ARE_SOUND);
    registry.register(Box::new(collector.clone())).expect(NAMES_ARE_SOUND);
    collector
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Monitor {
    /// `service` is the daemon's name in JMX.
    pub fn new(service: &'static str) -> Self {
        let (registry, labels) = (Registry::new(), ["port", "method"]);
        let calls = options("rpc_seconds", "From reading a call to having its answer.");
        let failures = Opts::new("ironwool_rpc_failures_total", "Calls that got an exception.");
        Self(Arc::new(Shared {
            service,
            started: SystemTime::now(),
            calls: registered(&registry, HistogramVec::new(calls, &labels)),
            failures: registered(&registry, IntCounterVec::new(failures, &labels)),
            registry,
            ports: Mutex::default(),
            averages: Mutex::default(),
        }))
    }

    /// Adds a histogram of seconds.
    ///
    /// # Panics
    /// If the name is taken or malformed.
    pub fn histogram(&self, name: &'static str, help: &'static str) -> Histogram {
        registered(&self.0.registry, Histogram::with_opts(options(name, help)))
    }

    /// What records the calls of an RPC port.
    pub fn rpc_observer(&self, port: &'static str, number: u16) -> impl Fn(Served) + use<> {
        let (shared, totals) =
            (self.0.clone(), locked(&self.0.ports).entry(number).or_default().clone());
        move |Served { method, took, failed }| {
            let labels = [port, method.method];
            shared.calls.with_label_values(&labels).observe(took.as_secs_f64());
            if failed {
                shared.failures.with_label_values(&labels).inc();
            }
            // Our own protocols wait for news on purpose, which would ruin the average.
            if !method.protocol.starts_with("ironwool.") {
                totals.calls.fetch_add(1, Relaxed);
                totals.microseconds.fetch_add(took.as_micros() as u64, Relaxed);
            }
        }
    }

    /// How often a method was called, and the recent average in milliseconds.
    pub fn rpc_rate(&self, port: &'static str, method: &'static str) -> (u64, f64) {
        self.rate(method, &self.0.calls.with_label_values(&[port, method]))
    }

    /// The same for any histogram, under a name for it.
    pub fn rate(&self, name: &str, histogram: &Histogram) -> (u64, f64) {
        let count = histogram.get_sample_count();
        (count, self.average(name, count, histogram.get_sample_sum() * 1e3))
    }

    /// Of what was added to the totals in this period, or else in the last one that added anything.
    fn average(&self, name: &str, count: u64, sum: f64) -> f64 {
        let mut averages = locked(&self.0.averages);
        let first = || Average { since: Instant::now(), count: 0, sum: 0.0, last: 0.0 };
        let average = averages.entry(name.to_owned()).or_insert_with(first);
        if count > average.count {
            average.last = (sum - average.sum).max(0.0) / (count - average.count) as f64;
        }
        if average.since.elapsed() >= AVERAGING_PERIOD {
            *average = Average { since: Instant::now(), count, sum, ..*average };
        }
        average.last
    }

    /// What any daemon has: its process and its ports.
    pub(crate) fn common_readings(&self) -> Readings {
        let mut readings = Readings::new(self.0.service);
        crate::process::read(&mut readings, self, self.0.started);
        for (number, totals) in locked(&self.0.ports).iter() {
            let (name, calls) = (format!("RpcActivityForPort{number}"), totals.calls.load(Relaxed));
            let average =
                self.average(&name, calls, totals.microseconds.load(Relaxed) as f64 / 1e3);
            readings
                .bean(&name)
                .attribute("tag.port", number.to_string())
                .attribute("RpcProcessingTimeNumOps", calls)
                .attribute("RpcProcessingTimeAvgTime", average)
                // A handler starts as soon as its call is read. All waiting counts as processing.
                .attribute("RpcQueueTimeNumOps", calls)
                .attribute("RpcQueueTimeAvgTime", 0.0)
                .attribute("CallQueueLength", 0);
        }
        readings
    }

    pub(crate) fn durations(&self) -> Vec<MetricFamily> {
        self.0.registry.gather()
    }

    /// The share of the machine's time that was not idle, over the recent period.
    pub(crate) fn load(&self, name: &str, all_ticks: u64, busy_ticks: u64) -> f64 {
        self.average(name, all_ticks, busy_ticks as f64)
    }
}
