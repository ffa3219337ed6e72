//! What one application has and still asks for, in the terms of its master's table.

use std::collections::BTreeMap;

use ironwool_model::{ANY_LOCATION, Demand, ExecutionType, PartitionUse, ResourceRequest};

use crate::amount::Amount;
use crate::asks::{Ask, Purpose, Row};
use crate::partitions::PartitionKey;
use crate::{AppKey, Scheduler};

#[derive(Default)]
struct Sums {
    used: Amount,
    pending: Amount,
    master: Amount,
}

impl Scheduler {
    /// With the most urgent `max_rows` of its rows that are not met.
    pub fn demand(&self, app: AppKey, max_rows: usize) -> Demand {
        let Some(application) = self.applications.get(app) else { return Demand::default() };
        let mut sums = BTreeMap::from([(PartitionKey::DEFAULT, Sums::default())]);
        let asks = application.asks.values().map(|key| &self.asks[*key]);
        for ask in asks.clone().filter(|ask| !ask.is_opportunistic()) {
            let wanted = self.sizes[ask.size].amount.times(ask.anywhere.outstanding().into());
            sums.entry(self.partition_of(ask)).or_default().pending += wanted;
        }
        if let Some(master) = &application.master {
            sums.entry(master.partition).or_default().master = master.size;
        }
        if self.cluster.partitions.len() == 1 {
            sums.entry(PartitionKey::DEFAULT).or_default().used = application.guaranteed.amount;
        } else {
            for (partition, held) in self.holdings(application) {
                sums.entry(partition).or_default().used = held.amount;
            }
        }
        let partitions = sums.into_iter().map(|(partition, sums)| PartitionUse {
            label: self.label(partition).to_owned(),
            used: self.measure.resource(sums.used),
            pending: self.measure.resource(sums.pending),
            masters: self.measure.resource(sums.master),
        });
        Demand {
            requests: asks.flat_map(|ask| self.unmet_rows(ask)).take(max_rows).collect(),
            partitions: partitions.collect(),
        }
    }

    fn unmet_rows<'a>(&'a self, ask: &'a Ask) -> impl Iterator<Item = ResourceRequest> + 'a {
        let (priority, request_id) = ask.id.as_requested();
        let execution_type = match ask.id.purpose {
            Purpose::Master | Purpose::Growth(_) => ExecutionType::Guaranteed,
            Purpose::Containers { execution_type, .. } => execution_type,
        };
        let finer = ask.hosts.iter().chain(&ask.racks).map(|(place, row)| (&**place, row));
        let rows = [(ANY_LOCATION, &ask.anywhere)].into_iter().chain(finer);
        let is_unmet = |row: &Row| ask.anywhere.outstanding().min(row.outstanding()) > 0;
        rows.filter(move |(_, row)| is_unmet(row)).map(move |(location, row)| ResourceRequest {
            priority,
            request_id,
            location: location.to_owned(),
            resource: self.measure.resource(self.sizes[ask.size].amount),
            count: row.outstanding().try_into().unwrap_or(i32::MAX),
            relax_locality: !row.strict,
            node_label: Some(self.label(self.partition_of(ask)).to_owned()),
            execution_type,
            enforce_execution_type: false,
        })
    }
}
