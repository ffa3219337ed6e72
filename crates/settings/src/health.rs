//! How a node judges its disks and its health, and how much of them a container may fill.

use std::path::PathBuf;
use std::time::Duration;

use ironwool_hadoop_conf::Error;

use crate::keys::health as keys;
use crate::{Finding, Site};

/// What a node checks about itself.
#[derive(Clone, Debug, PartialEq)]
pub struct HealthSettings {
    /// `None` where the site has the checks of disks off.
    pub disks: Option<DiskChecks>,
    /// The site's own checks.
    pub scripts: Vec<HealthScript>,
    /// Whether each of them must have run before the node registers.
    pub scripts_come_first: bool,
    /// What a container may fill.
    pub space: SpaceLimits,
}

/// When a local or log folder is taken out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DiskChecks {
    /// The pause between two checks.
    pub interval: Duration,
    /// How long a check may take.
    pub timeout: Duration,
    /// Whether a check syncs its file and reads it back.
    pub reads_back: bool,
    /// The share of either kind of folder that a healthy node has in use.
    pub min_healthy_share: f64,
    /// How much must be free.
    pub free_space: FreeSpace,
    /// How many percent of a disk may be used.
    pub percentage: Option<Watermarks<f64>>,
}

/// The free space that a disk must have.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FreeSpace {
    /// It does not count.
    Any,
    /// It depends on the disk's size.
    Usual,
    /// So many MiB.
    Stated(Watermarks<u64>),
}

/// Two limits, so that a disk near one does not come and go all the time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Watermarks<T> {
    /// A disk in use is taken out past this.
    pub out: T,
    /// One that is out is taken back at this.
    pub back: T,
}

/// A program that says whether the node is fit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HealthScript {
    /// Its name in the site's keys.
    pub name: String,
    /// The program.
    pub path: PathBuf,
    /// Its arguments.
    pub arguments: Vec<String>,
    /// The pause between two runs.
    pub interval: Duration,
    /// How long a run may take.
    pub timeout: Duration,
}

/// The bytes that one container may have on the disks. `None` is no limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SpaceLimits {
    /// In each of its log folders.
    pub log_folder_bytes: Option<u64>,
    /// In all of them.
    pub log_total_bytes: Option<u64>,
    /// In its work folders.
    pub scratch_bytes: Option<u64>,
    /// The pause between two measurements.
    pub interval: Duration,
}

impl HealthSettings {
    pub(crate) fn read(site: &Site, findings: &mut Vec<Finding>) -> Result<Self, Error> {
        let limits_logs = site.get(&keys::LIMIT_LOGS)?;
        Ok(Self {
            disks: site.get(&keys::CHECK_DISKS)?.then_some(disk_checks(site)?),
            scripts: scripts(site, findings)?,
            scripts_come_first: site.get(&keys::BEFORE_START)?,
            space: SpaceLimits {
                log_folder_bytes: limits_logs.then_some(site.get(&keys::LOG_FOLDER_LIMIT)?),
                log_total_bytes: limits_logs.then_some(site.get(&keys::LOG_TOTAL_LIMIT)?),
                scratch_bytes: site.optional(&keys::SCRATCH_LIMIT)?,
                interval: site.get(&keys::SPACE_INTERVAL)?,
            },
        })
    }
}

/// As in Apache, a mark for the return that lies on the wrong side counts as the limit itself.
fn disk_checks(site: &Site) -> Result<DiskChecks, Error> {
    let (by_percentage, back) =
        (site.get(&keys::BY_PERCENTAGE)?, site.optional(&keys::RETURN_PERCENTAGE)?);
    let percentage = site.optional(&keys::MAX_PERCENTAGE)?.filter(|_| by_percentage);
    let percentage = percentage.map(|out| Watermarks { out, back: back.unwrap_or(out).min(out) });
    let free_space = match (site.optional(&keys::MIN_FREE)?, site.optional(&keys::RETURN_FREE)?) {
        _ if !site.get(&keys::BY_FREE_SPACE)? => FreeSpace::Any,
        (None, None) if percentage.is_some() => FreeSpace::Any,
        (None, None) => FreeSpace::Usual,
        (out, back) => {
            let out = out.unwrap_or(0);
            FreeSpace::Stated(Watermarks { out, back: back.unwrap_or(out).max(out) })
        }
    };
    Ok(DiskChecks {
        interval: site.get(&keys::DISK_INTERVAL)?,
        timeout: site.get(&keys::DISK_TIMEOUT)?,
        reads_back: site.get(&keys::VALIDATOR)?,
        min_healthy_share: site.get(&keys::MIN_HEALTHY)?,
        free_space,
        percentage,
    })
}

