//! The project's own commands, run as `cargo xtask COMMAND`.

mod checkout;
mod suites;
mod tally;
mod tools;

use std::env;
use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::{Result, bail, ensure};

use crate::checkout::{Checkout, run};

const USAGE: &str = "\
Usage: cargo xtask COMMAND

  test          Run the Rust tests, then the scenarios against Apache Hadoop in compat/.
                Suites whose tools are missing are left out, unless CI=true.
  bench [ARGS]  Build for release and run compat/bench with ARGS.
  bench scheduler [ROUNDS]
                Build the scheduler alone for release, and measure its grants.
  dist [ARGS]   Build the tarball, the Debian package and the wheel. `dist --help` lists its options.
  sim [ARGS]    Build the simulator for release and run it. `sim --help` lists its options.";

fn main() -> Result<ExitCode> {
    let arguments: Vec<OsString> = env::args_os().skip(1).collect();
    let passed = match arguments.as_slice() {
        [command] if command == "test" => test()?,
        [command, what, rest @ ..] if command == "bench" && what == "scheduler" => {
            bench_scheduler(rest)?
        }
        [command, rest @ ..] if command == "bench" => bench(rest)?,
        [command, rest @ ..] if command == "dist" => dist(rest)?,
        [command, rest @ ..] if command == "sim" => sim(rest)?,
        [command] if command == "--help" || command == "-h" => {
            println!("{USAGE}");
            true
        }
        _ => {
            eprintln!("{USAGE}");
            return Ok(ExitCode::from(2));
        }
    };
    Ok(if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn test() -> Result<bool> {
    let checkout = Checkout::locate()?;
    let in_ci = env::var_os("CI").is_some_and(|value| value == "true");
    let tally = suites::rust(&checkout)? + suites::compat(&checkout, in_ci)?;
    println!("{tally}");
    Ok(tally.failed == 0)
}

fn bench(arguments: &[OsString]) -> Result<bool> {
    if let Some(missing) = tools::missing() {
        bail!("the benchmark runs Apache Hadoop; install {missing}");
    }
    let checkout = Checkout::locate()?;
    let built =
        run(checkout.cargo().args(["build", "--release", "--workspace", "--bins", "--examples"]))?;
    ensure!(built, "the release build failed");
    run(checkout.compat_script("bench", "release").args(arguments))
}

fn bench_scheduler(arguments: &[OsString]) -> Result<bool> {
    let example = ["--package", "ironwool-scheduler", "--example", "grants", "--"];
    run(Checkout::locate()?.cargo().args(["run", "--release"]).args(example).args(arguments))
}

fn dist(arguments: &[OsString]) -> Result<bool> {
    let script = Checkout::locate()?.root.join("packaging/dist.py");
    run(Command::new("python3").arg("-B").arg(script).args(arguments))
}

fn sim(arguments: &[OsString]) -> Result<bool> {
    let checkout = Checkout::locate()?;
    // With the root package named, the libraries are the very ones of its release build.
    let packages = ["--package", "ironwool", "--package", "ironwool-sim"];
    let build = ["build", "--release", "--bin", "ironwool-sim"];
    ensure!(run(checkout.cargo().args(build).args(packages))?, "the release build failed");
    run(checkout.release_program("ironwool-sim").args(arguments))
}
