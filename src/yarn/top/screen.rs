//! What is on the screen, and how keys change it. Nothing here touches the terminal.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use ironwool_client::model::{ApplicationReport, ClusterMetrics, QueueStatistics, Resource};
use ironwool_model::Escaped;
use serde_json::{Value, json};

use super::News;
use super::columns::{COLUMNS, Column, elapsed};
use super::snapshot::Snapshot;
use crate::yarn::format::{self, ABSENT, joined, or};
use crate::yarn::json;

const HELP: [&str; 7] = [
    "s  choose the column to sort by",
    "f  choose the columns to show",
    "r  reverse the order",
    "h  show these keys",
    "q  quit",
    "",
    "Any key goes back.",
];

#[derive(Clone, Copy)]
pub(super) struct Size {
    pub(super) columns: usize,
    pub(super) rows: usize,
}

/// Text without control characters, which fits the screen.
pub(super) struct Line {
    pub(super) text: String,
    pub(super) is_heading: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Page {
    Table,
    Help,
    Sorting,
    Fields,
}

pub(super) struct Screen {
    snapshot: Snapshot,
    /// Why the snapshot is not fresh.
    trouble: Option<String>,
    page: Page,
    sorted_by: char,
    ascending: bool,
    hidden: BTreeSet<char>,
}

impl Screen {
    pub(super) fn new(snapshot: Snapshot) -> Self {
        let (page, hidden) = (Page::Table, BTreeSet::new());
        Self { snapshot, trouble: None, page, sorted_by: 'c', ascending: false, hidden }
    }

    pub(super) fn update(&mut self, news: News) {
        self.trouble = news.map(|snapshot| self.snapshot = snapshot).err();
    }

    /// Breaks when the key says to quit.
    pub(super) fn press(&mut self, key: char) -> ControlFlow<()> {
        let key = key.to_ascii_lowercase();
        match (self.page, key) {
            (Page::Table, 'q') => return ControlFlow::Break(()),
            (Page::Table, 's') => self.page = Page::Sorting,
            (Page::Table, 'f') => self.page = Page::Fields,
            (Page::Table, 'h' | '?') => self.page = Page::Help,
            (Page::Table, 'r') => self.ascending = !self.ascending,
            // Apache's users follow each key with Enter.
            (_, '\n' | '\r') => {}
            (Page::Sorting, _) if Column::named(key).is_some() => {
                (self.sorted_by, self.page) = (key, Page::Table);
            }
            (Page::Fields, _) if Column::named(key).is_some() => {
                if !self.hidden.remove(&key) {
                    self.hidden.insert(key);
                }
            }
            _ => self.page = Page::Table,
        }
        ControlFlow::Continue(())
    }

    pub(super) fn lines(&self, size: Size) -> Vec<Line> {
        let (texts, heading) = match self.page {
            Page::Table => {
                let mut texts = summary(&self.snapshot);
                texts.push(self.trouble.clone().unwrap_or_default());
                let heading = texts.len();
                texts.extend(self.table(size.rows));
                (texts, Some(heading))
            }
            Page::Help => (HELP.map(str::to_owned).to_vec(), None),
            Page::Sorting => (menu("sorts by its column", |key| key == self.sorted_by), Some(0)),
            Page::Fields => {
                (menu("shows or hides its column", |key| !self.hidden.contains(&key)), Some(0))
            }
        };
        let line = |(index, text): (usize, &String)| Line {
            text: Escaped(text).to_string().chars().take(size.columns).collect(),
            is_heading: heading == Some(index),
        };
        texts.iter().enumerate().take(size.rows).map(line).collect()
    }

    pub(super) fn to_json(&self) -> Value {
        json!({
            "time_ms": self.snapshot.taken.0,
            "started_ms": self.snapshot.started.map(|time| time.0),
            "nodes": json::node_counts(&self.snapshot.nodes),
            "statistics": json::statistics(&self.snapshot.queues),
            "applications": Value::from_iter(self.sorted().into_iter().map(json::application)),
        })
    }

    fn sorted(&self) -> Vec<&ApplicationReport> {
        let column = Column::named(self.sorted_by);
        let mut applications = Vec::from_iter(&self.snapshot.applications);
        applications.sort_by_cached_key(|one| (column.map(|column| column.value(one)), one.id));
        if !self.ascending {
            applications.reverse();
        }
        applications
    }

