//! One job, and who answers for it: its master, then the history server, or else the
//! ResourceManager, which knows little.

use std::time::Duration;

use ironwool_client::model::{ApplicationReport, ApplicationState};
use ironwool_hadoop_rpc::{CallError, class};
use tokio::time::{sleep, timeout};

use crate::client::{APPLICATION_TYPE, HISTORY_ADDRESS};
use crate::protocols::{HistoryClient, MasterClient};
use crate::{
    AttemptEnd, AttemptId, Counters, Error, JobClient, JobId, JobReport, JobState, Result,
    TaskKind, TaskReport, pb,
};

/// A master that takes longer over its report is treated as gone, so that a hung one can be killed.
const REPORT_TIMEOUT: Duration = Duration::from_secs(15);
const KILL_POLL_INTERVAL: Duration = Duration::from_millis(100);
/// How often a question follows a job from a server that has gone to the next one.
const MAX_MOVES: usize = 2;

/// Who gave a job's latest report.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// The job's master, at this address.
    Master(String),
    /// The history server.
    History,
    /// The ResourceManager, for this reason. It knows nothing of tasks and counters.
    ResourceManager(String),
}

#[derive(Clone)]
enum Server {
    Master(MasterClient),
    History(HistoryClient),
    Nobody { why: String },
}

/// A job as it was last seen. Its questions give `None` while only the ResourceManager answers.
pub struct Job<'a> {
    pub(crate) client: &'a JobClient,
    report: JobReport,
    server: Server,
}

/// Calls a method that both servers have. A master can end between two questions.
macro_rules! ask {
    ($job:ident.$method:ident($request:expr)) => {{
        let mut moves = 0;
        loop {
            let outcome = match &$job.server {
                Server::Master(master) => master.$method($request).await,
                Server::History(history) => history.$method($request).await,
                Server::Nobody { .. } => break None,
            };
            match outcome {
                Ok(reply) => break Some(reply),
                Err(error) if is_refusal(&error) || moves == MAX_MOVES => return Err(error.into()),
                Err(_) => moves += 1,
            }
            $job.find_again().await?;
        }
    }};
}

impl JobClient {
    /// Asks the ResourceManager who answers for a job, and asks them for its report.
    pub async fn find(&self, id: JobId) -> Result<Job<'_>> {
        let not_found = |why| Error::NotFound { job: id, why };
        let application = match self.cluster.application(id.0).await {
            Err(error) if error.is_not_found() => {
                let rm = self.cluster.address();
                let found = self.in_history(id).await?;
                return found.map_err(|why| not_found(format!("{rm} does not know it, and {why}")));
            }
            application => application?,
        };
        if application.application_type != APPLICATION_TYPE {
            return Err(not_found(format!(
                "{} is of the type {}",
                id.0, application.application_type
            )));
        }
        let found = match application.state {
            ApplicationState::Running => self.at_master(&application).await?,
            ApplicationState::Finished => self.in_history(id).await?,
            state => Err(format!("its application is {state}")),
        };
        found.or_else(|why| {
            let file = self.staged_job_file(&application.user, id)?;
            let report = JobReport::from_application(&application, file);
            Ok(Job { client: self, report, server: Server::Nobody { why } })
        })
    }

    /// The job, or the reason why its master does not have it.
    async fn at_master(&self, application: &ApplicationReport) -> Result<Result<Job<'_>, String>> {
        const CLOSED: &str = "mapreduce.job.am-access-disabled";
        if self.conf.flag(CLOSED, false)? {
            return Ok(Err(format!("{CLOSED} is set")));
        }
        let Some(master) = self.master_of(application) else {
            return Ok(Err(format!("{} is not shown its master's address", self.cluster.user())));
        };
        let id = JobId(application.id);
        Ok(report_of_master(&master, id).await?.map(|mut report| {
            if report.tracking_url.is_empty() {
                report.tracking_url.clone_from(&application.tracking_url);
            }
            Job { client: self, report, server: Server::Master(master) }
        }))
    }

    /// The job, or the reason why the history server does not have it.
    async fn in_history(&self, id: JobId) -> Result<Result<Job<'_>, String>> {
        let Some(history) = &self.history else {
            return Ok(Err(format!("{HISTORY_ADDRESS} is empty")));
        };
        let who = format!("the history server ({HISTORY_ADDRESS})");
        let report = report_in(history.report(about(id)).await, id, &who)?;
        Ok(report.map(|report| Job {
            client: self,
            report,
            server: Server::History(history.clone()),
        }))
    }
}

