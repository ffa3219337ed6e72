//! How much of a partition a queue is promised, or may take.

use std::collections::BTreeMap;

use crate::Resource;

/// A queue's part of one resource type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Portion {
    /// From 0 to 1. Of a guarantee: a share of what the parent has left after its children's
    /// absolute amounts. Of a maximum: a share of the parent's maximum.
    Share(f64),
    /// A part of what the parent has left after amounts and shares. Not for a maximum.
    Weight(f64),
    /// An amount. Guarantees are scaled down together when the parent has too little.
    Absolute(i64),
    /// From 0 to 1, a share of the whole partition. Only for a maximum.
    OfCluster(f64),
}

/// A portion of each resource type.
#[derive(Clone, Debug, PartialEq)]
pub struct Capacity {
    /// The types that have a portion of their own.
    pub by_type: BTreeMap<String, Portion>,
    /// The portion of every other type.
    pub others: Portion,
}

impl Capacity {
    /// The same portion of every type.
    pub const fn uniform(portion: Portion) -> Self {
        Self { by_type: BTreeMap::new(), others: portion }
    }

    /// The same share of every type, from 0 to 1.
    pub const fn share(share: f64) -> Self {
        Self::uniform(Portion::Share(share))
    }

    /// The same weight for every type.
    pub const fn weight(weight: f64) -> Self {
        Self::uniform(Portion::Weight(weight))
    }

    /// These amounts, and `others` of the types that `amounts` lacks.
    pub fn absolute(amounts: &Resource, others: Portion) -> Self {
        let portion = |(name, amount): (&str, i64)| (name.to_owned(), Portion::Absolute(amount));
        Self { by_type: amounts.amounts().map(portion).collect(), others }
    }

    /// The portion of the type with this name.
    pub fn of(&self, name: &str) -> Portion {
        self.by_type.get(name).copied().unwrap_or(self.others)
    }

    /// The share, if it is the same for all types.
    pub fn as_share(&self) -> Option<f64> {
        match self.as_uniform()? {
            Portion::Share(share) => Some(share),
            _ => None,
        }
    }

    /// The weight, if it is the same for all types.
    pub fn as_weight(&self) -> Option<f64> {
        match self.as_uniform()? {
            Portion::Weight(weight) => Some(weight),
            _ => None,
        }
    }

    fn as_uniform(&self) -> Option<Portion> {
        self.by_type.values().all(|portion| *portion == self.others).then_some(self.others)
    }
}

impl From<f64> for Capacity {
    fn from(share: f64) -> Self {
        Self::share(share)
    }
}

/// A queue's capacities in the partition of one node label.
#[derive(Clone, Debug, PartialEq)]
pub struct LabelCapacity {
    /// What it is guaranteed.
    pub capacity: Capacity,
    /// The most that it may take.
    pub maximum_capacity: Capacity,
    /// How much of it its masters may take, if that differs from the default partition.
    pub masters_share: Option<f64>,
}

/// No guarantee, and no maximum of its own.
impl Default for LabelCapacity {
    fn default() -> Self {
        Self { capacity: 0.0.into(), maximum_capacity: 1.0.into(), masters_share: None }
    }
}
