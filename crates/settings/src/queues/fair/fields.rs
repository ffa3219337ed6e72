//! The elements inside one element, each to be taken once. What nobody takes is reported.

use std::fmt::Display;

use ironwool_hadoop_conf::{Element, Error, Value};

use crate::Finding;
use crate::kinds::Kind;

pub(super) struct Fields<'a> {
    /// What messages call the outer element, such as `queue root.a`.
    owner: String,
    untaken: Vec<&'a Element>,
    findings: Vec<Finding>,
}

impl<'a> Fields<'a> {
    /// As in Apache, the elements that declare the same thing are read as one.
    pub(super) fn of(owner: String, elements: &[&'a Element], attributes: &[&str]) -> Self {
        let untaken = elements.iter().flat_map(|element| &element.children).collect();
        let mut fields = Self { owner, untaken, findings: Vec::new() };
        for element in elements {
            for name in element.attributes.keys().filter(|it| !attributes.contains(&it.as_str())) {
                fields.report(
                    element,
                    format!("ignored: Ironwool does not know the attribute {name}"),
                );
            }
            if let Some(stray) = element.text.split_whitespace().next() {
                let start = String::from_iter(stray.chars().take(40));
                fields.report(element, format!("ignored: the text {start:?} is in no element"));
            }
        }
        fields
    }

    /// Every element that has one of these names.
    pub(super) fn all(&mut self, names: &[&str]) -> Vec<&'a Element> {
        self.untaken.extract_if(.., |element| names.contains(&element.name.as_str())).collect()
    }

    /// The last of them.
    pub(super) fn last(&mut self, names: &[&str]) -> Option<&'a Element> {
        let mut all = self.all(names);
        let last = all.pop();
        for earlier in all {
            self.report(earlier, format!("ignored: a later <{}> wins", earlier.name));
        }
        last
    }

    pub(super) fn value(&mut self, names: &[&str]) -> Option<Value> {
        let element = self.last(names)?;
        let key = format!("{}: <{}>", self.owner, element.name);
        Some(Value::new(key, &element.text, element.origin.clone()))
    }

    pub(super) fn get<K: Kind>(&mut self, name: &str, kind: K) -> Result<Option<K::Output>, Error> {
        self.value(&[name]).map(|value| kind.parse(&value)).transpose()
    }

    pub(super) fn error(&self, at: &Element, problem: impl Display) -> Error {
        Error::new(at.origin.clone(), problem.to_string()).with_key(&self.owner)
    }

    pub(super) fn report(&mut self, at: &Element, problem: impl Display) {
        self.findings.push(self.error(at, problem));
    }

    pub(super) fn finish(mut self, findings: &mut Vec<Finding>) {
        for element in std::mem::take(&mut self.untaken) {
            self.report(
                element,
                format!("ignored: Ironwool does not know <{}> here", element.name),
            );
        }
        findings.append(&mut self.findings);
    }
}
