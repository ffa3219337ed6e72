//! How the files of `run` and `shell` reach the nodes.

use crate::kinds::{Folders, MILLISECONDS, Period, Size, Text};

keys! {
    /// Where `run` and `shell` put their files for the nodes: `auto`, `resourcemanager`, `none`, or
    /// the URL of a folder. See [Files](files.md).
    const PLACE: Text = Text, "ironwool.client.staging" => "auto";
    /// The local folder on whose disk the ResourceManager keeps staged files.
    const FOLDER: Folders = Folders, "ironwool.resourcemanager.staging.dir" => "${hadoop.tmp.dir}";
    /// The most that it keeps in all. With 0 it has no staging area.
    const MAX_BYTES: Size = Size, "ironwool.resourcemanager.staging.max-size" => "8g";
    /// The largest file that it takes.
    const MAX_FILE_BYTES: Size = Size, "ironwool.resourcemanager.staging.max-file-size" => "1g";
    /// A staged file that nobody has asked for in this time is deleted.
    const EXPIRY: Period = Period(MILLISECONDS),
        "ironwool.resourcemanager.staging.expiry-ms" => "3600000";
}
