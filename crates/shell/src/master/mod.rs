//! The master: asks for containers, starts the command in them, and keeps the journal.

mod endings;
mod groups;
mod tasks;

use std::env;
use std::io::{Write, stdout};
use std::time::Duration;

use ironwool_client::internal::web_client;
use ironwool_client::model::{
    Accounting, Container, ExecutionType, FinalStatus, MasterRegistration,
};
use ironwool_client::{
    Config, ContainerRequest, Event, Events, MasterClient, Site, container_token,
};
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinSet;
use tokio::time::timeout;

use self::endings::ending_of;
use self::groups::Groups;
use self::tasks::Tasks;
use crate::Error;
use crate::journal::{self, Entry};
use crate::plan::{Plan, logs_are_fleeting};
use crate::text::one_line;

/// The most containers that are asked for or being started at one time.
const WINDOW: u32 = 1024;
/// How long a finished application is kept alive for a client that may have died.
const READER_PATIENCE: Duration = Duration::from_secs(600);

/// The whole life of a job's master, in the container that [`run`](crate::run) describes.
pub async fn serve_master() -> Result<(), Error> {
    let plan = Plan::of_this_container()?;
    let site = site_for(&plan)?;
    let waits_for_reader = plan.fleeting_logs || logs_are_fleeting(&site);
    let config = Config::from_site(&site)?;
    let (client, mut events) =
        MasterClient::register(&config, container_token()?, registration(&config)?).await?;
    let scheduler_counts_vcores = client.welcome().accounting == Accounting::Dominant;
    write([Entry::Registered { scheduler_counts_vcores }])?;

    let failures = match Master::new(client.clone(), plan)?.work(&mut events).await {
        Ok(failures) => failures,
        Err(Halt::Impossible(error)) => vec![error.to_string()],
        Err(Halt::Broken(error)) => return Err(error),
    };
    let status = if failures.is_empty() { FinalStatus::Succeeded } else { FinalStatus::Failed };
    let diagnostics = failures.join("\n");
    let last_entry = [Entry::Finished { failures, waits_for_reader }];
    if waits_for_reader {
        let mut read = signal(SignalKind::terminate()).map_err(Error::system("catch SIGTERM"))?;
        write(last_entry)?;
        let _ = timeout(READER_PATIENCE, read.recv()).await;
    } else {
        write(last_entry)?;
    }
    Ok(client.finish(status, diagnostics).await?)
}

/// The node's site files know the scheduler's address, which a client's may lack.
fn site_for(plan: &Plan) -> Result<Site, Error> {
    let of_node = Site::locate(None);
    let site = match (&of_node, &plan.conf_dir) {
        (Ok(site), _) if site.folder().is_some() => of_node,
        (_, Some(folder)) => Site::load(folder),
        (_, None) => of_node,
    };
    site.map_err(|error| Error::Unreadable { what: "the site files", cause: error.to_string() })
}

fn registration(config: &Config) -> Result<MasterRegistration, Error> {
    let [host, port, container, user] = ["NM_HOST", "NM_HTTP_PORT", "CONTAINER_ID", "USER"]
        .map(|n| env::var(n).unwrap_or_default());
    let tracking_url = journal::page(
        &format!("{}://{host}:{port}", web_client(config)?.scheme()),
        &container,
        &user,
    );
    Ok(MasterRegistration { host, rpc_port: -1, tracking_url, ..MasterRegistration::default() })
}

fn write(entries: impl IntoIterator<Item = Entry>) -> Result<(), Error> {
    let mut lines = Vec::new();
    let written = entries.into_iter().try_for_each(|entry| {
        serde_json::to_writer(&mut lines, &entry)?;
        writeln!(lines)
    });
    written.and_then(|()| stdout().write_all(&lines)).map_err(Error::system("write the journal"))
}

enum Halt {
    /// The cluster will never grant the containers. The job has failed.
    Impossible(ironwool_client::Error),
    /// This attempt cannot go on.
    Broken(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Broken(error)
    }
}

struct Master {
    client: MasterClient,
    plan: Plan,
    credentials: ironwool_client::model::Secret,
    groups: Groups,
    tasks: Tasks,
    starts: JoinSet<(Container, ironwool_client::Result<()>)>,
}

impl Master {
    fn new(client: MasterClient, plan: Plan) -> Result<Self, Error> {
        let (groups, tasks) = (Groups::new(plan.requests()?), Tasks::new(plan.count, plan.retries));
        let credentials = ironwool_client::container_credentials()?;
        Ok(Self { client, plan, credentials, groups, tasks, starts: JoinSet::new() })
    }

