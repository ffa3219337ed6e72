//! An application's hold on its tokens, from its submission until its logs are uploaded.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ironwool_model::{ApplicationId, Cause, Reason};

use super::{Chore, Holder, JobToken, Kept, Ticket, Wish, content};
use crate::application::Phase;
use crate::timers::Timer;
use crate::{Batch, Cluster};

impl Cluster {
    /// Begins to look after a live application's tokens. One that `is_new` gets no master until
    /// they have proved good.
    pub(crate) fn hold_tokens(&mut self, id: ApplicationId, is_new: bool) {
        let (Some(rules), Some(live)) = (self.config.renewal, self.applications.live(id)) else {
            return;
        };
        let tokens = (rules.read)(&live.submission.master);
        let lacks_hdfs = rules.supplies_missing && !tokens.iter().any(|job| job.is_hdfs);
        let holder = Holder {
            user: live.history.record.user.clone(),
            submission: live.submission.clone(),
            tokens: BTreeSet::new(),
            fresh: BTreeMap::new(),
            fresh_since: 0,
            wishes: BTreeMap::new(),
            awaited: BTreeSet::new(),
            setback: None,
            ended_in: None,
        };
        self.renewals.holders.insert(id, holder);
        let cancel_at_end = rules.always_cancel || !live.submission.keep_tokens_when_complete;
        let mut unproven = BTreeSet::new();
        for job in tokens.into_iter().filter(|job| job.is_renewable) {
            let ticket = self.keep_token(id, job, cancel_at_end);
            if self.renewals.kept.get(&ticket).is_some_and(|kept| kept.expiry.is_none()) {
                unproven.insert(ticket);
            }
        }
        if lacks_hdfs {
            unproven.extend(self.wish_for_token(id, None, None));
        }
        if let Some(holder) = self.renewals.holders.get_mut(&id).filter(|_| is_new) {
            holder.awaited = unproven;
        }
    }

    pub(super) fn keep_token(
        &mut self,
        id: ApplicationId,
        job: JobToken,
        cancel_at_end: bool,
    ) -> Ticket {
        let (renewals, key) = (&mut self.renewals, content(&job.token));
        let known = renewals.by_content.get(&key).copied();
        let ticket = known.unwrap_or_else(|| renewals.next_ticket());
        let renewal = Chore::Renew(job.token.clone());
        let new = Kept { job, holders: BTreeSet::new(), cancel_at_end, expiry: None, failures: 0 };
        renewals.kept.entry(ticket).or_insert(new).holders.insert(id);
        renewals.by_content.insert(key, ticket);
        if let Some(holder) = renewals.holders.get_mut(&id) {
            holder.tokens.insert(ticket);
        }
        match known {
            Some(_) => self.seek_successors(ticket, false),
            None => self.send_errand(ticket, id, renewal),
        }
        ticket
    }

    /// Has an HDFS token obtained, unless that is under way or the site does not allow it.
    pub(super) fn wish_for_token(
        &mut self,
        id: ApplicationId,
        service: Option<String>,
        pause: Option<Duration>,
    ) -> Option<Ticket> {
        self.config.renewal?.successor_margin?;
        let ticket = self.renewals.next_ticket();
        let holder = self.renewals.holders.get_mut(&id)?;
        if holder.wishes.contains_key(&service) {
            return None;
        }
        holder.wishes.insert(service.clone(), ticket);
        let wish = Wish { application: id, service: service.clone(), failures: 0 };
        self.renewals.wishes.insert(ticket, wish);
        match pause {
            Some(pause) => self.set_timer(Timer::Renewal(ticket), pause),
            None => self.send_errand(ticket, id, Chore::Obtain(service)),
        }
        Some(ticket)
    }

    pub(crate) fn awaits_tokens(&self, id: ApplicationId) -> bool {
        self.renewals.holders.get(&id).is_some_and(|holder| !holder.awaited.is_empty())
    }

