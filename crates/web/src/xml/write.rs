//! Rewrites JSON as XML, in one pass.

use std::fmt::{self, Write};

use serde::Deserializer;
use serde::de::{DeserializeSeed, Error, MapAccess, SeqAccess, Visitor};

const SCHEMA_INSTANCE: &str = "http://www.w3.org/2001/XMLSchema-instance";

/// What a reply's JSON does not say of its XML.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Outline {
    /// The element around the document. Without one, the document's one key is the root.
    pub(crate) root: Option<&'static str>,
    /// The key `type` names a Java subclass, and becomes the attribute `xsi:type`.
    pub(crate) has_subclasses: bool,
}

impl Outline {
    pub(crate) fn under(root: &'static str) -> Self {
        Self { root: Some(root), has_subclasses: false }
    }

    pub(super) fn write(self, json: &[u8], xml: &mut String) -> serde_json::Result<()> {
        let element = Value { name: self.root, has_subclasses: self.has_subclasses, xml };
        element.deserialize(&mut serde_json::Deserializer::from_slice(json))
    }
}

/// Writes the next value as an element. Without a name, only its content is written.
struct Value<'a> {
    name: Option<&'a str>,
    has_subclasses: bool,
    xml: &'a mut String,
}

impl Value<'_> {
    fn tag(&mut self, opening: &str) {
        if let Some(name) = self.name {
            self.xml.extend([opening, name, ">"]);
        }
    }

    fn leaf<E: Error>(mut self, text: fmt::Arguments<'_>) -> Result<(), E> {
        self.tag("<");
        self.xml.write_fmt(text).map_err(E::custom)?;
        self.tag("</");
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Value<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Value<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        self.leaf(format_args!(""))
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<(), E> {
        self.leaf(format_args!("{value}"))
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<(), E> {
        self.leaf(format_args!("{number}"))
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<(), E> {
        self.leaf(format_args!("{number}"))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<(), E> {
        self.leaf(format_args!("{number:?}"))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        self.leaf(format_args!("{}", Escaped(text)))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let Self { name, has_subclasses, xml } = self;
        while items.next_element_seed(Value { name, has_subclasses, xml: &mut *xml })?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<(), A::Error> {
        self.tag("<");
        let (end_of_tag, has_subclasses) = (self.xml.len().saturating_sub(1), self.has_subclasses);
        while let Some(key) = fields.next_key::<String>()? {
            let xml = &mut *self.xml;
            if has_subclasses && key == "type" && self.name.is_some() {
                let class = Escaped(fields.next_value()?);
                let attributes = format!(r#" xmlns:xsi="{SCHEMA_INSTANCE}" xsi:type="{class}""#);
                xml.insert_str(end_of_tag, &attributes);
            } else if is_name(&key) {
                fields.next_value_seed(Value { name: Some(&key), has_subclasses, xml })?;
            } else {
                // A map's key, such as the resource type `yarn.io/gpu`.
                write!(xml, "<entry><key>{}</key>", Escaped(&key)).map_err(Error::custom)?;
                fields.next_value_seed(Value { name: Some("value"), has_subclasses, xml })?;
                self.xml.push_str("</entry>");
            }
        }
        self.tag("</");
        Ok(())
    }
}

fn is_name(key: &str) -> bool {
    key.starts_with(|first: char| first.is_ascii_alphabetic())
        && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

/// Text as character data. XML has no way to write most control characters, so they are replaced.
struct Escaped<'a>(&'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '&' => f.write_str("&amp;"),
            '\r' => f.write_str("&#13;"),
            '\t' | '\n' => f.write_char(character),
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => f.write_char(char::REPLACEMENT_CHARACTER),
            _ => f.write_char(character),
        })
    }
}
