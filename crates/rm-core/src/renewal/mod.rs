//! Keeps the delegation tokens that applications bring alive, and ends them afterwards.
//!
//! Nothing here is stored: after a restart, the stored submissions give the tokens again. Each call
//! to a token's issuer is an [`Errand`] for the driver, so an issuer that hangs delays only the
//! applications that hold its tokens.

mod errands;
mod holders;
mod nodes;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use ironwool_model::{ApplicationId, LaunchContext, Submission, Timestamp, Token};

use crate::{Batch, MasterLaunch};

/// How applications' tokens are looked after.
#[derive(Clone, Copy, Debug)]
pub struct RenewalRules {
    /// Finds the delegation tokens in a master's credentials.
    pub read: fn(&LaunchContext) -> Vec<JobToken>,
    /// An HDFS token that can be extended by no more than this gets a successor. `None` where the
    /// ResourceManager may not act for users.
    pub successor_margin: Option<Duration>,
    /// Whether an application that brings no HDFS token gets one for the default file system.
    pub supplies_missing: bool,
    /// Whether tokens are cancelled even if their application asks to keep them.
    pub always_cancel: bool,
    /// The longest pause after a failed call.
    pub retry_interval: Duration,
    /// A new application fails once a call that it waits for has been repeated this often.
    pub max_retries: u32,
}

/// A delegation token, with what its identifier says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobToken {
    pub token: Token,
    pub is_hdfs: bool,
    /// False if it names no renewer, which is how a client asks us to leave it alone.
    pub is_renewable: bool,
    pub maximum_expiry: Timestamp,
}

/// Tells an errand's outcome from the others'.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ticket(u64);

/// One call to an issuer of tokens. Report its outcome to [`crate::Cluster::errand_done`].
#[derive(Debug)]
pub struct Errand {
    pub ticket: Ticket,
    pub chore: Chore,
    /// An application for whose sake it is made.
    pub application: ApplicationId,
    pub user: String,
    /// That application's, for the settings that lead to the issuer.
    pub submission: Arc<Submission>,
}

/// What an errand asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Chore {
    Renew(Token),
    Cancel(Token),
    /// A new HDFS token of the errand's user: for this service, or else for the default file system.
    Obtain(Option<String>),
}

/// What came of an errand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ErrandOutcome {
    /// The token now lasts until then.
    Renewed(Timestamp),
    Cancelled,
    Obtained(JobToken),
    /// Another try may succeed.
    Failed(String),
    /// The issuer has answered, and will not do it.
    Refused(String),
}

/// The tokens that the ResourceManager has obtained, by application.
pub type FreshTokens = Arc<[(ApplicationId, Vec<Token>)]>;

#[derive(Default)]
pub(crate) struct Renewals {
    holders: BTreeMap<ApplicationId, Holder>,
    kept: BTreeMap<Ticket, Kept>,
    /// The password is part of the key, so only those who know a token can share it.
    by_content: BTreeMap<Vec<u8>, Ticket>,
    wishes: BTreeMap<Ticket, Wish>,
    last_ticket: u64,
    /// How often a fresh token has been added in this run.
    additions: i64,
    /// What nodes are sent, until it changes.
    listing: Option<FreshTokens>,
    /// Masters whose nodes have yet to show that they have the application's fresh tokens.
    parked: BTreeMap<ApplicationId, (Batch, Box<MasterLaunch>)>,
}

/// An application, from its submission until its logs are uploaded.
struct Holder {
    user: String,
    submission: Arc<Submission>,
    tokens: BTreeSet<Ticket>,
    /// Those of its tokens that were obtained here, by service.
    fresh: BTreeMap<String, Ticket>,
    /// A node with this sequence number has them all.
    fresh_since: i64,
    wishes: BTreeMap<Option<String>, Ticket>,
    /// What must succeed before its first master is asked for.
    awaited: BTreeSet<Ticket>,
    /// The latest failure of one of those.
    setback: Option<String>,
    /// The batch that holds its end.
    ended_in: Option<Batch>,
}

/// A token that is being renewed. It has either a timer or an errand, unless its life is used up.
struct Kept {
    job: JobToken,
    /// Never empty.
    holders: BTreeSet<ApplicationId>,
    /// As in Apache, the first application that brings it decides.
    cancel_at_end: bool,
    /// `None` until its issuer has accepted it.
    expiry: Option<Timestamp>,
    failures: u32,
}

/// A token that is being obtained.
struct Wish {
    application: ApplicationId,
    service: Option<String>,
    failures: u32,
}

impl Renewals {
    fn next_ticket(&mut self) -> Ticket {
        self.last_ticket += 1;
        Ticket(self.last_ticket)
    }

    /// Whether every application has been let go, with all that was kept for it.
    #[cfg(test)]
    pub(crate) fn is_empty(&self) -> bool {
        self.holders.is_empty()
            && self.kept.is_empty()
            && self.by_content.is_empty()
            && self.wishes.is_empty()
            && self.parked.is_empty()
    }
}

fn content(token: &Token) -> Vec<u8> {
    let parts: [&[u8]; 4] =
        [token.kind.as_bytes(), token.service.as_bytes(), &token.identifier, &token.password.0];
    parts.iter().flat_map(|part| [&part.len().to_be_bytes()[..], part].concat()).collect()
}
