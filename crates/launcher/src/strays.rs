//! Ends containers that no NodeManager is going to adopt. It needs no launcher.

use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use crate::mark::kill_marked;
use crate::messages::Order;
use crate::record::Record;
use crate::socket;

const PAUSE: Duration = Duration::from_millis(10);

/// What [`end_strays`] has done.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Strays {
    /// The records of containers that had processes, and have none now.
    pub killed: Vec<PathBuf>,
    /// Those of containers that still have some.
    pub surviving: Vec<PathBuf>,
}

/// Kills the containers of these exit records, with or without their supervisors. It blocks until
/// all are gone, or for `patience`.
pub fn end_strays(mut records: Vec<PathBuf>, patience: Duration) -> Strays {
    let (began, mut found) = (Instant::now(), None);
    loop {
        records = strike(records);
        let found = found.get_or_insert_with(|| records.clone());
        if records.is_empty() || began.elapsed() > patience {
            let killed = found.extract_if(.., |path| !records.contains(path)).collect();
            return Strays { killed, surviving: records };
        }
        thread::sleep(PAUSE);
    }
}

/// Gives the records whose containers were found alive.
fn strike(records: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut suspects = Vec::new();
    for path in records {
        let Ok(record) = Record::open(&path) else { continue };
        let has_supervisor = record.try_lock().is_ok_and(|is_ours| !is_ours);
        let history = record.read();
        if history.exit.is_none() {
            if has_supervisor && let Ok(supervisor) = socket::connect(&path) {
                supervisor.give(Order::Stop { grace: Duration::ZERO });
            }
            suspects.push((path, has_supervisor, history.mark));
        }
    }
    let alive = kill_marked(&Vec::from_iter(suspects.iter().filter_map(|(.., mark)| *mark)));
    suspects.retain(|(_, has_supervisor, mark)| {
        *has_supervisor || mark.is_some_and(|mark| alive.contains(&mark))
    });
    suspects.into_iter().map(|(path, ..)| path).collect()
}
