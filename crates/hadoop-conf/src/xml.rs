//! A file's text as XML, or else the line and the key at which it stops being that.

use roxmltree::{Document, ParsingOptions};

use crate::error::Error;
use crate::source::Source;
use crate::value::trim;

/// It expands entities without a bound: ask [`crate::entities::expanded_bytes`] first.
pub(crate) fn parse(source: &Source) -> Result<Document<'_>, Error> {
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    Document::parse_with_options(&source.text, options).map_err(|error| malformed(source, &error))
}

fn malformed(source: &Source, error: &roxmltree::Error) -> Error {
    use roxmltree::Error::{NoRootNode, UnclosedRootNode, UnexpectedEndOfStream};
    let offset = match error {
        NoRootNode | UnclosedRootNode | UnexpectedEndOfStream => source.text.trim_end().len(),
        _ => offset_of(&source.text, error.pos()),
    };
    let advice = match error {
        roxmltree::Error::UnknownEntityReference(..) => {
            " (write & as &amp;, and read another file with xi:include, not as an entity)"
        }
        _ => "",
    };
    let fault = Error::new(source.origin_at(offset), format!("malformed XML: {error}{advice}"));
    Error { key: source.text.get(..offset).and_then(key_being_read), ..fault }
}

fn offset_of(text: &str, position: roxmltree::TextPos) -> usize {
    let rows = text.split_inclusive('\n').take((position.row as usize).saturating_sub(1));
    let row_start: usize = rows.map(str::len).sum();
    let row = text.get(row_start..).unwrap_or_default();
    let columns = row.chars().take((position.col as usize).saturating_sub(1));
    row_start + columns.map(char::len_utf8).sum::<usize>()
}

/// The name of the property that is still open at the end of `text`.
fn key_being_read(text: &str) -> Option<String> {
    let (_, property) = text.rsplit_once("<property")?;
    let (_, name) = property.split_once("<name>").filter(|_| !property.contains("</property>"))?;
    Some(trim(name.split_once('<')?.0).to_owned())
}
