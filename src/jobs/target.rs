//! Reaches the cluster that the site files name: promptly at first, and patiently once a job runs.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use ironwool_client::{ClusterClient, Config, Site};
use ironwool_shell::Console;

const FIRST_CONTACT_PATIENCE: Duration = Duration::from_millis(500);
/// Retries that go on for this long are mentioned, and then again each minute.
const NOTICEABLE: Duration = Duration::from_secs(2);
const BETWEEN_NOTICES: Duration = Duration::from_secs(60);

/// A configuration whose ResourceManager has just answered. It keeps the site's own patience, so
/// a job outlasts a restart of the ResourceManager.
pub(super) async fn reach(site: &Site, console: &Console) -> anyhow::Result<Config> {
    let config = Config::from_site(site)?;
    let (console, next_notice) = (console.clone(), Mutex::new(Instant::now() + NOTICEABLE));
    let config = config.on_retry(move |error, pause| {
        let mut next_notice = next_notice.lock().unwrap_or_else(PoisonError::into_inner);
        if Instant::now() + pause >= *next_notice {
            *next_notice = Instant::now() + pause + BETWEEN_NOTICES;
            let (console, notice) = (console.clone(), format!("{error}; trying again"));
            tokio::spawn(async move { console.say(notice).await });
        }
    });
    ClusterClient::new(&config.clone().patience(FIRST_CONTACT_PATIENCE)).metrics().await?;
    Ok(config)
}
