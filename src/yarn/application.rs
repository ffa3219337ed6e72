//! `application`: lists, shows, kills and changes applications.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use anyhow::Context;
use ironwool_client::model::{
    ApplicationFilter, ApplicationId, ApplicationReport, ApplicationState, ResourceType, Timestamp,
};
use ironwool_model::{MEMORY, VCORES};
use serde_json::{Value, json};

use super::format::{self, ABSENT, joined, or};
use super::json;
use super::outcome::{complain, foreseen, unknown};
use super::output::Output;
use super::session::{ClusterCommand, Options, Session};

const WIDTHS: [usize; 9] = [30, 20, 20, 10, 10, 18, 18, 15, 35];
const ISO_TIME: &str = "%Y-%m-%dT%H:%M:%S%.3f%z";

/// List, show, kill or change applications
#[derive(clap::Args)]
#[command(arg_required_else_help = true, group = clap::ArgGroup::new("action").required(true))]
pub(crate) struct Args {
    /// List applications: by default those that are SUBMITTED, ACCEPTED or RUNNING
    #[arg(long, group = "action")]
    list: bool,

    /// List those in these states, or in ALL
    #[arg(long, alias = "appStates", value_name = "STATES", num_args = 1.., value_delimiter = ',')]
    #[arg(conflicts_with_all = ["status", "kill"])]
    app_states: Vec<String>,

    /// List those of these types
    #[arg(long, alias = "appTypes", value_name = "TYPES", num_args = 1.., value_delimiter = ',')]
    #[arg(conflicts_with = "kill")]
    app_types: Vec<String>,

    /// List those with any of these tags
    #[arg(long, alias = "appTags", value_name = "TAGS", num_args = 1.., value_delimiter = ',')]
    #[arg(conflicts_with_all = ["status", "kill"])]
    app_tags: Vec<String>,

    /// Print an application's report
    #[arg(long, group = "action", value_name = "APPLICATION")]
    status: Option<String>,

    /// Kill applications, and wait until they have ended
    #[arg(long, group = "action", value_name = "APPLICATION")]
    #[arg(num_args = 1.., value_delimiter = ' ')]
    kill: Vec<ApplicationId>,

    /// Move the application of -appId to this queue
    #[arg(long, alias = "changeQueue", group = "action", value_name = "QUEUE")]
    #[arg(requires = "app_id")]
    change_queue: Option<String>,

    /// Give the application of -appId this priority
    #[arg(long, alias = "updatePriority", group = "action", value_name = "PRIORITY")]
    #[arg(requires = "app_id", allow_negative_numbers = true)]
    update_priority: Option<i32>,

    /// Have the application of -appId killed this many seconds from now
    #[arg(long, alias = "updateLifetime", group = "action", value_name = "SECONDS")]
    #[arg(requires = "app_id", allow_negative_numbers = true)]
    update_lifetime: Option<i64>,

    /// The application to change
    #[arg(long, alias = "appId", value_name = "APPLICATION")]
    #[arg(conflicts_with_all = ["list", "status", "kill", "move_to_queue"])]
    app_id: Option<ApplicationId>,

    /// Move this application to the queue of -queue
    #[arg(long, alias = "movetoqueue", group = "action", value_name = "APPLICATION")]
    #[arg(requires = "queue")]
    move_to_queue: Option<ApplicationId>,

    /// Where -movetoqueue moves it
    #[arg(long, conflicts_with_all = ["list", "status", "kill", "app_id"])]
    queue: Option<String>,

    #[command(flatten)]
    options: Options,
}

impl ClusterCommand for Args {
    fn options(&self) -> &Options {
        &self.options
    }

    async fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        match self {
            Self { list: true, .. } => self.list(session).await,
            Self { status: Some(id), .. } => status(session, id).await,
            Self { app_id: Some(id), change_queue: Some(queue), .. }
            | Self { move_to_queue: Some(id), queue: Some(queue), .. } => {
                change_queue(session, *id, queue).await
            }
            Self { app_id: Some(id), update_priority: Some(priority), .. } => {
                update_priority(session, *id, *priority).await
            }
            Self { app_id: Some(id), update_lifetime: Some(seconds), .. } => {
                update_lifetime(session, *id, *seconds).await
            }
            Self { kill: ids, .. } => kill(session, ids).await,
        }
    }
}

