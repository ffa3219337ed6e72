//! Hadoop's generic options, and how long a command waits for the ResourceManager.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use ironwool_client::Error;
use ironwool_settings::ClientSettings;

use crate::yarn::outcome::complain;

/// With several ResourceManagers, none may be active for a moment.
const FAILOVER_PATIENCE: Duration = Duration::from_secs(10);
const TIME_BETWEEN_NOTICES: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
#[command(next_help_heading = "General options")]
pub(super) struct Options {
    /// Print JSON
    #[arg(long)]
    pub(super) json: bool,

    /// Set a key, whatever the site files say
    #[arg(short = 'D', long = "define", value_name = "KEY=VALUE", value_parser = definition)]
    definitions: Vec<(String, String)>,

    /// Read one more site file (also -conf)
    #[arg(long, value_name = "FILE")]
    pub(super) conf_file: Vec<PathBuf>,

    /// Set yarn.resourcemanager.address (also -jt)
    #[arg(long, alias = "jt", value_name = "HOST:PORT")]
    resourcemanager: Option<String>,

    /// Set fs.defaultFS
    #[arg(long, value_name = "URL")]
    fs: Option<String>,
}

impl Options {
    /// The keys that the command line sets, in rising precedence.
    pub(super) fn keys(&self) -> impl Iterator<Item = (&str, &str)> {
        let flags =
            [("yarn.resourcemanager.address", &self.resourcemanager), ("fs.defaultFS", &self.fs)];
        let flags = flags.into_iter().filter_map(|(key, value)| Some((key, value.as_deref()?)));
        flags.chain(self.definitions.iter().map(|(key, value)| (key.as_str(), value.as_str())))
    }
}

/// How long a command waits for a ResourceManager that does not answer.
pub(super) fn patience(settings: &ClientSettings) -> Duration {
    if settings.resource_managers.len() > 1 { FAILOVER_PATIENCE } else { Duration::ZERO }
}

fn definition(word: &str) -> Result<(String, String), &'static str> {
    let (key, value) = word.split_once('=').ok_or("expected KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

/// Says what a command is waiting for, at the first pause and then now and again.
pub(super) fn retry_notices() -> impl Fn(&Error, Duration) + Send + Sync + 'static {
    let last_notice = Mutex::new(None::<Instant>);
    move |error, pause| {
        let mut last = last_notice.lock().unwrap_or_else(PoisonError::into_inner);
        // A standby ResourceManager on the way to the active one is no news.
        let is_news = !pause.is_zero() || last.is_some() || error.refusal().is_none();
        if is_news && last.is_none_or(|last| last.elapsed() >= TIME_BETWEEN_NOTICES) {
            *last = Some(Instant::now());
            complain(format_args!("{error}; trying again"));
        }
    }
}
