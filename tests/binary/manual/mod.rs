//! The manual, held against the product: its commands run, its links lead somewhere, and the tests
//! that it names exist.

mod links;
mod named_tests;
mod sessions;

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser};

fn in_checkout(path: impl AsRef<Path>) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn markdown(path: impl AsRef<Path>) -> Vec<Event<'static>> {
    let text = fs::read_to_string(in_checkout(path)).unwrap();
    Parser::new_ext(&text, Options::ENABLE_TABLES).map(Event::into_static).collect()
}
