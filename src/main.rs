//! The command line: it parses the words, and hands them to the module that serves them.

mod allocator;
mod check;
mod conf;
mod daemon;
mod jobs;
mod load;
mod manpages;
mod mapreduce;
mod nodemanager;
#[cfg(test)]
mod reference;
mod resourcemanager;
mod site_scripts;
mod token_files;
mod yarn;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::anyhow;
use clap::{CommandFactory, Parser, Subcommand};

/// Hadoop YARN in one binary
#[derive(Parser)]
#[command(name = "ironwool", version)]
struct Cli {
    /// The folder of site files [default: $YARN_CONF_DIR, else $HADOOP_CONF_DIR]
    #[arg(long, global = true, alias = "config", value_name = "FOLDER")]
    conf: Option<PathBuf>,

    #[command(flatten)]
    background: daemon::background::Flags,

    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Jobs(jobs::Command),
    #[command(flatten)]
    Yarn(yarn::Command),
    Job(Box<mapreduce::Args>),
    /// Run the ResourceManager
    Resourcemanager,
    Check(check::Args),
    Conf(conf::Args),
    Nodemanager(nodemanager::Args),
    Load(load::Args),
    #[command(hide = true)]
    Manpages {
        folder: PathBuf,
    },
    #[command(hide = true)]
    Usher,
    #[command(hide = true)]
    Caretaker,
    #[command(hide = true)]
    Localizer,
    #[command(hide = true)]
    Uploader,
}

fn main() -> ExitCode {
    // It forks for every container, so it should touch little memory.
    if std::env::args_os().skip(1).eq(["launcher"]) {
        return ironwool_launcher::serve();
    }
    let cli = match yarn::parse::<Cli>() {
        Ok(cli) => cli,
        Err(code) => return code,
    };
    let conf_dir = cli.conf.as_deref();
    let outcome = match cli.command {
        Command::Resourcemanager => {
            daemon::run("resourcemanager", &cli.background, conf_dir, || {
                resourcemanager::run(conf_dir)
            })
        }
        Command::Nodemanager(args) => daemon::run("nodemanager", &cli.background, conf_dir, || {
            nodemanager::run(args, conf_dir)
        }),
        _ if cli.background.is_given() => {
            Err(anyhow!("--daemon is for resourcemanager and nodemanager only"))
        }
        Command::Jobs(command) => jobs::run(command, conf_dir),
        Command::Yarn(command) => Ok(yarn::run::<Cli>(command, conf_dir)),
        Command::Job(args) => Ok(mapreduce::run(&args, conf_dir)),
        Command::Check(args) => check::run(&args, conf_dir),
        Command::Conf(args) => conf::run(args, conf_dir),
        Command::Load(args) => load::run(&args, conf_dir),
        Command::Manpages { folder } => manpages::write(Cli::command(), &folder),
        Command::Usher => Ok(ironwool_launcher::serve_usher()),
        Command::Caretaker => Ok(ironwool_nm::serve_caretaker()),
        Command::Localizer => Ok(ironwool_nm::serve_localizer()),
        Command::Uploader => Ok(ironwool_nm::serve_uploader()),
    };
    outcome.unwrap_or_else(|error| {
        yarn::complain(error);
        ExitCode::FAILURE
    })
}
