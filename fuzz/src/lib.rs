//! What each fuzz target does with its input, and the valid inputs that it starts from.
//!
//! A finding is a panic, a hang or a large allocation. To search for one:
//!
//! ```sh
//! cargo fuzz run --sanitizer none --features fuzzer TARGET -- -max_total_time=300
//! ```

pub mod auth_to_local;
mod relay;
pub mod rpc;
pub mod sasl;
pub mod site_files;
#[cfg(test)]
mod tests;
pub mod tfile;
pub mod tokens;
pub mod writables;

use std::path::Path;

/// Writes the seeds into the corpus folder that `cargo fuzz` names on the command line.
pub fn sow(seeds: fn() -> Vec<Vec<u8>>) {
    let Some(corpus) = std::env::args().skip(1).find(|word| Path::new(word).is_dir()) else {
        return;
    };
    for (number, seed) in seeds().into_iter().enumerate() {
        std::fs::write(format!("{corpus}/seed-{number}"), seed).expect("the corpus takes files");
    }
}
