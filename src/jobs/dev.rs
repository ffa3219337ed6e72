//! `ironwool dev`.

use std::env;
use std::io::{Write, stderr, stdout};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use ironwool_local_cluster::LocalCluster;
use tracing::level_filters::LevelFilter;

use super::own_binary;
use crate::daemon;
use crate::daemon::signals::Signals;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How many nodes share this machine
    #[arg(long, value_name = "N", default_value_t = 1)]
    nodes: usize,
    /// Set a key of the cluster's site files
    #[arg(short = 'D', long, value_name = "KEY=VALUE", value_parser = setting)]
    set: Vec<(String, String)>,
}

pub(super) async fn run(args: Args, conf_dir: Option<&Path>) -> anyhow::Result<ExitCode> {
    ensure!(conf_dir.is_none(), "dev writes its own site files: use --set KEY=VALUE, not --conf");
    daemon::start_logging(LevelFilter::WARN)?;
    let mut signals = Signals::catch()?;
    let builder = LocalCluster::builder(own_binary()?).nodes(args.nodes);
    let builder =
        args.set.into_iter().fold(builder, |builder, (key, value)| builder.set(key, value));
    let cluster = builder.start().await?;
    let serve = async {
        announce(&cluster, args.nodes).context("cannot write to stdout")?;
        tokio::select! {
            _ = signals.next() => Ok(ExitCode::SUCCESS),
            error = cluster.stopped() => Err(error.into()),
        }
    };
    let outcome = serve.await;
    cluster.shutdown().await?;
    outcome
}

/// Only the `export` line goes to stdout, so that a script can evaluate it.
fn announce(cluster: &LocalCluster, nodes: usize) -> std::io::Result<()> {
    let (plural, web) = (if nodes == 1 { "" } else { "s" }, cluster.web_address());
    let _ = writeln!(
        stderr(),
        "ironwool: a cluster of {nodes} node{plural} is ready, with its web server at http://{web}\n\
         ironwool: Ctrl-C stops it. To use it from another shell:"
    );
    let folder = quoted(&cluster.conf_dir().to_string_lossy());
    // YARN_CONF_DIR wins where it is set, and Hadoop's commands warn of it.
    match env::var_os("YARN_CONF_DIR") {
        Some(_) => writeln!(stdout(), "export HADOOP_CONF_DIR={folder} YARN_CONF_DIR={folder}"),
        None => writeln!(stdout(), "export HADOOP_CONF_DIR={folder}"),
    }
}

fn quoted(word: &str) -> String {
    match word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c)) {
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}

fn setting(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) =
        text.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or("expected KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}
