//! The named texts in a container's status.

use compact_str::CompactString;

/// What else a node says of a container, such as `HOST` and `IP`.
// Every heartbeat has these for every container, and a map would take ten times the memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ContainerAttributes(Box<[(CompactString, CompactString)]>);

impl ContainerAttributes {
    /// The value under this name. The last counts, if there are several.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().rfind(|(own, _)| own.as_str() == name).map(|(_, value)| value.as_str())
    }

    /// Each name with its value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }
}

impl<Name: AsRef<str>, Value: AsRef<str>> FromIterator<(Name, Value)> for ContainerAttributes {
    fn from_iter<I: IntoIterator<Item = (Name, Value)>>(pairs: I) -> Self {
        let compact =
            |(name, value): (Name, Value)| (CompactString::new(name), CompactString::new(value));
        Self(pairs.into_iter().map(compact).collect())
    }
}
