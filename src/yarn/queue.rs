//! `queue`: lists and shows queues.

use anyhow::anyhow;
use ironwool_client::ClusterClient;
use ironwool_client::model::{FairShares, QueueInfo, QueueQuery, Resource};
use ironwool_model::Escaped;

use super::format::{self, hundredths, joined};
use super::json;
use super::outcome::foreseen;
use super::output::Output;
use super::session::{ClusterCommand, Options, Session};

const HEADINGS: [&str; 8] = [
    "Queue Name",
    "Queue Path",
    "State",
    "Capacity",
    "Current Capacity",
    "Maximum Capacity",
    "Weight",
    "Maximum Parallel Apps",
];

/// List or show queues
#[derive(clap::Args)]
#[command(arg_required_else_help = true, group = clap::ArgGroup::new("action").required(true))]
pub(crate) struct Args {
    /// List a queue's children, or with `all` every queue below the root
    #[arg(long, group = "action", value_name = "QUEUE")]
    list: Option<String>,

    /// Print a queue's report
    #[arg(long, group = "action", value_name = "QUEUE")]
    status: Option<String>,

    #[command(flatten)]
    options: Options,
}

impl ClusterCommand for Args {
    fn options(&self) -> &Options {
        &self.options
    }

    async fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        match (&self.list, &self.status) {
            (Some(parent), _) => list(session, parent).await,
            (_, Some(name)) => status(session, name).await,
            (None, None) => unreachable!("clap requires an action"),
        }
    }
}

pub(super) fn no_such_queue(cluster: &ClusterClient, name: &str) -> anyhow::Error {
    anyhow!("{} has no queue named {name:?}", cluster.address())
}

async fn status(Session { cluster, out, .. }: &mut Session, name: &str) -> anyhow::Result<()> {
    let query = QueueQuery { queue: name.to_owned(), ..QueueQuery::default() };
    let Some(queue) = cluster.queue(&query).await? else {
        out.line(format_args!("Cannot get queue from RM by queueName = {name}, please check."));
        return Err(foreseen(no_such_queue(cluster, name)));
    };
    out.json(|| json::queue(&queue));
    out.line("Queue Information : ");
    if let Some(scheduler) = &queue.scheduler_type {
        out.line(format_args!("Scheduler Name : {scheduler}"));
    }
    let [name, path, values @ ..] = cells(&queue);
    out.line(format_args!("Queue Name : {name}"));
    if let Some(fair) = &queue.fair {
        print_fair_fields(out, &queue, fair);
        return Ok(());
    }
    out.line(format_args!("Queue Path : {path}"));
    for (heading, value) in HEADINGS[2..].iter().zip(values) {
        out.field(heading, value);
    }
    let label = queue.default_node_label.as_deref().filter(|label| !label.trim().is_empty());
    out.field("Default Node Label expression", label.unwrap_or("<DEFAULT_PARTITION>"));
    out.field("Accessible Node Labels", format::hash_order(queue.accessible_node_labels).join(","));
    for (heading, disabled) in [
        ("Preemption", queue.preemption_disabled),
        ("Intra-queue Preemption", queue.intra_queue_preemption_disabled),
    ] {
        if let Some(disabled) = disabled {
            out.field(heading, if disabled { "disabled" } else { "enabled" });
        }
    }
    Ok(())
}

fn print_fair_fields(out: &mut Output, queue: &QueueInfo, fair: &FairShares) {
    out.field("Weight", format_args!("{:.2}", queue.weight));
    out.field("State", queue.state);
    for (heading, Resource { memory_mb, vcores, .. }) in [
        ("MinResource", &fair.minimum),
        ("MaxResource", &fair.maximum),
        ("ReservedResource", &queue.statistics.reserved),
        ("SteadyFairShare", &fair.steady),
    ] {
        out.field(heading, format_args!("<memory : {memory_mb}, vCores:{vcores}>"));
    }
    if let Some(disabled) = queue.preemption_disabled {
        out.field("Queue Preemption", if disabled { "disabled" } else { "enabled" });
    }
}

async fn list(Session { cluster, out, .. }: &mut Session, parent: &str) -> anyhow::Result<()> {
    let recursive = parent.eq_ignore_ascii_case("all");
    let name = if recursive { "root" } else { parent };
    let query = QueueQuery { queue: name.into(), children: true, recursive, applications: false };
    let parent = cluster.queue(&query).await?.ok_or_else(|| no_such_queue(cluster, name))?;
    let (mut queues, mut unvisited) = (Vec::new(), Vec::from_iter(parent.children.iter().rev()));
    while let Some(queue) = unvisited.pop() {
        queues.push(queue);
        unvisited.extend(queue.children.iter().rev());
    }
    out.json(|| queues.iter().copied().map(json::queue).collect());
    let rows = Vec::from_iter(queues.into_iter().map(cells));
    print_box(out, &format!("{} queues were found", rows.len()), &rows);
    Ok(())
}

fn cells(queue: &QueueInfo) -> [String; 8] {
    let percent = |share: f32| hundredths(share * 100.0) + "%";
    [
        Escaped(&queue.name).to_string(),
        Escaped(&queue.path).to_string(),
        queue.state.to_string(),
        percent(queue.capacity),
        percent(queue.current_capacity),
        percent(queue.maximum_capacity),
        hundredths(queue.weight),
        queue.maximum_parallel_applications.to_string(),
    ]
}

fn print_box(out: &mut Output, title: &str, rows: &[[String; 8]]) {
    let headings = HEADINGS.map(str::to_owned);
    let widths: [usize; 8] = std::array::from_fn(|column| {
        let lengths = rows.iter().chain([&headings]).map(|row| format::length(&row[column]));
        lengths.max().unwrap_or(0) + 2
    });
    let border = format!("+{}+", joined(widths.map(|width| "-".repeat(width)), "+"));
    let line = |row: &[String; 8]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:^width$}"));
        format!("|{}|", joined(cells, "|"))
    };
    let inside = border.len() - 2;
    out.line(format_args!("+{}+", "-".repeat(inside)));
    out.line(format_args!("|{title:^inside$}|"));
    out.line(&border);
    out.line(line(&headings));
    out.line(&border);
    rows.iter().for_each(|row| out.line(line(row)));
    if !rows.is_empty() {
        out.line(&border);
    }
}
