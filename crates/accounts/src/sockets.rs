//! Which Unix user is at the other end of a TCP connection on this machine.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr};

use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink};

const SOCK_DIAG_BY_FAMILY: u16 = 20;
const NLM_F_REQUEST: u16 = 1;
const TCP: u8 = 6;
const LISTENING: u8 = 10;
/// Where a reply has its kind, and the socket's state, owner and inode.
const KIND_AT: usize = 4;
const STATE_AT: usize = 17;
const OWNER_AT: usize = 80;
const INODE_AT: usize = 84;

/// Refuses a connection unless the kernel says that this process's user has opened it.
pub fn check_own_user(local: SocketAddr, peer: SocketAddr) -> Result<(), String> {
    let own = rustix::process::geteuid().as_raw();
    let stranger = match socket_owner(local, peer) {
        Ok(Some(owner)) if owner == own => return Ok(()),
        Ok(Some(owner)) => format!("belongs to uid {owner}"),
        Ok(None) => "belongs to no process of this machine".to_owned(),
        Err(cause) => format!("has an owner that cannot be learnt: {cause}"),
    };
    Err(format!(
        "This cluster serves only its own Unix user (uid {own}), and the connection {stranger}"
    ))
}

/// A socket that its process has closed has no inode, and the kernel then gives root as its owner.
fn socket_owner(local: SocketAddr, peer: SocketAddr) -> io::Result<Option<u32>> {
    let plain = |address: SocketAddr| SocketAddr::new(address.ip().to_canonical(), address.port());
    let (local, peer) = (plain(local), plain(peer));
    match ask_kernel(local, peer) {
        Ok(Some(owner)) => Ok(Some(owner)),
        // A kernel without the module answers as for a socket that does not exist.
        Ok(None) | Err(_) => search_tables(local, peer),
    }
}

fn ask_kernel(local: SocketAddr, peer: SocketAddr) -> io::Result<Option<u32>> {
    let family = if peer.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
    let padded = |address: SocketAddr| {
        let mut bytes = octets(address.ip());
        bytes.resize(16, 0);
        bytes
    };
    let request = [
        &72_u32.to_ne_bytes()[..],
        &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
        &NLM_F_REQUEST.to_ne_bytes(),
        &[0; 8],
        &[family.as_raw() as u8, TCP, 0, 0],
        // In any state.
        &[0xFF; 4],
        &peer.port().to_be_bytes(),
        &local.port().to_be_bytes(),
        &padded(peer),
        &padded(local),
        // On any interface, with any cookie.
        &[0; 4],
        &[0xFF; 8],
    ];
    let (family, protocol) = (AddressFamily::NETLINK, Some(netlink::SOCK_DIAG));
    let socket = net::socket_with(family, SocketType::DGRAM, SocketFlags::CLOEXEC, protocol)?;
    net::send(&socket, &request.concat(), SendFlags::empty())?;
    let mut reply = [0; 512];
    net::recv(&socket, &mut reply[..], RecvFlags::DONTWAIT)?;
    let number = |at: usize| u32::from_ne_bytes([0, 1, 2, 3].map(|step| reply[at + step]));
    let is_found = reply[KIND_AT..][..2] == SOCK_DIAG_BY_FAMILY.to_ne_bytes();
    Ok((is_found && reply[STATE_AT] != LISTENING && number(INODE_AT) != 0)
        .then(|| number(OWNER_AT)))
}

/// Java's sockets are in the second table, even when they speak IPv4.
fn search_tables(local: SocketAddr, peer: SocketAddr) -> io::Result<Option<u32>> {
    for (table, is_v6) in [("/proc/net/tcp", false), ("/proc/net/tcp6", true)] {
        let text = match std::fs::read_to_string(table) {
            Err(cause) if is_v6 && cause.kind() == ErrorKind::NotFound => continue,
            text => text?,
        };
        let ends = [peer, local].map(|address| as_in_table(address, is_v6));
        for line in text.lines() {
            if let [_, from, to, _, _, _, _, owner, _, inode, ..] =
                Vec::from_iter(line.split_whitespace())[..]
                && ends == [from, to]
                && inode != "0"
            {
                return Ok(owner.parse().ok());
            }
        }
    }
    Ok(None)
}

fn as_in_table(address: SocketAddr, is_v6: bool) -> String {
    let host = match address.ip() {
        IpAddr::V4(host) if is_v6 => host.to_ipv6_mapped().into(),
        host => host,
    };
    let bytes = octets(host);
    let words = bytes.as_chunks().0.iter().map(|word| format!("{:08X}", u32::from_ne_bytes(*word)));
    format!("{}:{:04X}", String::from_iter(words), address.port())
}

fn octets(host: IpAddr) -> Vec<u8> {
    match host {
        IpAddr::V4(host) => host.octets().to_vec(),
        IpAddr::V6(host) => host.octets().to_vec(),
    }
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn an_open_socket_has_its_owner_and_a_closed_one_has_none() {
        let own = Some(rustix::process::geteuid().as_raw());
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let local = listener.local_addr().unwrap();
        // The second is how Java connects, where the machine has IPv6.
        let mapped =
            std::iter::once_with(|| TcpStream::connect(("::ffff:127.0.0.1", local.port())));
        for client in std::iter::once(TcpStream::connect(local).unwrap()).chain(mapped.flatten()) {
            let (_accepted, peer) = listener.accept().unwrap();
            assert_eq!(socket_owner(local, peer).unwrap(), own);
            assert_eq!(search_tables(local, peer).unwrap(), own);
            drop(client);
            // A child that another test starts holds a copy of the socket for a moment.
            let refusal = (0..10_000).find_map(|_| check_own_user(local, peer).err());
            assert!(refusal.unwrap().contains("no process"));
        }
        assert_eq!(socket_owner("127.0.0.1:1".parse().unwrap(), local).unwrap(), None);
    }
}
