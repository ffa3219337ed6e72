//! Resources as the allocation file spells them: `1024 mb, 2 vcores`, `50%`, `30% cpu, 40% memory`
//! and `memory-mb=1024, vcores=50%`.

use ironwool_hadoop_conf::{Error, Value};
use ironwool_model::{Capacity, MEMORY, Portion, Resource, ResourceType, VCORES};

use crate::resources;

const FORMS: &str = "like \"1024 mb, 2 vcores\", \"memory-mb=1024, vcores=2\" or \"50%\"";

/// The types that the text leaves out have the whole cluster.
pub(super) fn portions(types: &[ResourceType], value: &Value) -> Result<Capacity, Error> {
    let malformed = || value.is_not(FORMS);
    let mut capacity = Capacity::uniform(Portion::OfCluster(1.0));
    if value.text().contains('=') {
        for item in value.list() {
            let (name, amount) = item.split_once('=').ok_or_else(malformed)?;
            let name = resources::known_type(types, name.trim(), value)?;
            let portion = match amount.trim().strip_suffix('%') {
                Some(percent) => share(percent).ok_or_else(malformed)?,
                None => Portion::Absolute(resources::amount(name, &value.with_text(amount))?),
            };
            capacity.by_type.insert(name.to_owned(), portion);
        }
    } else if let Some(all) = value.trimmed().strip_suffix('%').and_then(share) {
        capacity.others = all;
    } else {
        let text = value.text().to_ascii_lowercase();
        let (first, rest) = worded(&text).ok_or_else(malformed)?;
        let (second, rest) = worded(rest).ok_or_else(malformed)?;
        if first.0 == second.0 || !rest.trim_matches(is_separator).is_empty() {
            return Err(malformed());
        }
        capacity.by_type.extend([first, second].map(|(name, portion)| (name.to_owned(), portion)));
    }
    Ok(capacity)
}

/// `unstated` with the text's amounts in it, or `None` if the text has percentages.
pub(super) fn absolute(
    types: &[ResourceType],
    value: &Value,
    unstated: &Resource,
) -> Result<Option<Resource>, Error> {
    let by_type = portions(types, value)?.by_type;
    let mut amounts = by_type.iter().map(|(name, portion)| match portion {
        Portion::Absolute(amount) => Some((name, *amount)),
        _ => None,
    });
    let set =
        |resource: Resource, item: Option<(&String, i64)>| Some(resource.with(item?.0, item?.1));
    Ok(amounts.try_fold(unstated.clone(), set).filter(|_| !by_type.is_empty()))
}

fn is_separator(character: char) -> bool {
    character == ',' || character.is_whitespace()
}

/// The number and the word at the start of the text, and what follows them.
fn worded(text: &str) -> Option<((&'static str, Portion), &str)> {
    let text = text.trim_start_matches(is_separator);
    let (number, rest) = text.split_at(text.find(|it: char| it.is_ascii_alphabetic())?);
    let (word, rest) =
        rest.split_at(rest.find(|it: char| !it.is_ascii_alphabetic()).unwrap_or(rest.len()));
    let whole = || {
        let (digits, fraction) = number.trim().split_once('.').unwrap_or((number.trim(), ""));
        let amount = digits.parse::<i64>().ok().filter(|amount| *amount >= 0)?;
        fraction.bytes().all(|it| it.is_ascii_digit()).then_some(Portion::Absolute(amount))
    };
    let item = match (word, number.trim().strip_suffix('%')) {
        ("mb", None) => (MEMORY, whole()?),
        ("vcores", None) => (VCORES, whole()?),
        ("memory", Some(percent)) => (MEMORY, share(percent)?),
        ("cpu", Some(percent)) => (VCORES, share(percent)?),
        _ => return None,
    };
    Some((item, rest))
}

fn share(percent: &str) -> Option<Portion> {
    let percent = percent.trim().parse::<f64>().ok().filter(|it| it.is_finite() && *it >= 0.0)?;
    Some(Portion::OfCluster((percent / 100.0).min(1.0)))
}
