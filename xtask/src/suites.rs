//! Runs the Rust tests and the scenario groups of `compat/`, and counts their results.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::thread;

use anyhow::{Context, Result};

use crate::checkout::{Checkout, run};
use crate::tally::Tally;
use crate::tools;

pub(crate) fn rust(checkout: &Checkout) -> Result<Tally> {
    let mut cargo = checkout.cargo();
    cargo.args(["test", "--workspace", "--no-fail-fast"]);
    count(&mut cargo, |line| {
        println!("{line}");
        Tally::from_cargo_line(line)
    })
}

/// Without their tools the groups are named and left out, or, if `required`, named and failed.
pub(crate) fn compat(checkout: &Checkout, required: bool) -> Result<Tally> {
    if let Some(missing) = tools::missing() {
        let groups = groups(checkout)?;
        let verdict = if required { "FAIL" } else { "left out" };
        for group in &groups {
            println!("{verdict}: compat/scenarios/{group}.py");
        }
        println!("To run these suites against Apache Hadoop, install {missing}.");
        return Ok(Tally::failures(if required { groups.len() } else { 0 }));
    }
    let build = ["build", "--workspace", "--bins", "--examples"];
    if !run(checkout.cargo().args(build))? {
        return Ok(Tally::failures(1));
    }
    // Scenarios spend much of their time waiting, and each may hold a few JVMs.
    let jobs = thread::available_parallelism().map_or(1, |cores| (cores.get() + 1).min(4));
    let mut check = checkout.compat_script("check", "debug");
    count(check.args(["--suite", "--jobs", &jobs.to_string()]), |line| {
        // Its closing line is withheld, so that the only one is the total.
        let tally = Tally::from_check_line(line);
        if tally.is_none() {
            println!("{line}");
        }
        tally
    })
}

fn groups(checkout: &Checkout) -> Result<Vec<String>> {
    let folder = checkout.root.join("compat/scenarios");
    let entries =
        fs::read_dir(&folder).with_context(|| format!("cannot list {}", folder.display()))?;
    let mut groups = Vec::new();
    for entry in entries {
        let name = entry?.file_name().to_string_lossy().into_owned();
        let group = name.strip_suffix(".py").filter(|_| !name.starts_with('_'));
        groups.extend(group.map(str::to_owned));
    }
    groups.sort();
    Ok(groups)
}

/// Runs a test runner, and sums what `read_line` finds in its output.
fn count(runner: &mut Command, read_line: impl Fn(&str) -> Option<Tally>) -> Result<Tally> {
    let mut child =
        runner.stdout(Stdio::piped()).spawn().with_context(|| format!("cannot run {runner:?}"))?;
    let output = child.stdout.take().context("the runner has no output")?;
    let mut tally = Tally::default();
    for line in BufReader::new(output).split(b'\n') {
        tally = tally + read_line(&String::from_utf8_lossy(&line?)).unwrap_or_default();
    }
    Ok(tally.given_exit(child.wait()?.success()))
}
