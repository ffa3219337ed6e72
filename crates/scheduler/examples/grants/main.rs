//! How many grants the scheduler makes in a second on one core, and whether that depends on the
//! cluster's size or on applications that cannot run. Run it as `cargo xtask bench scheduler`.
//!
//! A grant's cost includes its part of the ask, its delivery and its release. Time is the thread's
//! own processor time where the system tells it, so that other work on the machine counts less.

mod load;

use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{env, fs};

use load::{Load, Shape};

const FULL: Shape =
    Shape { nodes: 20_000, fan_out: [10, 10, 10], applications: 50_000, blocked: 0 };
const TENTH: Shape = Shape { nodes: 2_000, fan_out: [4, 5, 5], applications: 5_000, blocked: 0 };
const BLOCKED: Shape = Shape { blocked: 10_000, ..FULL };

const DEFAULT_ROUNDS: usize = 7;
const GRANTS_PER_ROUND: usize = 200_000;

fn main() -> ExitCode {
    let rounds = match env::args().nth(1).map(|rounds| rounds.parse()) {
        None => DEFAULT_ROUNDS,
        Some(Ok(rounds @ 1..)) => rounds,
        Some(_) => {
            eprintln!("Usage: cargo xtask bench scheduler [ROUNDS]");
            return ExitCode::from(2);
        }
    };
    let shapes = [TENTH, FULL, BLOCKED];
    let mut loads = shapes.map(Load::new);
    let mut costs = shapes.map(|_| Vec::new());
    // The loads take turns, so that a busy moment of the machine hits them alike.
    for _ in 0..rounds {
        for (load, costs) in loads.iter_mut().zip(&mut costs) {
            let watch = Stopwatch::start();
            let grants = load.run(GRANTS_PER_ROUND);
            costs.push(watch.elapsed().as_secs_f64() / grants as f64);
        }
    }

    println!(
        "Medians of {rounds} rounds of {GRANTS_PER_ROUND} grants, and the slowest and fastest round\n"
    );
    println!(" nodes  leaves  applications  blocked  full  containers  µs/grant  grants/s");
    for ((shape, load), costs) in shapes.iter().zip(&loads).zip(&mut costs) {
        costs.sort_by(f64::total_cmp);
        let Shape { nodes, applications, .. } = shape;
        let (leaves, blocked, (full, containers)) = (shape.leaves(), load.blocked(), load.state());
        let [fastest, median, slowest] = [0, rounds / 2, rounds - 1].map(|at| 1.0 / costs[at]);
        print!("{nodes:6}  {leaves:6}  {applications:12}  {blocked:7}  {:3.0}%  ", full * 100.0);
        println!(
            "{containers:10}  {:8.2}  {median:8.0} ({slowest:.0} to {fastest:.0})",
            1e6 / median
        );
    }
    let [tenth, full, blocked] = costs.map(|costs| costs[rounds / 2]);
    println!("\nAt full size a grant costs {:.2} times what it does at a tenth.", full / tenth);
    println!("Beside the blocked applications it costs {:.2} times as much.", blocked / full);
    ExitCode::SUCCESS
}

struct Stopwatch {
    wall: Instant,
    processor: Option<Duration>,
}

impl Stopwatch {
    #[expect(clippy::disallowed_methods, reason = "a benchmark needs a clock")]
    fn start() -> Self {
        Self { wall: Instant::now(), processor: processor_time() }
    }

    fn elapsed(&self) -> Duration {
        let both = processor_time().zip(self.processor);
        both.map_or_else(|| self.wall.elapsed(), |(now, then)| now - then)
    }
}

fn processor_time() -> Option<Duration> {
    let text = fs::read_to_string("/proc/thread-self/schedstat").ok()?;
    let nanoseconds = text.split(' ').next()?.parse().ok().filter(|time| *time > 0)?;
    Some(Duration::from_nanos(nanoseconds))
}