impl Args {
    async fn list(&self, Session { cluster, out, .. }: &mut Session) -> anyhow::Result<()> {
        let types = format::hash_order(named(&self.app_types).map(str::to_uppercase));
        let tags = format::hash_order(named(&self.app_tags).map(str::to_owned));
        let filter = ApplicationFilter {
            states: self.states(out)?,
            types: types.iter().cloned().collect(),
            tags: tags.iter().cloned().collect(),
            ..ApplicationFilter::default()
        };
        let reports = cluster.applications(&filter).await?;
        out.json(|| reports.iter().map(json::application).collect());
        out.line(format_args!(
            "Total number of applications (application-types: [{}], states: [{}] and tags: [{}]):{}",
            types.join(", "),
            joined(&filter.states, ", "),
            tags.join(", "),
            reports.len(),
        ));
        print_table(out, &reports);
        Ok(())
    }

    fn states(&self, out: &mut Output) -> anyhow::Result<BTreeSet<ApplicationState>> {
        use ApplicationState::{Accepted, Running, Submitted};
        let mut states = BTreeSet::new();
        for word in named(&self.app_states) {
            if word.eq_ignore_ascii_case("ALL") {
                return Ok(ApplicationState::ALL.iter().copied().collect());
            }
            states.insert(word.parse().map_err(|error| {
                let all = joined(ApplicationState::ALL, ",");
                out.line(format_args!("The application state {word} is invalid."));
                out.line(format_args!(
                    "The valid application state can be one of the following: ALL,{all}"
                ));
                foreseen(error)
            })?);
        }
        Ok(if states.is_empty() { [Submitted, Accepted, Running].into() } else { states })
    }
}

/// The items of a list that are not blank.
pub(super) fn named(words: &[String]) -> impl Iterator<Item = &str> {
    words.iter().map(|word| word.trim()).filter(|word| !word.is_empty())
}

fn print_table(out: &mut Output, reports: &[ApplicationReport]) {
    let headings = [
        "Application-Id",
        "Application-Name",
        "Application-Type",
        "User",
        "Queue",
        "State",
        "Final-State",
        "Progress",
        "Tracking-URL",
    ];
    out.headings(WIDTHS, headings);
    for report in reports {
        out.row(
            WIDTHS,
            [
                &report.id,
                &report.name,
                &report.application_type,
                &report.user,
                &report.queue,
                &report.state,
                &report.final_status,
                &format::progress(report.progress),
                &report.original_tracking_url,
            ],
        );
    }
}

async fn status(Session { cluster, out, .. }: &mut Session, id: &str) -> anyhow::Result<()> {
    let id: ApplicationId = id.parse().map_err(foreseen)?;
    let report = match cluster.application(id).await {
        Err(error) if error.is_not_found() => return Err(out.not_found("Application", id, &error)),
        answer => answer?,
    };
    let counts_own_types = report.usage.iter().any(|usage| usage.resource_seconds.len() > 2);
    let types = if counts_own_types { cluster.resource_types().await? } else { Vec::new() };
    out.json(|| json::application(&report));
    print_report(out, &report, &types);
    Ok(())
}

fn print_report(out: &mut Output, report: &ApplicationReport, types: &[ResourceType]) {
    let usage = report.usage.as_ref();
    let allocated = usage.map(|usage| seconds(&usage.resource_seconds, types));
    let preempted = usage.map(|usage| seconds(&usage.preempted_resource_seconds, types));
    out.line("Application Report : ");
    out.field("Application-Id", report.id);
    out.field("Application-Name", &report.name);
    out.field("Application-Type", &report.application_type);
    out.field("User", &report.user);
    out.field("Queue", &report.queue);
    out.field("Application Priority", or(report.priority, "null"));
    out.field("Start-Time", report.started.0);
    out.field("Finish-Time", report.finished.unwrap_or_default().0);
    out.field("Progress", format::progress(report.progress));
    out.field("State", report.state);
    out.field("Final-State", report.final_status);
    out.field("Tracking-URL", &report.original_tracking_url);
    out.field("RPC Port", report.rpc_port);
    out.field("AM Host", &report.host);
    out.field("Aggregate Resource Allocation", or(allocated, ABSENT));
    out.field("Aggregate Resource Preempted", or(preempted, ABSENT));
    out.field("Log Aggregation Status", or(report.log_aggregation_status, ABSENT));
    out.paragraph("Diagnostics", &report.diagnostics);
    out.field("Unmanaged Application", report.unmanaged);
    out.field("Application Node Label Expression", or(report.node_label.as_ref(), "null"));
    out.field("AM container Node Label Expression", or(report.master_node_label.as_ref(), "null"));
    if let Some(lifetime) = &report.lifetime {
        out.fields(&[
            ("TimeoutType", &"LIFETIME"),
            ("ExpiryTime", &lifetime.expiry),
            ("RemainingTime", &format!("{}seconds", lifetime.remaining_seconds)),
        ]);
    }
    if let Some(id) = &report.cluster_id {
        out.field("RMClusterId", id);
    }
    out.line("");
}

