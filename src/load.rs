//! `ironwool load`.

use std::io::{self, Write};
use std::num::NonZero;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, ensure};
use clap::value_parser;
use ironwool_client::Config;
use ironwool_load::{Figures, Load, MAX_NODES, Plan};
use ironwool_model::Resource;
use ironwool_settings::{ClientSettings, RmAddresses, Site};
use tokio::time::{Instant, sleep_until};

use crate::daemon::{self, signals::Signals};
use crate::jobs::sizes;
use crate::yarn::session;

const A_YEAR_SECONDS: f64 = 365.0 * 86_400.0;
const HEADING: &str = "\
             allocations  completions   heartbeats  allocate, ms      heartbeat, ms     nodes
     second     a second     a second     a second    median      99%   median      99%  lost";

/// Put a ResourceManager under load, with simulated nodes and masters
#[derive(clap::Args)]
#[command(after_help = "\
The site files name the ResourceManager, Ironwool's or Apache's. It must have no real nodes, and no
Kerberos. Each application takes one connection, and so one open file on either side.

Example:
  ironwool load --nodes 5000 --applications 2000 --rate 10000")]
pub(crate) struct Args {
    /// How many nodes
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = value_parser!(u32).range(1..=MAX_NODES.into()))]
    nodes: u32,
    /// How many applications run at a time
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = value_parser!(u32).range(1..=1_000_000))]
    applications: u32,
    /// How many containers they ask for in a second, all together
    #[arg(long, value_name = "N", default_value_t = 1000)]
    rate: u32,
    /// How long to measure
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = time)]
    seconds: Duration,
    /// How long the load runs before that
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = time)]
    warm_up: Duration,
    /// The time between two lines of figures
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = time)]
    every: Duration,
    /// How long each container runs
    #[arg(long, value_name = "SECONDS", default_value = "2", value_parser = time)]
    container_seconds: Duration,
    /// How long each application runs, before another takes its place
    #[arg(long, value_name = "SECONDS", default_value = "300", value_parser = time)]
    application_seconds: Duration,
    /// The time between two calls of one master
    #[arg(long, value_name = "SECONDS", default_value = "1", value_parser = time)]
    master_interval: Duration,
    /// Each container's memory, such as 512m or 2g. It has one vcore
    #[arg(long, value_name = "SIZE", default_value = "1g", value_parser = sizes::memory_mb)]
    container_memory: i64,
    /// How many such containers fit on a node
    #[arg(long, value_name = "N", default_value_t = 128, value_parser = value_parser!(i32).range(1..))]
    node_slots: i32,
    /// How many nodes share a connection. A real one has its own, which costs more
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = value_parser!(u32).range(1..=1000))]
    nodes_per_connection: u32,
    /// A queue for the applications. With several, they take turns
    #[arg(long)]
    queue: Vec<String>,
    /// How many threads make the load [default: half the processors]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Print each line as a JSON object
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: &Args, conf_dir: Option<&Path>) -> anyhow::Result<ExitCode> {
    let site = Site::locate(conf_dir)?;
    let settings = ClientSettings::from_site(&site)?;
    ensure!(
        settings.configured,
        "no site files name a ResourceManager: set HADOOP_CONF_DIR, or give --conf"
    );
    ensure!(
        !settings.security.kerberos,
        "simulated nodes have no keytabs: use a ResourceManager without Kerberos"
    );
    let config = Config::from_site(&site)?.patience(session::patience(&settings));
    let plan = args.plan(&settings.resource_managers);
    daemon::allow_many_files();
    let processors = std::thread::available_parallelism().map_or(1, NonZero::get);
    let mut runtime = match args.threads.map_or(processors / 2, usize::from) {
        0 | 1 => tokio::runtime::Builder::new_current_thread(),
        threads => {
            let mut builder = tokio::runtime::Builder::new_multi_thread();
            builder.worker_threads(threads);
            builder
        }
    };
    runtime.enable_all().build().context("cannot start a runtime")?.block_on(async {
        let (mut signals, mut load) = (Signals::catch()?, Load::new(&config, plan));
        let outcome = tokio::select! {
            measured = args.measure(&mut load) => measured.map(|()| ExitCode::SUCCESS),
            code = signals.next() => Ok(code),
        };
        tokio::select! {
            ended = load.end() => outcome.and_then(|code| Ok(ended.map(|()| code)?)),
            code = signals.next() => Ok(code),
        }
    })
}

impl Args {
    fn plan(&self, resource_managers: &[RmAddresses]) -> Plan {
        let slots = i64::from(self.node_slots);
        Plan {
            trackers: resource_managers.iter().map(|rm| rm.tracker.to_string()).collect(),
            schedulers: resource_managers.iter().map(|rm| rm.scheduler.to_string()).collect(),
            nodes: self.nodes,
            nodes_per_connection: self.nodes_per_connection,
            node_size: Resource::new(self.container_memory.saturating_mul(slots), slots),
            applications: self.applications,
            application_life: self.application_seconds,
            queues: self.queue.clone(),
            master_interval: self.master_interval,
            containers_per_second: self.rate.into(),
            container_size: Resource::new(self.container_memory, 1),
            container_life: self.container_seconds,
        }
    }

    async fn measure(&self, load: &mut Load) -> anyhow::Result<()> {
        load.start().await?;
        if !self.json {
            writeln!(io::stdout(), "{HEADING}")?;
        }
        self.watch(load, self.warm_up).await?;
        self.print("warm-up", &load.take_total())?;
        let began = Instant::now();
        while let Some(left) = self.seconds.checked_sub(began.elapsed()) {
            let figures = self.watch(load, self.every.min(left)).await?;
            self.print(&format!("{:.0}", began.elapsed().as_secs_f64()), &figures)?;
        }
        self.print("total", &load.take_total())
    }

    async fn watch(&self, load: &mut Load, time: Duration) -> anyhow::Result<Figures> {
        tokio::select! {
            error = load.failure() => Err(error.into()),
            () = sleep_until(Instant::now() + time) => Ok(load.look()),
        }
    }

    fn print(&self, span: &str, figures: &Figures) -> anyhow::Result<()> {
        let Figures { seconds, allocations, completions, nodes_lost, allocate, heartbeat, .. } =
            figures;
        let line = if self.json {
            let mut object = serde_json::to_value(figures)?;
            object["span"] = span.into();
            object.to_string()
        } else {
            let counts = [*allocations, *completions, heartbeat.calls];
            let rates = counts.map(|count| format!("{:13.0}", count as f64 / seconds)).concat();
            let times =
                [allocate.median_ms, allocate.p99_ms, heartbeat.median_ms, heartbeat.p99_ms];
            let times = times.map(|time| format!("{time:9.1}")).concat();
            format!("{span:>11}{rates} {times}{nodes_lost:6}")
        };
        Ok(writeln!(io::stdout(), "{line}")?)
    }
}

fn time(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.001..=A_YEAR_SECONDS).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected seconds, from 0.001 to a year's")
}
