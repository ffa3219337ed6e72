//! Tries, one at a time, what a daemon needs of its machine. Nothing is made or changed.

use std::io::ErrorKind;
use std::net::{IpAddr, TcpListener, ToSocketAddrs};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use ironwool_kerberos::{Acceptor, names_any_host, service_host, with_host};
use ironwool_settings::Address;
use rustix::fs::Access;

/// How a trial went, in words.
pub(super) enum Outcome {
    Fine(String),
    /// The daemon would start, and something may not work.
    Doubtful(String),
    Faulty(String),
}

use Outcome::{Doubtful, Faulty, Fine};

/// A folder that is not there is in order if it can be made.
pub(super) fn folder(path: &Path) -> Outcome {
    let nearest = path.ancestors().find(|path| path.symlink_metadata().is_ok()).unwrap_or(path);
    let (shown, above) = (path.display(), nearest.display());
    if !nearest.is_dir() {
        return Faulty(format!("{shown} cannot be used: {above} is no folder"));
    }
    if let Err(error) = rustix::fs::access(nearest, Access::WRITE_OK | Access::EXEC_OK) {
        return Faulty(format!(
            "{shown} cannot be used: this user cannot write to {above}: {error}"
        ));
    }
    let free = rustix::fs::statvfs(nearest).map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize));
    let state = if nearest == path { "is writable" } else { "can be made" };
    match free {
        Ok(0) => Faulty(format!("the disk of {shown} is full")),
        Ok(bytes) => Fine(format!("{shown} {state}, with {} MiB free", bytes >> 20)),
        Err(error) => Doubtful(format!("the disk of {shown} cannot be measured: {error}")),
    }
}

pub(super) fn port(address: &Address) -> Outcome {
    match TcpListener::bind(address.to_string()) {
        Ok(_) => Fine(format!("{address} can be listened on")),
        Err(error) if error.kind() == ErrorKind::AddrInUse => {
            Doubtful(format!("{address} is in use, which is in order only if this daemon runs now"))
        }
        Err(error) => Faulty(format!("cannot listen on {address}: {error}")),
    }
}

pub(super) fn addresses_of(host: &str) -> std::io::Result<Vec<IpAddr>> {
    Ok((host, 0).to_socket_addrs()?.map(|found| found.ip()).collect())
}

/// `is_for_others` if other machines are to reach this one by the name.
pub(super) fn host_name(host: &str, is_for_others: bool) -> Outcome {
    match addresses_of(host).as_deref() {
        Err(error) => Faulty(format!("{host} has no address: {error}")),
        Ok([]) => Faulty(format!("{host} has no address")),
        Ok(all @ [first, ..]) if is_for_others && all.iter().all(IpAddr::is_loopback) => {
            Doubtful(format!("{host} is {first} here, which other machines cannot reach"))
        }
        Ok([first, ..]) => Fine(format!("{host} is {first}")),
    }
}

/// The program at a path, or with a bare name the one on the `PATH`.
pub(super) fn program(name: &Path) -> Option<PathBuf> {
    let can_run =
        |path: &PathBuf| path.is_file() && rustix::fs::access(path, Access::EXEC_OK).is_ok();
    if name.components().count() > 1 {
        return Some(name.to_owned()).filter(can_run);
    }
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(can_run)
}

/// The node needs none, but most frameworks start `$JAVA_HOME/bin/java`.
pub(super) fn java_of_jobs() -> Outcome {
    let Some(home) = env::var_os("JAVA_HOME").filter(|home| !home.is_empty()) else {
        return Doubtful("it is not set, so a Java job must bring its own".to_owned());
    };
    let wanted = Path::new(&home).join("bin/java");
    match program(&wanted) {
        Some(java) => Fine(format!("jobs get {}", java.display())),
        None => Doubtful(format!("{} cannot be run, so Java jobs will fail", wanted.display())),
    }
}

/// Looks for the principal's key. The KDC is not asked whether that is still the right one.
pub(super) fn keytab(principal: &str, host: &str, path: &Path) -> Outcome {
    let look = async {
        let principal = match names_any_host(principal) {
            true => with_host(principal, &service_host(host).await?),
            false => principal.to_owned(),
        };
        Acceptor::new(Some(&principal), path).await.map(|_| principal)
    };
    let found = match tokio::runtime::Builder::new_current_thread().enable_all().build() {
        Ok(runtime) => runtime.block_on(look).map_err(|error| error.to_string()),
        Err(error) => Err(error.to_string()),
    };
    let is_public = fs::metadata(path).is_ok_and(|file| file.permissions().mode() & 0o004 != 0);
    match found {
        Err(why) => Faulty(why),
        Ok(_) if is_public => Doubtful(format!("every user can read {}", path.display())),
        Ok(principal) => Fine(format!("{} has a key of {principal}", path.display())),
    }
}
