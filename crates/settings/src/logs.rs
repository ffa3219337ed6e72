//! Where aggregated logs are, and how a node uploads them.

use std::time::Duration;

use ironwool_hadoop_conf::Error;
use ironwool_model::ContainerPolicy;

use crate::Site;
use crate::keys::logs as keys;

const TFILE: &str = "TFile";
const TFILE_CLASS: &str =
    "org.apache.hadoop.yarn.logaggregation.filecontroller.tfile.LogAggregationTFileController";

/// Where aggregated logs are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ArchiveSettings {
    /// Whether the site has logs uploaded.
    pub enabled: bool,
    /// A URL, or a path on the default file system.
    pub root: String,
    /// Names the folder below each user's, such as `logs-tfile`.
    pub suffix: String,
    /// The suffixes of Hadoop's older layouts that are searched too.
    pub older_suffixes: Vec<String>,
    /// The site's formats that are not TFile.
    pub other_formats: Vec<String>,
}

/// How a node uploads logs.
#[derive(Clone, Debug, PartialEq)]
pub struct AggregationSettings {
    /// Where to.
    pub archive: ArchiveSettings,
    /// The group of the root, if the node makes it.
    pub root_group: Option<String>,
    /// Whether the files are compressed.
    pub compress: bool,
    /// The class that chooses the containers, unless the application names one. It is a known one.
    pub policy_class: Option<String>,
    /// Its parameters, unless the application has any.
    pub policy_parameters: String,
    /// The time between uploads for a running application that asks for them.
    pub roll_interval: Option<Duration>,
    /// How many files the node keeps of such an application.
    pub files_per_application: usize,
    /// Whether uploaded logs leave the node at once.
    pub local_cleanup: bool,
    /// How many uploads may run.
    pub uploads_at_once: usize,
    /// How long an upload may make no progress.
    pub stall_timeout: Duration,
    /// How often an application's last upload is tried again.
    pub retries: u32,
    /// The URL of the log server's pages.
    pub server_pages: Option<String>,
    /// The URL of its REST routes.
    pub server_routes: Option<String>,
}

impl ArchiveSettings {
    /// Reads what a reader of the logs needs.
    pub fn from_site(site: &Site) -> Result<Self, Error> {
        let (mut own_name, mut other_formats) = (None, Vec::new());
        for name in site.get(&keys::FORMATS)? {
            match site.optional(&keys::FORMAT_CLASS.of(&name))? {
                Some(class) if class == TFILE_CLASS => own_name = own_name.or(Some(name)),
                None if name == TFILE => own_name = own_name.or(Some(name)),
                _ => other_formats.push(name),
            }
        }
        let name = own_name.as_deref().unwrap_or(TFILE);
        let plain_suffix = site.get(&keys::SUFFIX)?;
        let suffix = site.optional(&keys::FORMAT_SUFFIX.of(name))?;
        let suffix = suffix.unwrap_or_else(|| format!("{plain_suffix}-{}", name.to_lowercase()));
        let mut older_suffixes = vec![plain_suffix, suffix.clone()];
        older_suffixes.dedup();
        Ok(Self {
            enabled: site.get(&keys::ENABLED)?,
            root: site.optional(&keys::FORMAT_ROOT.of(name))?.unwrap_or(site.get(&keys::ROOT)?),
            suffix,
            older_suffixes: if site.get(&keys::INCLUDE_OLDER)? {
                older_suffixes
            } else {
                Vec::new()
            },
            other_formats,
        })
    }
}