fn scripts(site: &Site, findings: &mut Vec<Finding>) -> Result<Vec<HealthScript>, Error> {
    let (names, mut scripts) = (site.get(&keys::SCRIPTS)?, Vec::<HealthScript>::new());
    for name in site.instances(&keys::SCRIPT_PATH).filter(|it| !names.iter().any(|name| name == it))
    {
        let why = format!("ignored: {} does not list {name}", keys::SCRIPTS.name);
        findings.push(site.error(&keys::SCRIPT_PATH.of(name), why));
    }
    for name in names {
        let Some(path) = site.optional(&keys::SCRIPT_PATH.of(&name))? else {
            if site.stated(&keys::SCRIPTS)?.is_some() {
                let why =
                    format!("{name} is not run: {} is not set", keys::SCRIPT_PATH.of(&name).name);
                findings.push(site.error(&keys::SCRIPTS, why));
            }
            continue;
        };
        let own_or = |own: Duration, common| if own.is_zero() { common } else { own };
        let words = site.optional(&keys::SCRIPT_ARGUMENTS.of(&name))?;
        let words = words.iter().flat_map(|words| words.trimmed().split(','));
        let script = HealthScript {
            path: path.into(),
            arguments: words.filter(|word| !word.is_empty()).map(str::to_owned).collect(),
            interval: own_or(
                site.get(&keys::SCRIPT_INTERVAL.of(&name))?,
                site.get(&keys::INTERVAL)?,
            ),
            timeout: own_or(site.get(&keys::SCRIPT_TIMEOUT.of(&name))?, site.get(&keys::TIMEOUT)?),
            name,
        };
        if !scripts.contains(&script) {
            scripts.push(script);
        }
    }
    Ok(scripts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn free_bytes_count_unless_the_site_sets_only_a_percentage() {
        let read = |pairs: &[(&str, &str)]| {
            let site = pairs.iter().fold(Site::empty(), |site, (key, value)| site.with(key, value));
            disk_checks(&site).map(|checks| (checks.free_space, checks.percentage)).unwrap()
        };
        let (percent, free) = ((keys::MAX_PERCENTAGE.pattern, "90"), (keys::MIN_FREE.pattern, "5"));
        let ninety = Some(Watermarks { out: 90.0, back: 90.0 });
        assert_eq!(read(&[]), (FreeSpace::Usual, None));
        assert_eq!(
            read(&[percent, (keys::RETURN_PERCENTAGE.pattern, "95")]),
            (FreeSpace::Any, ninety)
        );
        assert_eq!(
            read(&[percent, free]),
            (FreeSpace::Stated(Watermarks { out: 5, back: 5 }), ninety)
        );
        assert_eq!(
            read(&[percent, (keys::BY_PERCENTAGE.pattern, "false")]),
            (FreeSpace::Usual, None)
        );
    }

    #[test]
    fn a_script_that_is_listed_without_a_path_or_has_one_without_being_listed_is_reported() {
        let site = Site::empty().with(keys::SCRIPTS.pattern, "a,b");
        let site = ["a", "c"]
            .iter()
            .fold(site, |site, name| site.with(&keys::SCRIPT_PATH.of(name).name, "/x"));
        let mut findings = Vec::new();
        assert_eq!(scripts(&site, &mut findings).unwrap().len(), 1);
        assert!(
            findings[0].message.contains("does not list c")
                && findings[1].message.contains("b is not run")
        );
    }
}
