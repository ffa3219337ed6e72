//! The protobuf messages of stored values. A field's number is never reused.
//!
//! Ids and states are stored as YARN spells them, and times as milliseconds since 1970.

use std::collections::BTreeMap;

use prost::{Message, Oneof};

#[derive(Message)]
pub(super) struct Entry {
    #[prost(oneof = "Content", tags = "1, 2, 3, 4, 5, 6, 7, 8, 10, 15, 20, 25")]
    pub(super) content: Option<Content>,
}

#[derive(Oneof)]
pub(super) enum Content {
    #[prost(message, tag = "1")]
    Run(Run),
    /// As a client sends it.
    #[prost(bytes, tag = "2")]
    Submission(Vec<u8>),
    #[prost(message, tag = "3")]
    Application(Application),
    #[prost(message, tag = "4")]
    Attempt(Attempt),
    #[prost(message, tag = "5")]
    Archived(Archived),
    #[prost(message, tag = "6")]
    Node(super::nodes::StoredNode),
    #[prost(message, tag = "7")]
    Keys(Keys),
    #[prost(message, tag = "8")]
    Token(Token),
    #[prost(message, tag = "10")]
    Marking(super::markings::Stored),
    #[prost(message, tag = "15")]
    Container(Container),
    #[prost(message, tag = "20")]
    Reservation(super::reservations::StoredReservation),
    #[prost(message, tag = "25")]
    QueueSettings(super::queue_settings::StoredQueueSettings),
}

#[derive(Message)]
pub(super) struct Run {
    #[prost(uint32, tag = "1")]
    pub(super) epoch: u32,
    #[prost(int64, tag = "2")]
    pub(super) timestamp: i64,
}

#[derive(Message)]
pub(super) struct Application {
    #[prost(string, tag = "1")]
    pub(super) id: String,
    #[prost(string, tag = "2")]
    pub(super) user: String,
    #[prost(string, tag = "3")]
    pub(super) name: String,
    #[prost(string, tag = "4")]
    pub(super) application_type: String,
    #[prost(string, repeated, tag = "5")]
    pub(super) tags: Vec<String>,
    #[prost(bool, tag = "6")]
    pub(super) unmanaged: bool,
    #[prost(bool, tag = "7")]
    pub(super) names_partition: bool,
    #[prost(string, optional, tag = "8")]
    pub(super) view_acl: Option<String>,
    #[prost(string, optional, tag = "9")]
    pub(super) modify_acl: Option<String>,
    #[prost(string, tag = "10")]
    pub(super) queue: String,
    #[prost(int32, tag = "11")]
    pub(super) priority: i32,
    #[prost(int64, tag = "12")]
    pub(super) submitted: i64,
    #[prost(int64, optional, tag = "13")]
    pub(super) launched: Option<i64>,
    #[prost(int64, optional, tag = "14")]
    pub(super) expiry: Option<i64>,
    #[prost(int64, repeated, tag = "15")]
    pub(super) failures: Vec<i64>,
    #[prost(btree_map = "string, int64", tag = "16")]
    pub(super) resource_ms: BTreeMap<String, i64>,
    #[prost(message, optional, tag = "17")]
    pub(super) outcome: Option<Outcome>,
    #[prost(string, optional, tag = "18")]
    pub(super) log_aggregation: Option<String>,
    #[prost(btree_map = "string, int64", tag = "19")]
    pub(super) preempted_resource: BTreeMap<String, i64>,
    #[prost(btree_map = "string, int64", tag = "20")]
    pub(super) preempted_ms: BTreeMap<String, i64>,
    #[prost(int32, tag = "21")]
    pub(super) preempted_masters: i32,
    #[prost(int32, tag = "22")]
    pub(super) preempted_others: i32,
    #[prost(string, tag = "23")]
    pub(super) node_label: String,
    #[prost(string, tag = "24")]
    pub(super) master_label: String,
    #[prost(message, optional, tag = "25")]
    pub(super) backup: Option<Backup>,
}

