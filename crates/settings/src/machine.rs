//! The facts about this machine that some defaults depend on.

use std::collections::BTreeSet;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::{env, fs, thread};

pub(crate) fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// The machine's memory, or the limit of this process's cgroup where that is less.
pub(crate) fn memory_mb() -> i64 {
    let system = rustix::system::sysinfo();
    let bytes = i128::from(system.totalram) * i128::from(system.mem_unit);
    let memberships = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limit = cgroup_memory_bytes("/sys/fs/cgroup".as_ref(), &memberships);
    i64::try_from(bytes.min(limit.unwrap_or(bytes)) >> 20).unwrap_or(i64::MAX)
}

/// The lowest limit on the way to the top. In a Docker container only the top may exist.
fn cgroup_memory_bytes(mounts: &Path, memberships: &str) -> Option<i128> {
    let lowest = |line: &str| {
        let (controllers, path) = line.split_once(':')?.1.split_once(":/")?;
        let file = match controllers {
            "" => "memory.max",
            _ if controllers.split(',').any(|name| name == "memory") => "memory.limit_in_bytes",
            _ => return None,
        };
        let limit = |cgroup: &Path| {
            let text = fs::read_to_string(mounts.join(controllers).join(cgroup).join(file));
            text.ok()?.trim().parse::<i128>().ok()
        };
        Path::new(path).ancestors().filter_map(limit).min()
    };
    memberships.lines().filter_map(lowest).min()
}

/// The hardware threads that this process may use, by its affinity and its cgroup's quota.
pub(crate) fn threads() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

/// The physical cores, or the threads where those are fewer or the kernel does not tell.
pub(crate) fn cores() -> usize {
    let processors = fs::read_dir("/sys/devices/system/cpu").into_iter().flatten().flatten();
    let cores: BTreeSet<_> = processors
        .filter_map(|cpu| fs::read(cpu.path().join("topology/thread_siblings_list")).ok())
        .collect();
    if cores.is_empty() { threads() } else { cores.len().min(threads()) }
}

/// The feature version of the Java in `java_home`, or else of the first on `search_path`. It is
/// read from the `release` file, since starting a JVM takes longer than starting a node.
pub(crate) fn java_version(java_home: Option<&str>, search_path: Option<&str>) -> Option<u32> {
    let home = java_home.map(PathBuf::from).or_else(|| {
        let mut folders = env::split_paths(search_path?);
        let program = folders.find_map(|folder| folder.join("java").canonicalize().ok())?;
        program.ancestors().nth(2).map(Path::to_owned)
    })?;
    let release = fs::read_to_string(home.join("release")).ok()?;
    let version = release.lines().find_map(|line| line.strip_prefix("JAVA_VERSION=\""))?;
    let version = version.strip_prefix("1.").unwrap_or(version);
    version.split(|character: char| !character.is_ascii_digit()).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_at_or_above_the_cgroup_binds() {
        let mounts = tempfile::tempdir().unwrap();
        for (file, limit) in [
            ("a/b/memory.max", "max"),
            ("a/memory.max", "700"),
            ("memory/memory.limit_in_bytes", "900"),
        ] {
            let path = mounts.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{limit}\n")).unwrap();
        }
        let limits = ["0::/a/b", "3:cpu:/a\n4:memory:/docker/1", "0::/"];
        assert_eq!(
            limits.map(|own| cgroup_memory_bytes(mounts.path(), own)),
            [Some(700), Some(900), None]
        );
    }

    #[test]
    fn the_java_version_comes_from_java_home_or_else_from_the_path() {
        let folder = tempfile::tempdir().unwrap();
        let jdk = |name: &str, version: &str| {
            let home = folder.path().join(name);
            fs::create_dir_all(home.join("bin")).unwrap();
            fs::write(home.join("bin/java"), "").unwrap();
            fs::write(home.join("release"), format!("A=\"b\"\nJAVA_VERSION=\"{version}\"\n"))
                .unwrap();
            home.display().to_string()
        };
        let (old, new) = (jdk("old", "1.8.0_392"), jdk("new", "17.0.9"));
        std::os::unix::fs::symlink(format!("{new}/bin/java"), folder.path().join("java")).unwrap();
        let search_path = format!("{old}:{}", folder.path().display());
        assert_eq!(java_version(Some(&old), Some(&search_path)), Some(8));
        assert_eq!(java_version(None, Some(&search_path)), Some(17));
        assert_eq!(java_version(None, Some(&old)), None);
    }
}
