//! The key that was probably meant.

use std::borrow::Cow;

use crate::keys::unhonoured::{self, IGNORED, REFUSED};
use crate::keys::{self, DEPRECATED};

/// A key of fewer characters may be one slip away from the right one, and a longer key two.
const SHORT_KEY_CHARS: usize = 14;
const DAEMONS: [&str; 2] = ["yarn.resourcemanager.", "yarn.nodemanager."];

/// Keys of Hadoop's that are spelt right, however much they look like one of ours.
const LOOKALIKES: &[&str] =
    &["yarn.resourcemanager.node-labels.provider", "yarn.timeline-service.versions"];

/// The known key that is nearest to an unknown one, if any is near.
pub(super) fn likely(key: &str) -> Option<String> {
    if LOOKALIKES.contains(&key) {
        return None;
    }
    let gaps = REFUSED.iter().chain(IGNORED).map(|gap| gap.pattern).filter(|it| !it.contains('*'));
    let older = DEPRECATED.iter().filter(|(_, current)| keys::find(current).is_some());
    let names = keys::rows().map(|row| row.name).chain(gaps).chain(older.map(|(old, _)| *old));
    let (steps, letters) = (Vec::from_iter(key.split('.')), letters_of(key));
    let (plain_key, most) = (plain(key), if key.len() < SHORT_KEY_CHARS { 1 } else { 2 });
    let near = names
        .filter_map(|name| filled_in(name, &steps))
        .filter(|name| name.len().abs_diff(key.len()) <= most && name != key)
        // Each slip brings in or takes out two letters at most. This spares most names the full test.
        .filter(|name| (letters_of(name) ^ letters).count_ones() as usize <= 2 * most)
        .map(|name| (strsim::osa_distance(&plain(&name), &plain_key), name.into_owned()))
        .filter(|(slips, _)| *slips <= most);
    let (_, name) =
        near.min().or_else(|| Some((0, of_another_owner(key).or_else(|| below_root(key))?)))?;
    let current = DEPRECATED.iter().find(|(old, _)| *old == name);
    Some(current.map_or(name, |(_, current)| (*current).to_owned()))
}

/// Letter case and the kind of separator are mixed up so often that they count as no slip.
fn plain(key: &str) -> String {
    key.to_ascii_lowercase().replace(['_', '-'], ".")
}

/// A bit for each letter that occurs an odd number of times.
fn letters_of(key: &str) -> u32 {
    key.bytes().filter(u8::is_ascii_alphabetic).fold(0, |bits, letter| bits ^ (1 << (letter & 31)))
}

/// The name itself or, for one with a placeholder, the name with what the key has in that place.
fn filled_in<'a>(name: &'a str, steps: &[&str]) -> Option<Cow<'a, str>> {
    let Some((before, rest)) = name.split_once('<') else { return Some(name.into()) };
    let (_, after) = rest.rsplit_once('>')?;
    let end = steps.len().checked_sub(after.matches('.').count())?;
    let filled =
        format!("{before}{}{after}", steps.get(before.matches('.').count()..end)?.join("."));
    keys::instance(name, &filled).is_some().then_some(filled.into())
}

/// The known key that differs only in naming the other daemon, or none.
fn of_another_owner(key: &str) -> Option<String> {
    let owners = || DAEMONS.into_iter().chain(["yarn."]);
    let rest = owners().find_map(|owner| key.strip_prefix(owner))?;
    let mut others = owners().map(|owner| format!("{owner}{rest}"));
    others.find(|other| keys::find(other).is_some_and(|row| row.name == other))
}

/// The key of a queue, for one whose path lacks `root`.
fn below_root(key: &str) -> Option<String> {
    let rest = key.strip_prefix("yarn.scheduler.capacity.").filter(|rest| rest.contains('.'))?;
    let rooted = format!("yarn.scheduler.capacity.root.{rest}");
    (keys::find(&rooted).is_some() && !unhonoured::is_without_effect(key)).then_some(rooted)
}