#[derive(Message)]
pub(super) struct Backup {
    #[prost(message, required, tag = "1")]
    pub(super) run: Run,
    #[prost(int32, tag = "2")]
    pub(super) attempt: i32,
    #[prost(message, optional, tag = "3")]
    pub(super) master: Option<MasterPlace>,
}

#[derive(Message)]
pub(super) struct Container {
    #[prost(string, tag = "1")]
    pub(super) id: String,
    #[prost(string, tag = "2")]
    pub(super) node: String,
    #[prost(int32, tag = "3")]
    pub(super) version: i32,
    #[prost(btree_map = "string, int64", tag = "4")]
    pub(super) resource: BTreeMap<String, i64>,
    #[prost(sint32, optional, tag = "5")]
    pub(super) exit_status: Option<i32>,
    #[prost(string, tag = "6")]
    pub(super) diagnostics: String,
}

#[derive(Message)]
pub(super) struct Outcome {
    #[prost(string, tag = "1")]
    pub(super) state: String,
    #[prost(string, tag = "2")]
    pub(super) status: String,
    #[prost(string, tag = "3")]
    pub(super) diagnostics: String,
    #[prost(int64, tag = "4")]
    pub(super) finished: i64,
}

#[derive(Message)]
pub(super) struct Attempt {
    #[prost(string, tag = "1")]
    pub(super) id: String,
    #[prost(int64, tag = "2")]
    pub(super) started: i64,
    #[prost(message, optional, tag = "3")]
    pub(super) master: Option<MasterPlace>,
    #[prost(bool, tag = "4")]
    pub(super) launched: bool,
    #[prost(bool, tag = "12")]
    pub(super) gang_started: bool,
    #[prost(bytes = "vec", optional, tag = "20")]
    pub(super) client_key: Option<Vec<u8>>,
    #[prost(string, optional, tag = "5")]
    pub(super) host: Option<String>,
    #[prost(int32, tag = "6")]
    pub(super) rpc_port: i32,
    #[prost(float, tag = "7")]
    pub(super) progress: f32,
    #[prost(string, tag = "8")]
    pub(super) tracking_url: String,
    #[prost(string, tag = "9")]
    pub(super) diagnostics: String,
    #[prost(string, optional, tag = "10")]
    pub(super) end_state: Option<String>,
    #[prost(int64, tag = "11")]
    pub(super) finished: i64,
}

#[derive(Message)]
pub(super) struct MasterPlace {
    #[prost(string, tag = "1")]
    pub(super) container: String,
    #[prost(string, tag = "2")]
    pub(super) node: String,
    #[prost(string, tag = "3")]
    pub(super) node_http_address: String,
}

#[derive(Message)]
pub(super) struct Archived {
    #[prost(message, required, tag = "1")]
    pub(super) application: Application,
    #[prost(message, repeated, tag = "2")]
    pub(super) attempts: Vec<Attempt>,
}

#[derive(Message)]
pub(super) struct Keys {
    #[prost(string, tag = "1")]
    pub(super) purpose: String,
    /// Oldest first.
    #[prost(message, repeated, tag = "2")]
    pub(super) keys: Vec<Key>,
    /// When the next step of their rolling is due.
    #[prost(int64, tag = "3")]
    pub(super) due: i64,
}

#[derive(Message)]
pub(super) struct Key {
    #[prost(int32, tag = "1")]
    pub(super) id: i32,
    #[prost(bytes, tag = "2")]
    pub(super) secret: Vec<u8>,
    #[prost(int64, tag = "3")]
    pub(super) created: i64,
}

#[derive(Message)]
pub(super) struct Token {
    /// As it was signed.
    #[prost(bytes, tag = "1")]
    pub(super) identifier: Vec<u8>,
    #[prost(int64, tag = "2")]
    pub(super) expiry: i64,
}
