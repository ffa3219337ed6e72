//! Where racks come from: a table of hosts, or a script.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ironwool_hadoop_conf::{Error, Origin, read_text};

use crate::keys::placement::{RACK_SCRIPT, RACK_SCRIPT_TIMEOUT};
use crate::keys::resourcemanager::{RACK_MAPPING, RACK_TABLE};
use crate::{Finding, Site};

pub(crate) const SCRIPT_MAPPING: &str = "org.apache.hadoop.net.ScriptBasedMapping";
const TABLE_MAPPING: &str = "org.apache.hadoop.net.TableMapping";

/// A program that prints the rack of the address that it is given.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RackScript {
    /// The program.
    pub path: PathBuf,
    /// How long it may take.
    pub timeout: Duration,
}

pub(crate) fn script(site: &Site) -> Result<Option<RackScript>, Error> {
    let (mapping, timeout) = (site.get(&RACK_MAPPING)?, site.get(&RACK_SCRIPT_TIMEOUT)?);
    let path = site.optional(&RACK_SCRIPT)?.filter(|_| mapping == SCRIPT_MAPPING);
    Ok(path.map(|path| RackScript { path: path.into(), timeout }))
}

/// Racks only steer placement, so a fault in them is a finding and stops nothing, as in Apache.
pub(crate) fn read(
    site: &Site,
    findings: &mut Vec<Finding>,
) -> Result<BTreeMap<String, String>, Error> {
    let no_racks =
        |key, cause: &str| site.error(&key, format!("{cause}; every node is in /default-rack"));
    let finding = match (site.get(&RACK_MAPPING)?.as_str(), site.optional(&RACK_TABLE)?) {
        (TABLE_MAPPING, Some(path)) => match read_text(Path::new(&path)) {
            Ok(text) => return Ok(table(Path::new(&path), &text, findings)),
            Err(error) => no_racks(RACK_TABLE, &error.to_string()),
        },
        (TABLE_MAPPING, None) => no_racks(RACK_MAPPING, &format!("{} is not set", RACK_TABLE.name)),
        (SCRIPT_MAPPING, table) if table.is_none() || script(site)?.is_some() => {
            match script(site)?.filter(|it| it.path.is_absolute() && !it.path.exists()) {
                Some(_) => no_racks(RACK_SCRIPT, "there is no such file"),
                None => return Ok(BTreeMap::new()),
            }
        }
        (SCRIPT_MAPPING, _) => no_racks(
            RACK_TABLE,
            &format!("ignored unless {} is {TABLE_MAPPING}", RACK_MAPPING.name),
        ),
        _ => no_racks(
            RACK_MAPPING,
            &format!("not honoured: only {TABLE_MAPPING} and {SCRIPT_MAPPING} are"),
        ),
    };
    findings.push(finding);
    Ok(BTreeMap::new())
}

fn table(path: &Path, text: &str, findings: &mut Vec<Finding>) -> BTreeMap<String, String> {
    let mut racks = BTreeMap::new();
    let mut bad_lines = Vec::new();
    for (line, number) in text.lines().zip(1..) {
        match Vec::from_iter(line.split_whitespace())[..] {
            [] => {}
            [first, ..] if first.starts_with('#') => {}
            [host, rack] if rack.starts_with('/') => {
                drop(racks.insert(host.to_owned(), rack.to_owned()))
            }
            _ => bad_lines.push(number),
        }
    }
    if let Some(first) = bad_lines.first() {
        let count = bad_lines.len();
        let message =
            format!("ignored: a line holds a host and its /rack (lines at fault: {count})");
        findings.push(Error::new(Origin::line(path, *first), message));
    }
    racks
}
