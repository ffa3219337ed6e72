//! Makes `docs/settings.md` from the table of keys, and checks that the page is current.

use std::{env, fs};

use crate::findings::Daemon;
use crate::keys::unhonoured::{Gap, IGNORED, REFUSED, WITHOUT_EFFECT};
use crate::keys::{AREAS, DEPRECATED, Row};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/settings.md");
const REGENERATE: &str = "UPDATE_DOCS=1 cargo test -p ironwool-settings reference";

fn page() -> String {
    let mut page = format!("<!-- Made from crates/settings by `{REGENERATE}`. -->\n");
    page += include_str!("reference.md");
    for (heading, rows) in AREAS {
        page += &format!("\n## {heading}\n\n");
        page += &table(["Key", "Type", "Default", "Meaning"], rows.iter().map(key_cells));
    }
    let gaps = |gaps: &[Gap]| {
        table(["Key", "Accepted", "Read by", "What Ironwool does"], gaps.iter().map(gap_cells))
    };
    page += "\n## Keys that stop a daemon\n\n";
    page += "With any value but an accepted one, the daemon refuses to start.\n\n";
    page += &gaps(REFUSED);
    page += "\n## Keys that get a warning\n\n";
    page += "With any value but an accepted one, the daemon logs the key and its line, and starts. \
             So it does for any key under its own prefix that this page does not list.\n\n";
    page += &gaps(IGNORED);
    page += "\n## Keys without effect\n";
    for (reason, patterns) in WITHOUT_EFFECT {
        page += &format!("\n{reason}:\n\n");
        page.extend(patterns.iter().map(|pattern| format!("- `{pattern}`\n")));
    }
    page += "\n## Deprecated names\n\nEither name sets and gets the same value.\n\n";
    page + &table(["Old", "Current"], DEPRECATED.iter().map(|(old, new)| [code(old), code(new)]))
}

fn key_cells(row: &Row) -> [String; 4] {
    let default = row.default.map(code).unwrap_or_default();
    // The form of a value is no link.
    let form = row.kind.description().replace("](", r"]\(");
    [code(row.name), form, default, row.meaning.trim().to_owned()]
}

fn gap_cells(gap: &Gap) -> [String; 4] {
    let accepted = match gap.harmless {
        [] => "empty".to_owned(),
        values => Vec::from_iter(values.iter().copied().map(code)).join(", "),
    };
    let daemons = gap.daemons.iter().map(|daemon| match daemon {
        Daemon::ResourceManager => "RM",
        Daemon::NodeManager => "NM",
    });
    [code(gap.pattern), accepted, Vec::from_iter(daemons).join(", "), gap.consequence.to_owned()]
}

fn code(text: &str) -> String {
    if text == " " { "one space".to_owned() } else { format!("`{text}`") }
}

fn table<const N: usize>(headings: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let head = format!("| {} |\n{}|\n", headings.join(" | "), "|---".repeat(N));
    rows.fold(head, |table, cells| table + &format!("| {} |\n", cells.join(" | ")))
}

#[test]
fn the_reference_page_says_what_the_table_says() {
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(PAGE, page()).unwrap();
    }
    let written = fs::read_to_string(PAGE).unwrap_or_default();
    assert!(written == page(), "docs/settings.md is stale; run `{REGENERATE}`");
}