    /// Runs every index, and says what failed.
    async fn work(mut self, events: &mut Events) -> Result<Vec<String>, Halt> {
        for container in self.client.welcome().previous_containers.clone() {
            self.adopt(container)?;
        }
        loop {
            self.client.set_progress(self.tasks.progress());
            if let Some(failures) = self.tasks.verdict() {
                return Ok(failures);
            }
            self.ask().map_err(Halt::Impossible)?;
            tokio::select! {
                Some(Ok((container, outcome))) = self.starts.join_next() => {
                    self.start_answered(container, outcome)?;
                }
                event = events.next() => self.handle(event)?,
            }
        }
    }

    fn ask(&mut self) -> ironwool_client::Result<()> {
        let window = if self.plan.placement.gang { self.plan.count } else { WINDOW };
        let room = window.saturating_sub(self.starts.len() as u32);
        let missing = self.tasks.waiting().min(room).saturating_sub(self.groups.asked());
        // Each change of the ask costs a call, so a long one is topped up in large steps.
        if self.groups.asked() < WINDOW / 2 {
            for (request, count) in self.groups.ask(missing) {
                self.client.request(&request, count)?;
            }
        }
        Ok(())
    }

    fn handle(&mut self, event: Option<Event>) -> Result<(), Halt> {
        let over =
            |why: String| Halt::Broken(Error::Refused(format!("this attempt is over: {why}")));
        match event.ok_or_else(|| over("the heartbeat has ended".to_owned()))? {
            Event::Allocated { container, request, .. } => self.start(container, &request),
            Event::Completed(status) => {
                let ending = ending_of(&status, self.plan.program.as_deref());
                let entry = self.tasks.ended(status.id, ending);
                self.record(entry)?;
            }
            Event::Inherited(container) => {
                self.adopt(container)?;
                for (request, count) in self.groups.surplus() {
                    self.client.cancel(&request, count);
                }
            }
            Event::Updated(update) => {
                let nodes = self.client.nodes();
                // If the node does not take the promotion, the container runs on as it was.
                tokio::spawn(async move { nodes.update(&update.container).await });
            }
            Event::RequestRefused { error, .. } => return Err(Halt::Impossible(error)),
            Event::Shutdown { reason, .. } => return Err(over(reason)),
            Event::Error(error) => return Err(Halt::Broken(error.into())),
            // A container that is preempted, or whose node is lost, comes as completed.
            _ => {}
        }
        Ok(())
    }

    fn start(&mut self, container: Container, request: &ContainerRequest) {
        let is_needed = self.groups.granted(container.id, request);
        let Some(index) = is_needed.then(|| self.tasks.place(container.id)).flatten() else {
            return self.client.release(container.id);
        };
        let (nodes, mut launch) = (self.client.nodes(), self.plan.launch_of(index));
        launch.tokens = self.credentials.clone();
        self.starts.spawn(async move {
            let outcome = nodes.start(&container, launch).await.map(drop);
            (container, outcome)
        });
    }

    fn start_answered(
        &mut self,
        container: Container,
        outcome: ironwool_client::Result<()>,
    ) -> Result<(), Error> {
        if let Err(error) = outcome {
            self.client.release(container.id);
            let why = format!("did not start: {}", one_line(&error.to_string()));
            let entry = self.tasks.failed_to_start(container.id, why);
            return self.record(entry);
        }
        if self.plan.placement.promote && container.execution_type == ExecutionType::Opportunistic {
            // This fails only for a container that has already ended.
            let _ = self.client.set_execution_type(container.id, ExecutionType::Guaranteed);
        }
        let entries = self.tasks.started(container.id, container.node_http_address);
        self.record(entries)
    }

    /// Writes to the journal, and tells the groups of each end.
    fn record(&mut self, entries: impl IntoIterator<Item = Entry>) -> Result<(), Error> {
        write(entries.into_iter().inspect(|entry| {
            if let Entry::Ended { container, again, .. } = entry {
                self.groups.ended(*container, *again);
            }
        }))
    }

    /// Counts a container of an earlier attempt as one of the job's. Its old index is not known.
    fn adopt(&mut self, container: Container) -> Result<(), Error> {
        if !self.groups.inherited(&container) || self.tasks.place(container.id).is_none() {
            self.client.release(container.id);
        }
        let entries = self.tasks.started(container.id, container.node_http_address);
        self.record(entries)
    }
}
