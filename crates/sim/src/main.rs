//! The simulator's command line, which `cargo xtask sim` builds and runs.

use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use ironwool_sim::{Tally, simulate};

const USAGE: &str = "\
Usage: cargo xtask sim [OPTIONS]

  --seeds N      Run N seeds. The default is 10000, or no limit with --seconds.
  --seconds N    Start no seed after N seconds.
  --from SEED    The first seed. The default is 0.
  --threads N    The default is one for each core.
  --replay SEED  Run this one seed, and print every step.";

/// A run stops after this many seeds have failed.
const MAX_FAILURES: u64 = 10;

#[derive(Default)]
struct Options {
    seeds: Option<u64>,
    seconds: Option<u64>,
    from: Option<u64>,
    threads: Option<u64>,
    replay: Option<u64>,
}

fn main() -> ExitCode {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    if arguments.iter().any(|argument| argument == "--help" || argument == "-h") {
        println!("{USAGE}");
        return ExitCode::SUCCESS;
    }
    let has_passed = match parse(&arguments) {
        Ok(Options { replay: Some(seed), .. }) => replay(seed),
        Ok(options) => search(&options),
        Err(why) => {
            eprintln!("{why}\n\n{USAGE}");
            return ExitCode::from(2);
        }
    };
    if has_passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn parse(arguments: &[String]) -> Result<Options, String> {
    let mut options = Options::default();
    for pair in arguments.chunks(2) {
        let flag = &pair[0];
        let option = match flag.as_str() {
            "--seeds" => &mut options.seeds,
            "--seconds" => &mut options.seconds,
            "--from" => &mut options.from,
            "--threads" => &mut options.threads,
            "--replay" => &mut options.replay,
            _ => return Err(format!("There is no option {flag}")),
        };
        let number = pair.get(1).and_then(|text| text.parse().ok());
        *option = Some(number.ok_or_else(|| format!("{flag} takes a whole number"))?);
    }
    Ok(options)
}

fn replay(seed: u64) -> bool {
    let outcome = simulate(seed, true);
    match &outcome {
        Ok(_) => println!("Seed {seed} passes."),
        Err(violation) => println!("{violation}"),
    }
    outcome.is_ok()
}

fn search(options: &Options) -> bool {
    let began = Instant::now();
    let time = options.seconds.map_or(Duration::MAX, Duration::from_secs);
    let seeds = options.seeds.unwrap_or(if options.seconds.is_some() { u64::MAX } else { 10_000 });
    let first = options.from.unwrap_or(0);
    let cores = thread::available_parallelism().map_or(1, |cores| cores.get() as u64);
    let [taken, passed, failed] = [0; 3].map(AtomicU64::new);
    let work = || {
        let mut tally = Tally::default();
        while began.elapsed() < time
            && failed.load(Relaxed) < MAX_FAILURES
            && let number = taken.fetch_add(1, Relaxed)
            && number < seeds
        {
            match simulate(first.wrapping_add(number), false) {
                Ok(counts) => {
                    tally.absorb(counts);
                    passed.fetch_add(1, Relaxed);
                }
                Err(violation) => {
                    println!("{violation}");
                    failed.fetch_add(1, Relaxed);
                }
            }
        }
        tally
    };
    let mut tally = Tally::default();
    thread::scope(|scope| {
        let threads = 0..options.threads.unwrap_or(cores).clamp(1, 1024);
        for worker in Vec::from_iter(threads.map(|_| scope.spawn(work))) {
            tally.absorb(worker.join().expect("a seed's panic is caught"));
        }
    });
    tally.0.iter().for_each(|(what, times)| println!("{times:>12}  {what}"));
    let (passed, failed) = (passed.into_inner(), failed.into_inner());
    println!("From seed {first}: {passed} passed, {failed} failed, in {:.1?}.", began.elapsed());
    failed == 0
}
