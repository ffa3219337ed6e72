//! The commands that run jobs, and the one that gives them a cluster to run on.

mod attachments;
mod dev;
mod run;
mod shell;
mod single_dash;
pub(crate) mod sizes;
mod target;
mod unmanaged;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use clap::{CommandFactory, Subcommand};

use self::single_dash::Words;
use crate::daemon;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run a command in containers, and stream their output
    Run(run::Args),
    /// Run a whole cluster on this machine, in the foreground
    Dev(dev::Args),
    /// Run a shell command in containers, with the flags of Apache's DistributedShell
    #[command(disable_help_flag = true)]
    Shell(Words),
    /// Run an application's master as a local process
    #[command(disable_help_flag = true)]
    Unmanaged(Words),
    #[command(name = ironwool_shell::MASTER_WORD, hide = true)]
    Master,
    #[command(name = ironwool_shell::PIPES_WORD, hide = true)]
    Pipes { program: OsString, arguments: Vec<OsString> },
}

pub(crate) fn run(command: Command, conf_dir: Option<&Path>) -> anyhow::Result<ExitCode> {
    // To shells and to `mktemp` an empty variable is an unset one, but not to Rust's library.
    if std::env::var_os("TMPDIR").is_some_and(|folder| folder.is_empty()) {
        let _ = tempfile::env::override_temp_dir(Path::new("/tmp"));
    }
    match command {
        Command::Run(args) => to_the_end(run::run(args, conf_dir)),
        Command::Dev(args) => to_the_end(dev::run(args, conf_dir)),
        Command::Shell(words) => words.serve(|args| to_the_end(shell::run(args, conf_dir))),
        Command::Unmanaged(words) => words.serve(|args| to_the_end(unmanaged::run(args, conf_dir))),
        Command::Master => in_container(ironwool_shell::serve_master()).map(|()| ExitCode::SUCCESS),
        Command::Pipes { program, arguments } => {
            in_container(ironwool_shell::run_piped(&program, &arguments)).map(ExitCode::from)
        }
    }
}

/// The real flags of a command that parses its own words.
pub(crate) fn single_dash_grammar(name: &str) -> Option<clap::Command> {
    match name {
        "shell" => Some(shell::Flags::command().name("shell")),
        "unmanaged" => Some(unmanaged::Flags::command().name("unmanaged")),
        _ => None,
    }
}

fn in_container<T>(
    work: impl Future<Output = Result<T, ironwool_shell::Error>>,
) -> anyhow::Result<T> {
    Ok(tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work)?)
}

fn to_the_end(command: impl Future<Output = anyhow::Result<ExitCode>>) -> anyhow::Result<ExitCode> {
    let runtime = daemon::runtime()?;
    let outcome = runtime.block_on(command);
    // A name look-up that hangs must not keep the process alive.
    runtime.shutdown_background();
    outcome
}

fn own_binary() -> anyhow::Result<PathBuf> {
    std::env::current_exe().context("cannot find the path of this binary")
}