fn seconds(amounts: &BTreeMap<String, i64>, types: &[ResourceType]) -> String {
    let of = |name: &str| amounts.get(name).copied().unwrap_or(0);
    let mut text = format!("{} MB-seconds, {} vcore-seconds", of(MEMORY), of(VCORES));
    for name in format::hash_order(amounts.keys().cloned()) {
        if name != MEMORY && name != VCORES {
            let unit = types.iter().find(|known| known.name == name).map(|known| &known.unit);
            text += &format!(", {} {name}-{}seconds", of(&name), or(unit, ""));
        }
    }
    text
}

/// As with Apache's, one known id among unknown ones is success.
async fn kill(session: &mut Session, ids: &[ApplicationId]) -> anyhow::Result<()> {
    let Session { cluster, out, .. } = session;
    let (mut outcomes, mut unknown_ids, mut last_error) = (Vec::new(), Vec::new(), None);
    for &id in ids {
        let outcome = match cluster.application(id).await {
            Err(error) if error.is_not_found() => {
                out.line(format_args!("Application with id '{id}' doesn't exist in RM."));
                unknown_ids.push(id);
                last_error = Some(error);
                "NOT_FOUND"
            }
            Err(error) => return Err(error.into()),
            Ok(report) if has_ended(out, &report) => "ALREADY_ENDED",
            Ok(_) => {
                out.line(format_args!("Killing application {id}"));
                out.flush()?;
                cluster.kill(id, None).await?;
                "KILLED"
            }
        };
        outcomes.push(json!({ "id": id.to_string(), "outcome": outcome }));
    }
    out.json(|| Value::Array(outcomes));
    match last_error.map(|error| unknown(joined(&unknown_ids, ", "), &error)) {
        Some(cause) if unknown_ids.len() == ids.len() => return Err(foreseen(cause)),
        Some(cause) => complain(cause),
        None => {}
    }
    Ok(())
}

/// Says so if it has.
fn has_ended(out: &mut Output, report: &ApplicationReport) -> bool {
    if report.state.is_final() {
        out.line(format_args!("Application {} has already finished ", report.id));
    }
    report.state.is_final()
}

async fn change_queue(session: &mut Session, id: ApplicationId, queue: &str) -> anyhow::Result<()> {
    let Session { cluster, out, .. } = session;
    let moves = !has_ended(out, &cluster.application(id).await?);
    if moves {
        out.line(format_args!("Moving application {id} to queue {queue}"));
        cluster.move_to_queue(id, queue).await?;
        out.line("Successfully completed move.");
    }
    let outcome = if moves { "MOVED" } else { "ALREADY_ENDED" };
    out.json(|| json!({ "id": id.to_string(), "outcome": outcome }));
    Ok(())
}

async fn update_priority(
    Session { cluster, out, .. }: &mut Session,
    id: ApplicationId,
    wanted: i32,
) -> anyhow::Result<()> {
    out.line(format_args!("Updating priority of an application {id}"));
    let priority = cluster.set_priority(id, wanted).await?;
    if priority == wanted {
        out.line(format_args!(
            "Successfully updated the application {id} with priority '{priority}'"
        ));
    } else {
        out.line(format_args!(
            "Updated priority of an application  {id} to cluster max priority OR keeping old \
             priority as application is in final states"
        ));
    }
    out.json(|| json!({ "id": id.to_string(), "priority": priority }));
    Ok(())
}

async fn update_lifetime(
    Session { cluster, out, .. }: &mut Session,
    id: ApplicationId,
    seconds: i64,
) -> anyhow::Result<()> {
    let now = Timestamp::from(SystemTime::now());
    let at = Timestamp(now.0.saturating_add(seconds.saturating_mul(1000)));
    let wanted = format::local(at).with_context(|| format!("{seconds} seconds are too many"))?;
    out.line(format_args!(
        "Updating timeout for given timeoutType: LIFETIME of an application {id}"
    ));
    let mut expiry = cluster.set_expiry(id, at).await?;
    if jiff::Timestamp::strptime(ISO_TIME, &expiry).is_ok_and(|time| time == wanted.timestamp()) {
        expiry = wanted.strftime(ISO_TIME).to_string();
        out.line(format_args!(
            "Successfully updated LIFETIME of an application {id}. New expiry time is {expiry}"
        ));
    } else {
        out.line(format_args!(
            "Updated lifetime of an application  {id} to queue max/default lifetime. New expiry \
             time is {expiry}"
        ));
    }
    out.json(|| json!({ "id": id.to_string(), "expiry": expiry }));
    Ok(())
}
