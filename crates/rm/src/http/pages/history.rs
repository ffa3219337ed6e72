//! The cluster's use over time: the last hour in fine steps, and the last day and week as means.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use axum::response::IntoResponse;
use ironwool_model::Timestamp;
use ironwool_rm_core::Cluster;
use ironwool_web::{JsonReply, Query, WebError};
use serde_json::{Map, Value, json};
use tokio::time::MissedTickBehavior;

use crate::event_loop::CoreHandle;
use crate::http::State;
use crate::http::cluster::find_queue;

const STEP: Duration = Duration::from_secs(5);
const POINTS_PER_TIER: usize = 720;
/// How many samples make a point: 5 seconds, 2 minutes and 14 minutes.
const SAMPLES_PER_POINT: [u32; 3] = [1, 24, 168];

const NAMES: [&str; 11] = [
    "memoryTotal",
    "memoryGranted",
    "memoryWanted",
    "memoryMeasured",
    "coresTotal",
    "coresGranted",
    "coresWanted",
    "coresMeasured",
    "running",
    "waiting",
    "containers",
];

/// In the order of [`NAMES`].
type Figures = [f32; NAMES.len()];

fn measure(cluster: &Cluster) -> Figures {
    let root = find_queue(cluster, "root").unwrap_or_default();
    let (granted, containers, wanted) = cluster.load_in(root.capacities.keys());
    let (total, (memory_mb, cores)) = (cluster.capacity(), cluster.measured_use());
    [
        total.memory_mb as f32,
        granted.memory_mb as f32,
        wanted.memory_mb as f32,
        memory_mb,
        total.vcores as f32,
        granted.vcores as f32,
        wanted.vcores as f32,
        cores,
        root.statistics.running as f32,
        root.statistics.pending as f32,
        containers as f32,
    ]
}

#[derive(Default)]
struct Tier {
    points: VecDeque<(Timestamp, Figures)>,
    /// The samples that have yet to make a point.
    sum: Figures,
    summed: u32,
}

#[derive(Clone, Default)]
pub(super) struct History(Arc<Mutex<[Tier; SAMPLES_PER_POINT.len()]>>);

impl History {
    /// Takes samples until the core stops.
    pub(super) fn start(core: CoreHandle) -> Self {
        let history = Self::default();
        let writer = history.clone();
        tokio::spawn(async move {
            let mut ticks = tokio::time::interval_at(tokio::time::Instant::now() + STEP, STEP);
            ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
            loop {
                ticks.tick().await;
                let Ok(figures) = core.ask(|cluster| measure(cluster)).await else { return };
                writer.add(SystemTime::now().into(), figures);
            }
        });
        history
    }

    fn tiers(&self) -> MutexGuard<'_, [Tier; SAMPLES_PER_POINT.len()]> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn add(&self, time: Timestamp, figures: Figures) {
        for (tier, samples) in self.tiers().iter_mut().zip(SAMPLES_PER_POINT) {
            tier.sum.iter_mut().zip(figures).for_each(|(sum, figure)| *sum += figure);
            tier.summed += 1;
            if tier.summed == samples {
                if tier.points.len() == POINTS_PER_TIER {
                    tier.points.pop_front();
                }
                let mean = std::mem::take(&mut tier.sum).map(|sum| sum / samples as f32);
                tier.points.push_back((time, mean));
                tier.summed = 0;
            }
        }
    }

    /// The points within `span`, from the finest tier that reaches back as far as any does.
    fn within(&self, span: Duration, now: Timestamp) -> Vec<(Timestamp, Figures)> {
        let tiers = self.tiers();
        let mut each = tiers.iter().zip(SAMPLES_PER_POINT);
        let finest = each.find(|(tier, samples)| {
            tier.points.len() < POINTS_PER_TIER || STEP * *samples * POINTS_PER_TIER as u32 >= span
        });
        let [.., coarsest] = &*tiers;
        let points = finest.map_or(coarsest, |(tier, _)| tier).points.iter();
        points.filter(|(time, _)| now.since(*time) <= span).copied().collect()
    }
}

/// A list of times and one for each figure, all of which end with the present.
pub(super) async fn usage(
    history: History,
    desk: State,
    query: Query,
) -> Result<impl IntoResponse, WebError> {
    let span = Duration::from_secs(query.parsed("seconds")?.unwrap_or(3600));
    let present = desk.core.ask(|cluster| (measure(cluster), cluster.timestamp()));
    let ((present, started), now) = (present.await?, SystemTime::now().into());
    let mut points = history.within(span, now);
    points.push((now, present));
    let series = NAMES.iter().enumerate().map(|(index, name)| {
        let tenths = |figure: f32| (f64::from(figure) * 10.0).round() / 10.0;
        ((*name).to_owned(), points.iter().map(|(_, all)| tenths(all[index])).collect::<Value>())
    });
    Ok(JsonReply(json!({
        "started": started,
        "version": env!("CARGO_PKG_VERSION"),
        "times": Vec::from_iter(points.iter().map(|(time, _)| time.0)),
        "series": Map::from_iter(series),
    })))
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    /// Each figure goes 0, 2, 0, 2 and so on.
    fn after(length: Duration) -> (History, Timestamp) {
        let (history, mut now) = (History::default(), Timestamp(0));
        for step in 0..length.as_secs() / STEP.as_secs() {
            now = now + STEP;
            history.add(now, [(step % 2 * 2) as f32; NAMES.len()]);
        }
        (history, now)
    }

    #[test]
    fn a_long_history_is_bounded_and_its_older_part_has_means() {
        let (history, now) = after(HOUR * 24 * 9);
        for (span, figure) in [(HOUR, 0.0), (HOUR * 24, 1.0), (HOUR * 24 * 7, 1.0)] {
            let points = history.within(span, now);
            assert_eq!((points.len(), points[0].1[0]), (POINTS_PER_TIER, figure));
            assert!(now.since(points[0].0) > span.mul_f32(0.99));
        }
        assert_eq!(history.within(Duration::MAX, now).len(), POINTS_PER_TIER);
        assert_eq!(history.within(STEP * 10, now).len(), 11);
    }

    #[test]
    fn a_young_history_is_given_in_its_finest_steps_whatever_the_span() {
        let (history, now) = after(STEP * 30);
        assert_eq!(history.within(HOUR * 24, now).len(), 30);
    }
}
