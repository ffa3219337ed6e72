//! Makes `docs/command-reference.md` from the command line's grammar, and checks that the page is
//! current.

use std::{env, fs};

use clap::{Arg, Command, CommandFactory};

use crate::{Cli, jobs};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/command-reference.md");
const REGENERATE: &str = "UPDATE_DOCS=1 cargo test --bin ironwool reference";
/// The heading of the flags that many commands share. They are listed once.
const GENERAL: &str = "General options";

struct Entry {
    /// As typed after `ironwool`.
    name: String,
    grammar: Command,
    /// What its long flags begin with.
    dashes: &'static str,
}

fn page() -> String {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let entries = entries_below(&root, "");
    let mut page = format!("<!-- Made from the command line's grammar by `{REGENERATE}`. -->\n");
    page += include_str!("reference.md");

    page += "\n| Command | Does |\n|---|---|\n";
    for Entry { name, grammar, .. } in &entries {
        let about = prose(&grammar.get_about().unwrap().to_string());
        page += &format!("| [`{name}`](#{}) | {about} |\n", name.replace(' ', "-"));
    }
    page += "\n## Before the command\n";
    page += &table("Flag", root.get_arguments().filter(|flag| is_listed(flag)), "--");
    page += &format!("\n## {GENERAL}\n");
    let application = root.find_subcommand("application").unwrap();
    page += &table("Flag", application.get_arguments().filter(|flag| is_general(flag)), "--");
    page + &String::from_iter(entries.iter().map(section))
}

fn entries_below(parent: &Command, prefix: &str) -> Vec<Entry> {
    let mut entries = Vec::new();
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        let name = format!("{prefix}{}", command.get_name());
        let below = entries_below(command, &format!("{name} "));
        let (mut grammar, dashes) = match jobs::single_dash_grammar(&name) {
            Some(grammar) => (grammar, "-"),
            None => (command.clone(), "--"),
        };
        grammar.build();
        entries.push(Entry { name, grammar, dashes });
        entries.extend(below);
    }
    entries
}

fn section(Entry { name, grammar, dashes }: &Entry) -> String {
    let mut notes = Vec::from_iter(grammar.get_visible_aliases().map(|it| format!("Also `{it}`.")));
    for group in grammar.get_groups().filter(|group| group.is_required_set()) {
        let members =
            grammar.get_arguments().filter(|it| group.get_args().any(|id| id == it.get_id()));
        let members = Vec::from_iter(members.map(|it| format!("`{}`", bare_name(it, dashes))));
        notes.push(format!("It needs one of {}.", members.join(", ")));
    }
    if grammar.get_arguments().any(is_general) {
        notes.push("It takes the [general options](#general-options).".to_owned());
    }
    let about = prose(&grammar.get_about().unwrap().to_string());
    notes.insert(0, format!("{about}."));
    let mut section = format!("\n## {name}\n\n{}\n", notes.join(" "));

    let is_own = |it: &&Arg| is_listed(it) && !it.is_global_set() && !is_general(it);
    let own = Vec::from_iter(grammar.get_arguments().filter(is_own));
    for group in own.chunk_by(|one, next| one.get_help_heading() == next.get_help_heading()) {
        let heading = group[0].get_help_heading().unwrap_or("Argument");
        section += &table(heading, group.iter().copied(), dashes);
    }
    section.extend(grammar.get_after_help().map(|text| format!("\n```text\n{text}\n```\n")));
    section
}

fn is_listed(argument: &Arg) -> bool {
    !argument.is_hide_set() && argument.get_id() != "help"
}

fn is_general(argument: &Arg) -> bool {
    argument.get_help_heading() == Some(GENERAL)
}

fn table<'a>(heading: &str, arguments: impl Iterator<Item = &'a Arg>, dashes: &str) -> String {
    let row = |it| format!("| {} | {} |\n", spelling(it, dashes), meaning(it));
    format!("\n| {heading} | Meaning |\n|---|---|\n") + &String::from_iter(arguments.map(row))
}

fn bare_name(argument: &Arg, dashes: &str) -> String {
    argument.get_long().map_or_else(|| argument.to_string(), |long| format!("{dashes}{long}"))
}

fn spelling(argument: &Arg, dashes: &str) -> String {
    let short = argument.get_short().filter(|_| argument.get_long().is_some());
    let short = short.map(|letter| format!("`-{letter}`, ")).unwrap_or_default();
    let whole = argument.to_string().replacen("--", dashes, 1).replace('|', r"\|");
    format!("{short}`{whole}`")
}

fn meaning(argument: &Arg) -> String {
    let help = argument.get_help().map(ToString::to_string).unwrap_or_default();
    let mut meaning = help.clone();
    let mut add = |label: &str, values: Vec<String>| {
        meaning.extend((!values.is_empty()).then(|| format!(" [{label}: {}]", values.join(", "))));
    };
    let aliases = argument.get_all_aliases().unwrap_or_default();
    let untold = aliases.iter().filter(|alias| !help.contains(&format!("also -{alias}")));
    let dashes = if argument.is_global_set() { "--" } else { "-" };
    add("also", untold.map(|alias| format!("{dashes}{alias}")).collect());
    if argument.get_action().takes_values() {
        if !argument.is_hide_possible_values_set() {
            let values = argument.get_possible_values();
            add("one of", values.iter().map(|value| value.get_name().to_owned()).collect());
        }
        let defaults = argument.get_default_values().iter();
        add("default", defaults.map(|value| value.to_string_lossy().into_owned()).collect());
    }
    meaning.extend(argument.is_required_set().then_some(" [required]"));
    prose(meaning.trim())
}

/// Help is written for a terminal. Outside its code spans, nothing in it may count as Markdown.
fn prose(help: &str) -> String {
    let (mut text, mut in_code) = (String::new(), false);
    for character in help.chars() {
        in_code ^= character == '`';
        text.extend(
            (character == '|' || (!in_code && r"\*<$".contains(character))).then_some('\\'),
        );
        text.push(if character == '\n' { ' ' } else { character });
    }
    text
}

#[test]
fn the_reference_page_says_what_the_grammar_says() {
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(PAGE, page()).unwrap();
    }
    let written = fs::read_to_string(PAGE).unwrap_or_default();
    assert!(written == page(), "docs/command-reference.md is stale; run `{REGENERATE}`");
}
