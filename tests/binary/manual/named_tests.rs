//! The tests that `docs/compatibility.md` gives as its evidence.

use std::process::Command;
use std::{env, fs};

use pulldown_cmark::{Event, Tag, TagEnd};

use super::{in_checkout, markdown};

/// The code spans in every column with this heading.
fn named_under(heading: &str) -> Vec<String> {
    let (mut names, mut wanted, mut column, mut in_head) = (Vec::new(), None, 0, false);
    for event in markdown("docs/compatibility.md") {
        match event {
            Event::Start(Tag::TableHead) => (column, in_head) = (0, true),
            Event::Start(Tag::TableRow) => (column, in_head) = (0, false),
            Event::End(TagEnd::TableCell) => column += 1,
            Event::End(TagEnd::Table) => wanted = None,
            Event::Text(text) if in_head && &*text == heading => wanted = Some(column),
            Event::Code(name) if wanted == Some(column) => names.push(name.to_string()),
            _ => {}
        }
    }
    assert!(!names.is_empty(), "no table has the column {heading:?}");
    names
}

#[test]
fn every_scenario_exists() {
    let mut missing = named_under("Scenarios");
    missing.retain(|name| {
        let (group, definition) = match name.split_once('.') {
            Some((group, scenario)) => (group, format!("\ndef check_{scenario}(")),
            None => (name.as_str(), "\ndef check_".to_owned()),
        };
        let source = fs::read_to_string(in_checkout(format!("compat/scenarios/{group}.py")));
        !source.is_ok_and(|source| source.contains(&definition))
    });
    assert!(missing.is_empty(), "{missing:?}");
}

#[test]
fn every_module_of_tests_exists() {
    let listing = Command::new(env::current_exe().unwrap()).arg("--list").output().unwrap().stdout;
    let listing = String::from_utf8(listing).unwrap();
    let mut missing = named_under("Tests");
    missing.retain(|module| !listing.lines().any(|test| test.starts_with(&format!("{module}::"))));
    assert!(missing.is_empty(), "{missing:?}");
}
