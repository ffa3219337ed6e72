//! `ironwool unmanaged`.

use std::env;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use anyhow::{Context, bail};
use clap::Parser;
use ironwool_client::model::{ApplicationId, FinalStatus, Submission, Timestamp};
use ironwool_client::{ClusterClient, Site, write_master_credentials};
use ironwool_model::Escaped;
use ironwool_shell::{Console, Outcome};
use rustix::process::{Pid, Signal, kill_process};
use tokio::process::{Child, Command};
use tokio::time::timeout;

use super::run::conclude;
use super::target;
use crate::daemon::signals::Signals;

/// How long the application has to end after its master's process, and that after SIGTERM.
const GRACE: Duration = Duration::from_secs(3);
const KILL_PATIENCE: Duration = Duration::from_secs(10);

/// Run an application's master as a local process. Exits with 0 if the application succeeds
#[derive(Parser)]
#[command(bin_name = "ironwool unmanaged", rename_all = "snake_case")]
pub(super) struct Flags {
    /// The master's command line. It is split at spaces outside quotes; no shell sees it
    #[arg(long, value_name = "LINE")]
    cmd: String,
    /// The application's name
    #[arg(long, value_name = "NAME", default_value = "UnmanagedAM")]
    appname: String,
    /// Its queue
    #[arg(long, default_value = "default")]
    queue: String,
    /// Its priority in the queue
    #[arg(long, value_name = "N", default_value_t = 0)]
    priority: i32,
    /// Added to the master's CLASSPATH
    #[arg(long, value_name = "PATHS")]
    classpath: Option<String>,
    /// Has no effect: the master has no container
    #[arg(long, value_name = "MIB")]
    master_memory: Option<i32>,
    /// The folder of site files
    #[arg(long, alias = "config", value_name = "FOLDER")]
    conf: Option<PathBuf>,
}

pub(super) async fn run(flags: Flags, conf_dir: Option<&Path>) -> anyhow::Result<ExitCode> {
    let conf_dir = flags.conf.as_deref().or(conf_dir);
    let site = Site::locate(conf_dir)?;
    let mut master = command(&flags)?;
    if let Some(folder) = conf_dir.and(site.folder()) {
        master.env("HADOOP_CONF_DIR", folder).env_remove("YARN_CONF_DIR");
    }
    let (mut signals, console) = (Signals::catch()?, Console::new()?);
    let outcome = launch(&flags, master, &site, &console, &mut signals).await;
    conclude(outcome, ExitCode::FAILURE, &console, &mut signals).await
}

async fn launch(
    flags: &Flags,
    master: Command,
    site: &Site,
    console: &Console,
    signals: &mut Signals,
) -> anyhow::Result<Outcome<ExitCode>> {
    let contact = async {
        let cluster = ClusterClient::new(&target::reach(site, console).await?);
        anyhow::Ok((cluster.new_application().await?.id, cluster))
    };
    let (id, cluster) = tokio::select! {
        contact = contact => contact?,
        code = signals.next() => return Ok(Outcome::Stopped(code)),
    };
    let mut process = None;
    let outcome = tokio::select! {
        outcome = serve(flags, master, (&cluster, id), console, &mut process) => outcome,
        code = signals.next() => Ok(Outcome::Stopped(code)),
    };
    if let Some(process) = process {
        end(process).await;
    }
    if !matches!(outcome, Ok(Outcome::Succeeded)) {
        let kill =
            timeout(KILL_PATIENCE, cluster.kill(id, Some("its master's process is gone"))).await;
        if !kill.is_ok_and(|killed| killed.err().is_none_or(|error| error.is_not_found())) {
            console.say(format!("{id} may still run: it could not be killed")).await;
        }
    }
    outcome
}

