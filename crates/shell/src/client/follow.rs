//! Follows a submitted job to its end: its reports, its master's journal, and its containers' logs.

use std::pin::pin;
use std::time::Duration;

use ironwool_client::model::{
    ApplicationReport, ApplicationState, ContainerId, FinalStatus, Resource, Signal,
};
use ironwool_client::{ClusterClient, LogClient};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::admission;
use super::entries::Entries;
use super::output::Output;
use super::waiting::Waiting;
use crate::console::Progress;
use crate::journal::{self, Ending, Entry};
use crate::text::parts;
use crate::{Console, Error, Job};

/// Further retries and replacements go unmentioned.
const MAX_NOTICES: u32 = 20;
/// When the journal cannot be read, how long the ResourceManager has to say that its master is gone.
const JOURNAL_GRACE: Duration = Duration::from_secs(5);
const RELEASE_INTERVAL: Duration = Duration::from_secs(2);

pub(super) struct Follower<'a> {
    pub(super) cluster: &'a ClusterClient,
    pub(super) logs: &'a LogClient,
    pub(super) console: &'a Console,
    pub(super) job: &'a Job,
    pub(super) maximum: Resource,
}

/// What is known of the latest master.
#[derive(Debug)]
struct Attempt {
    master: ContainerId,
    journal: Journal,
    done: u32,
    /// Known from the journal's first entry, and taken when the fit is checked.
    counts_vcores: Option<bool>,
}

#[derive(Debug)]
enum Journal {
    Open(Box<Entries>),
    Finished {
        failures: Vec<String>,
        waits_for_reader: bool,
    },
    /// It ended without a verdict, or could not be read.
    BrokenOff(Option<Error>),
}

struct State {
    attempt: Option<Attempt>,
    output: Output,
    waiting: Waiting,
    notices: u32,
}

