//! Keys and values to a site file that Hadoop reads.

use std::fs;
use std::path::Path;

use crate::error::{Error, Origin};

/// Writes a site file with one property to a line. Readers will expand any `${…}` in a value,
/// since Hadoop has no escape for it.
pub fn write_site(
    path: &Path,
    properties: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
) -> Result<(), Error> {
    let origin = Origin::file(path);
    fs::write(path, to_xml(&origin, properties)?)
        .map_err(|error| Error::new(origin, format!("cannot be written: {error}")))
}

/// The text that [`write_site`] writes.
pub fn site_text(
    properties: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
) -> Result<String, Error> {
    to_xml(&Origin::Program, properties)
}

fn to_xml(
    origin: &Origin,
    properties: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
) -> Result<String, Error> {
    let fault = |message: String| Error::new(origin.clone(), message);
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<configuration>\n");
    for (key, value) in properties {
        let escaped = |text| {
            escape(text).map_err(|character| {
                fault(format!("XML cannot hold {character:?}")).with_key(key.as_ref())
            })
        };
        let (name, value) = (escaped(key.as_ref())?, escaped(value.as_ref())?);
        // Readers drop an empty element, but keep an empty attribute.
        xml += &if value.is_empty() {
            format!("  <property value=\"\"><name>{name}</name></property>\n")
        } else {
            format!("  <property><name>{name}</name><value>{value}</value></property>\n")
        };
    }
    Ok(xml + "</configuration>\n")
}

fn escape(text: &str) -> Result<String, char> {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '&' => escaped += "&amp;",
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '\t' | '\n' | '\r' => escaped += &format!("&#{};", u32::from(character)),
            ..' ' | '\u{fffe}' | '\u{ffff}' => return Err(character),
            _ => escaped.push(character),
        }
    }
    Ok(escaped)
}
