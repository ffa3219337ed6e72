//! The protobuf messages of a journal's entries. A field's number is never reused.
//!
//! Ids and states are stored as YARN spells them, and times as milliseconds since 1970. What comes
//! to a node in a message of YARN's is stored as the bytes of that message.

use std::collections::BTreeMap;

use prost::{Message, Oneof};

#[derive(Message)]
pub(super) struct Entry {
    #[prost(oneof = "Content", tags = "1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17")]
    pub(super) content: Option<Content>,
}

#[derive(Oneof)]
pub(super) enum Content {
    #[prost(message, tag = "1")]
    Footing(Footing),
    #[prost(message, tag = "2")]
    Trust(Trust),
    #[prost(message, tag = "3")]
    Application(Application),
    #[prost(message, boxed, tag = "4")]
    Launch(Box<Launch>),
    #[prost(message, tag = "5")]
    Container(Container),
    #[prost(message, tag = "6")]
    Completion(Completion),
    #[prost(message, tag = "7")]
    File(File),
    #[prost(message, tag = "8")]
    UsedIds(UsedIds),
    #[prost(message, tag = "9")]
    Logs(Logs),
    #[prost(message, tag = "10")]
    LoggedContainer(LoggedContainer),
    #[prost(message, tag = "11")]
    Report(Report),
    #[prost(string, tag = "12")]
    ForgetApplication(String),
    #[prost(string, tag = "13")]
    ForgetContainer(String),
    #[prost(uint64, tag = "14")]
    ForgetFile(u64),
    #[prost(string, tag = "15")]
    ForgetUsedIds(String),
    #[prost(string, tag = "16")]
    ForgetLogs(String),
    #[prost(string, tag = "17")]
    ForgetReport(String),
}

#[derive(Message)]
pub(super) struct Footing {
    #[prost(string, tag = "1")]
    pub(super) boot_id: String,
    #[prost(bytes, repeated, tag = "2")]
    pub(super) local_dirs: Vec<Vec<u8>>,
    #[prost(btree_map = "string, uint32", tag = "3")]
    pub(super) ports: BTreeMap<String, u32>,
    #[prost(fixed64, tag = "4")]
    pub(super) stamp: u64,
}

#[derive(Message)]
pub(super) struct Trust {
    #[prost(int64, optional, tag = "1")]
    pub(super) rm_identifier: Option<i64>,
    #[prost(message, repeated, tag = "2")]
    pub(super) container_keys: Vec<Key>,
    #[prost(message, repeated, tag = "3")]
    pub(super) node_keys: Vec<Key>,
}

#[derive(Clone, PartialEq, Message)]
pub(super) struct Key {
    #[prost(int32, tag = "1")]
    pub(super) id: i32,
    #[prost(bytes, tag = "2")]
    pub(super) secret: Vec<u8>,
}

#[derive(Message)]
pub(super) struct Application {
    #[prost(string, tag = "1")]
    pub(super) id: String,
    #[prost(string, tag = "2")]
    pub(super) user: String,
    #[prost(btree_map = "string, string", tag = "3")]
    pub(super) acls: BTreeMap<String, String>,
    #[prost(string, tag = "4")]
    pub(super) stage: String,
    /// By the number of the attempt.
    #[prost(btree_map = "int32, message", tag = "5")]
    pub(super) node_keys: BTreeMap<i32, Key>,
    #[prost(btree_map = "string, bytes", tag = "6")]
    pub(super) service_data: BTreeMap<String, Vec<u8>>,
    #[prost(int64, optional, tag = "7")]
    pub(super) logs_due: Option<i64>,
}

#[derive(Message)]
pub(super) struct Launch {
    #[prost(string, tag = "1")]
    pub(super) id: String,
    #[prost(bytes, optional, tag = "2")]
    pub(super) tokens: Option<Vec<u8>>,
    #[prost(message, required, tag = "3")]
    pub(super) current: Version,
    #[prost(message, optional, tag = "4")]
    pub(super) previous: Option<Version>,
    #[prost(message, optional, tag = "5")]
    pub(super) next: Option<Version>,
    #[prost(bool, tag = "6")]
    pub(super) commits_next: bool,
}

