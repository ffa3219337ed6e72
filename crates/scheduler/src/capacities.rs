//! Turns the queues' shares, weights and amounts into what each is guaranteed and may take.
//!
//! A parent's guarantee is dealt out type by type, as Apache does it: absolute amounts first, then
//! shares of what those leave, then weights for the rest. All of it is reckoned in fractions of
//! the partition, so that shares and weights mean something before any node has registered.

use std::array;

use ironwool_model::{Capacity, MAX_RESOURCE_TYPES, Portion};

use crate::amount::Amount;
use crate::partitions::{Line, PartitionKey};
use crate::{QueueKey, Scheduler};

/// A fraction of each of a partition's resource types.
type Fractions = [f64; MAX_RESOURCE_TYPES];

const WHOLE: Fractions = [1.0; MAX_RESOURCE_TYPES];
const NONE: Fractions = [0.0; MAX_RESOURCE_TYPES];
/// The error that sums of shares may have.
const SLACK: f64 = 1e-6;

static NOTHING: Capacity = Capacity::share(0.0);
static EVERYTHING: Capacity = Capacity::share(1.0);

impl Scheduler {
    /// Works out every guarantee and maximum anew. The next pass acts on them.
    pub(crate) fn divide_cluster(&mut self) {
        self.cluster.partition_keys().for_each(|partition| self.divide_partition(partition));
    }

    pub(crate) fn divide_partition(&mut self, partition: PartitionKey) {
        self.resized = true;
        let mut undivided = vec![(self.root, WHOLE, WHOLE)];
        while let Some((queue, guaranteed, ceiling)) = undivided.pop() {
            let maximum = self.maximum_under(queue, partition, &ceiling);
            for line in self.cluster.lines_of(partition) {
                let (own, above) = if line.lends { (&WHOLE, &WHOLE) } else { (&maximum, &ceiling) };
                self.set_bounds(queue, line, &guaranteed, own, above);
            }
            let parts = self.deal(queue, partition, &guaranteed);
            let children = self.children(queue).iter().zip(parts);
            undivided.extend(children.map(|(child, part)| (*child, part, maximum)));
        }
        if self.is_fair() {
            self.cluster.lines_of(partition).for_each(|line| self.share_partition(line));
        }
    }

    fn set_bounds(
        &mut self,
        queue: QueueKey,
        line: Line,
        guaranteed: &Fractions,
        maximum: &Fractions,
        ceiling: &Fractions,
    ) {
        let (total, counted) = (*self.total(line), self.measure.counted());
        let amount = |part: &Fractions| {
            Amount::from_fn(|slot| (total.get(slot) as f64 * part[slot] + 1e-6) as i64)
        };
        let dominant = |part: &Fractions| {
            let present = (1..counted).filter(|slot| total.get(*slot) > 0);
            present.map(|slot| part[slot]).fold(part[0], f64::max)
        };
        let account = &mut self.queues[queue].accounts[line];
        (account.guaranteed, account.maximum) = (amount(guaranteed), amount(maximum));
        account.capped = (0..counted).any(|slot| maximum[slot] < ceiling[slot]);
        account.absolute_capacity = dominant(guaranteed);
        account.absolute_maximum = dominant(maximum);
        self.queues[queue].accounts[line].user_limit_range = self.user_limit_range(queue, line);
    }

    /// A queue's guarantee and maximum in a partition, as its site states them.
    pub(crate) fn stated(&self, key: QueueKey, partition: PartitionKey) -> (&Capacity, &Capacity) {
        let definition = &self.queues[key].definition;
        // The fair scheduler's file knows no labels, so its weights hold in every partition.
        if partition == PartitionKey::DEFAULT || self.is_fair() {
            return (&definition.capacity, &definition.maximum_capacity);
        }
        match definition.label_capacities.get(self.label(partition)) {
            _ if key == self.root => (&EVERYTHING, &EVERYTHING),
            Some(stated) => (&stated.capacity, &stated.maximum_capacity),
            None => (&NOTHING, &NOTHING),
        }
    }

