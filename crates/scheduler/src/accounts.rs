//! What queues and users have and want, kept apart for each partition.

use std::collections::{BTreeMap, BTreeSet};
use std::iter;
use std::ops::{Index, IndexMut};
use std::sync::LazyLock;

use crate::amount::{Amount, Tally, Weight};
use crate::line::{Demand, Rank};
use crate::partitions::Line;
use crate::savings::{Hunger, Saving};
use crate::standing::Standing;
use crate::{SizeKey, UserKey};

/// A queue in one line. Both lines of a shared partition count all that is used in it.
#[derive(Debug, Default)]
pub(crate) struct QueueAccount {
    /// The guaranteed containers in it and below it.
    pub(crate) used: Tally,
    /// Under the fair scheduler, its share among the queues that have applications.
    pub(crate) guaranteed: Amount,
    pub(crate) maximum: Amount,
    /// Its maximum is below its parent's, so it can bind before that one does.
    pub(crate) capped: bool,
    /// Its guaranteed share of the partition. It is known before there are nodes.
    pub(crate) absolute_capacity: f64,
    /// The most of the partition that it may take.
    pub(crate) absolute_maximum: f64,
    /// Its fair share if every queue had applications.
    pub(crate) steady_share: Amount,

    /// The sizes that stand in line in it or below it.
    pub(crate) demand: BTreeMap<SizeKey, Demand>,
    /// How many of those it offers to its parent.
    pub(crate) offers: u32,
    /// Its entry in its parent's `contenders`.
    pub(crate) standing: Option<Standing>,
    /// Its children that have offers, the most under-served first.
    pub(crate) contenders: BTreeSet<Standing>,
    /// The sizes that its maximum has kept out while smaller ones were granted.
    pub(crate) hunger: BTreeMap<SizeKey, Hunger>,
    pub(crate) saving: Option<Saving>,

    /// The size of the masters that have been admitted in it and below it.
    pub(crate) masters: Amount,
    /// In a leaf, the least and the most that the user limit can be, as dominant shares. Most
    /// users are far from both, so the limit itself is seldom worked out.
    pub(crate) user_limit_range: (f64, f64),
    /// In a leaf, what the users who wait for containers have.
    pub(crate) active_used: Amount,
    /// In a leaf, the users found to be over the user limit, by what they have.
    pub(crate) blocked_users: BTreeSet<(Weight, UserKey)>,
}

impl QueueAccount {
    /// Whether some user limit could let one of its blocked users back into the line.
    pub(crate) fn could_unblock(&self) -> bool {
        let (_, most) = self.user_limit_range;
        self.blocked_users.first().is_some_and(|(load, _)| load.shares().0 <= most)
    }
}

/// A user of a leaf in one line.
#[derive(Debug, Default)]
pub(crate) struct UserAccount {
    pub(crate) used: Amount,
    /// The first ask in line of each of its applications, by size.
    pub(crate) lanes: BTreeMap<SizeKey, BTreeSet<Rank>>,
    /// Its entry in its queue's `blocked_users`.
    pub(crate) blocked: Option<Weight>,
    /// The size of its masters that have been admitted.
    pub(crate) masters: Amount,
}

/// An account for each line. One that was never written reads as blank, and takes no memory.
#[derive(Debug, Default)]
pub(crate) struct Accounts<T> {
    default: T,
    others: BTreeMap<Line, T>,
}

impl<T> Accounts<T> {
    /// The accounts that have been written.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (Line, &T)> {
        let others = self.others.iter().map(|(line, account)| (*line, account));
        iter::once((Line::DEFAULT, &self.default)).chain(others)
    }
}

pub(crate) trait Account: Default + 'static {
    fn blank() -> &'static Self;
}

impl Account for QueueAccount {
    fn blank() -> &'static Self {
        static BLANK: LazyLock<QueueAccount> = LazyLock::new(QueueAccount::default);
        &BLANK
    }
}

impl Account for UserAccount {
    fn blank() -> &'static Self {
        static BLANK: LazyLock<UserAccount> = LazyLock::new(UserAccount::default);
        &BLANK
    }
}

impl<T: Account> Index<Line> for Accounts<T> {
    type Output = T;

    #[inline]
    fn index(&self, line: Line) -> &T {
        match line {
            Line::DEFAULT => &self.default,
            _ => self.others.get(&line).unwrap_or_else(|| T::blank()),
        }
    }
}

impl<T: Account> IndexMut<Line> for Accounts<T> {
    #[inline]
    fn index_mut(&mut self, line: Line) -> &mut T {
        match line {
            Line::DEFAULT => &mut self.default,
            _ => self.others.entry(line).or_default(),
        }
    }
}
