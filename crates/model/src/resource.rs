//! Amounts of memory, processors and whatever else a site counts.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::{AddAssign, SubAssign};

/// The name of the memory resource type.
pub const MEMORY: &str = "memory-mb";
/// The name of the processor resource type.
pub const VCORES: &str = "vcores";
/// The name of the resource type for GPUs.
pub const GPU: &str = "yarn.io/gpu";
/// How many resource types can be scheduled, memory and vcores among them.
pub const MAX_RESOURCE_TYPES: usize = 8;

/// The size of a container, a node or a queue. Arithmetic saturates.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Resource {
    /// Memory, in MiB.
    pub memory_mb: i64,
    /// Virtual cores.
    pub vcores: i64,
    /// Other types, such as `yarn.io/gpu`, as plain counts: `2Ki` is held as 2048. An absent type
    /// counts as zero, and zeros are left out.
    pub custom: BTreeMap<String, i64>,
}

impl Resource {
    /// Nothing of any type.
    pub const ZERO: Self = Self::new(0, 0);

    /// So much memory and so many virtual cores.
    pub const fn new(memory_mb: i64, vcores: i64) -> Self {
        Self { memory_mb, vcores, custom: BTreeMap::new() }
    }

    /// The amount of the type with this name.
    pub fn get(&self, name: &str) -> i64 {
        match name {
            MEMORY => self.memory_mb,
            VCORES => self.vcores,
            _ => self.custom.get(name).copied().unwrap_or(0),
        }
    }

    /// Sets the amount of the type with this name.
    pub fn set(&mut self, name: &str, amount: i64) {
        match name {
            MEMORY => self.memory_mb = amount,
            VCORES => self.vcores = amount,
            _ if amount == 0 => drop(self.custom.remove(name)),
            _ => drop(self.custom.insert(name.to_owned(), amount)),
        }
    }

    /// This resource with the amount of one type set.
    #[must_use]
    pub fn with(mut self, name: &str, amount: i64) -> Self {
        self.set(name, amount);
        self
    }

    /// Each type's name and amount: memory, vcores, then the others by name.
    pub fn amounts(&self) -> impl Iterator<Item = (&str, i64)> {
        let custom = self.custom.iter().map(|(name, amount)| (name.as_str(), *amount));
        [(MEMORY, self.memory_mb), (VCORES, self.vcores)].into_iter().chain(custom)
    }

    /// Whether `room` has at least as much of every type.
    pub fn fits_in(&self, room: &Self) -> bool {
        self.amounts().all(|(name, amount)| amount <= room.get(name))
    }
}

impl AddAssign<&Self> for Resource {
    fn add_assign(&mut self, other: &Self) {
        self.memory_mb = self.memory_mb.saturating_add(other.memory_mb);
        self.vcores = self.vcores.saturating_add(other.vcores);
        for (name, amount) in &other.custom {
            self.set(name, self.get(name).saturating_add(*amount));
        }
    }
}

impl SubAssign<&Self> for Resource {
    fn sub_assign(&mut self, other: &Self) {
        self.memory_mb = self.memory_mb.saturating_sub(other.memory_mb);
        self.vcores = self.vcores.saturating_sub(other.vcores);
        for (name, amount) in &other.custom {
            self.set(name, self.get(name).saturating_sub(*amount));
        }
    }
}

/// As Apache prints it: `<memory:1024, vCores:1>`.
impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<memory:{}, vCores:{}", self.memory_mb, self.vcores)?;
        for (name, amount) in &self.custom {
            write!(f, ", {}: {amount}", crate::Escaped(name))?;
        }
        f.write_str(">")
    }
}

/// A kind of resource that a cluster counts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ResourceType {
    /// Such as `memory-mb` or `yarn.io/gpu`.
    pub name: String,
    /// The unit in which the site states amounts, such as `Mi`. Empty for a plain count.
    pub unit: String,
}

impl ResourceType {
    /// Memory and vcores, which every cluster has.
    pub fn mandatory() -> Vec<Self> {
        let of = |name: &str, unit: &str| Self { name: name.to_owned(), unit: unit.to_owned() };
        vec![of(MEMORY, "Mi"), of(VCORES, "")]
    }
}

/// How many plain counts one of `unit` is. `None` for an unknown unit, and for those below one.
pub fn unit_factor(unit: &str) -> Option<i64> {
    let power =
        |units: [&str; 6]| units.iter().position(|known| *known == unit).map(|at| at as u32);
    power(["", "k", "M", "G", "T", "P"])
        .map(|power| 1000_i64.pow(power))
        .or_else(|| power(["", "Ki", "Mi", "Gi", "Ti", "Pi"]).map(|power| 1024_i64.pow(power)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adding_and_subtracting_the_same_leaves_an_equal_resource() {
        let mut total = Resource::new(1024, 1);
        let gpu = Resource::new(512, 2).with("yarn.io/gpu", 1);
        total += &gpu;
        assert_eq!(total.to_string(), "<memory:1536, vCores:3, yarn.io/gpu: 1>");
        total -= &gpu;
        assert_eq!(total, Resource::new(1024, 1));
    }

    #[test]
    fn a_type_that_the_room_lacks_does_not_fit() {
        let room = Resource::new(1024, 1);
        assert!(room.fits_in(&room));
        assert!(!room.clone().with("yarn.io/gpu", 1).fits_in(&room));
    }

    #[test]
    fn units_are_decimal_or_binary() {
        let factors = ["", "k", "Ki", "Gi", "m", "gb"].map(unit_factor);
        assert_eq!(factors, [Some(1), Some(1000), Some(1024), Some(1 << 30), None, None]);
    }
}
