//! Resource types, the least and most of each in a container, and amounts with units.

use ironwool_hadoop_conf::{Error, Value};
use ironwool_model::{
    MAX_RESOURCE_TYPES, MEMORY, Resource, ResourceType, SchedulerKind, VCORES, unit_factor,
};

use crate::Site;
use crate::keys::scheduler as keys;

const UNITS: &str = "k, M, G, T, P, or Ki to Pi";

pub(crate) struct Sizes {
    pub(crate) types: Vec<ResourceType>,
    pub(crate) minimum: Resource,
    pub(crate) maximum: Resource,
}

impl Sizes {
    pub(crate) fn read(site: &Site) -> Result<Self, Error> {
        let vcores = |key| site.get(&key).map(i64::from);
        // The fair scheduler allows a minimum of zero, as its increments round every size up.
        let is_fair = site.get(&keys::CLASS) == Ok(SchedulerKind::Fair);
        let least = |key, amount: Result<i64, Error>| match site.stated_value(key, false)? {
            Some(stated) if is_fair && stated.integer() == Ok(0) => Ok(1),
            _ => amount,
        };
        let mut sizes = Self {
            types: ResourceType::mandatory(),
            minimum: Resource::new(
                least(keys::MINIMUM_MEMORY.pattern, site.get(&keys::MINIMUM_MEMORY))?,
                least(keys::MINIMUM_VCORES.pattern, vcores(keys::MINIMUM_VCORES))?,
            ),
            maximum: Resource::new(site.get(&keys::MAXIMUM_MEMORY)?, vcores(keys::MAXIMUM_VCORES)?),
        };
        sizes.bound(site, MEMORY, 1)?;
        sizes.bound(site, VCORES, 1)?;
        for name in site.optional(&keys::RESOURCE_TYPES)?.unwrap_or_default() {
            sizes.add_type(site, name)?;
        }
        Ok(sizes)
    }

    fn add_type(&mut self, site: &Site, name: String) -> Result<(), Error> {
        let unit_key = keys::TYPE_UNIT.of(&name);
        let unit = site.optional(&unit_key)?;
        if let Some(known) = self.types.iter().find(|known| known.name == name) {
            return match unit.filter(|unit| *unit != known.unit) {
                Some(_) => Err(site.error(&unit_key, format!("the unit of {name} is fixed"))),
                None => Ok(()),
            };
        }
        let refusal = |message| Err(site.error(&keys::RESOURCE_TYPES, message));
        if name == "memory" {
            return refusal(format!("memory is always counted, under the name {MEMORY}"));
        } else if !is_type_name(&name) {
            return refusal(format!("{name:?} is not a resource name such as example.com/disk"));
        } else if self.types.len() == MAX_RESOURCE_TYPES {
            return refusal(format!("there may be {MAX_RESOURCE_TYPES} resource types at most"));
        }
        let unit = unit.unwrap_or_default();
        let factor = unit_factor(&unit)
            .ok_or_else(|| site.error(&unit_key, format!("{unit:?} is not one of {UNITS}")))?;
        self.maximum.set(&name, i64::MAX);
        self.bound(site, &name, factor)?;
        self.types.push(ResourceType { name, unit });
        Ok(())
    }

    /// Applies a type's own minimum and maximum, and checks the pair that results.
    fn bound(&mut self, site: &Site, name: &str, factor: i64) -> Result<(), Error> {
        let (minimum_key, maximum_key) = (keys::TYPE_MINIMUM.of(name), keys::TYPE_MAXIMUM.of(name));
        let (own_minimum, own_maximum) =
            (site.optional(&minimum_key)?.flatten(), site.optional(&maximum_key)?.flatten());
        for (resource, amount) in
            [(&mut self.minimum, own_minimum), (&mut self.maximum, own_maximum)]
        {
            if let Some(amount) = amount {
                resource.set(name, amount.saturating_mul(factor));
            }
        }
        let (minimum, maximum) = (self.minimum.get(name), self.maximum.get(name));
        if minimum == 0 && [MEMORY, VCORES].contains(&name) {
            return Err(site.error(&minimum_key, "it must be above 0"));
        } else if minimum <= maximum {
            return Ok(());
        }
        let message =
            format!("the minimum allocation of {name}, {minimum}, is above its maximum, {maximum}");
        let suspects = [
            own_maximum.map(|_| site.error(&maximum_key, &message)),
            own_minimum.map(|_| site.error(&minimum_key, &message)),
        ];
        let general = match name {
            MEMORY => [keys::MAXIMUM_MEMORY.pattern, keys::MINIMUM_MEMORY.pattern],
            _ => [keys::MAXIMUM_VCORES.pattern, keys::MINIMUM_VCORES.pattern],
        };
        let stated = general.into_iter().find_map(|key| site.stated_value(key, false).ok()?);
        let blamed =
            suspects.into_iter().flatten().chain(stated.map(|value| value.error(&message))).next();
        Err(blamed.unwrap_or_else(|| site.error(&minimum_key, message)))
    }
}

fn is_type_name(name: &str) -> bool {
    let (space, last) = name.split_once('/').unwrap_or(("", name));
    let allowed = |character: char| character.is_ascii_alphanumeric() || "-._".contains(character);
    last.starts_with(|first: char| first.is_ascii_alphabetic())
        && last.chars().chain(space.chars()).all(allowed)
}

/// An amount of a type as [`Resource`] holds it. Memory without a unit is in MiB.
pub(crate) fn amount(type_name: &str, value: &Value) -> Result<i64, Error> {
    let text = value.trimmed();
    let (digits, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let divisor = if type_name == MEMORY && !unit.is_empty() { 1 << 20 } else { 1 };
    let count = || digits.parse::<i64>().ok()?.checked_mul(unit_factor(unit.trim_start())?);
    count().map(|count| count / divisor).ok_or_else(|| {
        value.is_not(&format!("an amount of {type_name}: a whole number, alone or with {UNITS}"))
    })
}

/// The name of the known type that `name` means, or an error at `value`.
pub(crate) fn known_type<'a>(
    types: &'a [ResourceType],
    name: &str,
    value: &Value,
) -> Result<&'a str, Error> {
    let name = if name == "memory" { MEMORY } else { name };
    let known = types.iter().map(|known| known.name.as_str()).find(|known| *known == name);
    known.ok_or_else(|| {
        value.with_text(name).is_not(&format!("listed in {}", keys::RESOURCE_TYPES.name))
    })
}
