//! For Ironwool's own commands. These give out types of the libraries beneath the SDK, so any
//! release may change them.

use ironwool_hadoop_rpc::ClientBuilder;
use ironwool_web_client::WebClient;

use crate::{Config, Error, Result, connect};

/// A client of the cluster's web servers, with the configuration's user and tickets, and the site's TLS.
pub fn web_client(config: &Config) -> Result<WebClient> {
    let own = config.real_user().unwrap_or(&config.user);
    let client = WebClient::new(&config.settings.web, own, config.identity.login().cloned())
        .map_err(|why| Error::Settings(format!("cannot make an HTTP client: {why}")))?;
    Ok(if config.real_user().is_some() { client.acting_for(&config.user) } else { client })
}

/// A client of any other Hadoop server, with the configuration's user and tickets, and the site's
/// timeouts and protection. Under Kerberos it still needs the server's principal.
pub fn rpc_client(config: &Config, address: &str) -> ClientBuilder {
    connect::builder(config, [address.to_owned()], &config.user)
}
