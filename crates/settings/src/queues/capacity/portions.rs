//! Capacities in percent, as weights and as amounts, and the rules that siblings keep.

use std::collections::{BTreeMap, BTreeSet};

use ironwool_hadoop_conf::{Error, Value};
use ironwool_model::{Capacity, LabelCapacity, MEMORY, Portion, QueueDefinition, ResourceType};

use super::Reader;
use super::scope::Scope;
use crate::keys::capacity as keys;
use crate::kinds::{Between, Kind, spell_number};
use crate::resources;

/// How far from 1 the shares of a queue's children may add up, as in Apache.
const TOLERANCE: f64 = 0.0005;
const MAXIMUM_WEIGHT: f64 = 10_000.0;

/// A capacity. What stands between brackets is checked once the resource types are known.
#[derive(Clone, Copy)]
pub(crate) struct Portions;

impl Kind for Portions {
    type Output = Value;

    fn parse(&self, value: &Value) -> Result<Value, Error> {
        if !value.trimmed().starts_with('[') {
            relative(value)?;
        }
        Ok(value.clone())
    }

    fn describe(&self) -> String {
        "a percentage, a weight such as 2w, or [memory=…,vcores=…]".into()
    }

    fn spell(&self, value: &Value) -> String {
        spell_number(value)
    }
}

/// A weight, or a percentage with or without its sign.
fn relative(value: &Value) -> Result<Portion, Error> {
    let number = |text: &str, most| Between(0.0, most).parse(&value.with_text(text));
    let text = value.trimmed();
    Ok(match text.strip_suffix('w') {
        Some(weight) => Portion::Weight(number(weight, MAXIMUM_WEIGHT)?),
        None => Portion::Share(number(text.strip_suffix('%').unwrap_or(text), 100.0)? / 100.0),
    })
}

/// The items of `[type=amount, …]`.
pub(super) fn by_type<'a>(
    types: &'a [ResourceType],
    value: &Value,
) -> Result<Vec<(&'a str, Value)>, Error> {
    let inside = value.with_text(value.trimmed().trim_matches(['[', ']']));
    let item = |item: &str| {
        let malformed = || value.with_text(item).is_not("of the form type=amount");
        let (name, amount) = item.split_once('=').ok_or_else(malformed)?;
        match resources::known_type(types, name.trim(), value) {
            // Vendors' files give none of a type that the site may not have.
            Err(_) if amount.trim() == "0" => Ok(None),
            known => Ok(Some((known?, value.with_text(amount)))),
        }
    };
    inside.list().map(item).filter_map(Result::transpose).collect()
}

impl Reader<'_> {
    /// The guarantee and the maximum in the default partition.
    pub(super) fn capacities(
        &self,
        scope: &Scope,
        unstated: Capacity,
        above: &QueueDefinition,
    ) -> Result<(Capacity, Capacity), Error> {
        let (capacity, maximum) = self.pair(scope, unstated)?;
        if let Some(name) = first_above(&maximum, &above.maximum_capacity) {
            let problem = format!("its maximum of {name} is above its parent's");
            return Err(scope.error(&keys::MAXIMUM_CAPACITY, problem));
        }
        Ok((capacity, maximum))
    }

    fn pair(&self, scope: &Scope, unstated: Capacity) -> Result<(Capacity, Capacity), Error> {
        let is_default_queue = scope.path == "root.default" && unstated.as_weight().is_none();
        let stated = match is_default_queue {
            true => scope.get(&keys::CAPACITY)?,
            false => scope.stated(&keys::CAPACITY)?.flatten(),
        };
        let stated_maximum = scope.stated(&keys::MAXIMUM_CAPACITY)?.flatten();
        if scope.is_root() {
            return Ok((1.0.into(), 1.0.into()));
        }
        let read = |value: Value, others| self.capacity(&value, others);
        let capacity = stated.map_or(Ok(unstated), |value| read(value, Portion::Absolute(0)))?;
        let whole = Portion::Share(1.0);
        let mut maximum = stated_maximum.map_or(Ok(1.0.into()), |value| read(value, whole))?;
        // Apache takes an amount of zero for no maximum.
        maximum.by_type.retain(|_, portion| *portion != Portion::Absolute(0));
        let is_weight = |portion: &Portion| matches!(portion, Portion::Weight(_));
        if is_weight(&maximum.others) || maximum.by_type.values().any(is_weight) {
            return Err(scope.error(&keys::MAXIMUM_CAPACITY, "a maximum cannot be a weight"));
        } else if let Some(name) = first_above(&capacity, &maximum) {
            let problem = format!("its capacity of {name} is above its maximum");
            return Err(scope.error(&keys::CAPACITY, problem));
        }
        Ok((capacity, maximum))
    }

    fn capacity(&self, value: &Value, others: Portion) -> Result<Capacity, Error> {
        if !value.trimmed().starts_with('[') {
            return relative(value).map(Capacity::uniform);
        }
        let mut capacity = Capacity::uniform(others);
        for (name, amount) in by_type(&self.rules.resource_types, value)? {
            let portion = match amount.trimmed().ends_with(['%', 'w']) {
                true if self.is_legacy_mode => {
                    let switch = keys::LEGACY_MODE.name;
                    return Err(amount.is_not(&format!("an amount: it needs {switch}=false")));
                }
                true => relative(&amount)?,
                false => Portion::Absolute(resources::amount(name, &amount)?),
            };
            capacity.by_type.insert(name.to_owned(), portion);
        }
        Ok(capacity)
    }
}

