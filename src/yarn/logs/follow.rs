//! `--follow`: an application's lines as they come, from its launch until its logs are complete.
//!
//! A log is taken to be its parts in the archive and then the rest on its node. Each round looks at
//! both, and prints what lies past the place that it has reached in that sequence.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufWriter, Stdout, Write};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use ironwool_client::Error;
use ironwool_client::model::{
    ApplicationReport, ApplicationState, ContainerId, LogAggregationStatus, NodeId,
};
use ironwool_model::{Escaped, RefusalKind};

use super::framing::record;
use super::sources::{Copies, Sources, Survey, total_bytes, upload_status};
use crate::yarn::outcome::complain;

const SHORTEST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// An upload that is done by then is not worth a word.
const QUIET_WAIT: Duration = Duration::from_secs(3);
/// No upload is ever reported of an application whose containers never started.
const NO_LOGS_WAIT: Duration = Duration::from_secs(30);
/// A longer line is printed in pieces.
const MAX_LINE_BYTES: usize = 64 << 10;

pub(super) struct Follower<'a> {
    sources: Sources<'a>,
    out: BufWriter<Stdout>,
    as_json: bool,
    tails: BTreeMap<(ContainerId, String), Tail>,
    told: BTreeSet<String>,
}

/// How far one log is printed. Places count through its archived parts and on into its node's file.
struct Tail {
    container: ContainerId,
    node: NodeId,
    name: String,
    as_json: bool,
    place: u64,
    /// Where the node's file begins.
    node_start: u64,
    /// The count of parts, and the size on the node, at the last round.
    last_seen: (usize, u64),
    /// The bytes before `place` that wait for the end of their line.
    held: Vec<u8>,
}

impl<'a> Follower<'a> {
    pub(super) fn new(sources: Sources<'a>, as_json: bool) -> Self {
        Self {
            sources,
            out: BufWriter::new(io::stdout()),
            as_json,
            tails: BTreeMap::new(),
            told: BTreeSet::new(),
        }
    }

    pub(super) async fn run(mut self) -> anyhow::Result<()> {
        let missing = self.rounds().await;
        self.tails.values_mut().try_for_each(|tail| tail.release(&mut self.out))?;
        self.out.flush()?;
        let missing = missing?;
        missing.iter().for_each(|line| self.tell(line.clone()));
        ensure!(missing.is_empty(), "the logs of {} may be incomplete", self.sources.id);
        ensure!(!self.tails.is_empty(), "{} has ended, and has no such logs", self.sources.id);
        Ok(())
    }

    /// Gives what is missing at the end.
    async fn rounds(&mut self) -> anyhow::Result<Vec<String>> {
        let (id, mut was_reached, mut ended) = (self.sources.id, false, None);
        loop {
            let began = Instant::now();
            let answer = self.sources.cluster.application(id).await;
            was_reached |= !matches!(answer, Err(Error::Unreachable { .. }));
            let mut search_time = Duration::ZERO;
            match answer {
                Ok(report) if report.state.is_final() => {
                    let waited = ended.get_or_insert(began).elapsed();
                    if let Some(missing) = self.conclude(&report, waited).await? {
                        return Ok(missing);
                    }
                }
                Ok(report) => {
                    self.sources.args.check_owner(&report)?;
                    match self.sources.survey(&report).await {
                        Ok(survey) => {
                            search_time = began.elapsed();
                            self.print(&survey, false).await?;
                        }
                        Err(error) if is_refusal(&error) => return Err(error),
                        Err(error) => self.tell(format!("{error:#}; waiting")),
                    }
                    if self.tails.is_empty() && report.state <= ApplicationState::Accepted {
                        self.tell(format!("waiting for {id} to start"));
                    }
                }
                Err(error @ Error::Unreachable { .. }) if was_reached => {
                    self.tell(format!("{error}; waiting"))
                }
                Err(error) => match self.sources.survey_archive(&error) {
                    Ok(survey) => return self.print(&survey, false).await,
                    Err(cause) if error.is_not_found() && self.tails.is_empty() => {
                        self.tell(format!("{cause}; waiting for it"));
                    }
                    Err(cause) => return Err(cause),
                },
            }
            // A search that takes long is one that costs the nodes much.
            tokio::time::sleep(search_time.saturating_mul(2).clamp(SHORTEST_PAUSE, LONGEST_PAUSE))
                .await;
        }
    }

    /// A round after the application's end. Gives what is missing, unless more is to come.
    async fn conclude(
        &mut self,
        report: &ApplicationReport,
        waited: Duration,
    ) -> anyhow::Result<Option<Vec<String>>> {
        use LogAggregationStatus::{Failed, NotStarted, Succeeded, TimedOut};
        self.sources.args.check_owner(report)?;
        let status = upload_status(report);
        let mut survey = self.sources.survey(report).await?;
        if status.is_none() {
            self.print(&survey, true).await?;
            survey = self.sources.survey(report).await?;
        }
        let mut missing = self.print(&survey, false).await?;
        let on_nodes = survey.containers.iter().filter(|logs| !logs.is_archived());
        let waiting = BTreeSet::from_iter(on_nodes.map(|logs| &logs.node));
        let answering = BTreeSet::from_iter(survey.containers.iter().map(|logs| &logs.node));
        let known = BTreeSet::from_iter(self.tails.values().map(|tail| tail.node.clone()));
        let gone =
            known.iter().filter(|node| status != Some(Succeeded) && !answering.contains(node));
        missing.extend(gone.map(|node| {
            format!("{node} cannot be asked for the end of its logs, and has not uploaded them")
        }));
        let never_ran =
            answering.is_empty() && (report.launched.is_none() || waited >= NO_LOGS_WAIT);
        match status {
            None | Some(Succeeded) => {}
            Some(NotStarted) if never_ran => {}
            Some(Failed) => {
                self.tell("a node has given up its upload, and keeps its logs".to_owned())
            }
            Some(TimedOut) => missing.push("a node has not reported its upload in time".to_owned()),
            Some(status) => {
                if waited >= QUIET_WAIT {
                    self.tell(format!(
                        "{} has ended, and the upload of its logs is {status}",
                        report.id
                    ));
                    missing.extend(
                        waiting.iter().map(|node| format!("{node} still has logs to upload")),
                    );
                    missing.into_iter().for_each(|line| self.tell(line));
                }
                return Ok(None);
            }
        }
        Ok(Some(missing))
    }

