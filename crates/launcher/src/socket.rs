//! The socket at which a supervisor takes orders from a later launcher than its own.
//!
//! It lies beside the exit record, and its name ends in the version of the orders that it takes. So
//! a later release can never say to a supervisor what that would misunderstand.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::{fs, io};

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

use crate::channel::Channel;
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
        let (socket, address, _folder) = prepare(record, VERSION)?;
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
        let (socket, address, _folder) = prepare(record, version)?;
        net::connect(&socket, &address)?;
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
fn prepare(record: &Path, version: u32) -> io::Result<(OwnedFd, SocketAddrUnix, OwnedFd)> {
    let path = path_of(record, version);
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(Errno::INVAL)?;
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let folder = rustix::fs::open(folder, flags, Mode::empty())?;
    let short = Path::new("/proc/self/fd").join(folder.as_raw_fd().to_string()).join(name);
    let socket = net::socket_with(AddressFamily::UNIX, SocketType::SEQPACKET, FLAGS, None)?;
    Ok((socket, SocketAddrUnix::new(short)?, folder))
}
