//! The process that fetches one file. It reads one line of JSON and answers with another.

use std::io::{self, BufRead, Write};
use std::process::{self, ExitCode};
use std::thread;

use ironwool_hadoop_fs::{Fetch, Fetched};

/// The text of a failure names the URL and the cause.
pub(super) type Answer = Result<Fetched, String>;

/// The whole body of the hidden subcommand `localizer`.
pub fn serve_localizer() -> ExitCode {
    match serve() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(io::stderr(), "localizer, which only a NodeManager starts: {error}");
            ExitCode::FAILURE
        }
    }
}

fn serve() -> io::Result<()> {
    let mut request = String::new();
    io::stdin().lock().read_line(&mut request)?;
    let fetch: Fetch = serde_json::from_str(&request)?;
    // The NodeManager holds the other end of stdin, so that closes however it dies.
    thread::Builder::new().spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        process::exit(1)
    })?;
    let answer: Answer = ironwool_hadoop_fs::fetch(&fetch).map_err(|error| error.to_string());
    writeln!(io::stdout(), "{}", serde_json::to_string(&answer)?)
}
