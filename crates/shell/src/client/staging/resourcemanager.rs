//! Staging in the ResourceManager, from which nodes fetch over HTTP.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use ironwool_client::internal::web_client;
use ironwool_client::model::{Timestamp, Url};
use ironwool_client::{ClusterClient, Config, Site};
use ironwool_settings::{Address, ClientSettings};
use ironwool_web_client::Error as WebError;
use ironwool_web_client::WebClient;
use reqwest::header::CONTENT_LENGTH;
use reqwest::{Body, Method, RequestBuilder, Response, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio_util::io::ReaderStream;

use super::{Parcel, refused};
use crate::Error;
use crate::text::one_line;

const ROOT: &str = "/ironwool/v1/staging";
const PATIENCE: Duration = Duration::from_secs(30);
/// An upload may take one second more for each this many bytes.
const SLOWEST_BYTES_PER_SECOND: u64 = 64 << 10;
const PIECE_BYTES: usize = 256 << 10;
const TOUCHES_PER_EXPIRY: u32 = 4;

pub(super) struct Area {
    http: WebClient,
    address: Address,
    root: reqwest::Url,
    expiry: Duration,
    staged: Mutex<Vec<Staged>>,
}

#[derive(Clone)]
struct Staged {
    url: reqwest::Url,
    lasts: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Description {
    expiry_ms: u64,
}

#[derive(Deserialize)]
struct Reservation {
    id: String,
    stored: bool,
}

impl Area {
    /// The staging area of the ResourceManager that `cluster` talks to.
    pub(super) async fn find(
        site: &Site,
        config: &Config,
        cluster: &ClusterClient,
    ) -> Result<Self, Error> {
        let all = ClientSettings::from_site(site).map_err(refused)?.resource_managers;
        let active = all.iter().find(|rm| rm.client.to_string() == cluster.address());
        let active =
            active.or(all.first()).ok_or_else(|| refused("there is no ResourceManager"))?;
        let mut address = active.web.clone();
        // Nodes cannot fetch from an address that is only for binding.
        if ["0.0.0.0", "::"].contains(&address.host.as_str()) {
            address.host.clone_from(&active.client.host);
        }
        let http = web_client(config)?;
        let root = format!("{}://{address}{ROOT}", http.scheme());
        let root = reqwest::Url::parse(&root).map_err(refused)?;

        let lacking = |detail: &str| {
            refused(format!("the ResourceManager at {address} offers no staging area{detail}"))
        };
        let reply = http.send(http.request(Method::GET, root.clone()).timeout(PATIENCE)).await;
        let reply = reply.map_err(|error| lacking(&format!(" ({error})")))?;
        let Description { expiry_ms } = reply.json().await.map_err(|_| lacking(""))?;
        let expiry = Duration::from_millis(expiry_ms.max(1));
        Ok(Self { http, address, root, expiry, staged: Mutex::default() })
    }

    pub(super) async fn upload(&self, parcel: Parcel) -> Result<(Url, Timestamp), Error> {
        let Parcel { source, name, file, bytes, label, .. } = parcel;
        let failed =
            |cause| refused(format!("cannot stage {source:?} in the ResourceManager: {cause}"));
        let wish = json!({ "bytes": bytes, "label": label });
        let reply =
            self.send(self.request(Method::POST, &self.root).json(&wish)).await.map_err(failed)?;
        let Reservation { id, stored } =
            reply.json().await.map_err(|error| failed(WebError::from(error).to_string()))?;

        let mut url = self.root.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.extend([&id, &name]);
        }
        // Noted first, so that the room is given back if the upload is cut short.
        self.staged().push(Staged { url: url.clone(), lasts: stored });
        if !stored {
            let body = ReaderStream::with_capacity(tokio::fs::File::from_std(file), PIECE_BYTES);
            let request = self.request(Method::PUT, &url).header(CONTENT_LENGTH, bytes);
            let patience = PATIENCE + Duration::from_secs(bytes / SLOWEST_BYTES_PER_SECOND);
            self.send(request.timeout(patience).body(Body::wrap_stream(body)))
                .await
                .map_err(failed)?;
            self.staged().last_mut().into_iter().for_each(|file| file.lasts = label.is_some());
        }
        let Address { host, port } = self.address.clone();
        let host = if host.contains(':') { format!("[{host}]") } else { host };
        let path = format!("{ROOT}/{id}/{name}");
        // To Hadoop, every file on a web server has the time 0.
        Ok((
            Url {
                scheme: self.http.scheme().to_owned(),
                host,
                port: Some(port),
                ..Url::file(path)
            },
            Timestamp(0),
        ))
    }

    /// Keeps the files from expiring, for containers that start late. Never ends.
    pub(super) async fn keep_alive(&self) {
        loop {
            tokio::time::sleep(self.expiry / TOUCHES_PER_EXPIRY).await;
            let staged = self.staged().clone();
            for file in staged {
                // A file that is lost shows in the diagnostics of the container that needs it.
                let _ = self.http.send(self.request(Method::HEAD, &file.url)).await;
            }
        }
    }

    pub(super) async fn clear(&self) -> Result<(), Error> {
        let failed = |cause| refused(format!("cannot delete the staged files: {cause}"));
        let staged = self.staged().clone();
        for file in staged.iter().filter(|file| !file.lasts) {
            let reply = self.http.send(self.request(Method::DELETE, &file.url)).await;
            let reply = reply.map_err(|error| failed(error.to_string()))?;
            if reply.status() != StatusCode::NOT_FOUND {
                accepted(reply).await.map_err(failed)?;
            }
        }
        Ok(())
    }

    fn request(&self, method: Method, url: &reqwest::Url) -> RequestBuilder {
        self.http.request(method, url.clone()).timeout(PATIENCE)
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, String> {
        accepted(self.http.send(request).await.map_err(|error| error.to_string())?).await
    }

    fn staged(&self) -> MutexGuard<'_, Vec<Staged>> {
        self.staged.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn accepted(reply: Response) -> Result<Response, String> {
    let status = reply.status();
    if status.is_success() {
        return Ok(reply);
    }
    let body: Value = reply.json().await.unwrap_or_default();
    let message = body["RemoteException"]["message"].as_str();
    Err(message.map_or_else(|| status.to_string(), one_line))
}
