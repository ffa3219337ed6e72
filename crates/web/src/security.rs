//! What a server reads before it serves: its certificate, its keytab and its cookie's secret.

use std::sync::Arc;

use ironwool_settings::{HttpSettings, WebAuthentication};
use ironwool_tls::Acceptor;
use tokio::task::spawn_blocking;

use crate::identity::Spnego;

/// Why a web server cannot start.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot set up {what}: {cause}")]
pub struct SetupError {
    what: &'static str,
    cause: String,
}

/// A site's settings for a web server, with the files that they name. The default is that of a
/// site that states nothing.
#[derive(Clone, Debug, Default)]
pub struct Security {
    pub(crate) site: Arc<HttpSettings>,
    pub(crate) tls: Option<Acceptor>,
    pub(crate) spnego: Option<Arc<Spnego>>,
}

impl Security {
    /// Reads the files, and logs the settings' warnings.
    pub async fn prepare(site: &HttpSettings) -> Result<Self, SetupError> {
        site.warnings.iter().for_each(|warning| tracing::warn!(target: "security", "{warning}"));
        let mut security = Self { site: site.clone().into(), tls: None, spnego: None };
        if let Some(settings) = site.tls.clone() {
            let failed = |cause| SetupError { what: "HTTPS", cause };
            let loaded = spawn_blocking(|| Acceptor::new(settings).map_err(|why| why.to_string()));
            security.tls =
                Some(loaded.await.map_err(|bug| failed(bug.to_string()))?.map_err(failed)?);
        }
        if let WebAuthentication::Spnego(settings) = &site.authentication {
            let spnego = Spnego::new(settings, site.tls.is_some()).await;
            security.spnego =
                Some(spnego.map_err(|cause| SetupError { what: "SPNEGO", cause })?.into());
        }
        Ok(security)
    }
}