    fn table(&self, max_rows: usize) -> Vec<String> {
        let shown = || COLUMNS.iter().filter(|column| !self.hidden.contains(&column.key));
        let row = |one| joined(shown().map(|column| column.text(one, self.snapshot.taken)), " ");
        let heading = joined(shown().map(|column| column.pad(column.heading)), " ");
        [heading].into_iter().chain(self.sorted().into_iter().take(max_rows).map(row)).collect()
    }
}

fn menu(effect: &str, is_marked: impl Fn(char) -> bool) -> Vec<String> {
    let entries = COLUMNS.iter().map(|Column { key, heading, meaning, .. }| {
        format!("{} {key}  {heading:15}{meaning}", if is_marked(*key) { '*' } else { ' ' })
    });
    [format!("A letter {effect}. Space goes back.")].into_iter().chain(entries).collect()
}

fn summary(snapshot: &Snapshot) -> Vec<String> {
    let Snapshot { taken, started, nodes, queue_names, queues, .. } = snapshot;
    let ClusterMetrics { active, unhealthy, decommissioning, decommissioned, lost, .. } = nodes;
    let QueueStatistics { running, submitted, pending, completed, killed, failed, .. } = queues;
    let time = or(format::local(*taken).map(|time| time.strftime("%H:%M:%S").to_string()), ABSENT);
    let [days, hours, minutes] = elapsed(started.unwrap_or(*taken), *taken);
    let amounts = |pick: fn(&Resource) -> i64| {
        let [available, allocated, pending, reserved] =
            [&queues.available, &queues.allocated, &queues.wanted, &queues.reserved].map(pick);
        format!(
            "{available} available, {allocated} allocated, {pending} pending, {reserved} reserved"
        )
    };
    vec![
        format!(
            "YARN top - {time}, up {days}d, {hours}:{minutes}, {} active users, queue(s): {}",
            queues.active_users, queue_names
        ),
        format!(
            "NodeManager(s): {} total, {active} active, {unhealthy} unhealthy, {decommissioning} \
             decommissioning, {decommissioned} decommissioned, {lost} lost, {} rebooted, {} shutdown",
            nodes.nodes, nodes.rebooted, nodes.shutdown
        ),
        format!(
            "Queue(s) Applications: {running} running, {submitted} submitted, {pending} pending, \
             {completed} completed, {killed} killed, {failed} failed"
        ),
        format!("Queue(s) Mem(GB): {}", amounts(|resource| resource.memory_mb / 1024)),
        format!("Queue(s) VCores: {}", amounts(|resource| resource.vcores)),
        format!(
            "Queue(s) Containers: {} allocated, {} pending, {} reserved",
            queues.allocated_containers, queues.wanted_containers, queues.reserved_containers
        ),
    ]
}

#[cfg(test)]
mod tests {
    use ironwool_client::model::Timestamp;

    use super::*;

    /// The table after these keys, with only the priority and the name shown.
    fn table_after(keys: &str) -> Vec<String> {
        let application = |(name, priority): (&str, i32)| ApplicationReport {
            name: name.to_owned(),
            priority: Some(priority),
            ..ApplicationReport::default()
        };
        let mut screen = Screen::new(Snapshot {
            taken: Timestamp(0),
            started: None,
            nodes: ClusterMetrics::default(),
            queue_names: "root".to_owned(),
            queues: QueueStatistics::default(),
            applications: [("a", 9), ("c", 2), ("b", 10)].map(application).to_vec(),
        });
        for key in "fautqcrvomwsypi ".chars().chain(keys.chars()) {
            assert!(screen.press(key).is_continue());
        }
        let lines = screen.lines(Size { columns: 80, rows: 24 });
        lines[7..].iter().map(|line| line.text.trim().to_owned()).collect()
    }

    #[test]
    fn keys_choose_the_columns_and_the_order() {
        assert_eq!(table_after("sl"), ["PRIOR NAME", "10 b", "9 a", "2 c"]);
        assert_eq!(table_after("s\nn\nR\n"), ["PRIOR NAME", "9 a", "10 b", "2 c"]);
    }
}
