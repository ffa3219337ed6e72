//! Where the site says port 0, the node takes the port of its last run: its id, its containers'
//! variables and its shuffle's users all name that.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::net::TcpListener;
use std::thread;
use std::time::{Duration, Instant};

use ironwool_settings::Address;

use crate::Error;

/// An outgoing connection may have drawn the port, and is likely to end soon.
const PATIENCE: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(50);
const BACKLOG: i32 = 1024;

#[derive(Debug, Default)]
pub(crate) struct Ports {
    last: BTreeMap<String, u16>,
    /// Whether applications count on those.
    are_needed: bool,
    chosen: BTreeMap<String, u16>,
}

impl Ports {
    pub(super) fn after(last: BTreeMap<String, u16>, are_needed: bool) -> Self {
        Self { last, are_needed, chosen: BTreeMap::new() }
    }

    /// Blocks. Gives a socket that does not, and its port.
    pub(crate) fn listen(
        &mut self,
        key: &'static str,
        stated: &Address,
    ) -> Result<(TcpListener, u16), Error> {
        let last = self.last.get(key).filter(|_| stated.port == 0);
        let wanted = Address { port: last.copied().unwrap_or(stated.port), ..stated.clone() };
        let is_taken = |error: &io::Error| last.is_some() && error.kind() == ErrorKind::AddrInUse;
        let began = Instant::now();
        let bound = loop {
            match bind(&wanted) {
                Err(error) if is_taken(&error) && !self.are_needed => break bind(stated),
                Err(error) if is_taken(&error) && began.elapsed() < PATIENCE => {
                    thread::sleep(PAUSE)
                }
                Err(error) if is_taken(&error) => {
                    let why = "applications of the node's last run count on that port";
                    break Err(io::Error::other(format!("{error}, and {why}")));
                }
                bound => break bound,
            }
        };
        let (socket, port) = bound.map_err(|cause| Error::Listen {
            key,
            address: wanted.to_string(),
            cause: cause.into(),
        })?;
        if stated.port == 0 {
            self.note(key.to_owned(), port);
        }
        Ok((socket, port))
    }

    /// For a listener in another process: the ports that it must take again, under keys that begin
    /// with `prefix`, and without that.
    pub(crate) fn needed(&self, prefix: &str) -> impl Iterator<Item = (&str, u16)> {
        let last = self.last.iter().filter(|_| self.are_needed);
        last.filter_map(move |(key, port)| Some((key.strip_prefix(prefix)?, *port)))
    }

    pub(crate) fn note(&mut self, key: String, port: u16) {
        self.chosen.insert(key, port);
    }

    pub(super) fn into_chosen(self) -> BTreeMap<String, u16> {
        self.chosen
    }
}

fn bind(address: &Address) -> io::Result<(TcpListener, u16)> {
    let socket = TcpListener::bind(address.to_string())?;
    rustix::net::listen(&socket, BACKLOG)?;
    socket.set_nonblocking(true)?;
    let port = socket.local_addr()?.port();
    Ok((socket, port))
}
