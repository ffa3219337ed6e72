//! References to variables in shell text, and the export order that makes them resolve.

use std::collections::{BTreeMap, BTreeSet};

/// Orders `variables` so that each comes after those that its value names.
///
/// A cycle is cut where it is first met, and a value may name its own variable.
pub(super) fn in_export_order(variables: &BTreeMap<String, String>) -> Vec<(&str, &str)> {
    let mut ordered = Vec::with_capacity(variables.len());
    let mut seen = BTreeSet::new();
    // An explicit stack, because the sender chooses how long a chain of references is.
    let mut path = Vec::new();
    for (name, value) in variables {
        if seen.insert(name) {
            path.push((name, value, references(value)));
        }
        while let Some((name, value, named)) = path.last_mut() {
            let Some(reference) = named.next() else {
                ordered.push((name.as_str(), value.as_str()));
                path.pop();
                continue;
            };
            if let Some((name, value)) = variables.get_key_value(reference)
                && seen.insert(name)
            {
                path.push((name, value, references(value)));
            }
        }
    }
    ordered
}

/// Replaces each `$NAME` in `text` by what `lookup` gives, or by nothing.
pub(super) fn substitute<'a>(text: &str, lookup: impl Fn(&str) -> Option<&'a str>) -> String {
    let mut pieces = text.split('$');
    let mut result = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match split_name(piece) {
            ("", rest) => result.extend(["$", rest]),
            (name, rest) => result.extend([lookup(name).unwrap_or_default(), rest]),
        }
    }
    result
}

/// The names in the `$NAME`, `${NAME…}` and `${#NAME}` of `text`, save those behind a backslash.
fn references(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        loop {
            let mut characters = text.chars();
            let first = characters.next()?;
            if first == '\\' {
                characters.next();
            }
            text = characters.as_str();
            if first == '$' {
                let (name, rest) = split_name(text.trim_start_matches(['{', '#']));
                text = rest;
                if !name.is_empty() {
                    return Some(name);
                }
            }
        }
    })
}

/// Splits `text` behind the variable name that it starts with, which may be empty.
fn split_name(text: &str) -> (&str, &str) {
    if text.starts_with(|first: char| first.is_ascii_digit()) {
        return ("", text);
    }
    let end = text.find(|next: char| !next.is_ascii_alphanumeric() && next != '_');
    text.split_at(end.unwrap_or(text.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn order(pairs: &[(&str, &str)]) -> String {
        let variables = pairs.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let names: Vec<_> = in_export_order(&variables).into_iter().map(|(name, _)| name).collect();
        names.join(" ")
    }

    #[test]
    fn a_variable_is_exported_after_those_that_it_names() {
        assert_eq!(
            order(&[("A", "$C$B"), ("B", "${D:-x}"), ("C", "é${#D}"), ("D", "")]),
            "D C B A"
        );
    }

    #[test]
    fn an_escaped_dollar_names_nothing() {
        assert_eq!(order(&[("A", r"\$B"), ("B", "")]), "A B");
        assert_eq!(order(&[("A", r"\\$B"), ("B", "")]), "B A");
    }

    #[test]
    fn cycles_lose_no_variable() {
        assert_eq!(order(&[("A", "$A:$B"), ("B", "$A"), ("C", "$")]), "B A C");
    }

    #[test]
    fn a_long_chain_needs_no_deep_stack() {
        let link = |n: u32| (format!("V{n:06}"), format!("$V{:06}", n + 1));
        let variables = (0..50_000).map(link).collect();
        assert_eq!(in_export_order(&variables)[0].0, "V049999");
    }

    #[test]
    fn substitution_drops_unknown_names_and_keeps_other_dollars() {
        let lookup = |name: &str| (name == "A").then_some("one");
        assert_eq!(substitute("$A/$B/$1/${A}$", lookup), "one//$1/${A}$");
    }
}
