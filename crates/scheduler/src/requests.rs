//! What masters ask for: sizes, rows and blacklists are checked here, and then taken in.

use std::collections::BTreeMap;

use ironwool_model::{ANY_LOCATION, Accounting, ExecutionType, Resource, ResourceRequest};

use crate::amount::Amount;
use crate::asks::{Ask, AskId, Purpose};
use crate::{AppKey, QueueKey, RequestError, Scheduler, SizeBound};

/// How many rows an application's table of requests may have.
pub const MAX_REQUEST_ROWS: usize = 200_000;
/// How many hosts and racks an application may blacklist.
pub(crate) const MAX_BLACKLIST_NAMES: usize = 100_000;
/// How long the name of a host or a rack may be.
pub(crate) const MAX_LOCATION_BYTES: usize = 512;

impl Scheduler {
    /// From here on, the maximum allocation is no larger than the largest node, while there is
    /// one. Call it once the nodes have had time to register: Apache gives them
    /// `yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms`.
    pub fn cap_allocations_by_nodes(&mut self) {
        self.capped_by_nodes = true;
    }

    /// Undoes that, for when the nodes that are left say nothing about those to come.
    pub fn lift_cap_by_nodes(&mut self) {
        self.capped_by_nodes = false;
    }

    /// The largest container that may be asked of this queue. For the root, of any queue.
    pub fn maximum_allocation(&self, queue: QueueKey) -> Resource {
        self.measure.resource(self.largest_size(queue))
    }

    fn largest_size(&self, queue: QueueKey) -> Amount {
        let mut largest = self.stated_largest(&self.rules, &self.queues[queue].definition);
        if self.capped_by_nodes && self.cluster.largest != Amount::ZERO {
            largest = largest.meet(self.cluster.largest);
        }
        largest
    }

    /// The size of the container that this queue grants for a request of this size.
    pub fn normalize(&self, queue: QueueKey, asked: &Resource) -> Result<Resource, RequestError> {
        let largest = self.largest_size(queue);
        self.check_size(queue, asked, &self.measure.resource(largest))?;
        Ok(self.measure.resource(self.measure.normalize(self.measure.amount(asked), largest)))
    }

    fn check_size(
        &self,
        queue: QueueKey,
        asked: &Resource,
        maximum: &Resource,
    ) -> Result<(), RequestError> {
        for (name, amount) in asked.amounts() {
            if amount < 0 {
                return Err(RequestError::Negative { name: name.to_owned(), asked: asked.clone() });
            }
            if amount > maximum.get(name) {
                return Err(self.too_large(queue, name, asked, maximum));
            }
        }
        match asked.custom.keys().next().filter(|_| self.rules.accounting == Accounting::Memory) {
            Some(name) => Err(RequestError::Uncounted(name.clone())),
            None => Ok(()),
        }
    }

    fn too_large(
        &self,
        queue: QueueKey,
        name: &str,
        asked: &Resource,
        maximum: &Resource,
    ) -> RequestError {
        if !self.measure.knows(name) {
            return RequestError::UnknownType(name.to_owned());
        }
        let queue = &self.queues[queue];
        let binds = |setting: &Resource| setting.get(name) == maximum.get(name);
        let bound = if binds(&self.rules.maximum_allocation) {
            SizeBound::Cluster
        } else if queue.definition.maximum_allocation.as_ref().is_some_and(binds) {
            SizeBound::Queue(queue.path.clone())
        } else {
            SizeBound::Nodes
        };
        let (asked, maximum) = (asked.clone(), Box::new(maximum.clone()));
        RequestError::TooLarge { name: name.to_owned(), asked, maximum, bound }
    }

    /// Whether [`Self::update_asks`] would take these rows.
    pub fn check_asks(&self, app: AppKey, rows: &[ResourceRequest]) -> Result<(), RequestError> {
        let Some(application) = self.applications.get(app).filter(|_| !rows.is_empty()) else {
            return Ok(());
        };
        let maximum = self.maximum_allocation(application.queue);
        let (mut count, mut previous) = (application.rows, None);
        for row in rows {
            check_location(&row.location)?;
            self.check_label(application.queue, row)?;
            self.check_size(application.queue, &row.resource, &maximum)?;
            if row.count < 0 {
                return Err(RequestError::NegativeCount(row.count));
            } else if row.count > 0 {
                let id = self.ask_id(row);
                let known = application.asks.get(&id).map(|ask| &self.asks[*ask]);
                let new_ask = known.is_none() && previous.replace(id) != Some(id);
                let has_row = known.is_some_and(|ask| ask.has_row(&row.location));
                count +=
                    usize::from(new_ask) + usize::from(!has_row && row.location != ANY_LOCATION);
            }
            if count > MAX_REQUEST_ROWS {
                return Err(RequestError::TooManyRows);
            }
        }
        Ok(())
    }