#[derive(Message)]
pub(super) struct Version {
    #[prost(bytes, tag = "1")]
    pub(super) launch: Vec<u8>,
    #[prost(btree_map = "string, bytes", tag = "2")]
    pub(super) added_files: BTreeMap<String, Vec<u8>>,
    #[prost(btree_map = "string, string", tag = "3")]
    pub(super) failed_files: BTreeMap<String, String>,
}

#[derive(Message)]
pub(super) struct Container {
    #[prost(bytes, tag = "1")]
    pub(super) grant: Vec<u8>,
    #[prost(uint64, tag = "2")]
    pub(super) arrival: u64,
    #[prost(string, tag = "3")]
    pub(super) stage: String,
    /// The time or the exit status that goes with the stage.
    #[prost(int64, tag = "4")]
    pub(super) stage_detail: i64,
    #[prost(int32, tag = "5")]
    pub(super) retries: i32,
    #[prost(int64, repeated, tag = "6")]
    pub(super) retry_times: Vec<i64>,
    #[prost(sint32, tag = "7")]
    pub(super) exit_status: i32,
    #[prost(string, tag = "8")]
    pub(super) diagnostics: String,
    #[prost(bool, tag = "9")]
    pub(super) acknowledged: bool,
    #[prost(uint32, repeated, tag = "10")]
    pub(super) gpus: Vec<u32>,
}

#[derive(Message)]
pub(super) struct Completion {
    #[prost(bytes, tag = "1")]
    pub(super) grant: Vec<u8>,
    #[prost(bytes, tag = "2")]
    pub(super) status: Vec<u8>,
    #[prost(bytes, repeated, tag = "3")]
    pub(super) localization: Vec<Vec<u8>>,
    #[prost(uint64, tag = "4")]
    pub(super) arrival: u64,
    #[prost(bool, tag = "5")]
    pub(super) acknowledged: bool,
}

#[derive(Message)]
pub(super) struct File {
    #[prost(uint64, tag = "1")]
    pub(super) id: u64,
    /// Absent for a public file.
    #[prost(string, optional, tag = "2")]
    pub(super) user: Option<String>,
    #[prost(string, optional, tag = "3")]
    pub(super) application: Option<String>,
    #[prost(bytes, tag = "4")]
    pub(super) source: Vec<u8>,
    #[prost(bytes, tag = "5")]
    pub(super) path: Vec<u8>,
    #[prost(uint64, tag = "6")]
    pub(super) bytes: u64,
}

#[derive(Message)]
pub(super) struct UsedIds {
    #[prost(string, tag = "1")]
    pub(super) first: String,
    #[prost(int64, tag = "2")]
    pub(super) last: i64,
    #[prost(int64, tag = "3")]
    pub(super) keep_until: i64,
}

#[derive(Message)]
pub(super) struct Logs {
    #[prost(string, tag = "1")]
    pub(super) application: String,
    #[prost(string, tag = "2")]
    pub(super) user: String,
    #[prost(btree_map = "string, string", tag = "3")]
    pub(super) acls: BTreeMap<String, String>,
    #[prost(bytes, tag = "4")]
    pub(super) wishes: Vec<u8>,
    #[prost(bytes, tag = "5")]
    pub(super) tokens: Vec<u8>,
    #[prost(string, tag = "6")]
    pub(super) bookmark: String,
    #[prost(bool, tag = "7")]
    pub(super) is_stored: bool,
}

#[derive(Message)]
pub(super) struct LoggedContainer {
    #[prost(string, tag = "1")]
    pub(super) id: String,
    #[prost(bool, tag = "2")]
    pub(super) is_master: bool,
    #[prost(sint32, optional, tag = "3")]
    pub(super) exit_status: Option<i32>,
    #[prost(uint32, tag = "4")]
    pub(super) followers: u32,
}

#[derive(Message)]
pub(super) struct Report {
    #[prost(string, tag = "1")]
    pub(super) application: String,
    #[prost(string, tag = "2")]
    pub(super) status: String,
    #[prost(string, tag = "3")]
    pub(super) diagnostics: String,
}