/// Submits the application, and runs its master to the end.
async fn serve(
    flags: &Flags,
    mut master: Command,
    (cluster, id): (&ClusterClient, ApplicationId),
    console: &Console,
    process: &mut Option<Child>,
) -> anyhow::Result<Outcome<ExitCode>> {
    let mut submission = Submission {
        id: Some(id),
        name: Some(flags.appname.clone()),
        queue: Some(flags.queue.clone()),
        priority: Some(flags.priority),
        ..Submission::default()
    };
    cluster.add_hdfs_token(&mut submission.master, "/").await?;
    cluster.add_tokens(&mut submission.master).await?;
    let token = cluster.submit_unmanaged(&submission).await?;
    let attempt = cluster.application(id).await?.current_attempt.unwrap_or(id.attempt(1));
    let token_file = tempfile::Builder::new().prefix("ironwool-token-").tempfile();
    let token_file = token_file.context("cannot make a file for the token")?.into_temp_path();
    write_master_credentials(&token_file, &token, &submission.master)?;
    master
        .env("CONTAINER_ID", attempt.container(0).to_string())
        .env("NM_HOST", &*rustix::system::uname().nodename().to_string_lossy())
        .envs([("NM_PORT", "0"), ("NM_HTTP_PORT", "0")])
        .env("LOCAL_DIRS", tempfile::env::temp_dir())
        .env("APP_SUBMIT_TIME_ENV", Timestamp::from(SystemTime::now()).0.to_string())
        .env("HADOOP_TOKEN_FILE_LOCATION", &token_file);
    if env::var_os("USER").is_none() {
        master.env("USER", cluster.user());
    }
    console.say(format!("starting the master of {attempt}")).await;
    let _ = console.flush().await;
    let program = master.as_std().get_program().to_owned();
    let started = master.spawn().with_context(|| format!("cannot start {program:?}"))?;
    let status = process.insert(started).wait().await.context("cannot wait for the master")?;

    let Ok(report) = timeout(GRACE, cluster.wait_for_end(id)).await else {
        let why =
            format!("the master ended ({status}) without finishing {id}, which is now killed");
        return Ok(Outcome::Failed(vec![why]));
    };
    let report = report?;
    let verdict = format!("{id} is {} with the status {}", report.state, report.final_status);
    if report.final_status == FinalStatus::Succeeded {
        console.say(verdict).await;
        return Ok(Outcome::Succeeded);
    }
    let diagnostics = report.diagnostics.lines().filter(|line| !line.trim().is_empty()).take(20);
    let diagnostics = diagnostics.map(|line| Escaped(line).to_string());
    Ok(Outcome::Failed([verdict].into_iter().chain(diagnostics).collect()))
}

async fn end(mut process: Child) {
    if let Some(pid) = process.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
        let _ = kill_process(pid, Signal::TERM);
    }
    if timeout(GRACE, process.wait()).await.is_err() {
        let _ = process.kill().await;
    }
}

fn command(flags: &Flags) -> anyhow::Result<Command> {
    let words = split(&flags.cmd)?;
    let (program, arguments) = words.split_first().context("-cmd is empty")?;
    let mut command = Command::new(program);
    command.args(arguments);
    if let Some(added) = &flags.classpath {
        let mut classpath = env::var_os("CLASSPATH").unwrap_or_default();
        classpath.push(if classpath.is_empty() { "" } else { ":" });
        classpath.push(added);
        command.env("CLASSPATH", classpath);
    }
    Ok(command)
}

/// Nothing is expanded, since a Java class path such as `lib/*` must stay as it is.
fn split(line: &str) -> anyhow::Result<Vec<String>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    for character in line.chars() {
        match (quote, character) {
            (None, '\'' | '"') => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            (None, _) if character.is_ascii_whitespace() => words.extend(word.take()),
            (Some(open), _) if open == character => quote = None,
            _ => word.get_or_insert_default().push(character),
        }
    }
    if let Some(open) = quote {
        bail!("-cmd has a {open} that is never closed");
    }
    words.extend(word);
    Ok(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_split_at_spaces_outside_quotes_and_not_expanded() {
        let words = split(r#" java  -cp lib/* -Da="b 'c'" '' $X"#).unwrap();
        assert_eq!(words, ["java", "-cp", "lib/*", "-Da=b 'c'", "", "$X"]);
        assert!(split("echo 'a").is_err());
    }
}
