//! Records as keys and bytes.
//!
//! A key is text, such as `application_1700000000000_0001/attempt/2`. A value is one byte of format
//! version, and then a protobuf `messages::Entry`. Adding a field needs no new version, as long
//! as an older release does no harm by ignoring it.

mod applications;
mod markings;
mod messages;
mod nodes;
mod queue_settings;
mod reservations;

use std::collections::BTreeMap;
use std::ops::Range;

use ironwool_model::{DelegationTokenIdentifier, MasterKey, Resource, Secret, Timestamp};
use ironwool_rm_core::{Archived, DelegationKey, DelegationRecord, KeyKind, KeyRing, Record, Run};
use ironwool_wire::{TokenIdentifier, submission_from_bytes, submission_to_bytes};
use messages::{Content, Entry};
use prost::Message;

const VERSION: u8 = 1;

/// What a record does to a store.
#[derive(Clone)]
pub enum Change {
    Put(String, Vec<u8>),
    Remove(String),
    /// Removes every key that starts with the application's id and a slash, and files the value.
    Archive {
        application: String,
        finished: Timestamp,
        value: Vec<u8>,
    },
}

/// Why a value gives no record.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Unreadable {
    #[error(
        "it has format {0}, from a newer release of Ironwool, and this one reads up to {VERSION}"
    )]
    Newer(u8),
    #[error("{0}")]
    Damaged(String),
}

impl Unreadable {
    fn damaged(why: impl ToString) -> Self {
        Self::Damaged(why.to_string())
    }
}

/// What a store must do to keep the record.
pub fn encode(record: Record) -> Change {
    let put = |key: String, content| Change::Put(key, value(content));
    match record {
        Record::Run(Run { epoch, timestamp }) => {
            put("run".to_owned(), Content::Run(messages::Run { epoch, timestamp }))
        }
        Record::Submission(id, submission) => {
            let bytes = submission_to_bytes((*submission).clone());
            put(format!("{id}/submission"), Content::Submission(bytes))
        }
        Record::SubmissionForgotten(id) => Change::Remove(format!("{id}/submission")),
        Record::Application(record) => {
            put(format!("{}/record", record.id), Content::Application((*record).into()))
        }
        Record::Attempt(record) => put(attempt_key(record.id), Content::Attempt((*record).into())),
        Record::AttemptForgotten(id) => Change::Remove(attempt_key(id)),
        Record::Container(record) => {
            put(container_key(record.id), Content::Container((*record).into()))
        }
        Record::ContainerForgotten(id) => Change::Remove(container_key(id)),
        Record::Archived(archived) => Change::Archive {
            application: archived.record.id.to_string(),
            finished: archived.record.outcome.as_ref().map(|end| end.finished).unwrap_or_default(),
            value: value(Content::Archived((*archived).into())),
        },
        Record::Node(record) => put(format!("node/{}", record.id), Content::Node(record.into())),
        Record::NodeForgotten(id) => Change::Remove(format!("node/{id}")),
        Record::Reservation(record) => put(
            format!("reservation/{}", record.reservation.id),
            Content::Reservation((*record).into()),
        ),
        Record::ReservationForgotten(id) => Change::Remove(format!("reservation/{id}")),
        Record::Marking(marking) => markings::encode(marking),
        Record::QueueSettings(settings) => {
            put("queue-settings".to_owned(), Content::QueueSettings(settings.into()))
        }
        Record::Keys(kind, KeyRing { current, next, due }) => {
            let keys = [current].into_iter().chain(next).map(|key| encode_key(key, Timestamp(0)));
            let ring = messages::Keys {
                purpose: purpose(kind).to_owned(),
                keys: keys.collect(),
                due: due.0,
            };
            put(format!("keys/{}", purpose(kind)), Content::Keys(ring))
        }
        Record::DelegationKeys(keys) => {
            let keys = keys.into_iter().map(|known| encode_key(known.key, known.created));
            let ring =
                messages::Keys { purpose: DELEGATION.to_owned(), keys: keys.collect(), due: 0 };
            put(format!("keys/{DELEGATION}"), Content::Keys(ring))
        }
        Record::DelegationToken(DelegationRecord { identifier, expiry }) => {
            let key = format!("token/{}", identifier.sequence_number);
            let token = messages::Token { identifier: identifier.into_bytes(), expiry: expiry.0 };
            put(key, Content::Token(token))
        }
        Record::DelegationTokenForgotten(number) => Change::Remove(format!("token/{number}")),
    }
}