    /// Prints what is new, and gives what could not be read. With `to_the_end`, it reads each file on
    /// a node until its container has ended.
    async fn print(&mut self, survey: &Survey, to_the_end: bool) -> anyhow::Result<Vec<String>> {
        let mut failures = survey.failures.clone();
        for ((container, name), copies) in survey.by_log() {
            if self.sources.args.wants_file(name) {
                let outcome = self.advance(container, name, &copies, to_the_end).await;
                failures.extend(outcome.context("cannot write to stdout")?.err());
            }
        }
        self.out.flush().context("cannot write to stdout")?;
        failures.iter().for_each(|failure| self.tell(failure.clone()));
        Ok(failures)
    }

    /// The outer error is that of stdout.
    async fn advance(
        &mut self,
        container: ContainerId,
        name: &str,
        copies: &Copies<'_>,
        to_the_end: bool,
    ) -> io::Result<Result<(), String>> {
        let Some((holder, _)) = copies.archived.first().or(copies.on_node.as_ref()) else {
            return Ok(Ok(()));
        };
        let new = || Tail::new(container, holder.node.clone(), name, self.as_json);
        let (tail, out) =
            (self.tails.entry((container, name.to_owned())).or_insert_with(new), &mut self.out);
        let seen = (copies.archived.len(), copies.on_node.map_or(0, |(_, file)| file.size_bytes));
        let mut on_node = copies.on_node;
        if on_node.is_some() && seen != tail.last_seen {
            match self.sources.parts_before_node(copies).await {
                Some(before) => {
                    tail.locate_node_file(total_bytes(&copies.archived[..before]), seen, out)?
                }
                None => on_node = None,
            }
        }
        let mut part_start = 0_u64;
        for (holder, part) in &copies.archived {
            let range = tail.place.saturating_sub(part_start)..part.size_bytes;
            if !range.is_empty()
                && let Err(failure) =
                    self.sources.copy(holder, part, range, |bytes| tail.write(bytes, out)).await?
            {
                return Ok(Err(failure));
            }
            part_start = part_start.saturating_add(part.size_bytes);
        }
        let Some((holder, file)) = on_node else { return Ok(Ok(())) };
        let range = tail.place.saturating_sub(tail.node_start)..file.size_bytes;
        let read = match to_the_end {
            true => {
                self.sources
                    .nodes
                    .follow(holder, name, range.start, |bytes| {
                        tail.write(bytes, out).and_then(|()| out.flush())
                    })
                    .await?
            }
            false => {
                self.sources.nodes.copy(holder, name, range, |bytes| tail.write(bytes, out)).await?
            }
        };
        Ok(match read {
            // It has just moved, and the next round finds it.
            Err(Error::NoLog { .. }) => Ok(()),
            read => read.map_err(|error| error.to_string()),
        })
    }

    fn tell(&mut self, line: String) {
        if !self.told.contains(&line) {
            complain(&line);
            self.told.insert(line);
        }
    }
}

fn is_refusal(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Error>().and_then(Error::refusal) == Some(&RefusalKind::AccessDenied)
}

impl Tail {
    fn new(container: ContainerId, node: NodeId, name: &str, as_json: bool) -> Self {
        let name = name.to_owned();
        Self {
            container,
            node,
            name,
            as_json,
            place: 0,
            node_start: 0,
            last_seen: (0, 0),
            held: Vec::new(),
        }
    }

    /// A file that was emptied or replaced is read from its start.
    fn locate_node_file(
        &mut self,
        start: u64,
        seen: (usize, u64),
        out: &mut impl Write,
    ) -> io::Result<()> {
        if (start > self.node_start || seen.1 < self.last_seen.1) && self.place > start {
            self.release(out)?;
            self.place = start;
        }
        (self.node_start, self.last_seen) = (start, seen);
        Ok(())
    }

    fn write(&mut self, bytes: &[u8], out: &mut impl Write) -> io::Result<()> {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            // Not before a byte that continues a character, of which there are three at most.
            let room = if piece[0] & 0xc0 == 0x80 { MAX_LINE_BYTES * 2 } else { MAX_LINE_BYTES };
            if self.held.len() >= room {
                self.release(out)?;
            }
            self.held.extend_from_slice(piece);
            self.place += piece.len() as u64;
            if piece.ends_with(b"\n") {
                self.release(out)?;
            }
        }
        Ok(())
    }

    /// Prints what is held as one line.
    fn release(&mut self, out: &mut impl Write) -> io::Result<()> {
        let bytes = std::mem::take(&mut self.held);
        if bytes.is_empty() {
            Ok(())
        } else if self.as_json {
            let offset = self.place - bytes.len() as u64;
            out.write_all(record(self.container, &self.node, &self.name, offset, &bytes).as_bytes())
        } else {
            write!(out, "{}/{}: ", self.container, Escaped(&self.name))?;
            out.write_all(bytes.strip_suffix(b"\n").unwrap_or(&bytes))?;
            out.write_all(b"\n")
        }
    }
}
