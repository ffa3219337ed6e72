//! Hosts' names as Java finds them, since both ends must put the same one for `_HOST`.

use std::net::IpAddr;

use crate::Error;
use crate::blocking::off_thread;
use crate::system::krb5;

/// The name that an address resolves back to, or else the address itself.
pub async fn canonical_host(address: IpAddr) -> String {
    let name = off_thread(move || Ok(confirmed_name(address))).await;
    name.ok().flatten().unwrap_or_else(|| address.to_string())
}

/// This machine's full name, or its plain one if no name server knows more.
pub async fn local_host() -> Result<String, Error> {
    off_thread(|| {
        let name = dns_lookup::get_hostname()
            .map_err(|error| Error::new(format!("this machine has no name: {error}")))?;
        let first = addresses_of(&name).into_iter().min_by_key(IpAddr::is_ipv6);
        Ok(first.and_then(confirmed_name).unwrap_or(name))
    })
    .await
}

/// What peers will put for the `_HOST` of a service here that goes by `host`. They never take a
/// number, nor this machine's plain name if it has a fuller one.
pub async fn service_host(host: &str) -> Result<String, Error> {
    match host.parse::<IpAddr>() {
        Ok(address) if !address.is_unspecified() => Ok(canonical_host(address).await),
        Err(_) if !dns_lookup::get_hostname().is_ok_and(|own| own == host) => Ok(host.to_owned()),
        _ => local_host().await,
    }
}

/// The realm that `krb5.conf` gives a host, or else the default realm.
pub async fn realm_of_host(host: &str) -> Result<String, Error> {
    let host = host.to_owned();
    off_thread(move || krb5::realm_of_host(&host)?.map_or_else(krb5::default_realm, Ok)).await
}

/// Whoever owns an address can give it any name, so the name must lead back to it.
fn confirmed_name(address: IpAddr) -> Option<String> {
    dns_lookup::lookup_addr(&address).ok().filter(|name| addresses_of(name).contains(&address))
}

fn addresses_of(name: &str) -> Vec<IpAddr> {
    dns_lookup::lookup_host(name).into_iter().flatten().collect()
}
