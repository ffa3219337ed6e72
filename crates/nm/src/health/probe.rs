//! One look at one folder: can it be written, and has it room? It blocks, perhaps for ever.

use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::Path;
use std::time::Duration;

use ironwool_settings::{DiskChecks, FreeSpace, Watermarks};
use rustix::io::Errno;

use super::Condition;
use crate::layout::make_folder;

const USUAL_FREE_MB: u64 = 1024;
const SAMPLE: &[u8] = b"Is this disk sound?\n";

/// `None` if the fault is not the disk's, but the daemon's own lack of memory or descriptors.
pub(super) fn probe(folder: &Path, checks: &DiskChecks, is_in_use: bool) -> Option<Condition> {
    let measure = || {
        write_sample(folder, checks.reads_back)?;
        io::Result::Ok(rustix::fs::statvfs(folder)?)
    };
    match measure() {
        Ok(space) => {
            let mb = |blocks: u64| blocks.saturating_mul(space.f_frsize) >> 20;
            let shortage = shortage(mb(space.f_bavail), mb(space.f_blocks), checks, is_in_use);
            Some(shortage.map_or(Condition::Sound, Condition::Full))
        }
        Err(error) => match (error.kind(), Errno::from_io_error(&error)) {
            (_, Some(Errno::MFILE | Errno::NFILE | Errno::NOMEM)) => None,
            (ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge, _) => {
                Some(Condition::Full(format!("it takes no new file: {error}")))
            }
            _ => Some(Condition::Failed(format!("it cannot be written: {error}"))),
        },
    }
}

pub(super) fn hung_for(timeout: Duration) -> Condition {
    let key = "ironwool.nodemanager.disk-health-checker.timeout-ms";
    Condition::Hung(format!("it has not answered for {timeout:?} ({key})"))
}

/// The file has no name, so not even a crash leaves it behind.
fn write_sample(folder: &Path, reads_back: bool) -> io::Result<()> {
    make_folder(folder, &[])?;
    let mut file = tempfile::tempfile_in(folder)?;
    file.write_all(SAMPLE)?;
    if reads_back {
        let mut read = Vec::new();
        file.sync_data()?;
        file.rewind()?;
        file.read_to_end(&mut read)?;
        if read != SAMPLE {
            return Err(io::Error::other("a file reads back differently"));
        }
    }
    Ok(())
}

fn shortage(free_mb: u64, total_mb: u64, checks: &DiskChecks, is_in_use: bool) -> Option<String> {
    // Some file systems tell no size.
    if total_mb == 0 {
        return None;
    }
    let used = 100.0 - 100.0 * free_mb as f64 / total_mb as f64;
    let most = checks.percentage.map(|marks| if is_in_use { marks.out } else { marks.back });
    if let Some(most) = most.filter(|most| used > *most) {
        return Some(format!("its disk is {used:.1}% full, and may be {most}%"));
    }
    let Watermarks { out, back } = match checks.free_space {
        FreeSpace::Any => return None,
        FreeSpace::Stated(marks) => marks,
        FreeSpace::Usual => {
            let out = USUAL_FREE_MB.min(total_mb / 20);
            Watermarks { out, back: 2 * out }
        }
    };
    let least = if is_in_use { out } else { back };
    (free_mb < least).then(|| format!("it has {free_mb} MiB free, and needs {least}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_disk_is_not_full_at_ninety_percent_and_one_that_is_out_needs_more_to_come_back() {
        let usual = DiskChecks {
            interval: Duration::MAX,
            timeout: Duration::MAX,
            reads_back: false,
            min_healthy_share: 0.25,
            free_space: FreeSpace::Usual,
            percentage: None,
        };
        let percentage = Some(Watermarks { out: 90.0, back: 80.0 });
        let by_percentage = DiskChecks { free_space: FreeSpace::Any, percentage, ..usual };
        for (free_mb, total_mb, checks, stays, returns) in [
            (40_000, 4_000_000, usual, true, true),
            (1500, 4_000_000, usual, true, false),
            (1000, 4_000_000, usual, false, false),
            (60, 512, usual, true, true),
            (0, 0, usual, true, true),
            (40_000, 4_000_000, by_percentage, false, false),
            (150, 1000, by_percentage, true, false),
        ] {
            let has_room = |is_in_use| shortage(free_mb, total_mb, &checks, is_in_use).is_none();
            assert_eq!(
                (has_room(true), has_room(false)),
                (stays, returns),
                "{free_mb} of {total_mb}"
            );
        }
    }
}
