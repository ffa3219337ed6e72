//! Numbers, times, sets and padding, spelt as Java spells them in Apache's output.

use std::fmt::Display;

use ironwool_model::{Escaped, Timestamp};
use jiff::ZonedDateTime;
use jiff::tz::TimeZone;

pub(crate) const ABSENT: &str = "N/A";

pub(super) fn or(value: Option<impl Display>, absent: &str) -> String {
    value.map_or_else(|| absent.to_owned(), |value| value.to_string())
}

/// Java counts UTF-16 units.
pub(super) fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

/// Escaped, and padded on the left.
pub(super) fn right(value: impl Display, width: usize) -> String {
    let text = Escaped(&value.to_string()).to_string();
    " ".repeat(width.saturating_sub(length(&text))) + &text
}

/// A share of 1, with at most two decimals: `12.5%`.
pub(super) fn progress(share: f32) -> String {
    let digits = format!("{:.2}", f64::from(share) * 100.0);
    format!("{}%", digits.trim_end_matches('0').trim_end_matches('.'))
}

/// Two decimals, and no zero before the point: `.50`.
pub(super) fn hundredths(number: f32) -> String {
    let digits = format!("{:.2}", number.abs());
    format!("{}{}", if number < 0.0 { "-" } else { "" }, digits.trim_start_matches('0'))
}

pub(crate) fn float(number: f32) -> String {
    if number == 0.0 || !number.is_finite() || (1e-3..1e7).contains(&number.abs()) {
        return format!("{number:?}");
    }
    let digits = format!("{number:E}");
    if digits.contains('.') { digits } else { digits.replace('E', ".0E") }
}

/// In this machine's time zone.
pub(super) fn local(time: Timestamp) -> Option<ZonedDateTime> {
    Some(jiff::Timestamp::from_millisecond(time.0).ok()?.to_zoned_datetime(TimeZone::system()))
}

/// `Tue Nov 14 22:13:20 +0000 2023`.
pub(super) fn date(time: Option<Timestamp>) -> String {
    let time = time.filter(|time| time.0 > 0).and_then(local);
    or(time.map(|time| time.strftime("%a %b %d %H:%M:%S %z %Y").to_string()), ABSENT)
}

/// Distinct words in the order in which a `HashSet` gives them back.
pub(super) fn hash_order(words: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut distinct = Vec::new();
    for word in words {
        if !distinct.contains(&word) {
            distinct.push(word);
        }
    }
    let buckets = (distinct.len() * 4).div_ceil(3).next_power_of_two().max(16);
    distinct.sort_by_key(|word| {
        let step = |hash: u32, unit: u16| hash.wrapping_mul(31).wrapping_add(unit.into());
        let hash = word.encode_utf16().fold(0, step);
        (hash ^ (hash >> 16)) as usize % buckets
    });
    distinct
}

pub(super) fn joined(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(separator)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_spelt_as_java_spells_them() {
        let shares = [0.0, 0.005, 0.1, 0.123_456, 1.0];
        assert_eq!(shares.map(progress), ["0%", "0.5%", "10%", "12.35%", "100%"]);
        assert_eq!([0.0, 0.5, 100.0, -1.0].map(hundredths), [".00", ".50", "100.00", "-1.00"]);
        assert_eq!([0.0, 1.5, 0.000_66, 0.0001].map(float), ["0.0", "1.5", "6.6E-4", "1.0E-4"]);
    }
}
