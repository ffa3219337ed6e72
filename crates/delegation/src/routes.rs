//! From a token's service, or a file's URL, to the servers that answer for it.
//!
//! Services come from jobs, and the caller may be a daemon. So nothing but a host, a port and plain
//! path segments ever passes from one into a request.

use std::collections::BTreeMap;

use ironwool_hadoop_rpc::DecodeError;
use ironwool_hadoop_rpc::writable::Reader;
use ironwool_settings::IssuerSettings;

const NAMENODE_PORT: u16 = 8020;
const KEY_SERVER: &str = "hadoop.security.key.provider.path";
/// A call tries each in turn.
const MAX_SERVERS: usize = 16;

pub(crate) type Routes = BTreeMap<String, String>;

/// The `host:port` or name service of the HDFS that holds a URL or a path, if one does.
pub fn hdfs_authority(url: &str, default_file_system: &str) -> Option<String> {
    fn split(url: &str) -> (&str, &str) {
        let scheme_and_rest = url.split_once(':').filter(|(scheme, _)| !scheme.contains('/'));
        let (scheme, rest) = scheme_and_rest.unwrap_or(("", url));
        (scheme, rest.strip_prefix("//").and_then(|rest| rest.split('/').next()).unwrap_or(""))
    }
    let default = match default_file_system {
        // Hadoop still takes the spelling "host:port".
        bare if !bare.contains('/') && bare != "local" => ("hdfs", bare),
        url => split(url),
    };
    let (scheme, authority) = match split(url) {
        ("", "") => default,
        ("", authority) => (default.0, authority),
        (scheme, "") if scheme.eq_ignore_ascii_case(default.0) => default,
        own => own,
    };
    (scheme.eq_ignore_ascii_case("hdfs") && !authority.is_empty()).then(|| authority.to_owned())
}

/// `ha-hdfs:NAME` for a name service, or else `host:port`.
pub(crate) fn hdfs_service(authority: &str, routes: &Routes) -> String {
    let with_port = authority.rsplit_once(':').filter(|(_, port)| !port.ends_with(']'));
    let host = with_port.map_or(authority, |(host, _)| host);
    match with_port {
        _ if routes.contains_key(&format!("dfs.ha.namenodes.{host}")) => format!("ha-hdfs:{host}"),
        Some(_) => authority.to_owned(),
        None => format!("{host}:{NAMENODE_PORT}"),
    }
}

/// The NameNodes behind a service, at their port of this kind: `rpc`, `http` or `https`.
pub(crate) fn namenodes(service: &str, port: &str, routes: &Routes) -> Result<Vec<String>, String> {
    let schemes = ["ha-hdfs:", "ha-webhdfs:", "ha-swebhdfs:"];
    let Some(name) = schemes.iter().find_map(|scheme| service.strip_prefix(scheme)) else {
        return servers(service.split(','));
    };
    let value = |key: String| {
        let unset = || format!("neither the site nor the application's tokens_conf has {key}");
        routes.get(&key).map(String::as_str).ok_or_else(unset)
    };
    let ids = value(format!("dfs.ha.namenodes.{name}"))?.split(',').map(str::trim);
    let address = |id| value(format!("dfs.namenode.{port}-address.{name}.{id}"));
    servers(ids.filter(|id| !id.is_empty()).map(address).collect::<Result<Vec<_>, _>>()?)
}

/// The scheme, the servers and the path of a key server. An older token names only its address,
/// and the site gives the rest.
pub(crate) fn key_servers(
    service: &str,
    routes: &Routes,
) -> Result<(bool, Vec<String>, String), String> {
    let is_url = service.starts_with("kms://");
    let url = if is_url { service } else { routes.get(KEY_SERVER).map_or("", String::as_str) };
    let is_plain =
        |path: &str| path.bytes().all(|it| it.is_ascii_alphanumeric() || b"/-_".contains(&it));
    let parts = || {
        let (scheme, rest) = url.strip_prefix("kms://")?.split_once('@')?;
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let is_usable = ["http", "https"].contains(&scheme) && is_plain(path);
        is_usable.then_some((scheme == "https", authority.rsplit_once(':')?, path))
    };
    let malformed = || format!("{KEY_SERVER} or its service must be kms://http@HOSTS:PORT/PATH");
    let (is_https, (hosts, port), path) = parts().ok_or_else(malformed)?;
    let addresses = Vec::from_iter(hosts.split(';').map(|host| format!("{host}:{port}")));
    let addresses =
        if is_url { servers(addresses.iter().map(String::as_str)) } else { servers([service]) };
    Ok((is_https, addresses?, format!("{}/v1/", path.trim_end_matches('/'))))
}