    fn maximum_under(
        &self,
        key: QueueKey,
        partition: PartitionKey,
        above: &Fractions,
    ) -> Fractions {
        let (stated, total) = (self.stated(key, partition).1, self.total(partition.line()));
        array::from_fn(|slot| {
            let Some(name) = self.measure.name(slot) else { return 0.0 };
            let own = match stated.of(name) {
                Portion::Share(share) => above[slot] * share,
                Portion::OfCluster(share) => share,
                Portion::Absolute(amount) if total.get(slot) > 0 => fraction(amount, total, slot),
                Portion::Absolute(_) | Portion::Weight(_) => above[slot],
            };
            own.max(fraction(self.queues[key].minimum.get(slot), total, slot)).min(above[slot])
        })
    }

    /// The guarantees of a parent's children, in their order.
    fn deal(&self, parent: QueueKey, partition: PartitionKey, whole: &Fractions) -> Vec<Fractions> {
        let (children, total) = (self.children(parent), self.total(partition.line()));
        let mut parts = vec![NONE; children.len()];
        if children.is_empty() {
            return parts;
        }
        // Rationed queues that have applications come before those that have none.
        let mut turns = Vec::from_iter(0..children.len());
        turns.sort_by_key(|at| self.queues[children[*at]].turn_for_ration());
        for (slot, name) in self.measure.names().enumerate() {
            let claim = |at: &usize| Claim {
                portion: self.stated(children[*at], partition).0.of(name),
                rationed: self.queues[children[*at]].definition.rationed,
            };
            let claims = Vec::from_iter(turns.iter().map(claim));
            let dealt = deal_type(&claims, whole[slot], |amount| fraction(amount, total, slot));
            for (at, part) in turns.iter().zip(dealt) {
                // Without memory, the other types are of no use.
                parts[*at][slot] = if slot == 0 || parts[*at][0] > 0.0 { part } else { 0.0 };
            }
        }
        parts
    }
}

fn fraction(amount: i64, total: &Amount, slot: usize) -> f64 {
    match total.get(slot) {
        0 => 0.0,
        whole => amount.max(0) as f64 / whole as f64,
    }
}

struct Claim {
    portion: Portion,
    rationed: bool,
}

/// Deals out `whole` of one type. `fraction` turns an amount into a fraction of the partition.
fn deal_type(claims: &[Claim], whole: f64, fraction: impl Fn(i64) -> f64) -> Vec<f64> {
    let amount = |claim: &Claim| match claim.portion {
        Portion::Absolute(amount) => Some(fraction(amount)),
        _ => None,
    };
    let share = |claim: &Claim| match claim.portion {
        Portion::Share(share) | Portion::OfCluster(share) => Some(share),
        _ => None,
    };
    let weight = |claim: &Claim| match claim.portion {
        Portion::Weight(weight) => Some(weight),
        _ => None,
    };
    let (mut parts, mut left) = (vec![0.0; claims.len()], whole);
    let mut serve = |wish: &dyn Fn(&Claim) -> Option<f64>, scale: &dyn Fn(f64) -> f64| {
        let scale = scale(left);
        for (claim, part) in claims.iter().zip(&mut parts) {
            let Some(wish) = wish(claim).map(|wish| (wish * scale).max(0.0)) else { continue };
            *part = match wish > left * (1.0 + SLACK) {
                true if claim.rationed => 0.0,
                true => left,
                false => wish,
            };
            left = (left - *part).max(0.0);
        }
    };
    let amounts: f64 = claims.iter().filter(|claim| !claim.rationed).filter_map(amount).sum();
    serve(&amount, &|left| if amounts > left { left / amounts } else { 1.0 });
    serve(&share, &|left| left);
    let weights: f64 = claims.iter().filter_map(weight).sum();
    serve(&weight, &|left| if weights > 0.0 { left / weights } else { 0.0 });
    parts
}