/// The record that a stored value holds.
pub fn decode(value: &[u8]) -> Result<Record, Unreadable> {
    let entry = match value.split_first() {
        Some((&VERSION, entry)) => Entry::decode(entry).map_err(Unreadable::damaged)?,
        Some((&newer, _)) if newer > VERSION => return Err(Unreadable::Newer(newer)),
        _ => return Err(Unreadable::damaged("it has no format version")),
    };
    Ok(match entry.content.ok_or_else(|| Unreadable::damaged("it is empty"))? {
        Content::Run(messages::Run { epoch, timestamp }) => Record::Run(Run { epoch, timestamp }),
        Content::Submission(bytes) => {
            let submission = submission_from_bytes(&bytes).map_err(Unreadable::damaged)?;
            let id = submission.id.ok_or_else(|| Unreadable::damaged("it has no id"))?;
            Record::Submission(id, submission.into())
        }
        Content::Application(record) => Record::Application(Box::new(record.try_into()?)),
        Content::Attempt(record) => Record::Attempt(Box::new(record.try_into()?)),
        Content::Container(record) => Record::Container(Box::new(record.try_into()?)),
        Content::Archived(archived) => Record::Archived(Box::new(Archived::try_from(archived)?)),
        Content::Node(stored) => Record::Node(stored.try_into()?),
        Content::Reservation(stored) => Record::Reservation(Box::new(stored.try_into()?)),
        Content::Marking(stored) => Record::Marking(markings::decode(stored)?),
        Content::QueueSettings(stored) => Record::QueueSettings(stored.into()),
        Content::Keys(ring) => decode_keys(ring)?,
        Content::Token(token) => Record::DelegationToken(DelegationRecord {
            identifier: DelegationTokenIdentifier::from_bytes(&token.identifier)
                .map_err(Unreadable::damaged)?,
            expiry: Timestamp(token.expiry),
        }),
    })
}

/// The application that a value of the archive holds.
pub(crate) fn decode_archived(value: &[u8]) -> Result<Option<Archived>, Unreadable> {
    Ok(match decode(value)? {
        Record::Archived(archived) => Some(*archived),
        _ => None,
    })
}

/// The keys that [`Change::Archive`] removes.
pub(crate) fn keys_of(application: &str) -> Range<String> {
    // `0` follows `/`.
    format!("{application}/")..format!("{application}0")
}

fn value(content: Content) -> Vec<u8> {
    let entry = Entry { content: Some(content) };
    let mut value = Vec::with_capacity(1 + entry.encoded_len());
    value.push(VERSION);
    entry.encode_raw(&mut value);
    value
}

fn attempt_key(id: ironwool_model::AttemptId) -> String {
    format!("{}/attempt/{}", id.application, id.number)
}

fn container_key(id: ironwool_model::ContainerId) -> String {
    format!("{}/container/{}/{}", id.application(), id.attempt.number, id.number)
}

fn parse<T: std::str::FromStr<Err: ToString>>(text: &str) -> Result<T, Unreadable> {
    text.parse().map_err(Unreadable::damaged)
}

fn resource_of(amounts: &BTreeMap<String, i64>) -> Resource {
    amounts.iter().fold(Resource::ZERO, |all, (name, amount)| all.with(name, *amount))
}

const DELEGATION: &str = "delegation";

fn purpose(kind: KeyKind) -> &'static str {
    match kind {
        KeyKind::Container => "container",
        KeyKind::Node => "node",
        KeyKind::Master => "master",
    }
}

fn encode_key(key: MasterKey, created: Timestamp) -> messages::Key {
    messages::Key { id: key.id, secret: key.secret.0.into(), created: created.0 }
}

fn decode_keys(ring: messages::Keys) -> Result<Record, Unreadable> {
    let mut keys = ring.keys.into_iter().map(|key| DelegationKey {
        key: MasterKey { id: key.id, secret: Secret(key.secret.into()) },
        created: Timestamp(key.created),
    });
    if ring.purpose == DELEGATION {
        return Ok(Record::DelegationKeys(keys.collect()));
    }
    let kind = KeyKind::ALL.into_iter().find(|kind| purpose(*kind) == ring.purpose);
    let (kind, current) =
        kind.zip(keys.next()).ok_or_else(|| Unreadable::damaged("it has no key"))?;
    let (next, due) = (keys.next().map(|next| next.key), Timestamp(ring.due));
    Ok(Record::Keys(kind, KeyRing { current: current.key, next, due }))
}
