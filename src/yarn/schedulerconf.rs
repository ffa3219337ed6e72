//! `schedulerconf`: reads and changes the capacity scheduler's settings, through the REST API.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail};
use ironwool_client::internal::web_client;
use ironwool_model::{Escaped, KeyChanges, QueueChanges};
use ironwool_web_client::{Error, Method, Response, Url};
use ironwool_wire::rest::{ConfInfo, QueueChangesBody};
use serde_json::{Value, json};

use super::outcome::{complain, or_foreseen};
use super::session::{ClusterCommand, Options, Session, patience};

const TIMEOUT: Duration = Duration::from_secs(60);
const TIME_BETWEEN_ROUNDS: Duration = Duration::from_millis(250);
const MAX_REPLY_BYTES: usize = 32 << 20;

/// Add, change and remove the capacity scheduler's queues
#[derive(clap::Args)]
#[command(
    arg_required_else_help = true,
    group = clap::ArgGroup::new("action").required(true).multiple(true),
    after_help = "An empty value removes its key. A comma within a value is written \\,"
)]
pub(crate) struct Args {
    /// Add queues: PATH:KEY=VALUE,KEY=VALUE;PATH:...
    #[arg(long, alias = "addQueues", group = "action", value_name = "QUEUES", value_parser = queues)]
    add: Option<Queues>,

    /// Change queues, which are written as for -add
    #[arg(long, alias = "updateQueues", group = "action", value_name = "QUEUES", value_parser = queues)]
    update: Option<Queues>,

    /// Remove queues: PATH;PATH
    #[arg(
        long,
        alias = "removeQueues",
        group = "action",
        value_name = "PATHS",
        value_delimiter = ';'
    )]
    remove: Vec<String>,

    /// Set keys by their full names: KEY=VALUE,KEY=VALUE
    #[arg(long, alias = "globalUpdates", group = "action", value_name = "KEYS", value_parser = keys)]
    global: Option<KeyChanges>,

    /// Check the change, and do not make it
    #[arg(long, conflicts_with_all = ["getconf", "format"])]
    validate: bool,

    /// Print the settings in force
    #[arg(long, group = "action", conflicts_with_all = ["add", "update", "remove", "global"])]
    getconf: bool,

    /// Drop all changes, and go back to capacity-scheduler.xml
    #[arg(long, alias = "formatConfig", group = "action")]
    #[arg(conflicts_with_all = ["add", "update", "remove", "global", "getconf"])]
    format: bool,

    #[command(flatten)]
    options: Options,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Queues(Vec<(String, KeyChanges)>);

impl ClusterCommand for Args {
    fn options(&self) -> &Options {
        &self.options
    }

    async fn run(&self, session: &mut Session) -> anyhow::Result<()> {
        if self.getconf { show(session).await } else { self.change(session).await }
            .map_err(or_foreseen)
    }
}

impl Args {
    async fn change(&self, session: &mut Session) -> anyhow::Result<()> {
        let body = QueueChangesBody::from(QueueChanges {
            removed: self.remove.clone(),
            added: self.add.clone().unwrap_or_default().0,
            updated: self.update.clone().unwrap_or_default().0,
            global: self.global.clone().unwrap_or_default(),
        });
        let (method, path, body, done) = match (self.format, self.validate) {
            (true, _) => {
                (Method::GET, "/format", None, "Configuration under store successfully formatted.")
            }
            (_, true) => (Method::POST, "/validate", Some(&body), "The change is valid."),
            _ => (Method::PUT, "", Some(&body), "Configuration changed successfully."),
        };
        let reply = ask(session, method, path, body).await?;
        let warnings =
            Vec::from_iter(reply.lines().filter_map(|line| line.strip_prefix("Warning: ")));
        warnings.iter().for_each(|warning| complain(Escaped(warning)));
        session.out.json(|| json!({"changed": !self.validate, "warnings": warnings}));
        session.out.line(done);
        Ok(())
    }
}

