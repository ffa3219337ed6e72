//! The pages' scripts and styles, which are part of the binary.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use axum::extract::Path;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::response::IntoResponse;
use ironwool_model::Rule;

use crate::{Table, WebError};

macro_rules! embedded {
    ($($name:literal)+) => { &[$(($name, include_str!(concat!("../assets/", $name)))),+] };
}

const FILES: &[(&str, &str)] = embedded! {
    "icon.svg"
    "styles/base.css"
    "styles/controls.css"
    "styles/layout.css"
    "styles/tables.css"
    "styles/charts.css"
    "styles/logs.css"
    "scripts/address.js"
    "scripts/api.js"
    "scripts/dom.js"
    "scripts/format.js"
    "scripts/keys.js"
    "scripts/links.js"
    "scripts/live.js"
    "scripts/morph.js"
    "scripts/shell.js"
    "scripts/theme.js"
    "scripts/types.js"
    "scripts/logs/files.js"
    "scripts/logs/lines.js"
    "scripts/logs/rows.js"
    "scripts/logs/viewer.js"
    "scripts/pages/application.js"
    "scripts/pages/applications.js"
    "scripts/pages/archive.js"
    "scripts/pages/error.js"
    "scripts/pages/logs.js"
    "scripts/pages/node.js"
    "scripts/pages/nodes.js"
    "scripts/pages/overview.js"
    "scripts/pages/queues.js"
    "scripts/pages/worker.js"
    "scripts/parts/application-table.js"
    "scripts/parts/badges.js"
    "scripts/parts/chart.js"
    "scripts/parts/controls.js"
    "scripts/parts/kill.js"
    "scripts/parts/layout.js"
    "scripts/parts/meter.js"
    "scripts/parts/node-map.js"
    "scripts/parts/reasons.js"
    "scripts/parts/share-bar.js"
    "scripts/parts/table.js"
    "scripts/parts/timeline.js"
};

/// Part of every file's address, so that browsers may keep the files until an upgrade changes one.
static EDITION: LazyLock<String> = LazyLock::new(|| {
    let mut hasher = DefaultHasher::new();
    FILES.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
});

/// The route from which [`Page`](crate::Page)s load their files.
pub fn assets() -> Table {
    Table::new().get("/static/{edition}/{*name}", Rule::Public, file)
}

pub(crate) fn url(name: &str) -> String {
    format!("/static/{}/{name}", *EDITION)
}

pub(crate) fn styles() -> impl Iterator<Item = String> {
    FILES.iter().filter(|(name, _)| name.ends_with(".css")).map(|(name, _)| url(name))
}

async fn file(
    Path((edition, name)): Path<(String, String)>,
) -> Result<impl IntoResponse, WebError> {
    let found = FILES.iter().find(|(known, _)| *known == name);
    let (_, text) = found.ok_or_else(|| WebError::not_found(format!("There is no {name:?}")))?;
    let content_type = match name.rsplit('.').next() {
        Some("css") => "text/css;charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript;charset=utf-8",
    };
    let caching = if edition == *EDITION { "max-age=31536000, immutable" } else { "no-store" };
    Ok(([(CONTENT_TYPE, content_type), (CACHE_CONTROL, caching)], *text))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::path::PathBuf;

    use super::FILES;

    #[test]
    fn every_file_of_the_folder_is_in_the_binary() {
        let root = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("assets");
        let (mut unread, mut found) = (vec![root.clone()], BTreeSet::new());
        while let Some(path) = unread.pop() {
            match path.read_dir() {
                Ok(entries) => unread.extend(entries.map(|entry| entry.unwrap().path())),
                Err(_) => drop(found.insert(path)),
            }
        }
        assert_eq!(found, BTreeSet::from_iter(FILES.iter().map(|(name, _)| root.join(name))));
    }
}
