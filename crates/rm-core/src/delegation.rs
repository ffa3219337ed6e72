//! Delegation tokens, by which a job calls the ResourceManager as the user who submitted it.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::time::Duration;

use ironwool_model::{DelegationTokenIdentifier, MasterKey, Refusal, RefusalKind, Timestamp};

use crate::timers::Timer;
use crate::{Batch, Cluster, DelegationKey, DelegationRecord, Record};

const MAX_TOKENS: usize = 1_000_000;
/// So that one user cannot leave the others none.
const MAX_TOKENS_OF_A_USER: usize = 100_000;
const MAX_NAME_BYTES: usize = 1024;
/// How often lapsed tokens and their keys are dropped. They are refused from the moment they lapse.
const SWEEP_INTERVAL: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub(crate) struct Delegation {
    /// Oldest first.
    keys: Vec<DelegationKey>,
    tokens: BTreeMap<i32, DelegationRecord>,
    /// How many of them each owner has.
    counts: BTreeMap<String, usize>,
    last_sequence_number: i32,
    stored_in: Batch,
}

impl Cluster {
    /// Issues a token, and gives what it says and the key to sign it with.
    pub fn issue_delegation_token(
        &mut self,
        owner: String,
        real_user: String,
        renewer: String,
    ) -> Result<(DelegationTokenIdentifier, MasterKey), Refusal> {
        if self.delegation.tokens.len() >= MAX_TOKENS {
            let full = format!("{MAX_TOKENS} delegation tokens are in use, which is the limit");
            return Err(RefusalKind::General.because(full));
        }
        if self.delegation.counts.get(&owner).is_some_and(|count| *count >= MAX_TOKENS_OF_A_USER) {
            let full =
                format!("{owner} has {MAX_TOKENS_OF_A_USER} delegation tokens, which is the limit");
            return Err(RefusalKind::General.because(full));
        }
        if [&owner, &real_user, &renewer].iter().any(|name| name.len() > MAX_NAME_BYTES) {
            let long = format!("A name in a delegation token may have {MAX_NAME_BYTES} bytes");
            return Err(RefusalKind::General.because(long));
        }
        let key = self.signing_delegation_key();
        self.delegation.last_sequence_number = self.delegation.last_sequence_number.wrapping_add(1);
        *self.delegation.counts.entry(owner.clone()).or_default() += 1;
        let identifier = DelegationTokenIdentifier {
            owner,
            renewer,
            real_user,
            issued: self.now.wall,
            maximum_expiry: self.now.wall + self.config.delegation.max_lifetime,
            sequence_number: self.delegation.last_sequence_number,
            key_id: key.id,
        };
        self.extend_delegation_token(identifier.clone());
        self.timers.set_by(Timer::Delegation, self.now.steady + SWEEP_INTERVAL);
        Ok((identifier, key))
    }

    /// The key that signed this token, if the token is still good.
    pub fn delegation_key(&self, token: &DelegationTokenIdentifier) -> Result<MasterKey, Refusal> {
        self.journal.rely_on(self.delegation.stored_in);
        let invalid = |why| {
            let number = token.sequence_number;
            RefusalKind::InvalidToken.because(format!("Delegation token {number} {why}"))
        };
        let record = self.delegation.tokens.get(&token.sequence_number);
        let record = record.filter(|record| record.identifier == *token);
        let key = self.delegation.keys.iter().find(|known| known.key.id == token.key_id);
        match record.zip(key) {
            None => Err(invalid("is unknown: it was cancelled, has lapsed, or is not from here")),
            Some((record, _)) if record.expiry < self.now.wall => Err(invalid("has expired")),
            Some((_, key)) => Ok(key.key.clone()),
        }
    }

    /// Extends a token whose signature the driver has checked, and gives its new expiry.
    pub fn renew_delegation_token(
        &mut self,
        caller: &str,
        token: DelegationTokenIdentifier,
    ) -> Result<Timestamp, Refusal> {
        self.delegation_key(&token)?;
        if token.renewer.is_empty() || token.renewer != caller {
            let denied = format!("{caller} is not this token's renewer, {:?}", token.renewer);
            return Err(RefusalKind::AccessDenied.because(denied));
        }
        Ok(self.extend_delegation_token(token))
    }

    /// Ends a token whose signature the driver has checked.
    pub fn cancel_delegation_token(
        &mut self,
        caller: &str,
        token: &DelegationTokenIdentifier,
    ) -> Result<(), Refusal> {
        self.delegation_key(token)?;
        if token.owner != caller && (token.renewer.is_empty() || token.renewer != caller) {
            let denied = format!("{caller} is neither this token's owner nor its renewer");
            return Err(RefusalKind::AccessDenied.because(denied));
        }
        self.forget_delegation_token(token.sequence_number);
        Ok(())
    }

    pub(crate) fn restore_delegation(
        &mut self,
        keys: Vec<DelegationKey>,
        tokens: BTreeMap<i32, DelegationRecord>,
    ) {
        let last_sequence_number = tokens.last_key_value().map_or(0, |(number, _)| *number);
        let mut counts = BTreeMap::new();
        for token in tokens.values() {
            *counts.entry(token.identifier.owner.clone()).or_default() += 1;
        }
        self.delegation =
            Delegation { keys, tokens, counts, last_sequence_number, ..Delegation::default() };
        self.sweep_delegation_tokens();
    }

    pub(crate) fn sweep_delegation_tokens(&mut self) {
        let lapsed =
            self.delegation.tokens.iter().filter(|(_, token)| token.expiry < self.now.wall);
        for number in Vec::from_iter(lapsed.map(|(number, _)| *number)) {
            self.forget_delegation_token(number);
        }
        if !self.delegation.tokens.is_empty() {
            self.set_timer(Timer::Delegation, SWEEP_INTERVAL);
        }
    }

    /// Keys are made when they are needed, so a cluster that issues no tokens has none.
    fn signing_delegation_key(&mut self) -> MasterKey {
        let (rules, now) = (self.config.delegation, self.now.wall);
        let is_fresh = |key: &&DelegationKey| now < key.created + rules.key_roll_interval;
        if let Some(newest) = self.delegation.keys.last().filter(is_fresh) {
            return newest.key.clone();
        }
        let key = self.keys.generate();
        let keys = &mut self.delegation.keys;
        keys.retain(|old| now <= old.created + rules.key_roll_interval + rules.max_lifetime);
        keys.push(DelegationKey { key: key.clone(), created: now });
        self.journal.write(Record::DelegationKeys(keys.clone()));
        key
    }

    fn extend_delegation_token(&mut self, identifier: DelegationTokenIdentifier) -> Timestamp {
        let renewed = self.now.wall + self.config.delegation.renew_interval;
        let expiry = identifier.maximum_expiry.min(renewed);
        let record = DelegationRecord { identifier, expiry };
        self.delegation.stored_in = self.journal.write(Record::DelegationToken(record.clone()));
        self.delegation.tokens.insert(record.identifier.sequence_number, record);
        expiry
    }

    fn forget_delegation_token(&mut self, number: i32) {
        if let Some(token) = self.delegation.tokens.remove(&number)
            && let Entry::Occupied(mut count) = self.delegation.counts.entry(token.identifier.owner)
        {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
            }
        }
        self.delegation.stored_in = self.journal.write(Record::DelegationTokenForgotten(number));
    }
}
