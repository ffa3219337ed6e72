//! The records in a node's file. Every string is as Java's `writeUTF` writes it.
//!
//! ```text
//! VERSION            1, in four bytes
//! APPLICATION_ACL    (kind of access, ACL)...
//! APPLICATION_OWNER  user
//! a container's id   (name, length in decimal, bytes)...
//! ```

use std::io::{self, ErrorKind, Read, Write};

use ironwool_hadoop_fs::tfile;
use ironwool_hadoop_rpc::writable;
use serde::{Deserialize, Serialize};

pub(crate) const VERSION_KEY: &str = "VERSION";
pub(crate) const VERSION: [u8; 4] = 1_i32.to_be_bytes();
const ACL_KEY: &str = "APPLICATION_ACL";
const OWNER_KEY: &str = "APPLICATION_OWNER";

/// Whose logs a file holds, and to whom else the JobHistory server shows them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ownership {
    /// Who submitted the application.
    pub user: String,
    /// Each kind of access, such as `VIEW_APP`, with its ACL.
    pub acls: Vec<(String, String)>,
}

impl Ownership {
    /// Writes the records that come before the containers'.
    pub(crate) fn write(&self, out: &mut tfile::Writer<impl Write>) -> io::Result<()> {
        out.append(&encode(VERSION_KEY)?, |value| value.write_all(&VERSION))?;
        out.append(&encode(ACL_KEY)?, |value| {
            // An ACL that is too long for the format admits nobody.
            let storable = |(kind, acl): &(String, String)| {
                Some([encode(kind).ok()?, encode(acl).or_else(|_| encode(" ")).ok()?])
            };
            self.acls
                .iter()
                .filter_map(storable)
                .try_for_each(|pair| value.write_all(&pair.concat()))
        })?;
        out.append(&encode(OWNER_KEY)?, |value| value.write_all(&encode(&self.user)?))
    }
}

/// A container's record, while it is written.
pub struct ContainerRecord<'a>(pub(crate) &'a mut dyn Write);

impl ContainerRecord<'_> {
    /// Adds a log of exactly this length. If `content` has less, as a file has that was emptied
    /// meanwhile, line ends make up the rest.
    pub fn add(&mut self, name: &str, length: u64, content: impl Read) -> io::Result<()> {
        self.0.write_all(&[encode(name)?, encode(&length.to_string())?].concat())?;
        io::copy(&mut content.chain(io::repeat(b'\n')).take(length), self.0).map(drop)
    }
}

pub(crate) fn encode(text: &str) -> io::Result<Vec<u8>> {
    let mut out = writable::Writer::default();
    out.java_string(text).map_err(io::Error::other)?;
    Ok(out.into_bytes())
}

pub(crate) fn decode(input: &mut impl Read) -> io::Result<String> {
    let mut length = [0; 2];
    input.read_exact(&mut length)?;
    let mut bytes = length.to_vec();
    input.take(u16::from_be_bytes(length).into()).read_to_end(&mut bytes)?;
    writable::Reader::new(&bytes).java_string().map_err(damaged)
}

pub(crate) fn damaged(why: impl ToString) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, why.to_string())
}
