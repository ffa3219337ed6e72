//! Fetching and removing, on real files.

mod archives;
mod copies;
mod escapes;
mod namenodes;
mod removal;
mod s3;
mod site;
mod web;
mod writing;
