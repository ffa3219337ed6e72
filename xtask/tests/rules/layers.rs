//! Which crate may depend on which. The rules are the two tables in `ARCHITECTURE.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use crate::graph::{Graph, WORKSPACE};
use crate::{assert_none, code_in, read, root};

/// The cells of each row of the table that has this first heading.
fn table<'a>(page: &'a str, heading: &str) -> Vec<Vec<&'a str>> {
    let lines = page.lines().skip_while(|line| !line.starts_with(&format!("| {heading} |")));
    let rows = lines.skip(2).take_while(|line| line.starts_with('|'));
    rows.map(|row| row.split('|').skip(1).map(str::trim).collect()).collect()
}

fn faults(page: &str, graph: &Graph) -> Vec<String> {
    let rows = table(page, "Crate");
    let meanings = table(page, "Not to know").into_iter().map(|row| (row[0], row[1]));
    let meanings = BTreeMap::from_iter(meanings);
    let mut faults = unlisted(&rows.iter().flat_map(|row| code_in(row[0])).collect());
    for (place, row) in rows.iter().enumerate() {
        for name in code_in(row[0]) {
            let ways = graph.reach(name);
            let later = rows[place..].iter().flat_map(|row| code_in(row[0]));
            let upward = later.filter_map(|other| ways.get(other));
            faults.extend(upward.map(|way| format!("{name} must come below all it uses: {way}")));
            for subject in row[2].split(", ").filter(|subject| !subject.is_empty()) {
                let stated = subject.starts_with('`').then_some(subject);
                match stated.or(meanings.get(subject).copied()) {
                    Some(meaning) => faults.extend(
                        code_in(meaning)
                            .filter_map(|banned| breach(name, banned, &ways, graph))
                            .map(|how| format!("{name} must not know {subject}: {how}")),
                    ),
                    None => faults.push(format!("no row says what it is not to know {subject}")),
                }
            }
        }
    }
    faults
}

/// `banned` is a package, or the path of something that Clippy must keep out.
fn breach(
    name: &str,
    banned: &str,
    ways: &BTreeMap<&str, String>,
    graph: &Graph,
) -> Option<String> {
    if banned.contains("::") {
        let lints = read(&format!("crates/{name}/clippy.toml"));
        (!lints.contains(&format!("path = \"{banned}\"")))
            .then(|| format!("its clippy.toml allows {banned}"))
    } else if graph.0.contains_key(banned) {
        ways.get(banned).cloned()
    } else {
        Some(format!("there is no package {banned}"))
    }
}

fn unlisted(listed: &BTreeSet<&str>) -> Vec<String> {
    let folders = fs::read_dir(root().join("crates")).unwrap().map(Result::unwrap);
    let folders = Vec::from_iter(folders.map(|entry| entry.file_name().into_string().unwrap()));
    let present = BTreeSet::from_iter(folders.iter().map(String::as_str));
    let odd = present.symmetric_difference(listed);
    odd.map(|name| format!("{name} must be both in crates/ and in the table")).collect()
}

#[track_caller]
fn assert_finds(page: &str, graph: &Graph, fault: &str) {
    let faults = faults(page, graph);
    assert!(faults.iter().any(|found| found == fault), "{faults:#?}");
}

#[test]
fn the_crates_depend_on_each_other_as_the_architecture_says() {
    assert_none(&faults(&read("ARCHITECTURE.md"), &WORKSPACE));
}

#[test]
fn a_forbidden_dependency_is_found_even_through_another_crate() {
    for (package, dependency, fault) in [
        ("wire", "store", "wire must come below all it uses: wire -> store"),
        ("rm", "nm", "rm must come below all it uses: rm -> nm"),
        ("model", "tokio", "plan must not know I/O: plan -> model -> tokio"),
        ("plan", "scheduler", "plan must not know `scheduler`: plan -> scheduler"),
        ("client", "rm-core", "load must not know daemons' insides: load -> client -> rm-core"),
    ] {
        let mut graph = WORKSPACE.clone();
        graph.add(package, dependency);
        assert_finds(&read("ARCHITECTURE.md"), &graph, fault);
    }
}

#[test]
fn a_rule_that_would_check_nothing_is_found() {
    for (right, wrong, fault) in [
        ("| `tls` |", "| `ssl` |", "tls must be both in crates/ and in the table"),
        ("| protobuf |", "| proto |", "no row says what it is not to know protobuf"),
        ("`prost`", "`toast`", "model must not know protobuf: there is no package toast"),
        (
            "Instant::now",
            "A::b",
            "plan must not know clock: its clippy.toml allows std::time::A::b",
        ),
    ] {
        assert_finds(&read("ARCHITECTURE.md").replace(right, wrong), &WORKSPACE, fault);
    }
}