impl Job<'_> {
    /// The latest report.
    pub fn report(&self) -> &JobReport {
        &self.report
    }

    /// Who gave it.
    pub fn source(&self) -> Source {
        match &self.server {
            Server::Master(master) => Source::Master(master.rpc().address().to_owned()),
            Server::History(_) => Source::History,
            Server::Nobody { why } => Source::ResourceManager(why.clone()),
        }
    }

    /// Gets a new report. A master is asked for as long as it answers: it stays a few seconds
    /// after its application has ended, so that its client needs no history server.
    pub async fn refresh(&mut self) -> Result<()> {
        if let Server::Master(master) = &self.server
            && let Ok(report) = report_of_master(master, self.report.id).await?
        {
            self.report = JobReport { tracking_url: self.report.tracking_url.clone(), ..report };
        } else {
            self.find_again().await?;
        }
        Ok(())
    }

    /// The ResourceManager learns of a job's end after the master, so an end is never taken back.
    async fn find_again(&mut self) -> Result<()> {
        let Job { report, server, .. } = self.client.find(self.report.id).await?;
        self.server = server;
        if !self.report.state.is_final() {
            self.report = report;
        }
        Ok(())
    }

    /// What the job has counted.
    pub async fn counters(&mut self) -> Result<Option<Counters>> {
        let reply = ask!(self.counters(about(self.report.id)));
        Ok(reply.and_then(|reply| reply.counters).map(Counters::from))
    }

    /// The job's maps or reduces.
    pub async fn tasks(&mut self, kind: TaskKind) -> Result<Option<Vec<TaskReport>>> {
        let (job, kind) = (Some(self.report.id.into()), Some(pb::TaskKind::from(kind).into()));
        let reply = ask!(self.tasks(pb::TasksRequest { job, kind }));
        Ok(reply.map(|reply| reply.tasks.into_iter().map(TaskReport::from).collect()))
    }

    /// At most `count` of the attempts that have ended, after the first `from`.
    pub async fn ends(&mut self, from: u32, count: u32) -> Result<Option<Vec<AttemptEnd>>> {
        // The servers add the two as Java's `int`.
        let from = i32::try_from(from).unwrap_or(i32::MAX);
        let max = i32::try_from(count).unwrap_or(i32::MAX).min(i32::MAX - from);
        let request =
            pb::EndsRequest { job: Some(self.report.id.into()), from: Some(from), max: Some(max) };
        let reply = ask!(self.ends(request));
        Ok(reply.map(|reply| reply.ends.into_iter().map(AttemptEnd::from).collect()))
    }

    /// What went wrong in an attempt.
    pub(crate) async fn diagnostics(&mut self, attempt: AttemptId) -> Result<Option<Vec<String>>> {
        let reply = ask!(self.diagnostics(about_attempt(attempt)));
        Ok(reply.map(|reply| reply.diagnostics))
    }

    /// Ends an attempt. It does not count against its task.
    pub async fn kill_attempt(&self, attempt: AttemptId) -> Result<()> {
        Ok(self.master()?.kill_attempt(about_attempt(attempt)).await.map(drop)?)
    }

    /// Ends an attempt as one of its task's failures.
    pub async fn fail_attempt(&self, attempt: AttemptId) -> Result<()> {
        Ok(self.master()?.fail_attempt(about_attempt(attempt)).await.map(drop)?)
    }

    /// Ends the job. Its master is asked first, because it cleans up and writes the job's history.
    /// If that does not end the job in time, the ResourceManager kills the application.
    pub async fn kill(&mut self) -> Result<()> {
        let limit =
            self.client.conf.milliseconds("yarn.app.mapreduce.am.hard-kill-timeout-ms", 10_000)?;
        if self.report.state == JobState::Running
            && let Ok(Ok(())) = timeout(limit, self.kill_through_master()).await
        {
            return Ok(());
        }
        Ok(self.client.cluster.kill(self.report.id.0, None).await?)
    }

    async fn kill_through_master(&mut self) -> Result<()> {
        self.master()?.kill(about(self.report.id)).await?;
        while !self.report.state.is_final() {
            sleep(KILL_POLL_INTERVAL).await;
            self.refresh().await?;
        }
        Ok(())
    }

    fn master(&self) -> Result<&MasterClient> {
        let why = match &self.server {
            Server::Master(master) if !self.report.state.is_final() => return Ok(master),
            Server::Nobody { why } if !self.report.state.is_final() => why.clone(),
            _ => format!("the job has ended as {}", self.report.state),
        };
        Err(Error::NoMaster { job: self.report.id, why })
    }
}

async fn report_of_master(master: &MasterClient, id: JobId) -> Result<Result<JobReport, String>> {
    match timeout(REPORT_TIMEOUT, master.report(about(id))).await {
        Ok(reply) => report_in(reply, id, "its master"),
        Err(_) => Ok(Err(format!(
            "its master at {} gave no answer in {REPORT_TIMEOUT:?}",
            master.rpc().address()
        ))),
    }
}

/// Only a refusal is an error. For any other lack of a report, somebody else can be asked.
fn report_in(
    reply: Result<pb::JobReply, CallError>,
    id: JobId,
    who: &str,
) -> Result<Result<JobReport, String>> {
    match reply {
        Ok(pb::JobReply { report: Some(report) }) => Ok(Ok(JobReport::from_wire(id, &report))),
        Ok(_) => Ok(Err(format!("{who} does not know it"))),
        Err(error) if is_refusal(&error) => Err(error.into()),
        Err(error) => Ok(Err(format!("{who} gave no report: {error}"))),
    }
}

/// The history server wraps the exception in another.
fn is_refusal(error: &CallError) -> bool {
    let is_wrapped =
        error.remote().is_some_and(|remote| remote.summary().contains("AccessControlException"));
    is_wrapped || error.is(class::ACCESS_CONTROL) || error.is(class::AUTHORIZATION)
}

fn about(job: JobId) -> pb::AboutJob {
    pb::AboutJob { job: Some(job.into()) }
}

fn about_attempt(attempt: AttemptId) -> pb::AboutAttempt {
    pb::AboutAttempt { attempt: Some(attempt.into()) }
}
