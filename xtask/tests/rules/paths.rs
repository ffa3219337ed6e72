//! The pages for contributors send them to files, which must still be there.

use crate::{assert_none, code_in, read, root};

/// A path may leave out `crates/`. One that begins with a slash is a web server's.
fn missing(page: &str) -> Vec<String> {
    let is_path =
        |code: &&str| code.find('/').is_some_and(|at| at > 0) && !code.contains([' ', '*']);
    let exists =
        |path: &str| root().join(path).exists() || root().join("crates").join(path).exists();
    let paths = code_in(page).filter(is_path);
    paths.filter(|path| !exists(path)).map(|path| format!("there is no {path}")).collect()
}

#[test]
fn the_files_that_the_pages_name_exist() {
    for page in ["ARCHITECTURE.md", "CONTRIBUTING.md"].map(read) {
        assert!(!page.is_empty());
        assert_none(&missing(&page));
    }
}

#[test]
fn a_file_that_has_moved_is_found() {
    let page = "`rm/src/lib.rs` or `.ci/run`, and/or `rm/src/gone.rs`";
    assert_eq!(missing(page), ["there is no rm/src/gone.rs"]);
}
