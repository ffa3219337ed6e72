//! What daemons and jobs need from their process: a log, a runtime and a way to be stopped.

pub(crate) mod background;
mod files;
mod log_file;
mod pid_file;
pub(crate) mod readiness;
pub(crate) mod signals;

use std::io;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, bail};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::runtime::{Builder, Runtime};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::fmt::writer::BoxMakeWriter;

use self::signals::Signals;
use crate::site_scripts;

const LEVEL_VARIABLE: &str = "IRONWOOL_LOG";
const FORMAT_VARIABLE: &str = "IRONWOOL_LOG_FORMAT";

/// Has `serve` run the daemon `name` in the foreground, unless `--daemon` asks for something else.
pub(crate) fn run(
    name: &'static str,
    flags: &background::Flags,
    conf_dir: Option<&Path>,
    serve: impl FnOnce() -> anyhow::Result<ExitCode>,
) -> anyhow::Result<ExitCode> {
    site_scripts::adopt(conf_dir)?;
    if flags.is_given() {
        return background::run(name, flags, conf_dir, serve);
    }
    start_logging(LevelFilter::INFO)?;
    serve()
}

/// Logs to stderr, at the level that `IRONWOOL_LOG` names, or else at `default`. With
/// `IRONWOOL_LOG_FORMAT=json`, each line is an object.
pub(crate) fn start_logging(default: LevelFilter) -> anyhow::Result<()> {
    start_logging_to(BoxMakeWriter::new(io::stderr), default)
}

fn start_logging_to(writer: BoxMakeWriter, default: LevelFilter) -> anyhow::Result<()> {
    let level = match std::env::var(LEVEL_VARIABLE) {
        Ok(level) if !level.is_empty() => level.parse().with_context(|| {
            format!("{LEVEL_VARIABLE}={level} is not off, error, warn, info, debug or trace")
        })?,
        _ => default,
    };
    // A full disk or a closed pipe behind stderr must not stop a daemon.
    let log = tracing_subscriber::fmt().log_internal_errors(false);
    let log = log.with_max_level(level).with_writer(writer);
    match std::env::var(FORMAT_VARIABLE).unwrap_or_default().to_ascii_lowercase().as_str() {
        "" | "text" => log.init(),
        "json" => log.json().flatten_event(true).init(),
        other => bail!("{FORMAT_VARIABLE}={other} is neither text nor json"),
    }
    Ok(())
}

/// Lifts the limit on open files as far as it goes, as a JVM does: every peer holds one.
pub(crate) fn allow_many_files() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    let _the_old_limit_will_do = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
}

pub(crate) fn runtime() -> anyhow::Result<Runtime> {
    start(&mut Builder::new_multi_thread())
}

/// For a daemon that needs little memory, and shares its machine with containers.
pub(crate) fn frugal_runtime() -> anyhow::Result<Runtime> {
    start(Builder::new_multi_thread().on_thread_park(crate::allocator::return_free_memory))
}

fn start(runtime: &mut Builder) -> anyhow::Result<Runtime> {
    allow_many_files();
    runtime.enable_all().build().context("cannot start the runtime's threads")
}

/// Catches [`Signals`] from now on, and gives a future that ends with the first of them.
pub(crate) fn stop_requested() -> anyhow::Result<impl Future<Output = ()>> {
    let mut signals = Signals::catch()?;
    Ok(async move {
        signals.next().await;
    })
}
