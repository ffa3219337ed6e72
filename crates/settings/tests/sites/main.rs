//! From a site's files to what each daemon and client is told.

mod addresses;
mod capacities;
mod effective;
mod failover;
mod fair;
mod findings;
mod mappings;
mod node;
mod queues;
mod resources;
mod review;
mod security;
mod services;

use std::fs;

use ironwool_settings::{Error, Site, write_site};
use tempfile::TempDir;

/// A site that the program has set. Each line of `text` is `key=value`.
fn site(text: &str) -> Site {
    pairs(text).fold(Site::empty(), |site, (key, value)| site.with(key, value))
}

fn pairs(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.lines().filter_map(|line| line.trim_start().split_once('='))
}

/// A folder of site files. The first key of each is on line 3.
struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        for (name, text) in files {
            write_site(&folder.0.path().join(name), pairs(text)).unwrap();
        }
        folder
    }

    fn write(&self, name: &str, text: &str) -> String {
        let path = self.0.path().join(name);
        fs::write(&path, text).unwrap();
        path.display().to_string()
    }

    fn site(&self) -> Site {
        Site::load(self.0.path()).unwrap()
    }

    fn printed(&self, error: &Error) -> String {
        error.to_string().replace(&format!("{}/", self.0.path().display()), "")
    }
}

#[track_caller]
fn assert_mentions(text: impl ToString, parts: &[&str]) {
    let text = text.to_string();
    assert!(parts.iter().all(|part| text.contains(part)), "{text:?} lacks one of {parts:?}");
}
