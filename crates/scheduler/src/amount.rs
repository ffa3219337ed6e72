//! Resources as fixed rows of numbers, which cost nothing to copy, and the rules for comparing and
//! rounding them.

use std::array;
use std::ops::{Add, AddAssign, Sub, SubAssign};

use ironwool_model::{Accounting, MAX_RESOURCE_TYPES, MEMORY, Resource, SchedulingRules, VCORES};

/// Larger claims are cut to this, a petabyte in bytes, so that one node cannot overflow a total.
const LARGEST_CLAIM: i64 = 1 << 50;

/// Memory, vcores, then the site's own types. Arithmetic saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Amount([i64; MAX_RESOURCE_TYPES]);

impl Amount {
    pub(crate) const ZERO: Self = Self([0; MAX_RESOURCE_TYPES]);
    pub(crate) const UNLIMITED: Self = Self([i64::MAX; MAX_RESOURCE_TYPES]);
    pub(crate) const ONE: Self = Self([1; MAX_RESOURCE_TYPES]);

    pub(crate) fn from_fn(value: impl FnMut(usize) -> i64) -> Self {
        Self(array::from_fn(value))
    }

    pub(crate) fn get(&self, slot: usize) -> i64 {
        self.0[slot]
    }

    pub(crate) fn set(&mut self, slot: usize, value: i64) {
        self.0[slot] = value;
    }

    /// Takes from `other` the types of which it has none.
    pub(crate) fn or(self, other: Self) -> Self {
        self.zip(other, |own, other| if own == 0 { other } else { own })
    }

    pub(crate) fn memory(&self) -> i64 {
        self.0[0]
    }

    /// The lesser of each type.
    pub(crate) fn meet(self, other: Self) -> Self {
        self.zip(other, i64::min)
    }

    /// The greater of each type.
    pub(crate) fn join(self, other: Self) -> Self {
        self.zip(other, i64::max)
    }

    pub(crate) fn times(self, count: u64) -> Self {
        let count = i64::try_from(count).unwrap_or(i64::MAX);
        Self(self.0.map(|value| value.saturating_mul(count)))
    }

    /// Rounds down, but not for the error in a share such as 0.29.
    pub(crate) fn scaled(self, factor: f64) -> Self {
        Self(self.0.map(|value| (value as f64 * factor + 1e-6) as i64))
    }

    /// Rounds up, but not for the error in a share such as 0.07.
    pub(crate) fn scaled_up(self, factor: f64) -> Self {
        let scale = |value: i64| (value as f64 * factor - 1e-6).ceil() as i64;
        Self(self.0.map(|value| if value == 0 { 0 } else { scale(value) }))
    }

    fn zip(self, other: Self, combine: impl Fn(i64, i64) -> i64) -> Self {
        Self(array::from_fn(|slot| combine(self.0[slot], other.0[slot])))
    }
}

impl Add for Amount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.zip(other, i64::saturating_add)
    }
}

impl Sub for Amount {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.zip(other, i64::saturating_sub)
    }
}

impl AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Amount {
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

/// Some containers and their sizes together, or a change to that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tally {
    pub(crate) amount: Amount,
    pub(crate) containers: i64,
}

impl Tally {
    pub(crate) fn one(amount: Amount) -> Self {
        Self { amount, containers: 1 }
    }

    pub(crate) fn negated(self) -> Self {
        Self { amount: Amount::ZERO - self.amount, containers: -self.containers }
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.amount += other.amount;
        self.containers = self.containers.saturating_add(other.containers);
    }
}

/// Orders amounts by their largest share of the cluster, then by their second largest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Weight(u64, u64);

impl Weight {
    pub(crate) fn shares(self) -> (f64, f64) {
        (f64::from_bits(self.0), f64::from_bits(self.1))
    }
}

/// The cluster's resource types, and which of them count.
#[derive(Clone, Debug)]
pub(crate) struct Measure {
    names: Vec<String>,
    /// This many leading types count against limits.
    counted: usize,
    pub(crate) minimum: Amount,
    /// Sizes are multiples of this.
    step: Amount,
}

impl Measure {
    pub(crate) fn new(rules: &SchedulingRules) -> Self {
        let declared = rules.resource_types.iter().map(|kind| kind.name.as_str());
        let custom = declared.filter(|name| ![MEMORY, VCORES].contains(name));
        let names = [MEMORY, VCORES].into_iter().chain(custom).take(MAX_RESOURCE_TYPES);
        let names: Vec<_> = names.map(str::to_owned).collect();
        let counted = match rules.accounting {
            Accounting::Memory => 1,
            Accounting::Dominant => names.len(),
        };
        let mut measure = Self { names, counted, minimum: Amount::ZERO, step: Amount::ZERO };
        measure.minimum = measure.amount(&rules.minimum_allocation);
        // Containers of no size would never fill a node.
        measure.minimum.0[0] = measure.minimum.memory().max(1);
        let increment = rules.increment_allocation.as_ref();
        measure.step = increment.map_or(measure.minimum, |step| measure.amount(step));
        measure
    }

