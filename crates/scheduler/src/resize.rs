//! Containers change their size or execution type. What needs more guaranteed room stands in line
//! like any other ask, but for one node only. A new change replaces one that still waits.

use ironwool_model::{ExecutionType, Resource};

use crate::allocations::Allocation;
use crate::amount::{Amount, Tally};
use crate::asks::{AskId, Purpose};
use crate::partitions::Line;
use crate::{AllocationKey, AskKey, Grant, GrantKind, ResizeError, Scheduler};

/// When an increase takes effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Increase {
    /// It has, because it needs no guaranteed room.
    Done,
    /// When [`Scheduler::schedule`] grants it.
    Waiting,
}

impl Scheduler {
    /// Makes a container larger. `size` comes from [`Self::normalize`].
    pub fn increase(
        &mut self,
        key: AllocationKey,
        size: &Resource,
    ) -> Result<Increase, ResizeError> {
        let (old, size) = (self.allocation(key)?, self.measure.amount(size));
        if !self.measure.fits(&old.size, &size) {
            return Err(ResizeError::NotAnIncrease);
        }
        if old.execution_type == ExecutionType::Opportunistic || self.measure.fits(&size, &old.size)
        {
            self.rebook(key, size, old.execution_type);
            return Ok(Increase::Done);
        }
        self.ask_for_growth(key, size - old.size);
        Ok(Increase::Waiting)
    }

    /// Makes a container smaller at once. `size` comes from [`Self::normalize`].
    pub fn decrease(&mut self, key: AllocationKey, size: &Resource) -> Result<(), ResizeError> {
        let (old, size) = (self.allocation(key)?, self.measure.amount(size));
        if !self.measure.fits(&size, &old.size) {
            return Err(ResizeError::NotADecrease);
        }
        self.rebook(key, size, old.execution_type);
        Ok(())
    }

    /// Asks that an opportunistic container become guaranteed. [`Self::schedule`] grants it.
    pub fn promote(&mut self, key: AllocationKey) -> Result<(), ResizeError> {
        let old = self.allocation(key)?;
        if old.execution_type == ExecutionType::Guaranteed {
            return Err(ResizeError::SameExecutionType);
        }
        self.ask_for_growth(key, old.size);
        Ok(())
    }

    /// Makes a guaranteed container opportunistic at once.
    pub fn demote(&mut self, key: AllocationKey) -> Result<(), ResizeError> {
        let old = self.allocation(key)?;
        if old.execution_type == ExecutionType::Opportunistic {
            return Err(ResizeError::SameExecutionType);
        }
        self.rebook(key, old.size, ExecutionType::Opportunistic);
        Ok(())
    }

    fn allocation(&self, key: AllocationKey) -> Result<Allocation, ResizeError> {
        self.allocations.get(key).copied().ok_or(ResizeError::Released)
    }

    pub(crate) fn ask_for_growth(&mut self, key: AllocationKey, more: Amount) {
        let allocation = &mut self.allocations[key];
        allocation.filing.may_grow = true;
        let (app, id) = (allocation.app, growth_id(key, allocation));
        let partition = self.cluster.nodes[allocation.node].partition;
        let lends = allocation.borrowed && self.cluster.partitions[partition].shared;
        self.edit_ask(app, id, Some((more, Line { lends, partition })), |ask| {
            ask.anywhere.asked = 1
        });
    }

    /// The ask by which a container is to grow.
    pub(crate) fn growth_of(&self, key: AllocationKey) -> Option<AskKey> {
        let allocation = self.allocations.get(key).filter(|it| it.filing.may_grow)?;
        self.applications[allocation.app].asks.get(&growth_id(key, allocation)).copied()
    }

    pub(crate) fn cancel_growth(&mut self, key: AllocationKey) {
        if let Some(ask) = self.growth_of(key) {
            self.drop_ask(ask);
        }
    }

    pub(crate) fn grant_growth(&mut self, key: AllocationKey, more: Amount) -> Grant {
        let old = self.allocations[key];
        let (size, kind) = match old.execution_type {
            ExecutionType::Guaranteed => (old.size + more, GrantKind::Increase),
            ExecutionType::Opportunistic => (old.size, GrantKind::Promotion),
        };
        self.rebook(key, size, ExecutionType::Guaranteed);
        self.describe(key, kind)
    }

    fn rebook(&mut self, key: AllocationKey, size: Amount, execution_type: ExecutionType) {
        self.cancel_growth(key);
        let old = self.allocations[key];
        let new = Allocation { size, execution_type, ..old };
        self.allocations[key] = new;
        self.book(&old, Tally::one(old.size).negated());
        self.book(&new, Tally::one(new.size));
        self.offer_room(new.node);
    }
}

fn growth_id(key: AllocationKey, allocation: &Allocation) -> AskId {
    AskId { priority: allocation.priority, purpose: Purpose::Growth(key), serial: 0 }
}
