//! `ironwool resourcemanager`.

use std::path::Path;
use std::process::ExitCode;

use ironwool_rm::ResourceManager;
use ironwool_settings::{RmSettings, Site};

use crate::daemon::{self, readiness};

pub(crate) fn run(conf_dir: Option<&Path>) -> anyhow::Result<ExitCode> {
    let settings = RmSettings::from_site(&Site::locate(conf_dir)?)?;
    daemon::runtime()?.block_on(async {
        let stop_requested = daemon::stop_requested()?;
        let rm = ResourceManager::start(settings).await?;
        // Gives back what reading the store took.
        mimalloc::collect(true);
        readiness::announce();
        tokio::select! {
            () = stop_requested => rm.shutdown().await,
            error = rm.stopped() => return Err(error.into()),
        }
        Ok(ExitCode::SUCCESS)
    })
}