impl Follower<'_> {
    /// Says what went wrong, once the application has ended and all its output is with the console.
    pub(super) async fn follow(&self, first: ApplicationReport) -> Result<Vec<String>, Error> {
        let id = first.id;
        let (sender, mut reports) = watch::channel(first);
        let watch = self.cluster.wait_until(id, |report| {
            sender.send_replace(report.clone());
            false
        });
        let mut listen = pin!(self.listen(&mut reports));
        tokio::select! {
            outcome = &mut listen => outcome,
            last = watch => {
                sender.send_replace(last?);
                listen.await
            }
        }
    }

    async fn listen(
        &self,
        reports: &mut watch::Receiver<ApplicationReport>,
    ) -> Result<Vec<String>, Error> {
        let output = Output::new(self.logs.clone(), self.console.clone());
        let mut state = State { attempt: None, output, waiting: Waiting::new(), notices: 0 };
        let mut report = reports.borrow().clone();
        loop {
            self.find_master(&mut state, &report).await;
            let journal = state.attempt.as_mut().map(|attempt| &mut attempt.journal);
            let entries = match journal {
                Some(Journal::Open(entries)) => Some(entries),
                Some(Journal::Finished { .. }) => break,
                _ if report.state.is_final() => break,
                _ => None,
            };
            let next_entry = async { Some(entries?.next().await) };
            tokio::select! {
                Some(entry) = next_entry, if state.output.has_room() => {
                    self.take(&mut state, entry, &report).await?;
                }
                () = state.output.read_one(), if state.output.is_reading() => {}
                _ = reports.changed() => {
                    report = reports.borrow_and_update().clone();
                    self.explain_wait(&mut state, &report).await?;
                }
            }
            let (running, total) = (state.output.running(), self.job.count);
            let done = state.attempt.as_ref().map_or(0, |attempt| attempt.done);
            self.console.show(Progress { total, done, running });
        }
        self.conclude(state, reports).await
    }

    /// Begins to read the journal of a master that has just registered.
    async fn find_master(&self, state: &mut State, report: &ApplicationReport) {
        let Some((node, master)) = journal::location(&report.original_tracking_url) else { return };
        match &state.attempt {
            Some(Attempt { master: known, .. }) if *known == master => return,
            // The rest of an earlier journal may name containers whose output is still to come.
            Some(Attempt { journal: Journal::Open(_), .. }) => return,
            Some(_) => {
                self.console.say("the master was lost, and a new one starts the job over").await;
                if !self.job.application.keep_containers {
                    state.output.abandon_the_running();
                }
            }
            None => {}
        }
        let journal = Journal::Open(Box::new(Entries::follow(self.logs, node, master)));
        state.attempt = Some(Attempt { master, journal, done: 0, counts_vcores: None });
        state.waiting.restart();
    }

    async fn take(
        &self,
        state: &mut State,
        entry: Result<Option<Entry>, Error>,
        report: &ApplicationReport,
    ) -> Result<(), Error> {
        let Some(attempt) = &mut state.attempt else { return Ok(()) };
        state.waiting.restart();
        match entry {
            Ok(Some(Entry::Registered { scheduler_counts_vcores })) => {
                attempt.counts_vcores = Some(scheduler_counts_vcores);
            }
            Ok(Some(Entry::Started { index, container, node })) => {
                attempt.counts_vcores = None;
                state.output.started(index, container, &node);
            }
            Ok(Some(Entry::Ended { index, container, ending, again })) => {
                state.output.ended(container, matches!(ending, Ending::Lost { .. }));
                attempt.done += u32::from(!again);
                if let Ending::Failed { why, .. } | Ending::Lost { why } = ending
                    && again
                    && state.notices < MAX_NOTICES
                {
                    state.notices += 1;
                    self.console.say(format!("index {index} runs again: {why}")).await;
                }
            }
            Ok(Some(Entry::Finished { failures, waits_for_reader })) => {
                attempt.journal = Journal::Finished { failures, waits_for_reader };
            }
            Ok(None) => attempt.journal = Journal::BrokenOff(None),
            Err(error) => {
                let moved_on =
                    |now: &ApplicationReport| now.current_attempt != Some(attempt.master.attempt);
                if !moved_on(report)
                    && timeout(JOURNAL_GRACE, self.cluster.wait_until(report.id, moved_on))
                        .await
                        .is_err()
                {
                    return Err(error);
                }
                attempt.journal = Journal::BrokenOff(Some(error));
            }
        }
        Ok(())
    }

    async fn explain_wait(
        &self,
        state: &mut State,
        report: &ApplicationReport,
    ) -> Result<(), Error> {
        let is_busy = state.output.running() > 0 || state.output.is_reading();
        if is_busy || report.state.is_final() || !state.waiting.is_noticeable() {
            return Ok(());
        }
        if let Some(Attempt { master, counts_vcores, .. }) = &mut state.attempt
            && let Some(counts_vcores) = counts_vcores.take()
        {
            let (cluster, job, placed) = (self.cluster, self.job, (report, *master));
            admission::check_beside_master(cluster, job, &self.maximum, placed, counts_vcores)
                .await?;
        }
        if self.job.placement.gang {
            admission::check_gang(self.cluster, report.id).await?;
        }
        if let Some(news) = state.waiting.news(report) {
            self.console.say(news).await;
        }
        Ok(())
    }

    /// Reads what is left of the output, lets the application end, and says what went wrong.
    async fn conclude(
        &self,
        State { attempt, mut output, .. }: State,
        reports: &mut watch::Receiver<ApplicationReport>,
    ) -> Result<Vec<String>, Error> {
        output.abandon_the_running();
        while output.is_reading() {
            output.read_one().await;
        }
        let mut problems = match attempt.map(|attempt| (attempt.master, attempt.journal)) {
            Some((master, Journal::Finished { failures, waits_for_reader })) => {
                tokio::select! {
                    _ = reports.wait_for(|report| report.state.is_final()) => {}
                    () = self.release(master), if waits_for_reader => {}
                }
                failures
            }
            Some((_, Journal::BrokenOff(Some(error)))) => {
                [ending(&reports.borrow()), vec![error.to_string()]].concat()
            }
            _ => ending(&reports.borrow()),
        };
        problems.extend(output.gaps());
        Ok(problems)
    }

    /// Tells the master that its logs are read. A signal may get lost, so this never stops.
    async fn release(&self, master: ContainerId) {
        loop {
            let _ = self.cluster.signal(master, Signal::GracefulShutdown).await;
            sleep(RELEASE_INTERVAL).await;
        }
    }
}

/// How an application ended whose master gave no verdict.
fn ending(report: &ApplicationReport) -> Vec<String> {
    let how = match (report.state, report.final_status) {
        (ApplicationState::Killed, _) => "was killed",
        (_, FinalStatus::Succeeded) => "succeeded, but its output could not be read",
        _ => "failed",
    };
    let mut lines = parts(&report.diagnostics);
    match lines.first_mut() {
        Some(why) => *why = format!("{} {how}: {why}", report.id),
        None => lines.push(format!("{} {how}", report.id)),
    }
    lines
}
