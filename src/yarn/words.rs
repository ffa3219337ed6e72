//! Reads the command line. Apache's flags have one dash, so they are given a second before clap
//! sees them, and a mistake ends with the exit code that Apache's command gives it.

use std::ffi::OsString;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{Parser, Subcommand};

use super::outcome::{FORESEEN, UNFORESEEN, complain};

/// Apache's flags for features that Ironwool lacks: the commands, the flags, and the reason.
const REFUSED: &[(&[&str], &[&str], &str)] = &[
    (
        &["application"],
        &[
            "launch",
            "start",
            "stop",
            "save",
            "destroy",
            "flex",
            "component",
            "components",
            "decommission",
            "instances",
            "enableFastLaunch",
            "upgrade",
            "express",
            "initiate",
            "finalize",
            "autoFinalize",
            "cancel",
        ],
        "Ironwool has no YARN services",
    ),
    (
        &["container"],
        &["appTypes", "version", "components", "states"],
        "Ironwool has no YARN services",
    ),
    (&["container"], &["shell"], "Ironwool opens no shells in containers"),
    (&["queue", "rmadmin"], &["subClusterId"], "Ironwool has no federation"),
    (&["rmadmin"], &["directlyAccessNodeLabelStore"], "only the ResourceManager changes labels"),
    (
        &["application", "applicationattempt", "container", "logs"],
        &["clusterId"],
        "Ironwool has neither federation nor a client of Timeline Service v2",
    ),
    (
        &["cluster"],
        &["dnl", "directly-access-node-label-store"],
        "labels are read from the ResourceManager only",
    ),
    (WITH_GENERIC_OPTIONS, &["files", "libjars", "archives"], "this command submits no job"),
    (&["job"], &["history"], "Ironwool reads no history files; see -status and -events"),
    (&["job"], &["logs"], "use `ironwool logs` with the job's application"),
    (&["job"], &["list-blacklisted-trackers"], "YARN keeps no such list"),
    (&["streaming"], &["mapdebug", "reducedebug"], "tasks on YARN run no debug scripts"),
    (&["streaming"], &["debug"], "no temporary jar is made that it could keep"),
];

/// Older spellings: the command, the flag, and the long flag that it stands for.
const RENAMED: &[(&str, &str, &str)] = &[
    ("job", "config", "job-config"),
    ("streaming", "additionalconfspec", "conf-file"),
    ("streaming", "dfs", "fs"),
    ("streaming", "info", "help"),
    ("streaming", "jobconf", "define"),
];

const WITH_GENERIC_OPTIONS: &[&str] = &[
    "application",
    "applicationattempt",
    "container",
    "node",
    "nodeattributes",
    "queue",
    "cluster",
    "rmadmin",
    "schedulerconf",
    "logs",
    "top",
];

/// Parses the program's words. On a mistake or a call for help it prints, and gives the exit code.
pub(crate) fn parse<Cli: Parser>() -> Result<Cli, ExitCode> {
    let mut words = Vec::from_iter(std::env::args_os());
    let mut cli = Cli::command();
    let at = position_of_command(&words);
    let named = words.get(at).and_then(|word| cli.find_subcommand_mut(word));
    // The words after `jar` are a Java program's.
    let is_ours =
        |name: &str| name == "job" || (super::Command::has_subcommand(name) && name != "jar");
    let Some(command) = named.filter(|command| is_ours(command.get_name())) else {
        return Ok(Cli::parse_from(words));
    };
    let outer_name = command.get_name().to_owned();
    let inner = words.get(at + 1).and_then(|word| command.find_subcommand(word));
    let command = inner.unwrap_or(command);
    let name = command.get_name().to_owned();
    for word in &mut words[at + 1..] {
        let respelt = word.to_str().map(|word| respell(command, word)).transpose();
        match respelt.map(Option::flatten) {
            Ok(Some(long)) => *word = long.into(),
            Ok(None) => {}
            Err(refusal) => {
                complain(refusal);
                return Err(if name == "streaming" { UNFORESEEN } else { FORESEEN }.into());
            }
        }
    }
    let parsed = cli.try_get_matches_from_mut(words);
    parsed.and_then(|mut matches| Cli::from_arg_matches_mut(&mut matches)).map_err(|error| {
        let command = cli.find_subcommand_mut(&outer_name);
        report(&error, &name, command)
    })
}

