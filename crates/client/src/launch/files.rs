//! Describes local files for a node to fetch.

use std::path::Path;

use ironwool_model::{LocalResource, ResourceKind, Url, Visibility};

use crate::{Error, Result};

/// Describes a file or folder that every node sees at the same path, with its present size and
/// time. The fetch fails if it changes afterwards.
pub fn local_resource(
    path: impl AsRef<Path>,
    kind: ResourceKind,
    visibility: Visibility,
) -> Result<LocalResource> {
    let path = path.as_ref();
    let failed = |cause| Error::file(path, cause);
    let metadata = path.metadata().map_err(failed)?;
    // A link keeps its own name, since a node unpacks an archive by its suffix.
    let absolute = match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => {
            Path::new(".").join(folder).canonicalize().map(|f| f.join(name))
        }
        _ => path.canonicalize(),
    };
    let absolute = absolute.map_err(failed)?.into_os_string().into_string().map_err(|path| {
        Error::Invalid(format!("{path:?} cannot be sent to a node: the path is not UTF-8"))
    })?;
    Ok(LocalResource {
        url: Url::file(absolute),
        size: metadata.len().try_into().unwrap_or(-1),
        modified: metadata.modified().map_err(failed)?.into(),
        kind,
        visibility,
        ..LocalResource::default()
    })
}

/// A node writes a link's name and its source's name into a script between double quotes, and
/// the link's folder with no quotes at all.
pub(super) fn check_names(link: &str, resource: &LocalResource) -> Result<()> {
    let refuse = |name: &str, why: &str| {
        Err(Error::Invalid(format!("a node cannot link a file named {name:?}: {why}")))
    };
    if link.split('/').any(|part| ["", ".", ".."].contains(&part)) {
        return refuse(link, "the name must be a relative path without `.` or `..`");
    }
    let source = resource.url.path.rsplit('/').next().unwrap_or_default();
    for name in [link, source] {
        if name.contains(|c: char| c.is_control() || "$`\"\\".contains(c)) {
            return refuse(name, "it holds $, `, \", \\ or a control character");
        }
    }
    let folder = link.rsplit_once('/').map_or("", |(folder, _)| folder);
    let is_plain = |c: char| c.is_alphanumeric() || "%+,-./=@_".contains(c);
    if folder.starts_with('-') || !folder.chars().all(is_plain) {
        return refuse(link, "its folder's name holds a space or a shell's special character");
    }
    Ok(())
}
