//! Whether the capacity scheduler's settings are changed through the REST API, and by whom.

use std::collections::BTreeMap;
use std::sync::Arc;

use ironwool_hadoop_conf::Error;
use ironwool_model::{QueueSettings, SchedulerKind};

use crate::keys::scheduler as keys;
use crate::{Finding, RecoverySettings, RmSettings, Site};

/// How changes through `scheduler-conf` are handled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QueueStore {
    /// They are kept with the ResourceManager's state.
    pub is_durable: bool,
    /// A queue's administrators may change it, besides those of the cluster.
    pub trusts_queue_administrators: bool,
}

impl QueueStore {
    /// `None` where the queues are in their file alone.
    pub(super) fn read(
        site: &Site,
        kind: SchedulerKind,
        findings: &mut Vec<Finding>,
    ) -> Result<Option<Self>, Error> {
        let Some(is_durable) = site.get(&keys::QUEUE_STORE)? else { return Ok(None) };
        if kind == SchedulerKind::Fair {
            let why = "ignored: the fair scheduler's queues are in its file alone";
            findings.push(site.error(&keys::QUEUE_STORE, why));
            return Ok(None);
        }
        if is_durable && RecoverySettings::read(site)?.is_none() {
            let why = "queue changes are kept with the ResourceManager's state, so recovery must be \
                       on. With `memory`, they last until a restart";
            return Err(site.error(&keys::QUEUE_STORE, why));
        }
        Ok(Some(Self { is_durable, trusts_queue_administrators: site.get(&keys::CHANGE_POLICY)? }))
    }
}

impl RmSettings {
    /// The capacity scheduler's settings that these were read from.
    pub fn queue_settings(&self) -> QueueSettings {
        let of_files = || QueueSettings { version: 1, values: self.site.queue_values() };
        self.queue_source.changed.as_deref().cloned().unwrap_or_else(of_files)
    }

    /// The capacity scheduler's keys, as the site's files have them now.
    pub fn queue_values_in_files(&self) -> Result<BTreeMap<String, String>, Error> {
        let fresh = Self::from_site(&self.site.reload()?)?;
        self.queue_source.check_successor(&fresh.queue_source)?;
        Ok(fresh.site.queue_values())
    }

    /// These settings with other queues, which are judged exactly as the file's are at a start.
    pub fn with_queue_settings(&self, changed: &QueueSettings) -> Result<Self, Error> {
        let fresh = Self::from_site(&self.site.with_queue_values(&changed.values))?;
        let mut next = self.clone();
        (next.scheduling, next.queues, next.findings) =
            (fresh.scheduling, fresh.queues, fresh.findings);
        next.queue_source.lines.clear();
        next.queue_source.changed = Some(Arc::new(changed.clone()));
        Ok(next)
    }
}
