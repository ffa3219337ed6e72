//! An XML file that is not a list of properties, such as `fair-scheduler.xml`, as a tree.

use std::collections::BTreeMap;
use std::path::Path;

use roxmltree::Node;

use crate::error::{Error, Origin};
use crate::source::{MAXIMUM_TEXT_BYTES, Source};
use crate::{entities, xml};

const MAXIMUM_DEPTH: usize = 64;

/// An element, with all that is inside it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Element {
    /// Its name, without a namespace.
    pub name: String,
    /// Its attributes.
    pub attributes: BTreeMap<String, String>,
    /// The text right inside it, without comments.
    pub text: String,
    /// The elements right inside it.
    pub children: Vec<Element>,
    /// Where it starts.
    pub origin: Origin,
}

impl Element {
    /// The outermost element of a file, which is read as site files are but includes no others.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let source = Source::read(path)?;
        if entities::expanded_bytes(&source)? > MAXIMUM_TEXT_BYTES {
            let message =
                format!("with entities expanded, it is over {} MiB", MAXIMUM_TEXT_BYTES >> 20);
            return Err(Error::new(Origin::file(path), message));
        }
        let document = xml::parse(&source)?;
        Self::of(document.root_element(), &source, 0)
    }

    fn of(node: Node, source: &Source, depth: usize) -> Result<Self, Error> {
        if depth == MAXIMUM_DEPTH {
            let message = format!("elements may nest {MAXIMUM_DEPTH} deep at most");
            return Err(Error::new(source.origin(node), message));
        }
        let attributes = node.attributes().map(|it| (it.name().to_owned(), it.value().to_owned()));
        let children = node.children().filter(Node::is_element);
        Ok(Self {
            name: node.tag_name().name().to_owned(),
            attributes: attributes.collect(),
            text: node.children().filter(Node::is_text).filter_map(|text| text.text()).collect(),
            children: children
                .map(|child| Self::of(child, source, depth + 1))
                .collect::<Result<_, _>>()?,
            origin: source.origin(node),
        })
    }
}
