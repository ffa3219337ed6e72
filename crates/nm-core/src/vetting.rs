//! Checks the names that peers choose, before they become paths or parts of a script.

use std::collections::BTreeMap;

use ironwool_model::{Escaped, ExitStatus, LaunchContext, LocalResource, is_variable_name};

use crate::life::LAUNCH_FAILED;

/// The name of the launch script in a container's folder.
pub const SCRIPT_FILE: &str = "launch_container.sh";
/// The name of the credentials file in a container's folder.
pub const TOKENS_FILE: &str = "container_tokens";

const RUNTIME_VARIABLE: &str = "YARN_CONTAINER_RUNTIME_TYPE";
const MAX_FILES: usize = 20_000;
/// Linux starts no program with this much, and the placeholders in it make the script many times
/// as long.
const MAX_SCRIPT_MIB: usize = 8;
const MAX_PATH_BYTES: usize = 4096;
const MAX_NAME_BYTES: usize = 255;

/// Why a launch context cannot run, and the status that Apache ends such a container with.
#[derive(Debug)]
pub(crate) struct Flaw {
    pub(crate) status: ExitStatus,
    pub(crate) why: String,
}

pub(crate) fn is_folder_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..")
        && name.len() <= MAX_NAME_BYTES
        && !name.contains(|character: char| character == '/' || character.is_control())
}

/// `files_held` is how many files the container has already.
pub(crate) fn check_launch(launch: &LaunchContext, files_held: usize) -> Result<(), Flaw> {
    if let Some(runtime) = launch.environment.get(RUNTIME_VARIABLE)
        && !(runtime.is_empty() || runtime.eq_ignore_ascii_case("default"))
    {
        let why = format!(
            "{RUNTIME_VARIABLE} asks for the {} runtime. This node has no Docker, runC or other \
             container runtime, and does not run such a container on the host.",
            quoted(runtime)
        );
        return Err(Flaw { status: LAUNCH_FAILED, why });
    }
    if let Some(name) = launch.environment.keys().find(|name| !is_variable_name(name)) {
        let why = format!(
            "{} cannot name an environment variable: use letters, digits and underscores, and do \
             not begin with a digit.",
            quoted(name)
        );
        return Err(Flaw { status: ExitStatus(1), why });
    }
    let variables = launch.environment.iter().flat_map(|(name, value)| [name, value]);
    let texts = launch.commands.iter().chain(variables);
    if texts.map(|text| text.len() + 1).sum::<usize>() > MAX_SCRIPT_MIB << 20 {
        let why = format!("Its commands and variables come to more than {MAX_SCRIPT_MIB} MiB.");
        return Err(Flaw { status: LAUNCH_FAILED, why });
    }
    if launch.bytes() > LaunchContext::MAX_BYTES {
        let why = format!("It is larger than {} MiB.", LaunchContext::MAX_BYTES >> 20);
        return Err(Flaw { status: LAUNCH_FAILED, why });
    }
    check_files(&launch.local_resources, files_held)
}

pub(crate) fn check_files(
    resources: &BTreeMap<String, LocalResource>,
    files_held: usize,
) -> Result<(), Flaw> {
    let flaw = |why| Err(Flaw { status: LAUNCH_FAILED, why });
    if files_held + resources.len() > MAX_FILES {
        return flaw(format!("A container may have at most {MAX_FILES} local resources."));
    }
    for name in resources.keys() {
        if let Some(fault) = link_name_fault(name) {
            return flaw(format!("{} cannot name a local resource: {fault}.", quoted(name)));
        }
    }
    Ok(())
}

fn link_name_fault(name: &str) -> Option<&'static str> {
    let mut parts = name.split('/').filter(|part| !matches!(*part, "" | "."));
    if name.starts_with('/') || name.split('/').any(|part| part == "..") {
        Some("it leads out of the container's folder")
    } else if name.len() > MAX_PATH_BYTES || name.contains('\0') {
        Some("it is not a valid path")
    } else {
        match parts.next() {
            None => Some("it is empty"),
            Some(SCRIPT_FILE | TOKENS_FILE) => Some("the node writes a file of that name"),
            Some(_) => None,
        }
    }
}

/// A peer's text, fit for a message.
pub(crate) fn quoted(text: &str) -> String {
    let shown = &text[..text.floor_char_boundary(MAX_NAME_BYTES)];
    let cut = if shown.len() < text.len() { "..." } else { "" };
    format!("\"{}{cut}\"", Escaped(shown))
}
