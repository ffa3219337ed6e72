//! The way to files that a client has staged in the ResourceManager, where that takes more than
//! their URL: the site's trust store, and under SPNEGO a pass.

use std::time::Duration;

use ironwool_hadoop_fs::{Fetch, FileUrl};
use ironwool_kerberos::Login;
use ironwool_settings::{Address, KerberosAccount, NmSettings, WebClientSettings};
use ironwool_web_client::{Method, Url, WebClient};
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;

const FILES: &str = "/ironwool/v1/staging/";
const PASSES: &str = "/ironwool/v1/passes";
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub(super) struct StagedFiles {
    /// The node's ticket goes to no other server, whatever URL a job names.
    servers: Vec<Address>,
    settings: WebClientSettings,
    /// `None` where staged files are not private.
    account: Option<KerberosAccount>,
    client: OnceCell<WebClient>,
}

/// A fetch as the child is to make it.
pub(super) struct Prepared {
    pub(super) fetch: Fetch,
    /// The secret URL in it, and the one that the job named.
    swapped: Option<(String, String)>,
}

impl StagedFiles {
    pub(super) fn new(settings: &NmSettings) -> Self {
        let is_private = settings.http.authentication.is_spnego();
        Self {
            servers: settings.staging_servers.clone(),
            settings: settings.http.client.clone(),
            account: is_private.then(|| settings.security.node_manager.clone()),
            client: OnceCell::new(),
        }
    }

    /// Leaves the fetch of any other file as it is. `user` is the job's.
    pub(super) async fn prepare(&self, fetch: &Fetch, user: &str) -> Result<Prepared, String> {
        let mut prepared = Prepared { fetch: fetch.clone(), swapped: None };
        let Some((id, name)) = self.locate(&fetch.url) else { return Ok(prepared) };
        if self.settings.is_https {
            let tls = self.settings.tls.clone();
            let trust = spawn_blocking(move || tls.trust()).await.map_err(|bug| bug.to_string())?;
            prepared.fetch.access.trusted = Some(trust.map_err(|why| why.to_string())?.encode());
        }
        if let Some(account) = &self.account {
            let client = self.client.get_or_try_init(|| self.log_in(account)).await?;
            let pass = pass(client, &fetch.url, id, user).await?;
            prepared.fetch.url.path = format!("{PASSES}/{pass}/{name}");
            prepared.swapped = Some((format!("{PASSES}/{pass}"), format!("{FILES}{id}")));
        }
        Ok(prepared)
    }

    /// The id and the name of a staged file.
    fn locate<'a>(&self, url: &'a FileUrl) -> Option<(&'a str, &'a str)> {
        let is_named = |server: &Address| server.to_string().eq_ignore_ascii_case(&url.authority);
        let is_ours = url.scheme == self.settings.scheme() && self.servers.iter().any(is_named);
        url.path.strip_prefix(FILES).filter(|_| is_ours)?.split_once('/')
    }

    async fn log_in(&self, account: &KerberosAccount) -> Result<WebClient, String> {
        let lacking = "the node needs a Kerberos principal to fetch a private file";
        let principal = account.principal.as_deref().ok_or(lacking)?;
        let login =
            Login::from_keytab(principal, &account.keytab).await.map_err(|why| why.to_string())?;
        WebClient::new(&self.settings, principal, Some(login)).map_err(|why| why.to_string())
    }
}

async fn pass(client: &WebClient, file: &FileUrl, id: &str, user: &str) -> Result<String, String> {
    let url = Url::parse(&format!("{}://{}{PASSES}", file.scheme, file.authority));
    let request = client.request(Method::POST, url.map_err(|why| why.to_string())?);
    let request = request.json(&json!({ "id": id, "user": user })).timeout(PATIENCE);
    let reply = client.send(request).await.map_err(|why| why.to_string())?;
    let status = reply.status();
    let body: Value = reply.json().await.unwrap_or_default();
    body["pass"].as_str().map(str::to_owned).ok_or_else(|| {
        let why = body["RemoteException"]["message"].as_str().unwrap_or_default();
        format!("the ResourceManager gives no pass for it ({status}): {why}")
    })
}

impl Prepared {
    /// A failure's text goes into diagnostics, which others may read.
    pub(super) fn without_pass(&self, text: String) -> String {
        self.swapped.iter().fold(text, |text, (secret, named)| text.replace(secret, named))
    }
}
