//! Fetching and removing, on real files.

mod archives;
mod copies;
mod escapes;
mod removal;
mod site;
mod web;
mod writing;
