//! How a daemon says that it serves: systemd's datagram, which `--daemon start` listens for too.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::process::{self, Command};
use std::time::{Duration, SystemTime};

use crate::site_scripts::variable;

const VARIABLE: &str = "NOTIFY_SOCKET";
const READY: &[u8] = b"READY=1";
const SEND_PATIENCE: Duration = Duration::from_secs(5);

/// Tells whoever has started this process, if they have asked to be told.
pub(crate) fn announce() {
    if let Some(socket) = variable(VARIABLE)
        && let Err(error) = send(&socket)
    {
        tracing::warn!("cannot report readiness to {VARIABLE}={}: {error}", socket.display());
    }
}

fn send(socket: &OsStr) -> io::Result<()> {
    let address = match socket.as_bytes().strip_prefix(b"@") {
        Some(name) => SocketAddr::from_abstract_name(name)?,
        None => SocketAddr::from_pathname(socket)?,
    };
    let sender = UnixDatagram::unbound()?;
    sender.set_write_timeout(Some(SEND_PATIENCE))?;
    sender.send_to_addr(READY, &address).map(drop)
}

pub(super) struct Listener(UnixDatagram);

impl Listener {
    /// The name is abstract, so a node that has given up root still reaches it.
    pub(super) fn for_child(daemon: &mut Command) -> io::Result<Self> {
        let nanoseconds = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let name = format!("ironwool-{}-{nanoseconds}", process::id());
        let socket = UnixDatagram::bind_addr(&SocketAddr::from_abstract_name(&name)?)?;
        daemon.env(VARIABLE, format!("@{name}"));
        Ok(Self(socket))
    }

    pub(super) fn hears_within(&self, patience: Duration) -> io::Result<bool> {
        self.0.set_read_timeout(Some(patience))?;
        let mut message = [0; 64];
        match self.0.recv(&mut message) {
            Ok(length) => Ok(message[..length] == *READY),
            Err(error) => match error.kind() {
                ErrorKind::WouldBlock | ErrorKind::Interrupted => Ok(false),
                _ => Err(error),
            },
        }
    }
}
