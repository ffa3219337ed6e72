//! Containers outlive a node that is killed, so a test that kills one must end them itself.

use std::path::Path;
use std::time::Duration;

/// Kills all that runs on this local folder of a node that is gone.
pub(crate) fn end_containers_on(disk: &Path) {
    let files = disk.join("nmPrivate").read_dir().into_iter().flatten().flatten();
    let records =
        files.map(|file| file.path()).filter(|it| it.extension() == Some("exit".as_ref()));
    ironwool_launcher::end_strays(records.collect(), Duration::from_secs(60));
}
