//! The socket at which a supervisor takes orders from a later launcher than its own.
//!
//! It lies beside the exit record, and its name ends in the version of the orders that it takes. So
//! a later release can never say to a supervisor what that would misunderstand.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

use crate::channel::Channel;
use crate::pinned;
use crate::record::{OLDEST_VERSION, VERSION};

const FLAGS: SocketFlags = SocketFlags::CLOEXEC.union(SocketFlags::NONBLOCK);
const BACKLOG: i32 = 4;

/// The supervisor's end. Only the holder of the record's lock may have one.
pub(crate) struct Listener {
    socket: OwnedFd,
    record: PathBuf,
}

impl Listener {
    pub(crate) fn bind(record: &Path) -> io::Result<Self> {
        let (socket, address, _folder) = prepare(record)?;
        if let Err(error) = net::bind(&socket, &address) {
            if error != Errno::ADDRINUSE {
                return Err(error.into());
            }
            remove(record);
            net::bind(&socket, &address)?;
        }
        net::listen(&socket, BACKLOG)?;
        Ok(Self { socket, record: record.to_owned() })
    }

    pub(crate) fn accept(&self) -> Option<Channel> {
        net::accept_with(&self.socket, FLAGS).ok().map(Channel)
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        remove(&self.record);
    }
}

pub(crate) fn connect(record: &Path) -> io::Result<Channel> {
    connect_with_version(record).map(|(channel, _)| channel)
}

/// Also gives the version of the orders that the supervisor takes.
pub(crate) fn connect_with_version(record: &Path) -> io::Result<(Channel, u32)> {
    let connect = |version| -> io::Result<_> {
        // The folder is the NodeManager's, which must not lead root to any other socket by a link.
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let file = rustix::fs::open(path_of(record, version), flags, Mode::empty())?;
        let socket = new_socket()?;
        net::connect(&socket, &SocketAddrUnix::new(pinned(&file))?)?;
        Ok((Channel(socket), version))
    };
    (OLDEST_VERSION..VERSION)
        .rfold(connect(VERSION), |newer, version| newer.or_else(|_| connect(version)))
}

/// Deletes the socket that a dead supervisor has left, if there is one.
pub(crate) fn remove(record: &Path) {
    for version in OLDEST_VERSION..=VERSION {
        let _ = fs::remove_file(path_of(record, version));
    }
}

fn path_of(record: &Path, version: u32) -> PathBuf {
    record.with_added_extension(format!("v{version}"))
}

/// An address has room for 108 bytes, so it names the folder by a descriptor, which must stay open.
fn prepare(record: &Path) -> io::Result<(OwnedFd, SocketAddrUnix, OwnedFd)> {
    let path = path_of(record, VERSION);
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let folder = rustix::fs::open(folder, flags, Mode::empty())?;
    Ok((new_socket()?, SocketAddrUnix::new(pinned(&folder).join(name))?, folder))
}

fn new_socket() -> io::Result<OwnedFd> {
    Ok(net::socket_with(AddressFamily::UNIX, SocketType::SEQPACKET, FLAGS, None)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_in_the_place_of_a_socket_is_not_followed() {
        let folder = tempfile::tempdir().unwrap();
        let [real, linked] = ["real", "linked"].map(|name| folder.path().join(name));
        let listener = Listener::bind(&real).unwrap();
        std::os::unix::fs::symlink(path_of(&real, VERSION), path_of(&linked, VERSION)).unwrap();
        assert!(connect(&linked).is_err() && listener.accept().is_none());
        assert!(connect(&real).is_ok() && listener.accept().is_some());
    }
}
