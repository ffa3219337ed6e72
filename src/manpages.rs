//! The hidden command that writes a man page for each command, for the packages.

use std::fs;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;

use crate::jobs;

pub(crate) fn write(cli: clap::Command, folder: &Path) -> anyhow::Result<ExitCode> {
    let cli = cli.mut_subcommands(|command| {
        jobs::single_dash_grammar(command.get_name()).unwrap_or(command)
    });
    fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(cli, folder))
        .with_context(|| format!("cannot write man pages to {}", folder.display()))?;
    Ok(ExitCode::SUCCESS)
}