async fn show(session: &mut Session) -> anyhow::Result<()> {
    let reply = ask(session, Method::GET, "", None).await?;
    let stated: ConfInfo = serde_json::from_str(&reply).context("the reply holds no settings")?;
    let values = BTreeMap::from_iter(stated.property.0.into_iter().map(|it| (it.name, it.value)));
    session.out.json(|| json!(values));
    ironwool_hadoop_conf::site_text(&values)?.lines().for_each(|line| session.out.line(line));
    Ok(())
}

/// Tries each ResourceManager in turn. A standby redirects, and so changes nothing.
async fn ask(
    session: &Session,
    method: Method,
    path: &str,
    body: Option<&QueueChangesBody>,
) -> anyhow::Result<String> {
    let (client, deadline) =
        (web_client(&session.config)?, Instant::now() + patience(&session.settings));
    loop {
        let mut failures = Vec::new();
        for address in session.settings.resource_managers.iter().map(|rm| &rm.web) {
            let url = format!("{}://{address}/ws/v1/cluster/scheduler-conf{path}", client.scheme());
            let request = client.request(method.clone(), Url::parse(&url)?).timeout(TIMEOUT);
            let request = request.header("accept", "application/json");
            match client.send(body.into_iter().fold(request, |it, body| it.json(body))).await {
                Ok(reply) if reply.status().is_redirection() => {
                    failures.push(format!("{address} is a standby"))
                }
                Ok(reply) => return text_of(reply).await,
                Err(Error::Unreachable(why)) => failures.push(format!("{address}: {why}")),
                Err(error) => bail!("{address}: {error}"),
            }
        }
        if Instant::now() >= deadline {
            bail!("no active ResourceManager answers ({})", failures.join("; "));
        }
        tokio::time::sleep(TIME_BETWEEN_ROUNDS).await;
    }
}

async fn text_of(mut reply: Response) -> anyhow::Result<String> {
    let mut body = Vec::new();
    while let Some(chunk) = reply.chunk().await? {
        body.extend_from_slice(&chunk);
        anyhow::ensure!(body.len() <= MAX_REPLY_BYTES, "the reply is over {MAX_REPLY_BYTES} bytes");
    }
    let text = String::from_utf8_lossy(&body).into_owned();
    if reply.status().is_success() {
        return Ok(text);
    }
    // Apache gives some refusals as plain text.
    let document = serde_json::from_str::<Value>(&text).unwrap_or_default();
    let why = document["RemoteException"]["message"].as_str().unwrap_or(&text);
    Err(anyhow!("HTTP {}: {}", reply.status().as_u16(), Escaped(why)))
}

fn queues(text: &str) -> Result<Queues, String> {
    let each = text.split(';').filter(|queue| !queue.is_empty()).map(|queue| {
        let (path, own) = queue.split_once(':').unwrap_or((queue, ""));
        Ok((path.to_owned(), keys(own)?))
    });
    each.collect::<Result<_, String>>().map(Queues)
}

fn keys(text: &str) -> Result<KeyChanges, String> {
    // No argument of a program can hold this character.
    const COMMA: &str = "\0";
    let text = text.replace("\\,", COMMA);
    let pairs = text.split(',').filter(|pair| !pair.is_empty()).map(|pair| {
        let pair = pair.replace(COMMA, ",");
        let parts = pair.split_once('=').filter(|(key, _)| !key.is_empty());
        let (key, value) = parts.ok_or_else(|| format!("{pair:?} is not KEY=VALUE"))?;
        Ok((key.to_owned(), value.to_owned()))
    });
    pairs.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_may_hold_commas_colons_and_equals_signs_or_nothing() {
        let read = queues(r"root.a:capacity=[memory=1\,vcores=2],state=,x=u:b;root.b;").unwrap();
        let own = [("capacity", "[memory=1,vcores=2]"), ("state", ""), ("x", "u:b")];
        let own = own.map(|(key, value)| (key.to_owned(), value.to_owned()));
        assert_eq!(read.0, [("root.a".into(), own.into()), ("root.b".into(), KeyChanges::new())]);
        assert_eq!(queues("root.a:capacity"), Err(r#""capacity" is not KEY=VALUE"#.into()));
    }
}
