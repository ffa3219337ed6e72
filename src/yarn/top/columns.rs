//! The columns of the table of applications, with the keys that choose them.

use ironwool_client::model::{ApplicationId, ApplicationReport, ResourceUsage, Timestamp};
use ironwool_model::{Escaped, MEMORY, VCORES};

use crate::yarn::format;

pub(super) struct Column {
    pub(super) key: char,
    pub(super) heading: &'static str,
    /// Negative to align on the left.
    width: isize,
    pub(super) meaning: &'static str,
    value: fn(&ApplicationReport) -> Cell,
}

/// A value, which sorts by what it means and not by how it is spelt.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cell {
    Id(ApplicationId),
    Text(String),
    Count(i64),
    Megabytes(i64),
    HundredthsOfPercent(i64),
    Since(std::cmp::Reverse<Timestamp>),
}

const fn column(
    key: char,
    heading: &'static str,
    width: isize,
    meaning: &'static str,
    value: fn(&ApplicationReport) -> Cell,
) -> Column {
    Column { key, heading, width, meaning, value }
}

pub(super) const COLUMNS: &[Column] = &[
    column('a', "APPLICATIONID", 31, "id", |app| Cell::Id(app.id)),
    column('u', "USER", -10, "user", |app| Cell::Text(app.user.clone())),
    column('t', "TYPE", 10, "type", |app| Cell::Text(app.application_type.to_lowercase())),
    column('q', "QUEUE", 10, "queue", |app| Cell::Text(app.queue.clone())),
    column('l', "PRIOR", 5, "priority", |app| Cell::Count(app.priority.unwrap_or(0).into())),
    column('c', "#CONT", 7, "containers held", |app| {
        Cell::Count(of_usage(app, |usage| usage.used_containers.into()))
    }),
    column('r', "#RCONT", 7, "containers reserved", |app| {
        Cell::Count(of_usage(app, |usage| usage.reserved_containers.into()))
    }),
    column('v', "VCORES", 7, "vcores held", |app| {
        Cell::Count(of_usage(app, |usage| usage.used.vcores))
    }),
    column('o', "RVCORES", 7, "vcores reserved", |app| {
        Cell::Count(of_usage(app, |usage| usage.reserved.vcores))
    }),
    column('m', "MEM", 7, "memory held", |app| {
        Cell::Megabytes(of_usage(app, |usage| usage.used.memory_mb))
    }),
    column('w', "RMEM", 7, "memory reserved", |app| {
        Cell::Megabytes(of_usage(app, |usage| usage.reserved.memory_mb))
    }),
    column('s', "VCORESECS", 10, "vcore-seconds so far", |app| Cell::Count(seconds(app, VCORES))),
    column('y', "MEMSECS", 10, "GB-seconds so far", |app| Cell::Count(seconds(app, MEMORY) / 1024)),
    column('p', "%PROGR", 6, "progress", |app| {
        Cell::HundredthsOfPercent((f64::from(app.progress) * 1e4).round() as i64)
    }),
    column('i', "TIME", 10, "days, hours and minutes since the start", |app| {
        Cell::Since(std::cmp::Reverse(app.started))
    }),
    column('n', "NAME", 0, "name", |app| Cell::Text(app.name.clone())),
];

fn of_usage(application: &ApplicationReport, pick: impl Fn(&ResourceUsage) -> i64) -> i64 {
    application.usage.as_ref().map_or(0, pick)
}

fn seconds(application: &ApplicationReport, resource: &str) -> i64 {
    of_usage(application, |usage| usage.resource_seconds.get(resource).copied().unwrap_or(0))
}

/// The whole days, and the hours and minutes left over, from one time to another.
pub(super) fn elapsed(from: Timestamp, to: Timestamp) -> [u64; 3] {
    let minutes = to.since(from).as_secs() / 60;
    [minutes / (24 * 60), minutes / 60 % 24, minutes % 60]
}

impl Column {
    pub(super) fn named(key: char) -> Option<&'static Self> {
        COLUMNS.iter().find(|column| column.key == key)
    }

    pub(super) fn value(&self, application: &ApplicationReport) -> Cell {
        (self.value)(application)
    }

    pub(super) fn text(&self, application: &ApplicationReport, now: Timestamp) -> String {
        self.pad(&match self.value(application) {
            Cell::Id(id) => id.to_string(),
            Cell::Text(text) => text,
            Cell::Count(count) => count.to_string(),
            Cell::Megabytes(megabytes) => format!("{}G", megabytes / 1024),
            Cell::HundredthsOfPercent(amount) => format!("{:.2}", amount as f64 / 100.0),
            Cell::Since(start) => {
                let [days, hours, minutes] = elapsed(start.0, now);
                format!("{days:02}:{hours:02}:{minutes:02}")
            }
        })
    }

    pub(super) fn pad(&self, text: &str) -> String {
        let width = self.width.unsigned_abs();
        if self.width < 0 {
            format!("{:width$}", Escaped(text).to_string())
        } else {
            format::right(text, width)
        }
    }
}
