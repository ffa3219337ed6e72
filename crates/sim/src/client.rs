//! A client that submits one job, follows it to its end, and now and then meddles with it.

use std::time::Duration;

use ironwool_model::{
    ApplicationId, AttemptId, DelegationTokenIdentifier, Gang, RefusalKind, ReservationDefinition,
    ReservationId, ReservationRequest, Submission,
};

use crate::messages::{Reply, Request};
use crate::network::Outcome;
use crate::site::{Job, OPEN_QUEUE, PLANNED_QUEUE, QueueFile, gigabytes};
use crate::world::{Clock, Party, World};

#[derive(Default)]
pub(crate) struct Client {
    pub(crate) id: Option<ApplicationId>,
    pub(crate) is_done: bool,
    /// Its answer from the plan, if its job goes to the reservable queue.
    has_reservation: Option<bool>,
    is_submitted: bool,
    attempt: Option<AttemptId>,
    has_started_master: bool,
    token: Option<DelegationTokenIdentifier>,
}

impl World {
    pub(crate) fn job_of(&self, id: ApplicationId) -> &Job {
        let client = self.clients.iter().position(|client| client.id == Some(id));
        &self.site.jobs[client.expect("every application has a client")]
    }

    /// It comes back knowing its application's id, and submits again to be sure.
    pub(crate) fn crash_client(&mut self, index: usize) {
        trace!(self, "FAULT: Client({index}) dies");
        self.network.hang_up(Party::Client(index));
        (self.clients[index].is_submitted, self.clients[index].is_done) = (false, false);
        self.set_alarm(Party::Client(index), 1..5000);
    }

    pub(crate) fn client_acts(&mut self, index: usize) {
        let has_whim = self.misfortune(self.weather.whims / 2);
        let (client, job) = (&mut self.clients[index], &self.site.jobs[index]);
        let request = match client.id {
            None => Request::NewApplication,
            Some(id) if job.queue == PLANNED_QUEUE && client.has_reservation.is_none() => {
                let arrival = Clock::default().read(self.now - 2000).wall;
                let [length, slack] =
                    [4..15, 6..15].map(|it| Duration::from_secs(self.random.u64(it)));
                let definition = ReservationDefinition {
                    arrival,
                    deadline: arrival + length + slack,
                    requests: vec![ReservationRequest::gang(gigabytes(1), 1, length)],
                    ..ReservationDefinition::default()
                };
                Request::Reserve(reservation_for(id), Box::new(definition))
            }
            Some(id) if !client.is_submitted => {
                let reservation =
                    (client.has_reservation == Some(true)).then(|| reservation_for(id));
                Request::Submit(Box::new(Submission { reservation, ..submission(id, job) }))
            }
            Some(id) if !has_whim => Request::Report(id),
            // Each kind of change has one value, so that a late repeat undoes nothing.
            Some(id) => match (self.random.u8(..8), client.attempt) {
                (0, _) => Request::Kill(id),
                (1, Some(attempt)) => Request::FailAttempt(attempt),
                (2, _) => Request::Move(id, OPEN_QUEUE),
                (3, _) => Request::SetPriority(id, 5),
                (4 | 5, _) => {
                    let kind = self.site.manager.scheduling.kind;
                    Request::RefreshQueues(QueueFile::choose(kind, &mut self.random))
                }
                _ => client.token.take().map_or(Request::IssueToken, Request::CancelToken),
            },
        };
        self.call_manager(Party::Client(index), request);
    }

    pub(crate) fn client_answered(&mut self, index: usize, request: &Request, outcome: Outcome) {
        let client = &mut self.clients[index];
        let mut pause = 1000..3000;
        match (request, outcome) {
            (_, Ok(Reply::Id(id))) => {
                (client.id, pause) = (Some(id), 1..100);
                self.witness_new_id(index, id);
            }
            (Request::Reserve(..), outcome) => {
                (client.has_reservation, pause) = (Some(outcome.is_ok()), 1..1000);
            }
            (Request::Submit(_), Ok(_)) => (client.is_submitted, pause) = (true, 1..1000),
            (_, Ok(Reply::Token(token))) => client.token = Some(*token),
            (_, Ok(Reply::Report(report, key))) => {
                (client.attempt, client.is_done) =
                    (report.current_attempt, report.state.is_final());
                if let Some((attempt, key_id)) = client.attempt.zip(key)
                    && !std::mem::replace(&mut client.has_started_master, true)
                {
                    self.start_master(attempt, key_id, None);
                }
            }
            // The witness has judged whether it may be unknown.
            (_, Err(refusal)) if refusal.kind == RefusalKind::ApplicationNotFound => {
                client.is_done = true;
            }
            _ => {}
        }
        if !self.clients[index].is_done {
            self.set_alarm(Party::Client(index), pause);
        }
    }
}

fn reservation_for(id: ApplicationId) -> ReservationId {
    ReservationId { cluster_timestamp: id.cluster_timestamp, number: id.number.into() }
}

fn submission(id: ApplicationId, job: &Job) -> Submission {
    Submission {
        id: Some(id),
        queue: Some(job.queue.to_owned()),
        master_resource: Some(gigabytes(1)),
        tags: job.is_gang.then(|| Gang::default().to_string()).into_iter().collect(),
        unmanaged: job.is_unmanaged,
        keep_containers: job.keeps_containers,
        max_attempts: job.max_attempts,
        lifetime_seconds: job.lifetime_seconds,
        ..Submission::default()
    }
}
