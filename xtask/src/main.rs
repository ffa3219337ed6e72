//! The project's own commands, run as `cargo xtask COMMAND`.

mod checkout;
mod suites;
mod tally;
mod tools;

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};

use crate::checkout::{Checkout, run};

const USAGE: &str = "\
Usage: cargo xtask COMMAND

  test          Run the Rust tests, then the scenarios against Apache Hadoop in compat/.
                Suites whose tools are missing are left out, unless CI=true.
  bench [ARGS]  Build for release and run compat/bench with ARGS.";

fn main() -> Result<ExitCode> {
    let arguments: Vec<OsString> = env::args_os().skip(1).collect();
    let passed = match arguments.as_slice() {
        [command] if command == "test" => test()?,
        [command, rest @ ..] if command == "bench" => bench(rest)?,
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
    let built = run(checkout.cargo().args(["build", "--release"]))?;
    ensure!(built, "the release build failed");
    run(checkout.compat_script("bench", "release").args(arguments))
}
