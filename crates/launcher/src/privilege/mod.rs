//! All that decides what is done as root, and as whom the rest is done. The crate's front page has
//! the trust model.

mod account;
mod charter;
mod errand;
mod usher;

pub use account::{Account, Rules};
pub use charter::Charter;
pub use errand::{Errand, Helper, Leash, Principal, Usher};
pub use usher::serve_usher;

/// What a user's processes make is for that user, and for the NodeManager's group to read.
pub(crate) const UMASK: u32 = 0o027;
