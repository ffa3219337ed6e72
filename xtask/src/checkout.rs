//! Where the sources and the build products lie, and the commands that work on them.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

pub(crate) struct Checkout {
    pub(crate) root: PathBuf,
    target: PathBuf,
}

impl Checkout {
    pub(crate) fn locate() -> Result<Self> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR"))
            .parent()
            .context("xtask does not lie in a workspace")?;
        // This program is TARGET/PROFILE/xtask, wherever Cargo was told to build.
        let program = env::current_exe().context("cannot find the running program")?;
        let target =
            program.ancestors().nth(2).context("xtask was not started from a target folder")?;
        Ok(Self { root: root.to_owned(), target: target.to_owned() })
    }

    pub(crate) fn cargo(&self) -> Command {
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        cargo.current_dir(&self.root);
        cargo
    }

    pub(crate) fn release_program(&self, name: &str) -> Command {
        Command::new(self.target.join("release").join(name))
    }

    /// A Python script of `compat/`, pointed at the binary of `profile`.
    pub(crate) fn compat_script(&self, name: &str, profile: &str) -> Command {
        let mut script = Command::new("python3");
        script
            .arg(self.root.join("compat").join(name))
            .env("IRONWOOL", self.target.join(profile).join("ironwool"));
        script
    }
}

/// Runs a command to its end, and tells whether it succeeded.
pub(crate) fn run(command: &mut Command) -> Result<bool> {
    let status = command.status().with_context(|| format!("cannot run {command:?}"))?;
    Ok(status.success())
}
