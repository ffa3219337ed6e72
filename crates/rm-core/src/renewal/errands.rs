//! When a token's issuer is called, and what follows from its answer.

use std::time::Duration;

use ironwool_model::{ApplicationId, Timestamp};

use super::{Chore, Errand, ErrandOutcome, JobToken, Ticket};
use crate::timers::Timer;
use crate::{Cluster, Effect};

/// Also the first pause after a failure.
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);

impl Cluster {
    /// The driver's answer to [`Effect::Errand`].
    pub fn errand_done(&mut self, ticket: Ticket, outcome: ErrandOutcome) {
        match outcome {
            ErrandOutcome::Renewed(expiry) => self.token_renewed(ticket, expiry),
            ErrandOutcome::Obtained(job) => self.token_obtained(ticket, job),
            ErrandOutcome::Cancelled => {}
            ErrandOutcome::Failed(why) => self.errand_failed(ticket, why, false),
            ErrandOutcome::Refused(why) => self.errand_failed(ticket, why, true),
        }
    }

    /// The timer of a token or of a wish has fired.
    pub(crate) fn errand_is_due(&mut self, ticket: Ticket) {
        if let Some(wish) = self.renewals.wishes.get(&ticket) {
            return self.send_errand(ticket, wish.application, Chore::Obtain(wish.service.clone()));
        }
        self.seek_successors(ticket, false);
        let Some(kept) = self.renewals.kept.get(&ticket) else { return };
        if let Some(id) = kept.holders.first()
            && kept.expiry.is_none_or(|expiry| expiry < kept.job.maximum_expiry)
        {
            self.send_errand(ticket, *id, Chore::Renew(kept.job.token.clone()));
        }
    }

    /// A cancellation waits until the application's end is stored, since a crash could undo that.
    pub(super) fn send_errand(&mut self, ticket: Ticket, application: ApplicationId, chore: Chore) {
        let Some(holder) = self.renewals.holders.get(&application) else { return };
        let after = holder.ended_in.filter(|_| matches!(chore, Chore::Cancel(_)));
        let (user, submission) = (holder.user.clone(), holder.submission.clone());
        let errand = Errand { ticket, chore, application, user, submission };
        self.once_stored(after.unwrap_or_default(), Effect::Errand(Box::new(errand)));
    }

    /// Has a successor obtained for each holder of an HDFS token that `is_dead` or near its end.
    pub(super) fn seek_successors(&mut self, ticket: Ticket, is_dead: bool) {
        let margin = self.config.renewal.and_then(|rules| rules.successor_margin);
        let Some((kept, margin)) = self.renewals.kept.get(&ticket).zip(margin) else { return };
        let is_near_end = |expiry| kept.job.maximum_expiry.since(expiry) <= margin;
        if !kept.job.is_hdfs || !(is_dead || kept.expiry.is_some_and(is_near_end)) {
            return;
        }
        let service = kept.job.token.service.clone();
        // An issuer that refuses what it has just issued must not be asked in a tight loop.
        let pause = self.config.renewal.filter(|_| kept.expiry.is_none());
        let pause = pause.map(|rules| rules.retry_interval);
        for id in kept.holders.clone() {
            match self.renewals.holders.get(&id).and_then(|it| it.fresh.get(&service)) {
                None => self.wish_for_token(id, Some(service.clone()), None),
                Some(fresh) if *fresh == ticket => {
                    self.wish_for_token(id, Some(service.clone()), pause)
                }
                Some(_) => None,
            };
        }
    }

    fn token_renewed(&mut self, ticket: Ticket, expiry: Timestamp) {
        let Some(kept) = self.renewals.kept.get_mut(&ticket) else { return };
        let is_first = kept.expiry.replace(expiry).is_none();
        kept.failures = 0;
        let holders = kept.holders.clone();
        // The last quarter leaves time for retries.
        let pause = expiry.since(self.now.wall) / 4 * 3;
        self.set_timer(Timer::Renewal(ticket), pause.max(SHORTEST_PAUSE));
        // After a restart, nodes still prefer a successor that nobody renews any more.
        if is_first && !holders.iter().any(|id| self.is_fresh(*id, ticket)) {
            self.seek_successors(ticket, false);
        }
        holders.into_iter().for_each(|id| self.stop_awaiting(id, ticket));
    }

    fn is_fresh(&self, id: ApplicationId, ticket: Ticket) -> bool {
        let holder = self.renewals.holders.get(&id);
        holder.is_some_and(|holder| holder.fresh.values().any(|fresh| *fresh == ticket))
    }

    fn token_obtained(&mut self, wished: Ticket, job: JobToken) {
        let Some(wish) = self.renewals.wishes.remove(&wished) else { return };
        let (id, service) = (wish.application, job.token.service.clone());
        let former = self.renewals.holders.get(&id).and_then(|it| it.fresh.get(&service).copied());
        // It is left to lapse, since a download or an upload may be using it.
        if let Some(former) = former {
            self.let_go(id, former);
        }
        // Only nodes ever see it, so no application has a reason to keep it.
        let ticket = self.keep_token(id, job, true);
        self.renewals.additions += 1;
        self.renewals.listing = None;
        let sequence = self.token_sequence();
        if let Some(holder) = self.renewals.holders.get_mut(&id) {
            holder.wishes.remove(&wish.service);
            holder.fresh.insert(service, ticket);
            holder.fresh_since = sequence;
        }
        self.stop_awaiting(id, wished);
    }

    fn errand_failed(&mut self, ticket: Ticket, why: String, is_refusal: bool) {
        let (Some(rules), why) = (self.config.renewal, self.bounded(why)) else { return };
        let renewals = &mut self.renewals;
        let (failures, holders, is_dead) =
            match (renewals.kept.get_mut(&ticket), renewals.wishes.get_mut(&ticket)) {
                (Some(kept), _) => {
                    let is_dead = is_refusal || kept.job.maximum_expiry < self.now.wall;
                    (&mut kept.failures, Vec::from_iter(kept.holders.iter().copied()), is_dead)
                }
                // An administrator may yet allow what has been refused.
                (None, Some(wish)) => (&mut wish.failures, vec![wish.application], false),
                (None, None) => return,
            };
        let pause = SHORTEST_PAUSE.saturating_mul(2_u32.saturating_pow(*failures));
        *failures = failures.saturating_add(1);
        let is_hopeless = is_refusal || is_dead || *failures > rules.max_retries;
        self.set_timer(Timer::Renewal(ticket), pause.min(rules.retry_interval));
        for id in &holders {
            let holder = self.renewals.holders.get_mut(id);
            match holder.filter(|holder| holder.awaited.contains(&ticket)) {
                Some(_) if is_hopeless => {
                    self.fail_for_good(*id, format!("{id} was not started: {why}"))
                }
                Some(holder) => holder.setback = Some(why.clone()),
                None => {}
            }
        }
        if is_dead {
            self.seek_successors(ticket, true);
            holders.into_iter().for_each(|id| drop(self.let_go(id, ticket)));
        }
    }
}
