//! Puts a node's file into an application's folder. It gets its name only once it is whole.

use std::io::{self, BufWriter, IntoInnerError};
use std::path::{Path, PathBuf};

use ironwool_hadoop_fs::tfile::{self, Compression};
use ironwool_hadoop_fs::{Create, FileSystem, Writer};
use ironwool_model::{ApplicationId, ContainerId, NodeId};

use crate::layout::{UNFINISHED, if_present};
use crate::records::encode;
use crate::{BundleName, ContainerRecord, Layout, Ownership, StoredBundle};

const PARENT_MODE: u32 = 0o755;
const ROOT_MODE: u32 = 0o1777;
/// The group, which HDFS hands down from the root, is how the JobHistory server gets in.
const FOLDER_MODE: u32 = 0o770;
const FILE_MODE: u32 = 0o640;
const BUFFER_BYTES: usize = 256 << 10;

/// Makes the folder in which every user gets one, unless it exists. Gives what is amiss with it.
pub fn make_root(
    files: &FileSystem,
    root: &Path,
    group: Option<&str>,
) -> io::Result<Option<String>> {
    if let Some(status) = if_present(files.status(root))? {
        let (url, mode) = (files.url(root), status.mode);
        let advice = "so some users' logs may not get there";
        return Ok((mode != ROOT_MODE)
            .then(|| format!("{url} has mode {mode:o}, not {ROOT_MODE:o}, {advice}")));
    }
    root.parent().map_or(Ok(()), |parent| files.make_folders(parent, PARENT_MODE))?;
    files.make_folders(root, ROOT_MODE)?;
    // HDFS makes no folder with the sticky bit.
    files.set_mode(root, ROOT_MODE)?;
    Ok(group.and_then(|_| files.set_owner(root, None, group).err()).map(|error| error.to_string()))
}

/// A node's file, while it is written.
pub struct Upload<'a> {
    files: &'a FileSystem,
    node: NodeId,
    folder: PathBuf,
    unfinished: PathBuf,
    out: tfile::Writer<BufWriter<Writer>>,
}

impl<'a> Upload<'a> {
    /// Makes the folders below the root, which must exist, and replaces any unfinished file of
    /// this node.
    pub fn begin(
        files: &'a FileSystem,
        layout: &Layout,
        application: ApplicationId,
        node: &NodeId,
        ownership: &Ownership,
        compression: Compression,
    ) -> io::Result<Self> {
        let folder = layout.folder(&ownership.user, application);
        // A root that this user made would shut out all others.
        files.status(&layout.root)?;
        let below_root = Vec::from_iter(folder.ancestors().take_while(|step| *step != layout.root));
        below_root.iter().rev().try_for_each(|step| files.make_folders(step, FOLDER_MODE))?;

        let name = BundleName { node: node.clone(), uploaded_ms: None };
        let unfinished = folder.join(format!("{name}{UNFINISHED}"));
        let how = Create { mode: FILE_MODE, replication: None, overwrite: true };
        let file = BufWriter::with_capacity(BUFFER_BYTES, files.create(&unfinished, how)?);
        let mut out = tfile::Writer::new(file, compression)?;
        ownership.write(&mut out)?;
        Ok(Self { files, node: name.node, folder, unfinished, out })
    }

    /// Adds the logs that `fill` gives as one container's.
    pub fn add_container(
        &mut self,
        id: ContainerId,
        fill: impl FnOnce(&mut ContainerRecord<'_>) -> io::Result<()>,
    ) -> io::Result<()> {
        self.out.append(&encode(&id.to_string())?, |value| fill(&mut ContainerRecord(value)))
    }

    /// Closes the file and names it, with the time if `always_dated` or if the node has an earlier
    /// file there. Gives the node's files, oldest first.
    pub fn finish(self, always_dated: bool, now_ms: i64) -> io::Result<Vec<PathBuf>> {
        let Self { files, node, folder, unfinished, out } = self;
        out.finish()?.into_inner().map_err(IntoInnerError::into_error)?.finish()?;
        let mut name = BundleName { node, uploaded_ms: None };
        let (mut earlier, _) = StoredBundle::list(files, &folder)?;
        earlier.retain(|bundle| {
            BundleName { uploaded_ms: None, ..bundle.name.clone() }.to_string() == name.to_string()
        });
        if always_dated || !earlier.is_empty() {
            // The names keep their order even if the clock is set back.
            let latest_ms = earlier.last().and_then(|bundle| bundle.name.uploaded_ms).unwrap_or(0);
            name.uploaded_ms = Some(now_ms.max(latest_ms.saturating_add(1)));
        }
        let path = folder.join(name.to_string());
        files.rename(unfinished, &path)?;
        Ok(earlier.into_iter().map(|bundle| bundle.path).chain([path]).collect())
    }
}
