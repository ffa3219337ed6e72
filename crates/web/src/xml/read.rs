//! Reads a body in XML, within bounds, into the types that read it in JSON.

use std::collections::BTreeMap;

use quick_xml::Reader;
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesRef, Event};
use serde::de::value::{Error, MapDeserializer, SeqDeserializer};
use serde::de::{Error as _, IntoDeserializer, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};

const MAX_DEPTH: usize = 32;
const MAX_ELEMENTS: usize = 100_000;

/// An element's content. Attributes and namespaces mean nothing in Apache's requests.
#[derive(Debug, Default)]
pub(crate) struct Element {
    text: String,
    children: BTreeMap<String, Repeated>,
    /// Set on the root alone.
    name: Option<String>,
}

/// The children that have one name.
#[derive(Debug, Default)]
struct Repeated(Vec<Element>);

impl Element {
    /// The root of a document.
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, String> {
        let text = str::from_utf8(bytes).map_err(|_| "it is not UTF-8")?;
        let mut reader = Reader::from_str(text.trim_start_matches('\u{feff}'));
        reader.config_mut().expand_empty_elements = true;
        let (mut open, mut current, mut count) = (Vec::new(), Self::default(), 0);
        loop {
            match reader.read_event().map_err(|error| error.to_string())? {
                Event::Start(_) if open.len() == MAX_DEPTH => {
                    return Err(format!("elements may nest {MAX_DEPTH} deep at most"));
                }
                Event::Start(_) if count == MAX_ELEMENTS => {
                    return Err(format!("it has more than {MAX_ELEMENTS} elements"));
                }
                Event::Start(_) => {
                    count += 1;
                    open.push(std::mem::take(&mut current));
                }
                Event::End(tag) => {
                    let parent = open.pop().ok_or("it closes an element that is not open")?;
                    let child = std::mem::replace(&mut current, parent);
                    let name = String::from_utf8_lossy(tag.local_name().as_ref()).into_owned();
                    current.children.entry(name).or_default().0.push(child);
                }
                Event::Text(text) => {
                    current.text += &text.xml10_content().map_err(|error| error.to_string())?;
                }
                Event::CData(text) => {
                    current.text += &text.xml10_content().map_err(|error| error.to_string())?;
                }
                Event::GeneralRef(reference) => current.text += &resolve(&reference)?,
                // It could declare entities that name files, or that expand without end.
                Event::DocType(_) => return Err("a DOCTYPE is not allowed".to_owned()),
                Event::Eof if open.is_empty() => return current.into_root(),
                Event::Eof => return Err("it ends inside an element".to_owned()),
                Event::Empty(_) | Event::Comment(_) | Event::Decl(_) | Event::PI(_) => {}
            }
        }
    }

    fn into_root(mut self) -> Result<Self, String> {
        let (name, Repeated(roots)) = self.children.pop_first().unwrap_or_default();
        match <[Self; 1]>::try_from(roots) {
            Ok([root]) if self.children.is_empty() && self.text.trim().is_empty() => {
                Ok(Self { name: Some(name), ..root })
            }
            _ => Err("it must be one element".to_owned()),
        }
    }
}

fn resolve(reference: &BytesRef<'_>) -> Result<String, String> {
    if let Some(character) = reference.resolve_char_ref().map_err(|error| error.to_string())? {
        return Ok(character.into());
    }
    let name = String::from_utf8_lossy(reference);
    let known = resolve_xml_entity(&name).map(str::to_owned);
    known.ok_or_else(|| format!("the entity {name:.40} is not known"))
}

/// Everything is text in XML, so the type that is wanted says how to read it.
macro_rules! parse_text {
    ($($method:ident => $visit:ident,)+) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            visitor.$visit(self.text.trim().parse().map_err(Error::custom)?)
        }
    )+};
}

impl<'de> Deserializer<'de> for Element {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.children.is_empty() {
            true => visitor.visit_string(self.text),
            false => self.deserialize_map(visitor),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if !self.text.trim().is_empty() {
            return Err(Error::custom("there is text where elements belong"));
        }
        visitor.visit_map(MapDeserializer::new(self.children.into_iter()))
    }

    /// A few documents name their root in JSON too.
    fn deserialize_struct<V: Visitor<'de>>(
        mut self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.name.take().filter(|root| fields == [root.as_str()]) {
            Some(root) => visitor.visit_map(MapDeserializer::new([(root, self)].into_iter())),
            None => self.deserialize_map(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    parse_text! {
        deserialize_bool => visit_bool,
        deserialize_i32 => visit_i32,
        deserialize_i64 => visit_i64,
        deserialize_u32 => visit_u32,
        deserialize_u64 => visit_u64,
    }

    forward_to_deserialize_any! {
        i8 i16 u8 u16 f32 f64 char str string bytes byte_buf unit unit_struct newtype_struct seq
        tuple tuple_struct enum identifier ignored_any
    }
}

impl Repeated {
    fn into_one(self) -> Result<Element, Error> {
        let one = <[Element; 1]>::try_from(self.0).map(|[one]| one);
        one.map_err(|_| Error::custom("it is given more than once"))
    }
}

macro_rules! forward_to_the_one {
    ($($method:ident)+) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            self.into_one()?.$method(visitor)
        }
    )+};
}

impl<'de> Deserializer<'de> for Repeated {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.0.len() {
            1 => self.into_one()?.deserialize_any(visitor),
            _ => self.deserialize_seq(visitor),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(SeqDeserializer::new(self.0.into_iter()))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_map(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_some(self)
    }

    forward_to_the_one! {
        deserialize_map deserialize_bool deserialize_i32 deserialize_i64 deserialize_u32
        deserialize_u64
    }

    forward_to_deserialize_any! {
        i8 i16 u8 u16 f32 f64 char str string bytes byte_buf unit unit_struct newtype_struct tuple
        tuple_struct enum identifier ignored_any
    }
}

impl IntoDeserializer<'_, Error> for Element {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl IntoDeserializer<'_, Error> for Repeated {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