    pub(crate) fn counted(&self) -> usize {
        self.counted
    }

    pub(crate) fn name(&self, slot: usize) -> Option<&str> {
        self.names.get(slot).map(String::as_str)
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }

    pub(crate) fn knows(&self, name: &str) -> bool {
        self.names.iter().any(|known| known == name)
    }

    pub(crate) fn amount(&self, resource: &Resource) -> Amount {
        let value = |name: &String| resource.get(name).clamp(0, LARGEST_CLAIM);
        Amount(array::from_fn(|slot| self.names.get(slot).map_or(0, value)))
    }

    pub(crate) fn resource(&self, amount: Amount) -> Resource {
        let mut resource = Resource::new(amount.0[0], amount.0[1]);
        for (name, value) in self.names.iter().zip(amount.0).skip(2) {
            resource.set(name, value);
        }
        resource
    }

    pub(crate) fn fits(&self, size: &Amount, room: &Amount) -> bool {
        size.0[..self.counted].iter().zip(&room.0).all(|(wanted, free)| wanted <= free)
    }

    /// The types that count, other than memory.
    pub(crate) fn beside_memory(&self, amount: &Amount) -> Amount {
        let counts = |slot| (1..self.counted).contains(&slot);
        Amount(array::from_fn(|slot| if counts(slot) { amount.0[slot] } else { 0 }))
    }

    /// The size of the container that a request for `asked` gets.
    pub(crate) fn normalize(&self, asked: Amount, maximum: Amount) -> Amount {
        let mut size = self.round_up(asked.join(self.minimum)).meet(maximum);
        size.0[0] = size.memory().max(1);
        if self.counted > 1 { size } else { Self::memory_alone(size.memory()) }
    }

    /// Up to a multiple of the step.
    pub(crate) fn round_up(&self, amount: Amount) -> Amount {
        self.round(amount, |value, step| value.saturating_add(step - 1) / step * step)
    }

    /// Down to a multiple of the step.
    pub(crate) fn round_down(&self, amount: Amount) -> Amount {
        self.round(amount, |value, step| value / step * step)
    }

    fn round(&self, amount: Amount, round: impl Fn(i64, i64) -> i64) -> Amount {
        let rounded =
            amount.zip(self.step, |value, step| if step > 1 { round(value, step) } else { value });
        if self.counted > 1 { rounded } else { Self::memory_alone(rounded.memory()) }
    }

    /// Counting memory alone, Apache gives one vcore to whatever has any memory.
    fn memory_alone(memory: i64) -> Amount {
        let mut amount = Amount::ZERO;
        amount.0[..2].copy_from_slice(&[memory, i64::from(memory > 0)]);
        amount
    }

    /// The largest share that `amount` is of any counted type of `total`.
    pub(crate) fn share(&self, amount: &Amount, total: &Amount) -> f64 {
        self.shares(amount, total).fold(0.0, f64::max)
    }

    pub(crate) fn weight(&self, amount: &Amount, total: &Amount) -> Weight {
        // The bits of numbers that are not negative sort as the numbers do.
        let shares = self.shares(amount, total).map(f64::to_bits);
        shares.fold(Weight(0, 0), |Weight(first, second), share| {
            Weight(first.max(share), second.max(first.min(share)))
        })
    }

    /// The type of which `amount` has its largest share. Memory wins a tie.
    pub(crate) fn dominant_type(&self, amount: &Amount, total: &Amount) -> usize {
        let share = |slot: &usize| amount.0[*slot] as f64 / total.0[*slot] as f64;
        let present = (0..self.counted).rev().filter(|slot| total.0[*slot] > 0);
        present.max_by(|one, other| share(one).total_cmp(&share(other))).unwrap_or(0)
    }

    pub(crate) fn lighter(&self, one: Amount, other: Amount, total: &Amount) -> Amount {
        if self.weight(&one, total) <= self.weight(&other, total) { one } else { other }
    }

    pub(crate) fn heavier(&self, one: Amount, other: Amount, total: &Amount) -> Amount {
        if self.weight(&one, total) >= self.weight(&other, total) { one } else { other }
    }

    fn shares(&self, amount: &Amount, total: &Amount) -> impl Iterator<Item = f64> {
        let pairs = amount.0[..self.counted].iter().zip(&total.0);
        let present = pairs.filter(|(_, whole)| **whole > 0);
        present.map(|(part, whole)| (*part).max(0) as f64 / *whole as f64)
    }
}