/// The web servers that the site itself names, or `*`.
pub(crate) fn web_servers(site: &IssuerSettings) -> Vec<String> {
    let timeline = site.timeline.iter().map(|timeline| timeline.address.to_string());
    let namenodes = site.routes.iter().filter(|(key, _)| key.starts_with("dfs.namenode.http"));
    let keys = site.routes.get(KEY_SERVER).and_then(|url| key_servers(url, &site.routes).ok());
    timeline
        .chain(namenodes.map(|(_, address)| address.clone()))
        .chain(keys.into_iter().flat_map(|(_, servers, _)| servers))
        .chain(site.web_issuers.iter().cloned())
        .collect()
}

/// Checks that each is `host:port`.
pub(crate) fn servers<'a>(all: impl IntoIterator<Item = &'a str>) -> Result<Vec<String>, String> {
    let check = |address: &str| {
        let is_host = |host: &str| {
            let is_plain = |it: u8| it.is_ascii_alphanumeric() || b".-_:[]".contains(&it);
            !host.is_empty() && host.bytes().all(is_plain)
        };
        match address.trim().rsplit_once(':') {
            Some((host, port)) if is_host(host) && port.parse::<u16>().is_ok() => {
                Ok(address.trim().to_owned())
            }
            _ => Err(format!("{address:?} is not of the form host:port")),
        }
    };
    let all = all.into_iter().take(MAX_SERVERS).map(check).collect::<Result<Vec<_>, _>>()?;
    if all.is_empty() { Err("it names no server".to_owned()) } else { Ok(all) }
}

/// The routes in a `tokens_conf`, which is a Java `Configuration` as a Writable. Its other keys are
/// not read: a job does not choose whom a daemon trusts.
pub(crate) fn read_tokens_conf(bytes: &[u8]) -> Result<Routes, DecodeError> {
    let (mut reader, mut routes) = (Reader::new(bytes), Routes::new());
    for _ in 0..if bytes.is_empty() { 0 } else { reader.vint()? } {
        let (key, value) = (reader.text()?, reader.text()?);
        // The names of the files that it came from, each compressed by itself.
        for _ in 0..reader.int()? {
            let length = reader.int()?;
            reader.raw(length.try_into().unwrap_or(0))?;
        }
        if IssuerSettings::is_route_key(key) {
            routes.insert(key.to_owned(), value.trim().to_owned());
        }
    }
    Ok(routes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_lies_on_the_default_file_system_and_only_hdfs_has_an_authority() {
        for (url, default, expected) in [
            ("/a", "hdfs://names", Some("names")),
            ("a/b:c", "names:1", Some("names:1")),
            ("hdfs:///a", "hdfs://names:1/", Some("names:1")),
            ("HDFS://other:2/a", "file:///", Some("other:2")),
            ("file:/a", "hdfs://names", None),
            ("hdfs:///a", "local", None),
            ("s3a://bucket/a", "hdfs://names", None),
        ] {
            assert_eq!(hdfs_authority(url, default).as_deref(), expected, "{url} on {default}");
        }
    }

    #[test]
    fn a_key_server_is_found_in_its_token_or_in_the_site_and_no_service_shapes_the_request() {
        let routes = Routes::from([(KEY_SERVER.into(), "kms://https@a;b:96/kms".into())]);
        let found = |service| key_servers(service, &routes);
        let both = vec!["c:1".to_owned(), "d:1".to_owned()];
        assert_eq!(found("kms://http@c;d:1/keys/"), Ok((false, both, "/keys/v1/".into())));
        assert_eq!(
            found("127.0.0.1:96"),
            Ok((true, vec!["127.0.0.1:96".into()], "/kms/v1/".into()))
        );
        for service in
            ["kms://http@c:1/x?op=DELETE&", "kms://http@c:1/../x", "kms://ftp@c:1", "c/x#:1"]
        {
            assert!(found(service).is_err(), "{service}");
        }
    }
}
