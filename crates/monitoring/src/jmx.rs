//! Readings as the JSON of Hadoop's `/jmx`, chosen by a JMX object name with wildcards.

use std::collections::BTreeMap;

use ironwool_web::WebError;
use serde_json::{Value, json};

use crate::Readings;

const MAX_PATTERN_BYTES: usize = 1024;

/// What a caller asks for.
pub(crate) struct Choice<'a> {
    pub(crate) pattern: &'a str,
    /// The one attribute to show.
    only: Option<&'a str>,
}

impl<'a> Choice<'a> {
    /// `query` is a pattern of names. `get` is a pattern, `::`, and an attribute.
    pub(crate) fn new(query: Option<&'a str>, get: Option<&'a str>) -> Result<Self, WebError> {
        let (pattern, only) = match get.map(|get| get.split_once("::")) {
            Some(Some((pattern, attribute))) => (pattern, Some(attribute)),
            Some(None) => return Err(WebError::bad_request("get must be BEAN::ATTRIBUTE")),
            None => (query.unwrap_or("*:*"), None),
        };
        if pattern.len() > MAX_PATTERN_BYTES || Name::parse(pattern).is_none() {
            return Err(WebError::bad_request("A bean's name is DOMAIN:KEY=VALUE,…"));
        }
        Ok(Self { pattern, only })
    }
}

pub(crate) fn selects(pattern: &str, name: &str) -> bool {
    Name::parse(pattern)
        .zip(Name::parse(name))
        .is_some_and(|(pattern, name)| pattern.matches(&name))
}

pub(crate) fn beans(
    readings: Readings,
    Choice { pattern, only }: Choice<'_>,
) -> Result<Value, WebError> {
    let mut shown = Vec::new();
    for mut bean in readings.beans {
        if !selects(pattern, &bean.name) {
            continue;
        }
        if let Some(only) = only {
            if !bean.attributes.contains_key(only) {
                return Err(WebError::not_found(format!("{} has no {only:?}", bean.name)));
            }
            bean.attributes.retain(|name, _| name == only || name == "modelerType");
        }
        bean.attributes.insert("name".to_owned(), bean.name.into());
        shown.push(Value::Object(bean.attributes));
    }
    Ok(json!({ "beans": shown }))
}

struct Name<'a> {
    domain: &'a str,
    properties: BTreeMap<&'a str, &'a str>,
    allows_more: bool,
}

impl<'a> Name<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (domain, list) = text.split_once(':')?;
        let pairs = list.split(',').filter(|item| *item != "*").map(|item| item.split_once('='));
        let allows_more = list.split(',').any(|item| item == "*");
        Some(Self { domain, properties: pairs.collect::<Option<_>>()?, allows_more })
    }

    fn matches(&self, name: &Name<'_>) -> bool {
        let has = |(key, wanted): (&&str, &&str)| {
            name.properties.get(*key).is_some_and(|value| fits(wanted, value))
        };
        fits(self.domain, name.domain)
            && self.properties.iter().all(has)
            && (self.allows_more || self.properties.len() == name.properties.len())
    }
}

/// With `*` and `?`. It only ever goes back to the last `*`, so no pattern is slow.
fn fits(pattern: &str, text: &str) -> bool {
    let (pattern, text) = (Vec::from_iter(pattern.chars()), Vec::from_iter(text.chars()));
    let (mut wanted, mut seen, mut last_star) = (0, 0, None);
    while seen < text.len() {
        match (pattern.get(wanted), last_star) {
            (Some('*'), _) => (wanted, last_star) = (wanted + 1, Some((wanted + 1, seen))),
            (Some(&next), _) if next == '?' || next == text[seen] => {
                (wanted, seen) = (wanted + 1, seen + 1);
            }
            (_, Some((after, from))) => {
                (wanted, seen, last_star) = (after, from + 1, Some((after, from + 1)));
            }
            (_, None) => return false,
        }
    }
    pattern[wanted..].iter().all(|rest| *rest == '*')
}

/// A user's text as part of a bean's name, without the characters that have a meaning there.
pub fn name_part(text: &str) -> String {
    text.replace([',', '=', ':', '"', '*', '?', '\n'], "_")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(query: &str) -> Vec<String> {
        let mut readings = Readings::new("RM");
        for name in ["QueueMetrics,q0=root", "QueueMetrics,q0=root,q1=a", "RpcActivityForPort8032"]
        {
            readings.bean(name);
        }
        let found = beans(readings, Choice::new(Some(query), None).unwrap()).unwrap();
        let found = found["beans"].as_array().unwrap().iter();
        found.map(|bean| bean["modelerType"].as_str().unwrap().to_owned()).collect()
    }

    #[test]
    fn a_pattern_matches_by_its_properties_in_any_order() {
        assert_eq!(names("*:*").len(), 3);
        assert_eq!(names("Hadoop:name=QueueMetrics,*").len(), 2);
        assert_eq!(names("Hadoop:q0=root,name=QueueMetrics,service=RM"), ["QueueMetrics,q0=root"]);
        assert_eq!(names("Had*:service=?M,name=Rpc*Port*"), ["RpcActivityForPort8032"]);
        assert!(names("Hadoop:name=QueueMetrics").is_empty());
    }

    #[test]
    fn what_is_no_name_is_refused() {
        assert!(Choice::new(Some("ClusterMetrics"), None).is_err());
        assert!(Choice::new(None, Some("*:*")).is_err());
    }
}
