//! A command's stdout: Apache's lines, rows and reports, or else JSON. All text is escaped here.

use std::fmt::{Display, Write as _};
use std::io::{self, Write as _};

use anyhow::Context;
use ironwool_client::Error;
use ironwool_model::Escaped;
use serde_json::Value;

use super::outcome::{foreseen, unknown};
use super::{format, json};

/// Text for stdout. Under `--json` only [`Output::json`] prints anything; otherwise all but it.
pub(crate) struct Output {
    as_json: bool,
    pending: String,
}

impl Output {
    pub(crate) fn new(as_json: bool) -> Self {
        Self { as_json, pending: String::new() }
    }

    pub(super) fn is_json(&self) -> bool {
        self.as_json
    }

    pub(crate) fn json(&mut self, value: impl FnOnce() -> Value) {
        if self.as_json {
            self.pending += &json::line(&value());
        }
    }

    pub(crate) fn line(&mut self, text: impl Display) {
        self.push(format_args!("{}\n", Escaped(&text.to_string())));
    }

    pub(crate) fn indented(&mut self, tabs: usize, text: &str) {
        self.push(format_args!("{}{}\n", "\t".repeat(tabs), Escaped(text)));
    }

    /// Cells between tabs, each aligned to the right of its width.
    pub(crate) fn row<const N: usize>(&mut self, widths: [usize; N], cells: [&dyn Display; N]) {
        let cells = cells.iter().zip(widths).map(|(cell, width)| format::right(cell, width));
        self.push(format_args!("{}\n", Vec::from_iter(cells).join("\t")));
    }

    pub(crate) fn headings<const N: usize>(&mut self, widths: [usize; N], headings: [&str; N]) {
        self.row(widths, headings.each_ref().map(|heading| heading as &dyn Display));
    }

    /// Prints the sentence that scripts look for on stdout, and gives the error for stderr.
    pub(super) fn not_found(&mut self, what: &str, id: impl Display, why: &Error) -> anyhow::Error {
        self.line(format_args!("{what} with id '{id}' doesn't exist in RM or Timeline Server."));
        foreseen(unknown(id, why))
    }

    /// A line of a report.
    pub(super) fn field(&mut self, name: &str, value: impl Display) {
        self.fields(&[(name, &value)]);
    }

    /// A line of a report with several values.
    pub(super) fn fields(&mut self, fields: &[(&str, &dyn Display)]) {
        for (name, value) in fields {
            self.push(format_args!("\t{name} : {}", Escaped(&value.to_string())));
        }
        self.push("\n");
    }

    /// A further value of the field above.
    pub(super) fn continuation(&mut self, indent: usize, value: impl Display) {
        self.push(format_args!("\t{:indent$}{}\n", "", Escaped(&value.to_string())));
    }

    /// A field that keeps its lines and tabs, such as diagnostics with a stack trace.
    pub(super) fn paragraph(&mut self, name: &str, text: &str) {
        self.push(format_args!("\t{name} : "));
        for (index, line) in text.split('\n').enumerate() {
            let poses_as_field = line.starts_with('\t') && line.contains(" : ");
            let tab = if index > 0 && poses_as_field { "\\t" } else { "\t" };
            let parts = Vec::from_iter(line.split('\t').map(|part| Escaped(part).to_string()));
            self.push(format_args!("{}\n", parts.join(tab)));
        }
    }

    /// A reader that has gone is no fault: `-kill A B | head -1` must still kill B.
    pub(crate) fn flush(&mut self) -> anyhow::Result<()> {
        let mut stdout = io::stdout().lock();
        let text = std::mem::take(&mut self.pending);
        match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            outcome => outcome.context("cannot write to stdout"),
        }
    }

    fn push(&mut self, text: impl Display) {
        if !self.as_json {
            let _ = write!(self.pending, "{text}");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paragraph(text: &str) -> String {
        let mut output = Output::new(false);
        output.paragraph("Why", text);
        output.pending
    }

    #[test]
    fn a_stack_trace_keeps_its_lines_and_tabs() {
        let trace = "Boom\n\tat Main.run(Main.java:7)\n";
        assert_eq!(paragraph(trace), format!("\tWhy : {trace}\n"));
    }

    #[test]
    fn a_paragraph_can_neither_pose_as_a_field_nor_drive_the_terminal() {
        assert_eq!(
            paragraph("\u{1b}[2J\r\n\tState : FINISHED"),
            "\tWhy : \\u{1b}[2J\\r\n\\tState : FINISHED\n"
        );
    }
}