/// The first type of which both give amounts, and `lower` gives more.
fn first_above<'a>(lower: &'a Capacity, upper: &Capacity) -> Option<&'a str> {
    let is_above = |(name, portion): &(&String, &Portion)| match (**portion, upper.of(name)) {
        (Portion::Absolute(own), Portion::Absolute(most)) => own > most,
        _ => false,
    };
    lower.by_type.iter().find(is_above).map(|(name, _)| name.as_str())
}

pub(super) fn of_labels(
    reader: &Reader,
    scope: &Scope,
) -> Result<BTreeMap<String, LabelCapacity>, Error> {
    let rests = scope.rests("accessible-node-labels");
    let labels = BTreeSet::from_iter(rests.iter().filter_map(|rest| Some(rest.split_once('.')?.0)));
    let of_label = |label: &str| {
        let scope = scope.within(&format!("accessible-node-labels.{label}"));
        let (capacity, maximum_capacity) = reader.pair(&scope, 0.0.into())?;
        let masters_share = scope.stated(&keys::MASTERS_SHARE)?;
        Ok((label.to_owned(), LabelCapacity { capacity, maximum_capacity, masters_share }))
    };
    labels.into_iter().map(of_label).collect()
}

/// What Apache demands of a queue's children unless its legacy mode is off.
pub(super) fn check_children(scope: &Scope, parent: &QueueDefinition) -> Result<(), Error> {
    let children = parent.children.iter();
    let labels = children.flat_map(|child| child.label_capacities.keys().map(String::as_str));
    let labels =
        labels.filter(|label| scope.is_root() || parent.label_capacities.contains_key(*label));
    for label in BTreeSet::from_iter(labels.chain([""])) {
        let Some(problem) = fault_of_children(scope, parent, label)? else { continue };
        let partition =
            if label.is_empty() { String::new() } else { format!("for label {label}, ") };
        return Err(match scope.stated(&keys::QUEUES)? {
            Some(_) => scope.error(&keys::QUEUES, partition + &problem),
            None => scope.within("default").error(&keys::CAPACITY, partition + &problem),
        });
    }
    Ok(())
}

fn fault_of_children(
    scope: &Scope,
    parent: &QueueDefinition,
    label: &str,
) -> Result<Option<String>, Error> {
    let portion = |queue: &QueueDefinition| match label {
        "" => queue.capacity.of(MEMORY),
        _ => queue
            .label_capacities
            .get(label)
            .map_or(Portion::Share(0.0), |it| it.capacity.of(MEMORY)),
    };
    let allows_zero = scope.get(&keys::ALLOW_ZERO_SUM)?;
    let (mut shares, mut amounts, mut has_weights) = (0.0, 0_i64, false);
    for child in &parent.children {
        match portion(child) {
            Portion::Share(share) | Portion::OfCluster(share) => shares += share,
            Portion::Absolute(amount) => amounts = amounts.saturating_add(amount),
            Portion::Weight(_) => has_weights = true,
        }
    }
    let modes = [shares > 0.0, amounts > 0, has_weights].into_iter().filter(|used| *used).count();
    let is_near = |target: f64| (shares - target).abs() <= TOLERANCE;
    let problem = match portion(parent) {
        _ if parent.children.is_empty() => return Ok(None),
        _ if modes > 1 => format!("mix modes, which needs {}=false", keys::LEGACY_MODE.name),
        Portion::Absolute(own) if amounts > own => format!("add up to more memory than its {own}"),
        Portion::Absolute(own) if own > 0 && amounts == 0 && modes > 0 => {
            "must be amounts, as its own is".to_owned()
        }
        Portion::Share(_) | Portion::Weight(_) if amounts > 0 && !scope.is_root() => {
            "cannot be amounts, as its own is not".to_owned()
        }
        _ if has_weights || amounts > 0 => return Ok(None),
        Portion::Share(own) if label.is_empty() && !allows_zero => {
            let expected = if own > 0.0 { 1.0 } else { 0.0 };
            if is_near(expected) {
                return Ok(None);
            }
            format!("add up to {}, not {}", percent(shares), percent(expected))
        }
        _ if is_near(0.0) || is_near(1.0) => return Ok(None),
        _ => format!("add up to {}, not 100", percent(shares)),
    };
    let spelt = parent.children.iter().map(|child| match portion(child) {
        Portion::Share(share) | Portion::OfCluster(share) => {
            format!("{} {}", child.name, percent(share))
        }
        Portion::Weight(weight) => format!("{} {weight}w", child.name),
        Portion::Absolute(amount) => format!("{} memory={amount}", child.name),
    });
    Ok(Some(format!(
        "the capacities of its children ({}) {problem}",
        Vec::from_iter(spelt).join(", ")
    )))
}

fn percent(share: f64) -> f64 {
    (share * 1e6).round() / 1e4
}
