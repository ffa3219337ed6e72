//! Jobs planned and staged in a temporary folder, and jobs followed on a real ResourceManager whose
//! masters and history server are mocks.

mod asking;
mod mocks;
mod splitting;
mod staging;
mod streaming;

use std::fs;
use std::path::PathBuf;

use ironwool_settings::{Site, write_site};
use tempfile::TempDir;

use crate::JobConf;
use crate::conf::{INPUT, OUTPUT, STAGING, WORKING_FOLDER};
use crate::files::Files;

/// A folder that is the site, and the job's working folder. The job reads `in` and writes `out`.
struct Workplace {
    folder: TempDir,
}

impl Workplace {
    fn new() -> Self {
        let place = Self { folder: tempfile::Builder::new().prefix("job").tempdir().unwrap() };
        fs::create_dir(place.path("in")).unwrap();
        place
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn text(&self, name: &str) -> String {
        self.path(name).to_str().unwrap().to_owned()
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self
    }

    fn write_site(&self, name: &str, keys: &[(&str, &str)]) {
        write_site(&self.path(name), keys.iter().copied()).unwrap();
    }

    fn conf(&self, keys: &[(&str, &str)]) -> JobConf {
        let mut conf = JobConf::new(Site::load(self.folder.path()).unwrap()).unwrap();
        let (here, staging) = (self.text(""), self.text("staging"));
        let usual = [(WORKING_FOLDER, &*here), (STAGING, &staging), (INPUT, "in"), (OUTPUT, "out")];
        usual.iter().chain(keys).for_each(|(key, value)| conf.set(key, value));
        conf
    }
}

fn files_of(conf: &JobConf) -> Files {
    Files::new(conf, "alice").unwrap()
}

#[track_caller]
fn assert_refused<T>(outcome: crate::Result<T>, parts: &[&str]) {
    let message = outcome.err().expect("a refusal").to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} are not all in: {message}");
}
