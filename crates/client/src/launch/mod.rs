//! Builds a launch context from a program, its arguments, its variables and its files.

mod files;
mod quoting;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use ironwool_model::{LaunchContext, LocalResource, ResourceKind, Visibility};

pub use files::local_resource;

use crate::{Error, Result};

/// Linux's limit on one argument or variable, less room for the log folder's path. The node passes
/// the whole command line to its second shell as one argument.
const MAX_STRING_BYTES: usize = 120 * 1024;

/// What to run in a container, in the manner of [`std::process::Command`].
///
/// Arguments and variables reach the program exactly as they are given here. Nothing in them is
/// expanded, neither by the node nor by a shell; for a shell, launch `bash -c`. The program's
/// output goes to the container's logs `stdout` and `stderr`.
///
/// ```
/// # use ironwool_client::Launch;
/// let context = Launch::new("printf").args(["%s\n", "{{not}} `expanded`"]).env("COST", "$5").build()?;
/// # Ok::<(), ironwool_client::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Launch {
    program: OsString,
    arguments: Vec<OsString>,
    environment: BTreeMap<String, OsString>,
    files: BTreeMap<String, Source>,
}

#[derive(Clone, Debug)]
enum Source {
    Local(PathBuf, ResourceKind),
    Described(LocalResource),
}

impl Launch {
    /// Runs `program`: a name on the container's `PATH`, or a path. A file that is sent along is
    /// `./NAME`.
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Self {
            program: program.as_ref().to_owned(),
            arguments: Vec::new(),
            environment: BTreeMap::new(),
            files: BTreeMap::new(),
        }
    }

    /// Adds an argument.
    pub fn arg(self, argument: impl AsRef<OsStr>) -> Self {
        self.args([argument])
    }

    /// Adds arguments.
    pub fn args(mut self, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(|word| word.as_ref().to_owned()));
        self
    }

    /// Sets a variable. It wins over one of the same name that the node sets.
    pub fn env(mut self, name: impl Into<String>, value: impl AsRef<OsStr>) -> Self {
        self.environment.insert(name.into(), value.as_ref().to_owned());
        self
    }

    /// Puts a copy of a file or folder into the container's folder as `name`. The node reads
    /// `path` from its own file system, so every node must see the same file there.
    pub fn file(self, name: impl Into<String>, path: impl Into<PathBuf>) -> Self {
        self.with(name, Source::Local(path.into(), ResourceKind::File))
    }

    /// As [`Launch::file`], but unpacks a zip, jar, tar, tgz or tar.gz into the folder `name`.
    pub fn archive(self, name: impl Into<String>, path: impl Into<PathBuf>) -> Self {
        self.with(name, Source::Local(path.into(), ResourceKind::Archive))
    }

    /// Adds a file from any file system, or with another visibility. See [`local_resource`].
    pub fn resource(self, name: impl Into<String>, resource: LocalResource) -> Self {
        self.with(name, Source::Described(resource))
    }

    fn with(mut self, name: impl Into<String>, source: Source) -> Self {
        self.files.insert(name.into(), source);
        self
    }

    /// Reads the files' sizes and times, and spells everything for the node.
    ///
    /// Fails on a missing file, on a name that a node cannot link, on a NUL byte, and on a command
    /// line or variable over 120 KiB.
    pub fn build(&self) -> Result<LaunchContext> {
        let mut context = LaunchContext::default();
        let mut assignments = Vec::new();
        for (name, value) in &self.environment {
            if name.is_empty() || name.contains('=') {
                return Err(Error::Invalid(format!("{name:?} cannot be the name of a variable")));
            }
            let assignment = [name.as_bytes(), b"=", value.as_bytes()].concat();
            check_string(&assignment, &format!("the variable {name}"))?;
            if quoting::can_be_exported(name) {
                context.environment.insert(name.clone(), quoting::exported_value(value.as_bytes()));
            } else {
                assignments.push(assignment);
            }
        }
        context.commands.push(self.command_line(&assignments)?);
        for (name, source) in &self.files {
            let resource = match source {
                Source::Local(path, kind) => local_resource(path, *kind, Visibility::Application)?,
                Source::Described(resource) => resource.clone(),
            };
            files::check_names(name, &resource)?;
            context.local_resources.insert(name.clone(), resource);
        }
        Ok(context)
    }

    /// `assignments` are the variables that must be set after both shells have run.
    fn command_line(&self, assignments: &[Vec<u8>]) -> Result<String> {
        let mut words: Vec<&[u8]> = vec![b"exec", b"--"];
        if !assignments.is_empty() {
            words.extend([b"/usr/bin/env".as_slice(), b"--"]);
            words.extend(assignments.iter().map(Vec::as_slice));
            if self.program.as_bytes().contains(&b'=') {
                // `env` would take the program for one more variable.
                words.extend([b"/usr/bin/nice".as_slice(), b"-n", b"0", b"--"]);
            }
        }
        words.push(self.program.as_bytes());
        words.extend(self.arguments.iter().map(|word| word.as_bytes()));
        words.iter().try_for_each(|word| check_string(word, "an argument"))?;

        let words = Vec::from_iter(words.into_iter().map(quoting::command_word)).join(" ");
        // Appending keeps a reader's offset valid when the node restarts the command.
        let line = format!("{words} >>'<LOG_DIR>/stdout' 2>>'<LOG_DIR>/stderr'");
        check_string(line.as_bytes(), "the quoted command line")?;
        Ok(line)
    }
}

fn check_string(bytes: &[u8], what: &str) -> Result<()> {
    if bytes.contains(&0) {
        return Err(Error::Invalid(format!("{what} holds a NUL byte")));
    }
    match bytes.len() {
        ..=MAX_STRING_BYTES => Ok(()),
        length => Err(Error::Invalid(format!(
            "{what} is {length} bytes long, and the limit is {MAX_STRING_BYTES}: send a file instead"
        ))),
    }
}