impl AggregationSettings {
    pub(crate) fn read(site: &Site) -> Result<Option<Self>, Error> {
        if !site.get(&keys::ENABLED)? {
            return Ok(None);
        }
        let archive = ArchiveSettings::from_site(site)?;
        if let Some(first) = site.get(&keys::FORMATS)?.first()
            && archive.other_formats.contains(first)
        {
            let why = format!("the format {first} is not supported: put {TFILE} first");
            return Err(site.error(&keys::FORMATS, why));
        }
        let policy_class = site.optional(&keys::POLICY)?;
        if let Some(class) = &policy_class
            && ContainerPolicy::of_class(class, "").is_none()
        {
            return Err(
                site.error(&keys::POLICY, format!("{class} is not one of Apache's policies"))
            );
        }
        Ok(Some(Self {
            archive,
            root_group: site.optional(&keys::GROUP)?,
            compress: site.get(&keys::COMPRESSION)?,
            policy_class,
            policy_parameters: site.optional(&keys::POLICY_PARAMETERS)?.unwrap_or_default(),
            roll_interval: roll_interval(site)?,
            files_per_application: site.get(&keys::FILES_PER_APPLICATION)?,
            local_cleanup: site.get(&keys::LOCAL_CLEANUP)?,
            uploads_at_once: site.get(&keys::UPLOADS_AT_ONCE)?,
            stall_timeout: site.get(&keys::STALL_TIMEOUT)?,
            retries: site.get(&keys::RETRIES)?,
            server_pages: site.optional(&keys::SERVER_PAGES)?,
            server_routes: site.optional(&keys::SERVER_ROUTES)?,
        }))
    }
}

/// How long the ResourceManager waits for the nodes' reports. `None` if no logs are uploaded.
pub(crate) fn status_timeout(site: &Site) -> Result<Option<Duration>, Error> {
    site.get(&keys::ENABLED)?.then(|| site.get(&keys::STATUS_TIMEOUT)).transpose()
}

fn roll_interval(site: &Site) -> Result<Option<Duration>, Error> {
    let Ok(seconds @ 1..) = u64::try_from(site.get(&keys::ROLL_INTERVAL)?) else { return Ok(None) };
    let minimum = site.get(&keys::MINIMUM_ROLL_INTERVAL)?;
    let minimum = if site.get(&keys::ANY_ROLL_INTERVAL)? { Duration::ZERO } else { minimum };
    Ok(Some(Duration::from_secs(seconds).max(minimum)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(pairs: &[(&str, &str)]) -> Result<AggregationSettings, Error> {
        let site = Site::empty().with("yarn.log-aggregation-enable", true);
        let site = pairs.iter().fold(site, |site, (key, value)| site.with(key, value));
        AggregationSettings::read(&site).map(Option::unwrap)
    }

    #[test]
    fn what_a_node_cannot_write_is_refused_by_name() {
        for (key, value, name) in [
            ("yarn.log-aggregation.file-formats", "IFile,TFile", "IFile"),
            ("yarn.nodemanager.log-aggregation.compression-type", "lzo", "lzo"),
            ("yarn.nodemanager.log-aggregation.policy.class", "com.example.Mine", "Mine"),
        ] {
            let error = read(&[(key, value)]).unwrap_err().to_string();
            assert!(error.contains(key) && error.contains(name), "{error}");
        }
    }

    #[test]
    fn a_format_is_known_by_its_class_and_may_have_its_own_root() {
        let settings = read(&[
            ("yarn.log-aggregation.file-formats", "Plain,IFile"),
            ("yarn.log-aggregation.file-controller.Plain.class", TFILE_CLASS),
            ("yarn.log-aggregation.Plain.remote-app-log-dir", "/plain"),
        ]);
        let ArchiveSettings { root, suffix, other_formats, .. } = settings.unwrap().archive;
        assert_eq!(
            (&*root, &*suffix, &*other_formats.join(",")),
            ("/plain", "logs-plain", "IFile")
        );
    }

    #[test]
    fn a_short_roll_interval_is_raised_to_the_minimum() {
        let key = "yarn.nodemanager.log-aggregation.roll-monitoring-interval-seconds";
        let seconds = |pairs| read(pairs).unwrap().roll_interval.map(|interval| interval.as_secs());
        let any = ("yarn.nodemanager.log-aggregation.debug-enabled", "true");
        let (never, short, allowed) = ([(key, "0")], [(key, "5")], [(key, "5"), any]);
        assert_eq!(
            [seconds(&never), seconds(&short), seconds(&allowed)],
            [None, Some(3600), Some(5)]
        );
    }
}
