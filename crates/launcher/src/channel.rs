//! One end of a socket pair that carries whole messages, one JSON value to a packet. The kernel
//! keeps packets apart, so threads can send without a lock.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, Shutdown, SocketFlags, SocketType};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::messages::Order;

/// The largest packet.
pub(crate) const MAX_FRAME_BYTES: usize = 64 * 1024;

/// Whether a call waits for the peer, or fails with `WouldBlock`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wait {
    Yes,
    No,
}

#[derive(Debug)]
pub(crate) struct Channel(pub(crate) OwnedFd);

impl Channel {
    pub(crate) fn pair() -> io::Result<(Self, Self)> {
        let (one, other) = net::socketpair(
            AddressFamily::UNIX,
            SocketType::SEQPACKET,
            SocketFlags::CLOEXEC,
            None,
        )?;
        Ok((Self(one), Self(other)))
    }

    pub(crate) fn send(&self, message: &impl Serialize, wait: Wait) -> io::Result<()> {
        self.send_frame(&serde_json::to_vec(message)?, wait)
    }

    pub(crate) fn send_frame(&self, frame: &[u8], wait: Wait) -> io::Result<()> {
        let mut flags = SendFlags::NOSIGNAL;
        flags.set(SendFlags::DONTWAIT, wait == Wait::No);
        retry_on_intr(|| net::send(self, frame, flags))?;
        Ok(())
    }

    /// Gives `None` once the peer has finished. A packet that is malformed, or longer than `buffer`,
    /// is an `InvalidData` error, after which the channel can still be used.
    pub(crate) fn receive<T: DeserializeOwned>(
        &self,
        buffer: &mut [u8],
        wait: Wait,
    ) -> io::Result<Option<T>> {
        let mut flags = RecvFlags::empty();
        flags.set(RecvFlags::DONTWAIT, wait == Wait::No);
        loop {
            return match net::recv(self, &mut *buffer, flags) {
                // A peer that closes with unread input causes one reset, ahead of its last messages.
                Err(Errno::INTR | Errno::CONNRESET) => continue,
                Err(error) => Err(error.into()),
                Ok((0, _)) => Ok(None),
                Ok((length, _)) => serde_json::from_slice(&buffer[..length])
                    .map(Some)
                    .map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error)),
            };
        }
    }

    /// Passes an order on, without waiting. Behind dozens of unread orders a signal is dropped, which
    /// keeps room for the other orders.
    pub(crate) fn give(&self, order: Order) {
        let has_much_room = || {
            let mut watched = [PollFd::new(self, PollFlags::OUT)];
            rustix::event::poll(&mut watched, Some(&Timespec::default())) == Ok(1)
        };
        if !matches!(order, Order::Signal(_)) || has_much_room() {
            let _ = self.send(&order, Wait::No);
        }
    }

    pub(crate) fn receive_order(&self) -> io::Result<Option<Order>> {
        self.receive(&mut [0; 512], Wait::No)
    }

    /// Tells the peer that nothing more will be sent. This works even when the socket is full.
    pub(crate) fn finish(&self) {
        // A socket pair is always connected, so this cannot fail.
        let _ = net::shutdown(self, Shutdown::Write);
    }

    /// Ends both directions, whoever else holds the descriptor.
    pub(crate) fn hang_up(&self) {
        let _ = net::shutdown(self, Shutdown::Both);
    }
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Sleeps until one of `watched` is ready, or for `timeout`. It may return early.
pub(crate) fn await_input(watched: &mut [PollFd<'_>], timeout: Option<Duration>) -> io::Result<()> {
    let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
    match rustix::event::poll(watched, timeout.as_ref()) {
        Ok(_) | Err(Errno::INTR) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn last_words_arrive_from_a_peer_that_closed_with_unread_input() {
        let (ours, theirs) = Channel::pair().unwrap();
        ours.send(&"unread", Wait::Yes).unwrap();
        theirs.send(&7, Wait::Yes).unwrap();
        drop(theirs);
        assert_eq!(ours.receive(&mut [0; 16], Wait::Yes).unwrap(), Some(7));
        assert_eq!(ours.receive::<u8>(&mut [0; 16], Wait::Yes).unwrap(), None);
    }

    #[test]
    fn an_oversized_packet_costs_only_itself() {
        let (ours, theirs) = Channel::pair().unwrap();
        theirs.send(&"x".repeat(100), Wait::Yes).unwrap();
        theirs.send(&"short", Wait::Yes).unwrap();
        let next = || ours.receive::<String>(&mut [0; 16], Wait::Yes);
        assert_eq!(next().unwrap_err().kind(), io::ErrorKind::InvalidData);
        assert_eq!(next().unwrap().unwrap(), "short");
    }
}
