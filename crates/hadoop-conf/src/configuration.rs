//! Layers of site files as one set of keys.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::error::{Error, Origin};
use crate::reader::{self, Property};
use crate::value::{Value, trim};
use crate::variables::Variables;

/// Keys and their values. A later file wins over an earlier one, unless the key was `final`.
#[derive(Clone, Debug)]
pub struct Configuration {
    variables: Variables,
    deprecated: &'static [(&'static str, &'static str)],
    defaults: BTreeMap<&'static str, &'static str>,
    /// Values before expansion, by the current name of their key.
    stated: BTreeMap<String, Value>,
    final_keys: BTreeSet<String>,
    warnings: Vec<Error>,
}

impl Configuration {
    /// A configuration with no keys. `deprecated` pairs each old name with the current one;
    /// either name then sets and gets the same value.
    pub fn new(variables: Variables, deprecated: &'static [(&'static str, &'static str)]) -> Self {
        Self {
            variables,
            deprecated,
            defaults: BTreeMap::new(),
            stated: BTreeMap::new(),
            final_keys: BTreeSet::new(),
            warnings: Vec::new(),
        }
    }

    /// Adds values for keys that nobody sets. Other values can refer to them.
    pub fn add_defaults(
        &mut self,
        defaults: impl IntoIterator<Item = (&'static str, &'static str)>,
    ) {
        self.defaults.extend(defaults);
    }

    /// Adds a site file. On an error, nothing of it is added.
    pub fn load(&mut self, path: &Path) -> Result<(), Error> {
        let contents = reader::read(path)?;
        self.warnings.extend(contents.warnings);
        contents.properties.into_iter().for_each(|property| self.add(property));
        Ok(())
    }

    fn add(&mut self, Property { name, value, is_final, origin }: Property) {
        let key = self.current_name(&name).to_owned();
        if let Some(text) = value {
            let value = Value::new(name, text, origin);
            if !self.final_keys.contains(&key) {
                self.warnings.extend(self.stated.get(&key).and_then(|it| repetition(it, &value)));
                self.stated.insert(key.clone(), value);
            } else if self.unexpanded(&key) != Some(value.text()) {
                self.warnings.push(value.error("ignored, because the key is already final"));
            }
        }
        if is_final {
            self.final_keys.insert(key);
        }
    }

    /// Sets a key, even a final one.
    pub fn set(&mut self, key: &str, text: impl Into<String>) {
        let value = Value::new(key, text, Origin::Program);
        self.stated.insert(self.current_name(key).to_owned(), value);
    }

    /// Forgets every key that begins so, whoever set it.
    pub fn remove_all(&mut self, prefix: &str) {
        self.stated.retain(|key, _| !key.starts_with(prefix));
    }

    /// The value of a key, stated or default, with its references expanded.
    pub fn get(&self, key: &str) -> Result<Option<Value>, Error> {
        let key = self.current_name(key);
        match (self.stated.get(key), self.defaults.get(key)) {
            (Some(value), _) => self.expand(value).map(Some),
            (None, Some(text)) => self.expand(&Value::new(key, *text, Origin::Default)).map(Some),
            (None, None) => Ok(None),
        }
    }

    /// The value that a file or the program gave a key, before expansion.
    pub fn written(&self, key: &str) -> Option<&Value> {
        self.stated.get(self.current_name(key))
    }

    /// The value with its `${…}` references expanded.
    pub fn expand(&self, value: &Value) -> Result<Value, Error> {
        match self.variables.expand(value.text(), |key| self.unexpanded(key)) {
            Ok(text) => Ok(value.with_text(text)),
            Err(message) => Err(value.error(message)),
        }
    }

    fn unexpanded(&self, key: &str) -> Option<&str> {
        let key = self.current_name(key);
        self.stated.get(key).map(Value::text).or_else(|| self.defaults.get(key).copied())
    }

    /// The name under which a key is kept: its own, unless it is deprecated.
    pub fn current_name<'a>(&self, key: &'a str) -> &'a str {
        let key = trim(key);
        self.deprecated.iter().find(|(old, _)| *old == key).map_or(key, |(_, current)| current)
    }

    /// The keys that files or the program set, in order of their current names, each with its
    /// value as it was written.
    pub fn stated(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.stated.iter().map(|(key, value)| (key.as_str(), value))
    }

    /// What the files hold that has no effect and is probably a mistake.
    pub fn warnings(&self) -> &[Error] {
        &self.warnings
    }

    /// What values can refer to besides other keys.
    pub fn variables(&self) -> &Variables {
        &self.variables
    }
}

/// One file may overrule another on purpose, but hardly itself.
fn repetition(earlier: &Value, later: &Value) -> Option<Error> {
    let (Origin::File { path, line: Some(line) }, Origin::File { path: own, .. }) =
        (earlier.origin(), later.origin())
    else {
        return None;
    };
    let effect = match earlier.text() == later.text() {
        // A file that is read twice, or a key that is given under both of its names.
        true if earlier.origin() == later.origin() || earlier.key() != later.key() => return None,
        true => "the same value",
        false => "another value, which is ignored",
    };
    (path == own).then(|| later.error(format!("repeated: line {line} gives it {effect}")))
}
