//! The entities that a file declares. The XML parser expands them, but it neither opens files
//! nor bounds the text that results, so both happen here before it starts.

use std::collections::BTreeMap;

use crate::error::{Error, Origin};
use crate::source::{MAXIMUM_TEXT_BYTES, Source, local_path};

/// The parser refuses references that nest deeper than this.
const MAXIMUM_DEPTH: usize = 10;
const MAXIMUM_ENTITIES: usize = 256;

pub(crate) struct Entities {
    /// The external entities, by the reference that declares them. One that cannot be read is a
    /// fault only if the parser asks for it: the declaration may stand in a comment.
    files: BTreeMap<String, Result<Source, Error>>,
    /// No less than the size of the file with every reference expanded.
    pub(crate) expanded_bytes: usize,
}

enum Definition<'a> {
    Text(&'a str),
    File(&'a str),
}

impl Entities {
    pub(crate) fn declared_in(source: &Source) -> Result<Self, Error> {
        let declared = declarations(source)?;
        let mut entities = Self { files: BTreeMap::new(), expanded_bytes: source.text.len() };
        if declared.is_empty() {
            return Ok(entities);
        }
        for (_, definition) in &declared {
            if let Definition::File(reference) = definition {
                entities.read_file(source, reference)?;
            }
        }
        let texts: Vec<_> = declared
            .iter()
            .filter_map(|(name, definition)| match definition {
                Definition::Text(text) => Some((*name, *text)),
                Definition::File(reference) => Some((*name, entities.text_of(reference).ok()?)),
            })
            .collect();
        entities.expanded_bytes = expanded_bytes(&source.text, &texts);
        Ok(entities)
    }

    fn read_file(&mut self, declaring: &Source, reference: &str) -> Result<(), Error> {
        let fault = |message: String| Error::new(Origin::file(&declaring.path), message);
        let file = match local_path(reference) {
            Some(path) => Source::read(&declaring.path.with_file_name("").join(path)),
            None => Err(fault(format!("{reference:?} is not a local file"))),
        };
        self.files.insert(reference.to_owned(), file);
        let bytes: usize = self.sources().map(|source| source.text.len()).sum();
        if bytes > MAXIMUM_TEXT_BYTES {
            let mebibytes = MAXIMUM_TEXT_BYTES >> 20;
            return Err(fault(format!("its entities amount to over {mebibytes} MiB")));
        }
        Ok(())
    }

    pub(crate) fn text_of(&self, reference: &str) -> Result<&str, String> {
        match self.files.get(reference) {
            Some(Ok(source)) => Ok(&source.text),
            Some(Err(error)) => Err(error.to_string()),
            None => Err(format!("{reference:?} cannot be read as an entity")),
        }
    }

    pub(crate) fn sources(&self) -> impl Iterator<Item = &Source> {
        self.files.values().flatten()
    }
}

fn declarations(source: &Source) -> Result<Vec<(&str, Definition<'_>)>, Error> {
    const OPENING: &str = "<!ENTITY";
    let starts: Vec<_> = source.text.match_indices(OPENING).take(MAXIMUM_ENTITIES + 1).collect();
    if starts.len() > MAXIMUM_ENTITIES {
        let message = format!("it declares over {MAXIMUM_ENTITIES} entities");
        return Err(Error::new(Origin::file(&source.path), message));
    }
    let after = |start: usize| source.text.get(start + OPENING.len()..);
    Ok(starts.iter().filter_map(|(start, _)| declaration(after(*start)?)).collect())
}

/// Reads what follows `<!ENTITY`.
fn declaration(text: &str) -> Option<(&str, Definition<'_>)> {
    let text = text.trim_start().trim_start_matches('%').trim_start();
    let (name, rest) = text.split_once(char::is_whitespace)?;
    let rest = rest.trim_start();
    let definition = if let Some(rest) = rest.strip_prefix("SYSTEM") {
        Definition::File(quoted(rest)?.0)
    } else if let Some(rest) = rest.strip_prefix("PUBLIC") {
        Definition::File(quoted(quoted(rest)?.1)?.0)
    } else {
        Definition::Text(quoted(rest)?.0)
    };
    Some((name, definition))
}

/// The quoted text at the start, and what follows it.
fn quoted(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start();
    let quote = text.chars().next().filter(|first| matches!(first, '"' | '\''))?;
    text.strip_prefix(quote)?.split_once(quote)
}

fn expanded_bytes(document: &str, texts: &[(&str, &str)]) -> usize {
    let size_of = |text: &str, sizes: &BTreeMap<&str, usize>| {
        let names = text.split('&').skip(1).filter_map(|after| after.split_once(';'));
        names
            .filter_map(|(name, _)| sizes.get(name))
            .fold(text.len(), |sum, size| sum.saturating_add(*size))
    };
    let mut sizes = BTreeMap::new();
    for _ in 0..MAXIMUM_DEPTH {
        let mut deeper = BTreeMap::new();
        for (name, text) in texts {
            let size: &mut usize = deeper.entry(*name).or_default();
            *size = size_of(text, &sizes).max(*size);
        }
        sizes = deeper;
    }
    size_of(document, &sizes)
}
