//! Who a caller is, and the lists that say who may do what.

use std::collections::BTreeSet;
use std::fmt;

use crate::names::named_enum;

/// A caller, with the groups that it belongs to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct User {
    /// The short user name.
    pub name: String,
    /// The names of its groups.
    pub groups: Vec<String>,
}

impl User {
    /// A user who is in no group.
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), groups: Vec::new() }
    }
}

/// An access control list. The default admits nobody.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Acl {
    everyone: bool,
    users: BTreeSet<String>,
    groups: BTreeSet<String>,
}

impl Acl {
    /// Reads Hadoop's spelling: `*`, or users with commas, a space, and groups with commas. A
    /// leading space therefore means "no users".
    pub fn parse(text: &str) -> Self {
        let (users, groups) = text.split_once(' ').unwrap_or((text, ""));
        let names = |list: &str| {
            let names = list.split([',', '\n']).map(str::trim).filter(|name| !name.is_empty());
            names.map(str::to_owned).collect()
        };
        if users.trim() == "*" || groups.trim() == "*" {
            return Self::everyone();
        }
        Self { everyone: false, users: names(users), groups: names(groups) }
    }

    /// The list that admits every user.
    pub fn everyone() -> Self {
        Self { everyone: true, ..Self::default() }
    }

    /// Whether the list admits every user, whatever its groups.
    pub fn admits_everyone(&self) -> bool {
        self.everyone
    }

    /// Whether the list names this user, or one of its groups.
    pub fn admits(&self, user: &User) -> bool {
        self.everyone
            || self.users.contains(&user.name)
            || user.groups.iter().any(|group| self.groups.contains(group))
    }
}

impl fmt::Display for Acl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |names: &BTreeSet<String>| Vec::from_iter(names.iter().cloned()).join(",");
        match self.everyone {
            true => f.write_str("*"),
            false => write!(f, "{} {}", list(&self.users), list(&self.groups)),
        }
    }
}

named_enum! {
    /// What may be done to an application.
    ApplicationAccess {
        /// Read its full report and its logs.
        View = "VIEW_APP",
        /// Kill, move or change it.
        Modify = "MODIFY_APP",
    }
}

named_enum! {
    /// What may be done to a queue.
    QueueAccess {
        /// Submit applications to it.
        Submit = "SUBMIT_APPLICATIONS",
        /// Submit to it, and view and change every application in it.
        Administer = "ADMINISTER_QUEUE",
    }
}

named_enum! {
    /// Who may make a call. Every RPC method and every HTTP route has one.
    Rule {
        /// Anybody, even without a name. Nothing is disclosed but that the daemon is there.
        Public = "public",
        /// Any caller that the site admits. What an ACL hides is left out of the answer.
        Read = "read",
        /// Those who may view the application that it is about.
        View = "view",
        /// Any caller that the site admits, for something of its own. A queue's ACL may refuse it.
        Submit = "submit",
        /// Those who may change the application, or whatever else it is about.
        Modify = "modify",
        /// The cluster's administrators.
        Administer = "administer",
        /// The holder of a token, for what the token is about.
        Token = "token",
        /// The cluster's nodes.
        Node = "node",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn users_stand_before_the_first_space_and_groups_after_it() {
        let alice = User { name: "alice".into(), groups: vec!["ops".into()] };
        for (text, admitted) in [
            ("*", true),
            (" * ", true),
            ("bob,alice", true),
            ("alice ", true),
            ("bob dev, ops", true),
            (" ops", true),
            ("ops", false),
            (" alice", false),
            (" ", false),
            ("", false),
        ] {
            assert_eq!(Acl::parse(text).admits(&alice), admitted, "{text:?}");
            assert_eq!(Acl::parse(&Acl::parse(text).to_string()), Acl::parse(text));
        }
    }
}
