//! Site files as people write them, and as they mistype them.

mod encodings;
mod includes;
mod properties;
mod references;
mod spellings;
mod writing;

use std::fs;

use ironwool_hadoop_conf::{Configuration, Error, Variables};
use tempfile::TempDir;

/// A folder of files, and the configuration that has been loaded from them.
struct Folder {
    folder: TempDir,
    configuration: Configuration,
}

impl Folder {
    fn new() -> Self {
        let map = |pairs: &[(&str, &str)]| {
            pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
        };
        let variables = Variables {
            environment: map(&[("FULL", "full"), ("EMPTY", "")]),
            properties: map(&[("user.name", "alice")]),
        };
        let configuration = Configuration::new(variables, &[("old", "new")]);
        Self { folder: TempDir::new().unwrap(), configuration }
    }

    /// A folder with `site.xml` loaded, whose `<configuration>` holds `body`.
    fn with(body: &str) -> Self {
        let mut folder = Self::new();
        folder.load("site.xml", site(body)).unwrap();
        folder
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    fn load(&mut self, name: &str, contents: impl AsRef<[u8]>) -> Result<(), String> {
        self.write(name, contents);
        let outcome = self.configuration.load(&self.folder.path().join(name));
        outcome.map_err(|error| self.printed(&error))
    }

    fn printed(&self, text: &impl ToString) -> String {
        text.to_string().replace(&format!("{}/", self.folder.path().display()), "")
    }

    fn get(&self, key: &str) -> Option<String> {
        self.configuration.get(key).unwrap().map(|value| value.text().to_owned())
    }

    fn origin(&self, key: &str) -> String {
        self.printed(self.configuration.get(key).unwrap().unwrap().origin())
    }

    fn warnings(&self) -> Vec<String> {
        self.configuration.warnings().iter().map(|warning: &Error| self.printed(warning)).collect()
    }
}

fn site(body: &str) -> String {
    format!("<configuration xmlns:xi='http://www.w3.org/2001/XInclude'>{body}</configuration>")
}

/// One line.
fn property(name: &str, value: &str) -> String {
    format!("<property><name>{name}</name><value>{value}</value></property>\n")
}

#[track_caller]
fn assert_fails(outcome: Result<(), String>, start: &str) {
    let error = outcome.unwrap_err();
    assert!(error.starts_with(start), "{error}");
}
