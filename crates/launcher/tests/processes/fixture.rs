//! The programs that the tests need: with no argument the launcher, and with a `Launch` in JSON a
//! stand-in for the NodeManager, which runs that container.

use std::env;
use std::error::Error;
use std::process::{Command, ExitCode};

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let Some(launch) = env::args().nth(1) else { return Ok(ironwool_launcher::serve()) };
    let (requests, mut events) = ironwool_launcher::spawn(Command::new(env::current_exe()?))?;
    requests.start(serde_json::from_str(&launch)?)?;
    println!("{}", events.launcher_pid());
    while events
        .recv()?
        .is_some_and(|event| matches!(event, ironwool_launcher::Event::Started { .. }))
    {}
    Ok(ExitCode::SUCCESS)
}
