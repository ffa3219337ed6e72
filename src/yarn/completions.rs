//! `completions`: a script that teaches a shell our commands and flags.

use std::io::{self, Write};
use std::path::PathBuf;

use clap_complete::Shell;

/// Print a shell's script for completing commands and flags
#[derive(clap::Args)]
pub(crate) struct Args {
    shell: Shell,
}

impl Args {
    pub(super) fn run(&self, mut cli: clap::Command) -> anyhow::Result<()> {
        let program = PathBuf::from(std::env::args_os().next().unwrap_or_default());
        let name = if program.ends_with("yarn") { "yarn" } else { "ironwool" };
        // The generator panics if it cannot write.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut cli, name, &mut script);
        Ok(io::stdout().write_all(&script)?)
    }
}
