use ironwool_model::Resource;
use ironwool_settings::RmSettings;

use crate::{Folder, assert_mentions, site};

#[test]
fn a_sites_own_types_have_units_and_bounds() {
    let rules = RmSettings::from_site(&site(
        "yarn.resource-types=yarn.io/gpu, disk
         yarn.resource-types.disk.units=Ki
         yarn.resource-types.disk.minimum-allocation=1
         yarn.resource-types.disk.maximum-allocation=4
         yarn.resource-types.memory-mb.maximum-allocation=3000
         yarn.scheduler.maximum-allocation-mb=100",
    ))
    .unwrap()
    .scheduling;
    let types = rules.resource_types.iter().map(|kind| format!("{} {}", kind.name, kind.unit));
    assert_eq!(Vec::from_iter(types), ["memory-mb Mi", "vcores ", "yarn.io/gpu ", "disk Ki"]);
    assert_eq!(rules.minimum_allocation, Resource::new(1024, 1).with("disk", 1024));
    let maximum = Resource::new(3000, 4).with("disk", 4096).with("yarn.io/gpu", i64::MAX);
    assert_eq!(rules.maximum_allocation, maximum);
}

#[test]
fn sizes_that_cannot_work_are_refused_at_their_line() {
    for (stated, cause) in [
        ("yarn.scheduler.maximum-allocation-mb=512", "1024, is above its maximum, 512"),
        ("yarn.scheduler.minimum-allocation-vcores=5", "5, is above its maximum, 4"),
        ("yarn.scheduler.minimum-allocation-mb=0", "is not a whole number from 1"),
        ("yarn.scheduler.maximum-allocation-vcores=9999999999", "is too large"),
        ("yarn.resource-types.vcores.minimum-allocation=0", "must be above 0"),
        ("yarn.resource-types=9lives", "is not a resource name"),
        ("yarn.resource-types.disk.units=m\nyarn.resource-types=disk", "\"m\" is not one of"),
    ] {
        let folder = Folder::with(&[("yarn-site.xml", stated)]);
        let error = RmSettings::from_site(&folder.site()).unwrap_err();
        assert_mentions(folder.printed(&error), &["yarn-site.xml:3: ", cause]);
    }
}

fn with_profiles(json: &str) -> Result<Vec<(String, Resource)>, String> {
    let folder =
        Folder::with(&[("yarn-site.xml", "yarn.resourcemanager.resource-profiles.enabled=true")]);
    folder.write("resource-profiles.json", json);
    let settings = RmSettings::from_site(&folder.site()).map_err(|error| folder.printed(&error))?;
    Ok(settings.resource_profiles.unwrap().into_iter().collect())
}

#[test]
fn profiles_are_the_files_and_the_schedulers_bounds() {
    let profiles =
        with_profiles(r#"{"note": "text", "default": {"memory-mb": 2048, "vcores": "2"}}"#);
    let expected = [("default", 2048, 2), ("maximum", 8192, 4), ("minimum", 1024, 1)]
        .map(|(name, memory_mb, vcores)| (name.to_owned(), Resource::new(memory_mb, vcores)));
    assert_eq!(profiles.unwrap(), expected);
    assert_eq!(RmSettings::from_site(&site("")).unwrap().resource_profiles, None);
}

#[test]
fn a_faulty_profile_is_refused_at_its_line() {
    for (json, cause) in [
        ("{\n\"default\": {\"memory-mb\": 1,}}", "json:2: trailing comma"),
        ("{\n\"default\": {\"memory-mb\": 1}}", "json:2: default: a profile must give"),
        ("{\n\"maximum\": {}}", "json:2: maximum: a profile needs a name other than"),
        (r#"{"default": {"memory-mb": 1, "vcores": 1, "gpu": 1}}"#, "\"gpu\" is not listed"),
        (r#"{"default": {"memory-mb": -1, "vcores": 1}}"#, "\"-1\" is not an amount"),
        ("{}", "there is no profile named default"),
    ] {
        assert_mentions(with_profiles(json).unwrap_err(), &["resource-profiles.json", cause]);
    }
}
