//! What stands around a log's bytes, and the listings of logs.

use std::io::{self, Write};

use ironwool_client::model::{ContainerId, NodeId};
use ironwool_model::Escaped;
use serde_json::{Value, json};

use super::sources::{ContainerLogs, Log};
use crate::yarn::format::length;
use crate::yarn::json;
use crate::yarn::output::Output;

const WIDTHS: [usize; 4] = [30; 4];

/// Writes one file: between Apache's header and trailer, or as a line of JSON for each piece.
pub(super) struct Frame<'a, W> {
    sink: &'a mut W,
    as_json: bool,
    container: &'a ContainerLogs,
    file: &'a Log,
    first_offset: u64,
    offset: u64,
    /// The start of a character whose rest is in the next piece.
    held: Vec<u8>,
}

impl<'a, W: Write> Frame<'a, W> {
    pub(super) fn new(
        sink: &'a mut W,
        as_json: bool,
        container: &'a ContainerLogs,
        file: &'a Log,
        offset: u64,
    ) -> Self {
        Self { sink, as_json, container, file, first_offset: offset, offset, held: Vec::new() }
    }

    pub(super) fn begin(&mut self) -> io::Result<()> {
        if self.as_json {
            return Ok(());
        }
        let title = self.container.title();
        writeln!(self.sink, "{}", Escaped(&title))?;
        writeln!(self.sink, "LogAggregationType: {}", whereabouts(self.container))?;
        writeln!(self.sink, "{}", "=".repeat(length(&title)))?;
        writeln!(self.sink, "LogType:{}", Escaped(&self.file.name))?;
        writeln!(self.sink, "LogLastModifiedTime:{}", Escaped(&self.file.modified))?;
        writeln!(self.sink, "LogLength:{}", self.file.size_bytes)?;
        writeln!(self.sink, "LogContents:")
    }

    pub(super) fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        if !self.as_json {
            return self.sink.write_all(bytes);
        }
        self.held.extend_from_slice(bytes);
        let unfinished = self.held.utf8_chunks().last().map_or(0, |last| last.invalid().len());
        match self.held.len() - unfinished {
            0 => Ok(()),
            whole => self.record(whole),
        }
    }

    pub(super) fn end(&mut self) -> io::Result<()> {
        let end = format!("End of LogType:{}", Escaped(&self.file.name));
        let stars = "*".repeat(length(&end) + 50);
        if !self.as_json && self.container.is_archived() {
            write!(self.sink, "\n{end}\n{stars}\n\n")?;
        } else if !self.as_json {
            write!(self.sink, "{end}.")?;
            if self.container.is_running {
                let id = self.container.id;
                write!(self.sink, "This log file belongs to a running container ({id}) ")?;
                write!(self.sink, "and so may not be complete.")?;
            }
            write!(self.sink, "\n{stars}\n\n\n")?;
        } else if !self.held.is_empty() || self.offset == self.first_offset {
            self.record(self.held.len())?;
        }
        self.sink.flush()
    }

    fn record(&mut self, length: usize) -> io::Result<()> {
        let bytes = Vec::from_iter(self.held.drain(..length));
        let (container, offset) = (self.container, self.offset);
        self.offset += length as u64;
        self.sink.write_all(
            record(container.id, &container.node, &self.file.name, offset, &bytes).as_bytes(),
        )
    }
}

/// A piece of a file as a line of JSON.
pub(super) fn record(
    id: ContainerId,
    node: &NodeId,
    file: &str,
    offset: u64,
    bytes: &[u8],
) -> String {
    json::line(&json!({
        "container": id.to_string(),
        "node": node.to_string(),
        "file": file,
        "offset": offset,
        "text": String::from_utf8_lossy(bytes),
    }))
}

/// Apache's words for the two places.
fn whereabouts(container: &ContainerLogs) -> &'static str {
    if container.is_archived() { "AGGREGATED" } else { "LOCAL" }
}

pub(super) fn list_files(out: &mut Output, containers: &[ContainerLogs]) {
    out.json(|| containers.iter().map(to_json).collect());
    for container in containers {
        let title = container.title();
        out.line(&title);
        out.line("=".repeat(length(&title)));
        out.headings(
            WIDTHS,
            ["LogFile", "LogLength", "LastModificationTime", "LogAggregationType"],
        );
        out.line("=".repeat(2 * length(&title)));
        for file in &container.files {
            out.row(
                WIDTHS,
                [&file.name, &file.size_bytes, &file.modified, &whereabouts(container)],
            );
        }
    }
}

pub(super) fn list_containers(out: &mut Output, has_ended: bool, containers: &[ContainerLogs]) {
    out.json(|| containers.iter().map(to_json).collect());
    let state = if has_ended { "Completed" } else { "Running" };
    out.line(format_args!("Application State: {state}."));
    containers.iter().for_each(|container| out.line(container.title()));
}

fn to_json(container: &ContainerLogs) -> Value {
    let file = |file: &Log| json!({ "name": file.name, "size_bytes": file.size_bytes, "modified": file.modified });
    json!({
        "container": container.id.to_string(),
        "node": container.node.to_string(),
        "running": container.is_running,
        "aggregated": container.is_archived(),
        "files": Value::from_iter(container.files.iter().map(file)),
    })
}
