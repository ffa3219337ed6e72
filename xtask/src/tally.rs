//! Counts of passed and failed tests, read from the closing lines of test runners.

use std::fmt;
use std::ops::Add;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tally {
    pub(crate) passed: usize,
    pub(crate) failed: usize,
}

impl Tally {
    pub(crate) fn failures(failed: usize) -> Self {
        Self { passed: 0, failed }
    }

    /// Reads the line that ends a Rust test binary's output.
    pub(crate) fn from_cargo_line(line: &str) -> Option<Self> {
        let (_verdict, counts) = line.strip_prefix("test result: ")?.split_once(". ")?;
        Self::from_counts(counts.split("; "))
    }

    /// Reads the line that ends the output of `compat/check`.
    pub(crate) fn from_check_line(line: &str) -> Option<Self> {
        Self::from_counts(line.split(", "))
    }

    fn from_counts<'a>(mut counts: impl Iterator<Item = &'a str>) -> Option<Self> {
        Some(Self {
            passed: counts.next()?.strip_suffix(" passed")?.parse().ok()?,
            failed: counts.next()?.strip_suffix(" failed")?.parse().ok()?,
        })
    }

    /// A runner that fails without counting a failure, by crashing or not compiling, costs one.
    pub(crate) fn given_exit(mut self, succeeded: bool) -> Self {
        if !succeeded {
            self.failed = self.failed.max(1);
        }
        self
    }
}

impl Add for Tally {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { passed: self.passed + other.passed, failed: self.failed + other.failed }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} passed, {} failed", self.passed, self.failed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_closing_lines_of_both_runners_add_up() {
        let cargo = "test result: FAILED. 12 passed; 3 failed; 1 ignored; finished in 0.10s";
        let rust = Tally::from_cargo_line(cargo).unwrap();
        let compat = Tally::from_check_line("7 passed, 1 failed").unwrap();
        assert_eq!((rust + compat).to_string(), "19 passed, 4 failed");
    }

    #[test]
    fn other_lines_count_for_nothing() {
        assert_eq!(Tally::from_cargo_line("test result::parses ... ok"), None);
        assert_eq!(Tally::from_check_line("FAIL  x: 1 passed, 2 failed"), None);
    }

    #[test]
    fn a_runner_that_fails_in_silence_is_a_failure() {
        assert_eq!(Tally::default().given_exit(false).failed, 1);
        assert_eq!(Tally::failures(3).given_exit(false).failed, 3);
        assert_eq!(Tally::default().given_exit(true).failed, 0);
    }
}
