//! Sizes as they are typed.

use anyhow::{Context, bail};
use ironwool_model::{MEMORY, Resource, ResourceType, unit_factor};

/// `512`, `512m`, `2g` or `1.5GiB`, in MiB.
pub(crate) fn memory_mb(text: &str) -> Result<i64, String> {
    let text = text.to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let factor = match unit {
        "" | "m" | "mb" | "mib" => Some(1.0),
        "g" | "gb" | "gib" => Some(1024.0),
        "t" | "tb" | "tib" => Some(1024.0 * 1024.0),
        _ => None,
    };
    match number.parse::<f64>().ok().zip(factor).map(|(number, factor)| number * factor) {
        Some(mb) if mb >= 1.0 => Ok(mb.ceil() as i64),
        _ => Err("expected a size of at least 1 MiB, such as 512, 512m or 2g".to_owned()),
    }
}

/// Sets the amounts of a list such as `memory-mb=2Gi,yarn.io/gpu=1`. An amount without a unit is
/// in the cluster's unit for its type.
pub(crate) fn set_amounts(
    size: &mut Resource,
    list: &str,
    types: &[ResourceType],
) -> anyhow::Result<()> {
    for pair in list.trim().trim_start_matches('[').trim_end_matches(']').split(',') {
        let malformed = || format!("{pair:?} is not a type and an amount, such as memory-mb=512");
        let (name, amount) = pair.trim().split_once('=').with_context(malformed)?;
        let name = if name == "memory" { MEMORY } else { name };
        let Some(known) = types.iter().find(|known| known.name == name) else {
            let names = Vec::from_iter(types.iter().map(|known| &known.name));
            bail!("the cluster has no resource type {name:?}, only {names:?}");
        };
        let (number, unit) =
            amount.split_at(amount.find(|c: char| !c.is_ascii_digit()).unwrap_or(amount.len()));
        let factor = unit_factor(if unit.is_empty() { &known.unit } else { unit.trim() });
        let count = factor.and_then(|factor| number.parse::<i64>().ok()?.checked_mul(factor));
        let count = count.with_context(malformed)?;
        size.set(name, if name == MEMORY { count >> 20 } else { count });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_is_in_mib_unless_a_unit_follows() {
        let sizes = ["512", "512m", "2g", "1.5GiB"].map(|text| memory_mb(text).unwrap());
        assert_eq!(sizes, [512, 512, 2048, 1536]);
        for text in ["", "0", "-1", "g", "2k", "2gg", "inf", "1e3"] {
            assert!(memory_mb(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_list_of_amounts_takes_units_and_only_the_clusters_types() {
        let mut types = ResourceType::mandatory();
        types.push(ResourceType { name: "disk".into(), unit: "G".into() });
        let mut size = Resource::ZERO;
        set_amounts(&mut size, "[memory=2Gi, vcores=3,disk=5]", &types).unwrap();
        assert_eq!(size, Resource::new(2048, 3).with("disk", 5_000_000_000));
        for list in ["gpu=1", "vcores", "vcores=-1", "memory-mb=9999999999Pi"] {
            assert!(set_amounts(&mut size, list, &types).is_err(), "{list}");
        }
    }
}
