//! Everything in the binary must be free to ship under the Apache License 2.0, with notices alone.

use spdx::{Expression, LicenseReq, ParseMode};

use crate::assert_none;
use crate::graph::{Graph, WORKSPACE};

const ALLOWED: [&str; 6] = ["Apache-2.0", "BSD-3-Clause", "ISC", "MIT", "Unicode-3.0", "Zlib"];

/// Older crates write `MIT/Apache-2.0`, which only the lax mode reads.
fn is_allowed(expression: &str) -> bool {
    let is_listed = |term: &LicenseReq| ALLOWED.contains(&term.to_string().as_str());
    Expression::parse_mode(expression, ParseMode::LAX).is_ok_and(|it| it.evaluate(is_listed))
}

fn faults(graph: &Graph) -> Vec<String> {
    let stated = graph.0.iter().flat_map(|(name, it)| it.licences.iter().map(move |l| (name, l)));
    let refused = stated.filter(|(_, licence)| !is_allowed(licence));
    refused.map(|(name, licence)| format!("{name} has the licence {licence:?}")).collect()
}

#[test]
fn every_dependency_has_an_allowed_licence() {
    assert!(WORKSPACE.reach("ironwool").contains_key("mio"), "the tree was not read whole");
    assert_none(&faults(&WORKSPACE));
}

#[test]
fn a_choice_needs_one_allowed_licence_and_a_combination_needs_all() {
    for allowed in ["MIT OR GPL-3.0-only", "MIT/Apache-2.0", "ISC AND (Unlicense OR MIT)"] {
        assert!(is_allowed(allowed), "{allowed}");
    }
    for refused in ["GPL-3.0-only", "MIT AND MPL-2.0", "LicenseRef-Own", "see the file", ""] {
        assert!(!is_allowed(refused), "{refused}");
    }
}

#[test]
fn each_version_of_a_package_is_judged_however_deep_it_lies() {
    let graph = Graph::parse("0 a v1|MIT|\n1 b v1|MIT|\n2 b v2|AGPL-3.0-only|\n3 c v1|| (*)\n");
    assert_eq!(faults(&graph), ["b has the licence \"AGPL-3.0-only\"", "c has the licence \"\""]);
}
