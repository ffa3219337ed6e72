//! `resource-profiles.json` to named container sizes.

use std::collections::BTreeMap;

use ironwool_hadoop_conf::{Error, Origin, Value, read_text};
use ironwool_model::{MEMORY, Resource, SchedulingRules, VCORES};

use crate::keys::resourcemanager as keys;
use crate::{Site, resources};

type Amounts = BTreeMap<String, serde_json::Value>;

pub(crate) fn read(
    site: &Site,
    rules: &SchedulingRules,
) -> Result<Option<BTreeMap<String, Resource>>, Error> {
    if !site.get(&keys::PROFILES)? {
        return Ok(None);
    }
    let path = site.path_of(&site.get(&keys::PROFILES_FILE)?);
    let text = read_text(&path).map_err(|error| site.error(&keys::PROFILES, error.to_string()))?;
    let written: BTreeMap<String, serde_json::Value> = serde_json::from_str(&text)
        .map_err(|error| Error::new(Origin::line(&path, error.line()), error.to_string()))?;
    let mut profiles = BTreeMap::from([
        ("minimum".to_owned(), rules.minimum_allocation.clone()),
        ("maximum".to_owned(), rules.maximum_allocation.clone()),
    ]);
    for (name, entry) in written {
        // JSON has no comments, so files hold their notes as entries that are not objects.
        let serde_json::Value::Object(amounts) = entry else {
            continue;
        };
        let quoted = format!("\"{name}\"");
        let line = text.lines().position(|line| line.contains(&quoted)).unwrap_or(0) + 1;
        let place = Value::new(&name, "", Origin::line(&path, line));
        if name.is_empty() || profiles.contains_key(&name) {
            return Err(place.error("a profile needs a name other than minimum and maximum"));
        }
        profiles.insert(name, profile(&amounts.into_iter().collect(), &place, rules)?);
    }
    if !profiles.contains_key("default") {
        return Err(Error::new(Origin::file(&path), "there is no profile named default"));
    }
    Ok(Some(profiles))
}

fn profile(amounts: &Amounts, place: &Value, rules: &SchedulingRules) -> Result<Resource, Error> {
    if !amounts.contains_key(MEMORY) || !amounts.contains_key(VCORES) {
        return Err(place.error(format!("a profile must give {MEMORY} and {VCORES}")));
    }
    amounts.iter().try_fold(Resource::ZERO, |resource, (name, amount)| {
        let name = resources::known_type(&rules.resource_types, name, place)?;
        let text = amount.as_str().map_or_else(|| amount.to_string(), str::to_owned);
        Ok(resource.with(name, resources::amount(name, &place.with_text(text))?))
    })
}