    /// Takes the changed rows of a master's table, all or none. Grants that have not been
    /// delivered are subtracted from their counts: see [`Self::grants_delivered`].
    pub fn update_asks(
        &mut self,
        app: AppKey,
        rows: &[ResourceRequest],
    ) -> Result<(), RequestError> {
        self.check_asks(app, rows)?;
        if !self.applications.contains_key(app) {
            return Ok(());
        }
        let mut by_ask = BTreeMap::<AskId, Vec<&ResourceRequest>>::new();
        for row in rows {
            by_ask.entry(self.ask_id(row)).or_default().push(row);
        }
        for (id, rows) in by_ask {
            self.set_rows(app, id, &rows)?;
        }
        Ok(())
    }

    /// Takes the checked rows of one ask.
    pub(crate) fn set_rows(
        &mut self,
        app: AppKey,
        id: AskId,
        rows: &[&ResourceRequest],
    ) -> Result<(), RequestError> {
        let queue = self.applications[app].queue;
        let largest = self.largest_size(queue);
        let mut size = None;
        if let Some(row) = rows.iter().rfind(|row| row.location == ANY_LOCATION) {
            let partition = self.partition_of_row(queue, row)?;
            let amount = self.measure.normalize(self.measure.amount(&row.resource), largest);
            self.applications[app].note_partition(partition);
            size = Some((amount, partition.line()));
        }
        self.edit_ask(app, id, size, |ask| {
            rows.iter().for_each(|row| set_row(ask, row, row.count.unsigned_abs()));
        });
        Ok(())
    }

    fn ask_id(&self, row: &ResourceRequest) -> AskId {
        // Where there are no opportunistic containers, Apache grants guaranteed ones instead.
        let execution_type =
            if self.rules.opportunistic { row.execution_type } else { ExecutionType::Guaranteed };
        let purpose = Purpose::Containers { request_id: row.request_id, execution_type };
        AskId { priority: row.priority, purpose, serial: 0 }
    }

    /// The hosts and racks on an application's blacklist.
    pub fn blacklist(&self, app: AppKey) -> Vec<String> {
        self.applications.get(app).into_iter().flat_map(|app| &app.blacklist).cloned().collect()
    }

    /// Whether [`Self::update_blacklist`] would take these additions.
    pub fn check_blacklist(&self, app: AppKey, additions: &[String]) -> Result<(), RequestError> {
        let Some(application) = self.applications.get(app) else { return Ok(()) };
        let mut count = application.blacklist.len();
        for name in additions {
            check_location(name)?;
            count += usize::from(!application.blacklist.contains(name));
            if name == ANY_LOCATION {
                return Err(RequestError::BlacklistsAny);
            } else if count > MAX_BLACKLIST_NAMES {
                return Err(RequestError::LongBlacklist);
            }
        }
        Ok(())
    }

    /// Adds hosts and racks to an application's blacklist, and then removes others.
    pub fn update_blacklist(
        &mut self,
        app: AppKey,
        additions: &[String],
        removals: &[String],
    ) -> Result<(), RequestError> {
        self.check_blacklist(app, additions)?;
        let Some(application) = self.applications.get_mut(app) else { return Ok(()) };
        let mut changed = false;
        for name in additions {
            changed |= application.blacklist.insert(name.clone());
        }
        for name in removals {
            changed |= application.blacklist.remove(name);
        }
        if changed {
            self.asks_of(app).into_iter().for_each(|ask| self.unpark(ask));
        }
        Ok(())
    }
}

pub(crate) fn set_row(ask: &mut Ask, request: &ResourceRequest, count: u32) {
    ask.edit_row(&request.location, |row| {
        (row.asked, row.strict) = (count, !request.relax_locality);
    });
}

pub(crate) fn check_location(name: &str) -> Result<(), RequestError> {
    if name.len() > MAX_LOCATION_BYTES {
        return Err(RequestError::LongLocation(name.len()));
    }
    Ok(())
}
