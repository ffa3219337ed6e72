//! A job's input: which files it names, and how they are cut into splits, one for each map.

mod format;
mod glob;
mod listing;
mod splits;

pub(crate) use format::Api;
pub(crate) use listing::escape;
pub(crate) use splits::Splits;
