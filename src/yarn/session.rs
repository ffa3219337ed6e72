//! What the commands that talk to a cluster share: Hadoop's generic options, the client, and a
//! runtime of one thread.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Context;
use ironwool_client::{ClusterClient, Config, Error};
use ironwool_settings::{ClientSettings, Site};

use super::outcome::complain;
use super::output::Output;

/// With several ResourceManagers, none is active until a dead one's session has expired.
const FAILOVER_PATIENCE: Duration = Duration::from_secs(15);
const TIME_BETWEEN_NOTICES: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
#[command(next_help_heading = "General options")]
pub(crate) struct Options {
    /// Print JSON
    #[arg(long)]
    pub(crate) json: bool,

    /// Set a key, whatever the site files say
    #[arg(short = 'D', long = "define", value_name = "KEY=VALUE", value_parser = definition)]
    definitions: Vec<(String, String)>,

    /// Read one more site file (also -conf)
    #[arg(long, value_name = "FILE")]
    pub(crate) conf_file: Vec<PathBuf>,

    /// Set yarn.resourcemanager.address (also -jt)
    #[arg(long, alias = "jt", value_name = "HOST:PORT")]
    resourcemanager: Option<String>,

    /// Set fs.defaultFS
    #[arg(long, value_name = "URL")]
    fs: Option<String>,

    /// Use the tokens in this credentials file, and give them to a new job (also -tokenCacheFile)
    #[arg(long, alias = "tokenCacheFile", value_name = "FILE")]
    pub(crate) token_cache_file: Option<String>,
}

/// What a command works with.
pub(super) struct Session {
    pub(super) site: Site,
    pub(super) settings: ClientSettings,
    pub(super) config: Config,
    pub(super) cluster: ClusterClient,
    pub(super) out: Output,
}

/// A command that talks to a cluster.
pub(super) trait ClusterCommand {
    fn options(&self) -> &Options;

    async fn run(&self, session: &mut Session) -> anyhow::Result<()>;
}

pub(super) fn with_cluster(
    command: &impl ClusterCommand,
    conf_dir: Option<&Path>,
) -> anyhow::Result<()> {
    let site = command.options().site(conf_dir)?;
    crate::token_files::unite(&site, command.options().token_cache_file.as_deref())?;
    let settings = ClientSettings::from_site(&site)?;
    let config = Config::from_site(&site)?.patience(patience(&settings)).on_retry(retry_notices());
    let (cluster, out) = (ClusterClient::new(&config), Output::new(command.options().json));
    let mut session = Session { site, settings, config, cluster, out };
    let outcome = on_this_thread(command.run(&mut session));
    session.out.flush().and(outcome)
}

pub(crate) fn on_this_thread(work: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.context("cannot start a runtime")?;
    let outcome = runtime.block_on(work);
    // A name lookup that hangs must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

impl Options {
    fn site(&self, conf_dir: Option<&Path>) -> anyhow::Result<Site> {
        let mut site = Site::locate(conf_dir)?;
        for file in &self.conf_file {
            site.add_file(file)?;
        }
        self.keys().for_each(|(key, value)| site.set(key, value));
        Ok(site)
    }

    /// The keys that the command line sets, in rising precedence.
    pub(crate) fn keys(&self) -> impl Iterator<Item = (&str, &str)> {
        let flags =
            [("yarn.resourcemanager.address", &self.resourcemanager), ("fs.defaultFS", &self.fs)];
        let flags = flags.into_iter().filter_map(|(key, value)| Some((key, value.as_deref()?)));
        flags.chain(self.definitions.iter().map(|(key, value)| (key.as_str(), value.as_str())))
    }
}

/// How long a command waits for a ResourceManager that does not answer.
pub(crate) fn patience(settings: &ClientSettings) -> Duration {
    if settings.resource_managers.len() > 1 { FAILOVER_PATIENCE } else { Duration::ZERO }
}

fn definition(word: &str) -> Result<(String, String), &'static str> {
    let (key, value) = word.split_once('=').ok_or("expected KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

/// Says what a command is waiting for, at the first pause and then now and again.
pub(crate) fn retry_notices() -> impl Fn(&Error, Duration) + Send + Sync + 'static {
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
