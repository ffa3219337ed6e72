//! The commands of Apache's `yarn` script. Scripts parse their output, so its columns, its fixed
//! sentences and the exit codes are Apache's.

mod application;
mod attempt;
mod cluster;
mod completions;
mod container;
pub(crate) mod format;
mod java;
pub(crate) mod json;
mod logs;
mod node;
mod nodeattributes;
pub(crate) mod outcome;
pub(crate) mod output;
mod queue;
mod rmadmin;
mod schedulerconf;
pub(crate) mod session;
mod top;
mod version;
mod why;
mod words;

use std::path::Path;
use std::process::ExitCode;

pub(crate) use outcome::complain;
pub(crate) use words::parse;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    #[command(visible_alias = "app")]
    Application(Box<application::Args>),
    Applicationattempt(attempt::Args),
    Container(container::Args),
    Node(node::Args),
    Nodeattributes(Box<nodeattributes::Args>),
    Queue(queue::Args),
    Cluster(cluster::Args),
    Rmadmin(Box<rmadmin::Args>),
    Schedulerconf(Box<schedulerconf::Args>),
    Logs(Box<logs::Args>),
    Top(top::Args),
    Why(why::Args),
    Classpath(java::ClasspathArgs),
    Jar(java::JarArgs),
    Version(version::Args),
    Completions(completions::Args),
}

/// `Cli` is the whole command line, of which these commands are a part.
pub(crate) fn run<Cli: clap::CommandFactory>(
    command: Command,
    conf_dir: Option<&Path>,
) -> ExitCode {
    use session::with_cluster;
    outcome::exit_code(match &command {
        Command::Application(args) => with_cluster(args.as_ref(), conf_dir),
        Command::Applicationattempt(args) => with_cluster(args, conf_dir),
        Command::Container(args) => with_cluster(args, conf_dir),
        Command::Node(args) => with_cluster(args, conf_dir),
        Command::Nodeattributes(args) => with_cluster(args.as_ref(), conf_dir),
        Command::Queue(args) => with_cluster(args, conf_dir),
        Command::Cluster(args) => with_cluster(args, conf_dir),
        Command::Rmadmin(args) => with_cluster(args.as_ref(), conf_dir),
        Command::Schedulerconf(args) => with_cluster(args.as_ref(), conf_dir),
        Command::Logs(args) => with_cluster(args.as_ref(), conf_dir),
        Command::Top(args) => with_cluster(args, conf_dir),
        Command::Why(args) => with_cluster(args, conf_dir),
        Command::Classpath(args) => args.run(conf_dir),
        Command::Jar(args) => args.run(conf_dir),
        Command::Version(args) => args.run(),
        Command::Completions(args) => args.run(Cli::command()),
    })
}