/// Only the folder of site files may be named before the command.
fn position_of_command(words: &[OsString]) -> usize {
    match words.get(1).and_then(|word| word.to_str()) {
        Some("--conf" | "--config") => 3,
        Some(word) if word.starts_with("--conf") => 2,
        _ => 1,
    }
}

/// The long flag that a word stands for, if it is one of the command's.
fn respell(command: &clap::Command, word: &str) -> Result<Option<String>, String> {
    let Some(flag) = word.strip_prefix("--").or(word.strip_prefix('-')) else { return Ok(None) };
    let (name, value) = flag.split_at(flag.find('=').unwrap_or(flag.len()));
    let is_named = |known: &&str| known.eq_ignore_ascii_case(name);
    for (commands, flags, reason) in REFUSED {
        if commands.contains(&command.get_name()) && flags.iter().any(is_named) {
            return Err(format!("-{name} is not supported: {reason}"));
        }
    }
    let renamed = RENAMED.iter().find(|(of, old, _)| *of == command.get_name() && *old == name);
    let long = match name {
        _ if renamed.is_some() && !word.starts_with("--") => renamed.map(|(.., long)| *long),
        "help" => Some("help"),
        // With two dashes it is our own flag for a folder.
        "conf" if !word.starts_with("--") => Some("conf-file"),
        // `-Define=1` defines the key `efine`.
        _ if word.starts_with("-D") => None,
        _ => command.get_arguments().find_map(|argument| {
            let long = argument.get_long()?;
            let aliases = argument.get_all_aliases().unwrap_or_default();
            (is_named(&long) || aliases.iter().any(is_named)).then_some(long)
        }),
    };
    match long {
        Some(long) => Ok(Some(format!("--{long}{value}"))),
        // Clap would read `-lsit` as four flags, and name only the first.
        None if name.len() > 1 && name.starts_with(|first: char| first.is_ascii_lowercase()) => {
            Ok(Some(format!("--{flag}")))
        }
        None => Ok(None),
    }
}

fn report(error: &clap::Error, name: &str, command: Option<&mut clap::Command>) -> ExitCode {
    match (error.kind(), command) {
        (ErrorKind::DisplayHelp, _) => {
            let _ = error.print();
            return ExitCode::SUCCESS;
        }
        (ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand, Some(command)) => {
            complain(format_args!("{name} needs to be told what to do"));
            let _ = command.print_help();
            // Most of Apache's commands succeed when they are asked nothing.
            return if matches!(
                name,
                "queue" | "logs" | "job" | "rmadmin" | "nodeattributes" | "schedulerconf"
            ) {
                FORESEEN
            } else {
                0
            }
            .into();
        }
        _ => {}
    }
    let text = error.render().to_string();
    let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    let cause = Vec::from_iter(cause.lines().map(str::trim)).join(" ");
    let outer = if name == "streaming" { "job " } else { "" };
    complain(format_args!("{cause}; see `{outer}{name} -help`"));
    let is_stray_word = text.contains("unexpected argument '") && !text.contains("argument '-");
    match (name, error.kind()) {
        ("logs" | "job" | "rmadmin" | "nodeattributes" | "schedulerconf", _) => FORESEEN,
        ("top" | "classpath" | "version" | "completions" | "streaming", _) => UNFORESEEN,
        (_, ErrorKind::UnknownArgument) if is_stray_word => FORESEEN,
        (_, ErrorKind::UnknownArgument | ErrorKind::ValueValidation) => UNFORESEEN,
        _ => FORESEEN,
    }
    .into()
}
