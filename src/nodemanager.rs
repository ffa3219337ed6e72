//! `ironwool nodemanager`, and the hidden commands that it runs as children.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use ironwool_nm::{Error, NodeManager};
use ironwool_settings::{NmSettings, Site};

use crate::daemon::{self, readiness};

/// Run a NodeManager
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The cgroup that the node may use for containers, unless the site names one [default: its own]
    #[arg(long, value_name = "PATH")]
    cgroup: Option<PathBuf>,
}

/// Runs the daemon until a signal or an error ends it.
pub(crate) fn run(args: Args, conf_dir: Option<&Path>) -> anyhow::Result<ExitCode> {
    let mut settings = NmSettings::from_site(&Site::locate(conf_dir)?)?;
    if let Some(cgroups) = &mut settings.limits.cgroups {
        cgroups.base = cgroups.base.take().or(args.cgroup);
    }
    for finding in &settings.findings {
        tracing::warn!("{finding}");
    }
    if rustix::process::geteuid().is_root() && settings.executor.is_none() {
        tracing::warn!(
            "this NodeManager runs as root, and so will every container of every user: give it an \
             account of its own, or select LinuxContainerExecutor"
        );
    }
    let program = std::env::current_exe().context("cannot find this program's own file")?;
    let runtime = daemon::frugal_runtime()?;
    let outcome = runtime.block_on(async {
        let stop = daemon::stop_requested()?;
        let capacity = settings.capacity.clone();
        let scheme = settings.http.scheme();
        let node = NodeManager::start(settings, program).await?;
        tracing::info!(
            "{} offers {capacity}, and serves {scheme}://{}",
            node.id(),
            node.web_address()
        );
        // It does not wait to be registered: a machine must boot while the ResourceManager is away.
        readiness::announce();
        tokio::select! {
            error = node.stopped() => match error {
                // It is no failure, for which a service manager would start the node again.
                Error::Dismissed(_) => tracing::warn!("{error}"),
                _ => return Err(error.into()),
            },
            () = stop => tracing::info!("shutting down"),
        }
        node.shutdown().await;
        Ok(ExitCode::SUCCESS)
    });
    // A thread that hangs on a disk or a name server must not keep the process.
    runtime.shutdown_background();
    outcome
}
