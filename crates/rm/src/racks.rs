//! Finds a registering node's rack, from the site's table or its script. It runs on the
//! connection's task, so a slow script delays only the nodes that register.

use std::net::IpAddr;
use std::path::Path;
use std::process::Stdio;

use ironwool_model::{DEFAULT_RACK, Escaped};
use ironwool_settings::{RackScript, RmSettings};
use tokio::io::AsyncReadExt;
use tokio::process::Command;
use tokio::sync::Semaphore;
use tokio::time::timeout;

const ENOEXEC: i32 = 8;
const MAX_RACK_BYTES: usize = 512;
/// After a restart, all nodes register at once.
static SCRIPT_SLOTS: Semaphore = Semaphore::const_new(16);

/// Racks only steer placement, so a script that fails turns no node away.
pub(crate) async fn rack_of(settings: &RmSettings, host: &str, caller: IpAddr) -> String {
    let found = match &settings.rack_script {
        Some(script) => ask(script, host, caller)
            .await
            .inspect_err(|why| {
                let (script, host) = (script.path.display(), Escaped(host));
                tracing::warn!(target: "racks", "{host} is in {DEFAULT_RACK}: {script} {why}");
            })
            .ok(),
        None => {
            // A site's table may list a node by its name or by its address.
            let by_address = || settings.racks.get(&caller.to_canonical().to_string());
            settings.racks.get(host).or_else(by_address).cloned()
        }
    };
    found.unwrap_or_else(|| DEFAULT_RACK.to_owned())
}

async fn ask(script: &RackScript, host: &str, caller: IpAddr) -> Result<String, String> {
    let _slot = SCRIPT_SLOTS.acquire().await;
    let limited = timeout(script.timeout, async {
        run(&script.path, address_of(host).await.unwrap_or(caller).to_canonical()).await
    });
    limited.await.map_err(|_| format!("took more than {:?}", script.timeout))?
}

/// Apache hands its script addresses, and Java prefers those of IPv4.
async fn address_of(host: &str) -> Option<IpAddr> {
    let addresses = tokio::net::lookup_host((host, 0)).await.ok()?;
    addresses.map(|address| address.ip()).min_by_key(IpAddr::is_ipv6)
}

async fn run(script: &Path, address: IpAddr) -> Result<String, String> {
    let failed = |error| format!("cannot be run: {error}");
    let spawn = |command: &mut Command| {
        command.arg(address.to_string()).stdin(Stdio::null()).stdout(Stdio::piped());
        command.kill_on_drop(true).spawn()
    };
    let mut child = match spawn(&mut Command::new(script)) {
        // Java, too, gives a script without `#!` to the shell.
        Err(error) if error.raw_os_error() == Some(ENOEXEC) => {
            spawn(Command::new("/bin/sh").arg(script))
        }
        spawned => spawned,
    }
    .map_err(failed)?;
    let mut output = Vec::new();
    if let Some(stdout) = child.stdout.take() {
        stdout.take(MAX_RACK_BYTES as u64 + 1).read_to_end(&mut output).await.map_err(failed)?;
    }
    if output.len() > MAX_RACK_BYTES {
        return Err(format!("printed more than {MAX_RACK_BYTES} bytes"));
    }
    let status = child.wait().await.map_err(failed)?;
    let output = String::from_utf8_lossy(&output);
    match Vec::from_iter(output.split_whitespace())[..] {
        _ if !status.success() => Err(format!("ended with {status}")),
        [rack] if rack.trim_end_matches('/').starts_with('/') => {
            Ok(rack.trim_end_matches('/').into())
        }
        _ => Err(format!("printed {output:?}, and not one rack that starts with a slash")),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    async fn answer(program: &str, timeout: Duration) -> Result<String, String> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("racks");
        // A file that this process has had open for writing may be busy in another test's child.
        let write = "printf '%s\\n' \"$1\" >\"$2\" && chmod +x \"$2\"";
        let mut shell = Command::new("sh");
        assert!(
            shell.args(["-c", write, "sh", program]).arg(&path).status().await.unwrap().success()
        );
        ask(&RackScript { path, timeout }, "127.0.0.7", [127, 0, 0, 1].into()).await
    }

    #[tokio::test]
    async fn a_script_names_the_rack_of_an_address_or_its_fault_is_told() {
        let ample = Duration::from_secs(600);
        assert_eq!(answer("#!/bin/sh\necho /of/$1/", ample).await.unwrap(), "/of/127.0.0.7");
        for (program, fault) in [
            ("echo /a; exit 3", "exit status: 3"),
            ("echo a", "starts with a slash"),
            ("echo /a /b", "not one rack"),
            ("printf /%0600d 1", "more than 512 bytes"),
        ] {
            let why = answer(program, ample).await.unwrap_err();
            assert!(why.contains(fault), "{why}");
        }
        let slow = answer("exec sleep 600", Duration::from_millis(50)).await;
        assert_eq!(slow.unwrap_err(), "took more than 50ms");
    }
}