    /// Why the application has no master yet, if its tokens are the cause.
    pub(crate) fn token_reason(&self, id: ApplicationId) -> Option<Reason> {
        let holder = self.renewals.holders.get(&id)?;
        let mut summary = match self.renewals.kept.get(holder.awaited.first()?) {
            Some(Kept { job: JobToken { token, .. }, .. }) => {
                format!("its {} for {} is being renewed", token.kind, token.service)
            }
            None => "an HDFS token is being obtained for it".to_owned(),
        };
        if let Some(setback) = &holder.setback {
            summary = format!("{summary}, and the last try failed: {setback}");
        }
        Some(Reason::new(Cause::Tokens, summary, "an answer from the token's issuer"))
    }

    pub(super) fn stop_awaiting(&mut self, id: ApplicationId, ticket: Ticket) {
        let Some(holder) = self.renewals.holders.get_mut(&id) else { return };
        let was_last = holder.awaited.remove(&ticket) && holder.awaited.is_empty();
        let live = self.applications.live(id);
        if was_last && live.is_some_and(|live| matches!(live.phase, Phase::BackingOff)) {
            self.timers.cancel(Timer::Attempt(id));
            self.begin_attempt(id);
        }
    }

    /// The application has ended. Nodes need its tokens until they have uploaded its logs.
    pub(crate) fn retire_tokens(&mut self, id: ApplicationId, ended_in: Batch, has_run: bool) {
        let Some(holder) = self.renewals.holders.get_mut(&id) else { return };
        holder.ended_in = Some(ended_in);
        holder.awaited.clear();
        self.renewals.parked.remove(&id);
        match has_run && self.config.log_status_timeout.is_some() {
            true => self.prolong_tokens(id),
            false => self.release_tokens(id),
        }
    }

    /// A node is still at work on an ended application's logs.
    pub(super) fn prolong_tokens(&mut self, id: ApplicationId) {
        if self.renewals.holders.get(&id).is_some_and(|holder| holder.ended_in.is_some()) {
            self.set_timer(Timer::TokenRelease(id), self.config.node_expiry);
        }
    }

    /// Cancels those of an ended application's tokens that no other one holds.
    pub(crate) fn release_tokens(&mut self, id: ApplicationId) {
        self.timers.cancel(Timer::TokenRelease(id));
        let tickets = self.renewals.holders.get(&id).map(|holder| holder.tokens.clone());
        for ticket in tickets.unwrap_or_default() {
            // HDFS asks for no password when it cancels. Without a renewal to prove it, anybody
            // could have another's token cancelled by its identifier alone.
            let is_good = |kept: &Kept| kept.expiry.is_some_and(|expiry| self.now.wall < expiry);
            let is_due = self.renewals.kept.get(&ticket).is_some_and(is_good);
            if let Some(kept) = self.let_go(id, ticket).filter(|kept| is_due && kept.cancel_at_end)
            {
                self.send_errand(ticket, id, Chore::Cancel(kept.job.token));
            }
        }
        for (_, ticket) in self.renewals.holders.remove(&id).into_iter().flat_map(|it| it.wishes) {
            self.renewals.wishes.remove(&ticket);
            self.timers.cancel(Timer::Renewal(ticket));
        }
    }

    /// Ends the application's hold on one token, and gives it if that was the last hold.
    pub(super) fn let_go(&mut self, id: ApplicationId, ticket: Ticket) -> Option<Kept> {
        let renewals = &mut self.renewals;
        let kept = renewals.kept.get_mut(&ticket)?;
        kept.holders.remove(&id);
        if let Some(holder) = renewals.holders.get_mut(&id) {
            holder.tokens.remove(&ticket);
            if holder.fresh.get(&kept.job.token.service) == Some(&ticket) {
                holder.fresh.remove(&kept.job.token.service);
                renewals.listing = None;
            }
        }
        if !kept.holders.is_empty() {
            return None;
        }
        renewals.by_content.remove(&content(&kept.job.token));
        self.timers.cancel(Timer::Renewal(ticket));
        renewals.kept.remove(&ticket)
    }
}
