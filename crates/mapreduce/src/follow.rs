//! Follows a job to its end, and tells each change once.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use crate::{AttemptEnd, AttemptId, Ending, Job, JobConf, JobState, Result, Source};

const ENDS_PER_CALL: u32 = 1000;
/// Every job spends a moment without a master.
const USUAL_WAIT: Duration = Duration::from_secs(20);
const SHORTEST_POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Something that a job's user wants to know while it runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum News {
    /// There has been no master to ask for a while, for this reason.
    Waiting(String),
    /// The master has started the job.
    Started {
        /// Whether the tasks run inside the master.
        uber: bool,
    },
    /// The job has moved on.
    Progress {
        /// In percent.
        map: u8,
        /// In percent.
        reduce: u8,
    },
    /// An attempt has ended in a way that `mapreduce.client.output.filter` lets through.
    Ended {
        /// The attempt, and how it ended.
        end: AttemptEnd,
        /// Why, if it failed.
        diagnostics: Vec<String>,
    },
}

/// What has been told already.
#[derive(Default)]
struct Told {
    progress: Option<News>,
    /// Each server numbers the ends in its own way.
    position: Option<(Source, u32)>,
    ends: BTreeSet<(AttemptId, Ending)>,
    remedy: Option<&'static str>,
}

impl Job<'_> {
    /// Waits until the job has ended. It gives the remedy, if a task failed for a known mistake in
    /// the cluster's settings.
    pub async fn follow(&mut self, mut tell: impl FnMut(News)) -> Result<Option<&'static str>> {
        let conf = &self.client.conf;
        let interval = conf.milliseconds("mapreduce.client.progressmonitor.pollinterval", 1000)?;
        let is_shown = output_filter(conf)?;
        let (mut told, mut quiet_since) = (Told::default(), Some(Instant::now()));
        loop {
            let report = self.report();
            // Ends are read after the report, so that a final report comes with all of them.
            let has_ended = report.state.is_final();
            if let Source::ResourceManager(why) = self.source() {
                if !has_ended && quiet_since.take_if(|since| since.elapsed() > USUAL_WAIT).is_some()
                {
                    let diagnostics = report.diagnostics.trim();
                    tell(News::Waiting(if diagnostics.is_empty() {
                        why
                    } else {
                        diagnostics.to_owned()
                    }));
                }
            } else if report.state != JobState::Preparing {
                quiet_since = Some(Instant::now());
                self.tell_progress(&mut told, &mut tell);
                // The reports decide the outcome. Ends that were not read are asked for again.
                let _ = self.tell_ends(&mut told, is_shown, &mut tell).await;
            }
            if has_ended {
                return Ok(told.remedy.or_else(|| remedy_for(&self.report().diagnostics)));
            }
            tokio::time::sleep(interval.max(SHORTEST_POLL_INTERVAL)).await;
            self.refresh().await?;
        }
    }

    fn tell_progress(&self, told: &mut Told, tell: &mut impl FnMut(News)) {
        let (report, percent) = (self.report(), |share: f32| (share * 100.0).round() as u8);
        let (map, reduce) = (percent(report.map_progress), percent(report.reduce_progress));
        let progress = News::Progress { map, reduce };
        match told.progress.replace(progress.clone()) {
            Some(earlier) if earlier == progress => return,
            Some(_) => {}
            None => tell(News::Started { uber: report.uber }),
        }
        tell(progress);
    }

    async fn tell_ends(
        &mut self,
        told: &mut Told,
        is_shown: fn(Ending) -> bool,
        tell: &mut impl FnMut(News),
    ) -> Result<()> {
        loop {
            let source = self.source();
            let position = told.position.take().filter(|(earlier, _)| *earlier == source);
            let from = position.map_or(0, |(_, from)| from);
            let ends = self.ends(from, ENDS_PER_CALL).await?.unwrap_or_default();
            let count = u32::try_from(ends.len()).unwrap_or(u32::MAX);
            let has_moved = self.source() != source && from > 0;
            told.position = Some((source, from.saturating_add(count)));
            for end in ends.into_iter().filter(|end| told.ends.insert((end.attempt, end.ending))) {
                let mut diagnostics = Vec::new();
                if end.ending.is_failure() {
                    let asked = self.diagnostics(end.attempt).await;
                    diagnostics = asked
                        .map_or_else(|error| vec![error.to_string()], Option::unwrap_or_default);
                    told.remedy = told.remedy.or_else(|| remedy_for(&diagnostics.concat()));
                }
                if is_shown(end.ending) {
                    tell(News::Ended { end, diagnostics });
                }
            }
            if (count < ENDS_PER_CALL && !has_moved) || from == u32::MAX {
                return Ok(());
            }
        }
    }
}

/// Which ends of attempts the job's user wants to hear of.
pub(crate) fn output_filter(conf: &JobConf) -> Result<fn(Ending) -> bool> {
    let Some(value) = conf.get("mapreduce.client.output.filter")? else {
        return Ok(Ending::is_failure);
    };
    Ok(match value.trimmed() {
        "NONE" => |_| false,
        "SUCCEEDED" => |ending| ending == Ending::Succeeded,
        "FAILED" => Ending::is_failure,
        "KILLED" => |ending| ending == Ending::Killed,
        "ALL" => |_| true,
        _ => return Err(value.is_not("one of NONE, SUCCEEDED, FAILED, KILLED and ALL").into()),
    })
}

/// What to change, if diagnostics show a known mistake in a cluster's settings.
fn remedy_for(diagnostics: &str) -> Option<&'static str> {
    let has = |parts: &[&str]| parts.iter().all(|part| diagnostics.contains(part));
    if has(&["InvalidAuxServiceException", "mapreduce_shuffle"]) {
        Some(
            "a node does not run the shuffle service: add mapreduce_shuffle to \
              yarn.nodemanager.aux-services on every node, and restart them",
        )
    } else if has(&["Could not find or load main class org.apache.hadoop.mapred"]) {
        Some(
            "a node does not find MapReduce's jars: give it HADOOP_MAPRED_HOME and list that in \
              yarn.nodemanager.env-whitelist, or set mapreduce.application.classpath",
        )
    } else if has(&["ClassNotFoundException", "org.apache.hadoop.streaming."]) {
        Some(
            "the nodes lack Hadoop Streaming: set HADOOP_HOME here, or name its jar with \
              -D stream.shipped.hadoopstreaming=JAR",
        )
    } else {
        None
    }
}
