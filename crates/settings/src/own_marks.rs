//! The label and the attributes that a node gives itself.

use std::time::Duration;

use ironwool_hadoop_conf::{Error, Value};
use ironwool_model::{NODE_PREFIX, NodeAttribute, NodeAttributeKey, NodeLabel, check_label_name};

use crate::Site;
use crate::keys::{Key, placement as keys};
use crate::kinds::Text;

const APACHE_PROVIDERS: &str = "org.apache.hadoop.yarn.server.nodemanager.nodelabels.";

/// What a node says of itself. `None` says nothing, while an empty list says that it has none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OwnMarks {
    /// Its label, if it has one.
    pub labels: Option<Vec<NodeLabel>>,
    /// Its attributes.
    pub attributes: Option<Vec<NodeAttribute>>,
    /// How often it says so again.
    pub resync_interval: Duration,
}

impl OwnMarks {
    pub(crate) fn read(site: &Site) -> Result<Self, Error> {
        let label = || {
            let Some(name) = site.optional(&keys::OWN_LABEL)? else { return Ok(Vec::new()) };
            check_label_name(&name).map_err(|why| site.error(&keys::OWN_LABEL, why))?;
            Ok(vec![NodeLabel { name, exclusive: true }])
        };
        let attributes =
            || site.optional(&keys::OWN_ATTRIBUTES)?.as_ref().map_or(Ok(Vec::new()), attributes);
        let has_label = is_configured(site, &keys::LABEL_PROVIDER, "Labels")?;
        let has_attributes = is_configured(site, &keys::ATTRIBUTE_PROVIDER, "Attributes")?;
        let resync = site.get(&keys::LABEL_RESYNC)?.min(site.get(&keys::ATTRIBUTE_RESYNC)?);
        Ok(Self {
            labels: has_label.then(label).transpose()?,
            attributes: has_attributes.then(attributes).transpose()?,
            resync_interval: resync,
        })
    }
}

/// A node without its marks would get work that is meant to stay off it.
fn is_configured(site: &Site, provider: &Key<Text>, kind: &str) -> Result<bool, Error> {
    let Some(name) = site.optional(provider)? else { return Ok(false) };
    let class = format!("{APACHE_PROVIDERS}ConfigurationNode{kind}Provider");
    if name.eq_ignore_ascii_case("config") || name == class {
        return Ok(true);
    }
    let why = format!("{name:?} is not honoured, and is not safe to ignore: only config is");
    Err(site.error(provider, why))
}

fn attributes(list: &Value) -> Result<Vec<NodeAttribute>, Error> {
    let mut attributes = Vec::<NodeAttribute>::new();
    for item in list.trimmed().split(':') {
        let [name, "STRING", value] = Vec::from_iter(item.split(',').map(str::trim))[..] else {
            return Err(list.with_text(item).is_not("of the form name,STRING,value"));
        };
        let key = NodeAttributeKey { prefix: NODE_PREFIX.to_owned(), name: name.to_owned() };
        if attributes.iter().any(|earlier| earlier.key == key) {
            return Err(list.error(format!("it names the attribute {name} twice")));
        }
        let attribute = NodeAttribute { key, value: value.to_owned() };
        attribute.check().map_err(|why| list.error(why))?;
        attributes.push(attribute);
    }
    Ok(attributes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(kind: &str, provider: &str, key: &str, value: &str) -> Result<OwnMarks, Error> {
        let prefix = format!("yarn.nodemanager.node-{kind}.provider");
        let site = Site::empty().with(&prefix, provider);
        OwnMarks::read(&site.with(&format!("{prefix}.configured-node-{key}"), value))
    }

    #[test]
    fn marks_come_from_the_file_and_another_provider_is_refused_by_name() {
        let marks = read("labels", "config", "partition", "gpu").unwrap();
        assert_eq!((&*marks.labels.unwrap()[0].name, marks.attributes), ("gpu", None));
        assert_eq!(read("labels", "", "partition", "gpu").unwrap().labels, None);
        let marks = read("attributes", "config", "attributes", "os,STRING,bsd:old,STRING,");
        let names = marks.unwrap().attributes.unwrap().into_iter().map(|one| one.key.to_string());
        assert_eq!(Vec::from_iter(names), ["nm.yarn.io/os", "nm.yarn.io/old"]);
        for (refused, cause) in [
            (read("labels", "script", "partition", "gpu"), "\"script\" is not honoured"),
            (read("labels", "config", "partition", "g pu"), "\"g pu\" must start"),
            (read("attributes", "config", "attributes", "os=bsd"), "name,STRING,value"),
            (read("attributes", "config", "attributes", "a,STRING,1:a,STRING,2"), "twice"),
        ] {
            let error = refused.unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
