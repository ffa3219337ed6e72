//! `node`: lists and shows nodes.

use ironwool_client::model::{NodeId, NodeReport, NodeState, Timestamp, Utilization};

use super::application::named;
use super::format::{self, ABSENT, joined, or};
use super::json;
use super::outcome::{FORESEEN, ending, foreseen};
use super::output::Output;
use super::session::{ClusterCommand, Options, Session};

const WIDTHS: [usize; 4] = [16, 15, 17, 28];

/// List or show nodes
#[derive(clap::Args)]
#[command(arg_required_else_help = true, group = clap::ArgGroup::new("action").required(true))]
pub(crate) struct Args {
    /// List nodes: by default those that are RUNNING
    #[arg(long, group = "action")]
    list: bool,

    /// List the nodes in every state
    #[arg(long)]
    all: bool,

    /// List the nodes in these states
    #[arg(long, num_args = 1.., value_delimiter = ',')]
    states: Vec<String>,

    /// List each node's resources and labels too
    #[arg(long, alias = "showDetails")]
    show_details: bool,

    /// Print a node's report
    #[arg(long, group = "action", value_name = "HOST:PORT")]
    #[arg(conflicts_with_all = ["all", "states", "show_details"])]
    status: Option<NodeId>,

    #[command(flatten)]
    options: Options,
}

impl ClusterCommand for Args {
    fn options(&self) -> &Options {
        &self.options
    }

    async fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        match &self.status {
            Some(id) => status(session, id).await,
            None => self.list(session).await,
        }
    }
}

impl Args {
    async fn list(&self, Session { cluster, out, .. }: &mut Session) -> anyhow::Result<()> {
        let reports = cluster.nodes(&self.states(out)?).await?;
        out.json(|| reports.iter().map(json::node).collect());
        out.line(format_args!("Total Nodes:{}", reports.len()));
        let headings =
            ["Node-Id", "Node-State", "Node-Http-Address", "Number-of-Running-Containers"];
        out.headings(WIDTHS, headings);
        for report in &reports {
            out.row(WIDTHS, [&report.id, &report.state, &report.http_address, &report.containers]);
            if self.show_details {
                out.line("Detailed Node Information :");
                out.field("Configured Resources", &report.capacity);
                out.field("Allocated Resources", &report.used);
                print_utilization(out, report);
                out.field("Node-Labels", joined(&report.labels, ","));
            }
        }
        Ok(())
    }

    fn states(&self, out: &mut Output) -> anyhow::Result<Vec<NodeState>> {
        if self.all {
            return Ok(NodeState::ALL.to_vec());
        }
        if self.states.is_empty() {
            return Ok(vec![NodeState::Running]);
        }
        let state = |word: &str| {
            word.parse().map_err(|error| {
                let all = joined(NodeState::ALL, ",");
                out.line(format_args!("The node state {word} is invalid."));
                out.line(format_args!("The valid node state can be one of the following: {all}."));
                foreseen(error)
            })
        };
        named(&self.states).map(state).collect()
    }
}

async fn status(Session { cluster, out, .. }: &mut Session, id: &NodeId) -> anyhow::Result<()> {
    let reports = cluster.nodes(&[]).await?;
    let Some(report) = reports.iter().find(|report| report.id == *id) else {
        out.line(format_args!("Could not find the node report for node id : {id}"));
        // Apache's command succeeds here, and scripts look for the sentence.
        let code = if out.is_json() { FORESEEN } else { 0 };
        return Err(ending(code, format_args!("{} does not know {id}", cluster.address())));
    };
    out.json(|| json::node(report));
    out.line("Node Report : ");
    out.field("Node-Id", &report.id);
    out.field("Rack", &report.rack);
    out.field("Node-State", report.state);
    out.field("Node-Http-Address", &report.http_address);
    out.field("Last-Health-Update", or(health_time(report.health_reported), ABSENT));
    out.paragraph("Health-Report", &report.health_report);
    out.field("Containers", report.containers);
    out.field("Memory-Used", format_args!("{}MB", report.used.memory_mb));
    out.field("Memory-Capacity", format_args!("{}MB", report.capacity.memory_mb));
    out.field("CPU-Used", format_args!("{} vcores", report.used.vcores));
    out.field("CPU-Capacity", format_args!("{} vcores", report.capacity.vcores));
    out.field("Node-Labels", joined(&report.labels, ","));
    let attributes = report.attributes.iter();
    let mut attributes = attributes.map(|one| format!("{}(STRING)={}", one.key, one.value));
    out.field("Node Attributes", attributes.next().unwrap_or_default());
    attributes.for_each(|attribute| out.continuation("Node Attributes : ".len(), attribute));
    print_utilization(out, report);
    out.line("");
    Ok(())
}

/// `Tue 14/Nov/23 10:13:20:07UTC`, on a clock of twelve hours.
fn health_time(time: Timestamp) -> Option<String> {
    let time = format::local(time)?;
    let (start, zone) = (time.strftime("%a %d/%b/%y %I:%M:%S"), time.strftime("%Z"));
    Some(format!("{start}:{:02}{zone}", time.millisecond()))
}

fn print_utilization(out: &mut Output, report: &NodeReport) {
    let text = |Utilization { physical_memory_mb, virtual_memory_mb, cores }| {
        let cores = format::float(cores);
        format!("PMem:{physical_memory_mb} MB, VMem:{virtual_memory_mb} MB, VCores:{cores}")
    };
    out.field("Resource Utilization by Node", or(report.node_utilization.map(text), ""));
    let by_containers = report.containers_utilization.map(text);
    out.field("Resource Utilization by Containers", or(by_containers, ""));
}
