//! One site file, with all that it includes, to a list of properties. Like Hadoop, it goes by
//! the local names of elements, and finds a `property` at any depth.

use std::path::{Path, PathBuf};

use roxmltree::Node;

use crate::error::{Error, Origin};
use crate::source::{MAXIMUM_TEXT_BYTES, Source};
use crate::value::trim;
use crate::{entities, xml};

const MAXIMUM_INCLUDE_DEPTH: usize = 16;
const MAXIMUM_INCLUDES: usize = 256;

pub(crate) struct Property {
    pub(crate) name: String,
    /// An empty `<value>` is no value: it leaves the key as it was.
    pub(crate) value: Option<String>,
    pub(crate) is_final: bool,
    pub(crate) origin: Origin,
}

#[derive(Default)]
pub(crate) struct Contents {
    pub(crate) properties: Vec<Property>,
    pub(crate) warnings: Vec<Error>,
}

pub(crate) fn read(path: &Path) -> Result<Contents, Error> {
    let mut reader = Reader::default();
    reader.read_file(path)?;
    Ok(reader.contents)
}

#[derive(Default)]
struct Reader {
    contents: Contents,
    /// The files being read, outermost first.
    open_files: Vec<PathBuf>,
    includes: usize,
    text_bytes: usize,
}

impl Reader {
    fn read_file(&mut self, path: &Path) -> Result<(), Error> {
        let source = Source::read(path)?;
        self.text_bytes = self.text_bytes.saturating_add(entities::expanded_bytes(&source)?);
        if self.text_bytes > MAXIMUM_TEXT_BYTES {
            let message = format!(
                "with includes and entities expanded, the site file is over {} MiB",
                MAXIMUM_TEXT_BYTES >> 20
            );
            return Err(Error::new(Origin::file(path), message));
        }
        let document = xml::parse(&source)?;
        self.open_files.push(path.to_owned());
        self.walk(document.root_element(), &source)?;
        self.open_files.pop();
        Ok(())
    }

    fn walk(&mut self, root: Node, source: &Source) -> Result<(), Error> {
        let mut waiting = vec![root];
        while let Some(node) = waiting.pop() {
            let inside = match node.tag_name().name() {
                "include" => self.include(node, source)?,
                "property" => {
                    self.property(node, source);
                    Some(node)
                }
                _ => {
                    self.warn_of_strays(node, source);
                    Some(node)
                }
            };
            waiting.extend(inside.iter().flat_map(Node::children).filter(Node::is_element).rev());
        }
        Ok(())
    }

    /// Reads the included file, or gives the fallback to read in its place.
    fn include<'a, 'input>(
        &mut self,
        node: Node<'a, 'input>,
        source: &Source,
    ) -> Result<Option<Node<'a, 'input>>, Error> {
        let fault = |message: String| Error::new(source.origin(node), message);
        let reference =
            node.attribute("href").ok_or_else(|| fault("include has no href".into()))?;
        let path = local_path(reference).ok_or_else(|| {
            fault(format!("cannot include {reference:?}: only local files are read"))
        })?;
        let Some(path) = self.find(&path) else {
            return elements(node, "fallback").next().map(Some).ok_or_else(|| {
                fault(format!("the included {reference:?} does not exist and has no fallback"))
            });
        };
        let real_path = path.canonicalize().ok();
        if self.open_files.iter().any(|open| open.canonicalize().ok() == real_path) {
            return Err(fault(format!("{reference:?} includes itself")));
        }
        self.includes += 1;
        if self.open_files.len() > MAXIMUM_INCLUDE_DEPTH || self.includes > MAXIMUM_INCLUDES {
            return Err(fault(format!(
                "cannot include {reference:?}: a site file may include {MAXIMUM_INCLUDES} files, \
                 {MAXIMUM_INCLUDE_DEPTH} deep"
            )));
        }
        self.read_file(&path).map(|()| None)
    }

    /// Hadoop looks beside the outermost file; XInclude looks beside the including one.
    fn find(&self, path: &Path) -> Option<PathBuf> {
        let neighbours = self.open_files.first().into_iter().chain(self.open_files.last());
        neighbours
            .map(|neighbour| neighbour.with_file_name("").join(path))
            .find(|candidate| candidate.try_exists().unwrap_or(true))
    }

    fn property(&mut self, node: Node, source: &Source) {
        let field = |name| {
            let written = elements(node, name).map(text_of).rfind(|text| !text.is_empty());
            written.or_else(|| node.attribute(name).map(str::to_owned))
        };
        let origin = source.origin(elements(node, "name").last().unwrap_or(node));
        let value = field("value");
        let Some(name) = field("name").map(|name| trim(&name).to_owned()) else {
            if value.is_some() {
                let warning = Error::new(origin, "a property without a <name> is ignored");
                self.contents.warnings.push(warning);
            }
            return;
        };
        let finality = field("final").unwrap_or_default();
        let is_final = finality == "true";
        let doubt = if elements(node, "name").count() > 1 || elements(node, "value").count() > 1 {
            Some("a property holds one <name> and one <value>; only the last of each counts")
        } else if value.is_none() && !is_final && elements(node, "value").next().is_none() {
            Some("the property has no <value> and is ignored")
        } else if !is_final && trim(&finality).eq_ignore_ascii_case("true") {
            Some("the property is not final: that takes exactly <final>true</final>")
        } else {
            None
        };
        let warning = doubt.map(|doubt| Error::new(origin.clone(), doubt).with_key(&name));
        self.contents.warnings.extend(warning);
        self.contents.properties.push(Property { name, value, is_final, origin });
    }

    fn warn_of_strays(&mut self, parent: Node, source: &Source) {
        self.contents.warnings.extend(elements(parent, "name").map(|name| {
            Error::new(source.origin(name), "a <name> outside a <property> is ignored")
                .with_key(trim(&text_of(name)))
        }));
    }
}

/// The path that a reference names, or `None` if it is the URL of something remote.
fn local_path(reference: &str) -> Option<PathBuf> {
    let Some(url_path) = reference.strip_prefix("file:") else {
        return (!reference.contains("://")).then(|| reference.into());
    };
    let path = match url_path.strip_prefix("//") {
        Some(with_host) => Some(with_host.strip_prefix("localhost").unwrap_or(with_host))
            .filter(|path| path.starts_with('/'))?,
        None => url_path,
    };
    Some(percent_encoding::percent_decode_str(path).decode_utf8_lossy().as_ref().into())
}

fn elements<'a, 'input>(
    parent: Node<'a, 'input>,
    name: &str,
) -> impl DoubleEndedIterator<Item = Node<'a, 'input>> {
    parent.children().filter(move |child| child.is_element() && child.tag_name().name() == name)
}

/// A comment may split an element's text into several nodes.
fn text_of(element: Node) -> String {
    element.descendants().filter(Node::is_text).filter_map(|node| node.text()).collect()
}
