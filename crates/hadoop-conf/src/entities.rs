//! The entities that a file declares. The XML parser expands them without a bound on the text
//! that results, so that is worked out here before it starts.

use std::collections::BTreeMap;

use crate::error::{Error, Origin};
use crate::source::Source;

/// The parser refuses references that nest deeper than this.
const MAXIMUM_DEPTH: usize = 10;
const MAXIMUM_ENTITIES: usize = 256;
const OPENING: &str = "<!ENTITY";

/// No less than the size of the file with every reference expanded. What only looks like a
/// declaration, in a comment say, can raise the figure but never lower it.
pub(crate) fn expanded_bytes(source: &Source) -> Result<usize, Error> {
    let starts = Vec::from_iter(source.text.match_indices(OPENING).take(MAXIMUM_ENTITIES + 1));
    if starts.is_empty() {
        return Ok(source.text.len());
    } else if starts.len() > MAXIMUM_ENTITIES {
        let message = format!("it declares over {MAXIMUM_ENTITIES} entities");
        return Err(Error::new(Origin::file(&source.path), message));
    }
    let after = |(start, _): &(usize, _)| source.text.get(start + OPENING.len()..);
    let declared = Vec::from_iter(starts.iter().filter_map(after).filter_map(declaration));
    let mut sizes = BTreeMap::new();
    for _ in 0..MAXIMUM_DEPTH {
        let mut deeper = BTreeMap::new();
        for (name, text) in &declared {
            let size: &mut usize = deeper.entry(*name).or_default();
            *size = size_of(text, &sizes).max(*size);
        }
        sizes = deeper;
    }
    Ok(size_of(&source.text, &sizes))
}

/// The name and the text in what follows `<!ENTITY`.
fn declaration(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start().trim_start_matches('%').trim_start();
    let (name, rest) = text.split_once(char::is_whitespace)?;
    let rest = rest.trim_start();
    let quote = rest.chars().next().filter(|first| matches!(first, '"' | '\''))?;
    Some((name, rest.strip_prefix(quote)?.split_once(quote)?.0))
}

fn size_of(text: &str, entity_sizes: &BTreeMap<&str, usize>) -> usize {
    let references = text.split('&').skip(1).filter_map(|after| after.split_once(';'));
    references
        .filter_map(|(name, _)| entity_sizes.get(name))
        .fold(text.len(), |sum, size| sum.saturating_add(*size))
}
