//! How a NameNode is reached: its address, the token for it, and the settings that make the client
//! behave as Hadoop's does.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::time::{Duration, SystemTime};
use std::{env, fs};

use ironwool_hadoop_rpc::writable::Reader;
use ironwool_hadoop_rpc::{Credentials, DecodeError, Token};

use crate::{Access, Problem, Proof};

const DEFAULT_PORT: u16 = 8020;
const TOKEN_KIND: &str = "HDFS_DELEGATION_TOKEN";
const AUTHENTICATION: &str = "hadoop.security.authentication";
const FAILOVER_ATTEMPTS: &str = "dfs.client.failover.max.attempts";

/// About seven seconds of tries. Hadoop spends ten on a NameNode that has no standby.
const LONE_ATTEMPTS: &str = "3";

/// It allows for one lost packet.
const PROBE_PATIENCE: Duration = Duration::from_secs(2);
/// The client passes over a token that has less than this to live.
const TOKEN_MARGIN: Duration = Duration::from_secs(60);

pub(super) struct Route {
    /// A name service, or `host:port`.
    pub(super) authority: String,
    pub(super) site: BTreeMap<String, String>,
    pub(super) is_kerberized: bool,
}

impl Route {
    /// `services` are those for which there is a token.
    pub(super) fn find(
        authority: &str,
        access: &Access,
        services: &[String],
    ) -> Result<Self, Problem> {
        let mut site = access.site.clone();
        let (host, port) = match authority.rsplit_once(':') {
            Some((host, port)) if !port.ends_with(']') => (host, Some(port)),
            _ => (authority, None),
        };
        let members_key = format!("dfs.ha.namenodes.{host}");
        let (authority, has_token) = if let Some(members) = access.value(&members_key) {
            let with_address = |member| {
                let key = format!("dfs.namenode.rpc-address.{host}.{member}");
                let unset = || Problem::Setup(format!("{members_key} needs {key}"));
                Ok((member, access.value(&key).ok_or_else(unset)?))
            };
            let members = members.split(',').map(str::trim).filter(|id| !id.is_empty());
            let members = members.map(with_address).collect::<Result<Vec<_>, Problem>>()?;
            let order = access.value(&format!("dfs.client.failover.random.order.{host}"));
            let is_shuffled = order.is_some_and(|flag| flag.eq_ignore_ascii_case("true"));
            let members = if is_shuffled { members } else { silent_ones_last(members) };
            site.insert(members_key, Vec::from_iter(members.iter().map(|it| it.0)).join(","));
            (host.to_owned(), services.contains(&format!("ha-hdfs:{host}")))
        } else {
            site.insert(FAILOVER_ATTEMPTS.to_owned(), LONE_ATTEMPTS.to_owned());
            let address = port.map_or(format!("{host}:{DEFAULT_PORT}"), |_| authority.to_owned());
            // The client picks a token by the text of the address, and Hadoop mostly files one
            // under the IP address.
            match services.iter().find(|service| is_same_server(service, &address)) {
                Some(service) => (service.clone(), true),
                None => (address, false),
            }
        };
        let is_kerberized =
            access.value(AUTHENTICATION).is_some_and(|way| !way.eq_ignore_ascii_case("simple"));
        if is_kerberized && !has_token && access.proof == Proof::Token {
            let lack = format!("the job has no {TOKEN_KIND} for {authority}, or its life is over");
            return Err(Problem::Setup(lack));
        }
        // Hadoop shows a token even without Kerberos; the client only if this is not "simple".
        if !is_kerberized {
            let way = if has_token { "token" } else { "simple" };
            site.insert(AUTHENTICATION.to_owned(), way.to_owned());
        }
        Ok(Self { authority, site, is_kerberized })
    }
}

/// The client tries NameNodes in their order, and waits for a connection as long as the kernel does.
/// So each process would lose two minutes to a machine that is off.
fn silent_ones_last<'a>(members: Vec<(&'a str, &'a str)>) -> Vec<(&'a str, &'a str)> {
    let is_silent = |address: &str| {
        let first = address.to_socket_addrs().ok().and_then(|mut all| all.next());
        let connected = first.map(|at| TcpStream::connect_timeout(&at, PROBE_PATIENCE));
        matches!(connected, Some(Err(error)) if error.kind() == ErrorKind::TimedOut)
    };
    let Some((last, others)) = members.split_last() else { return members };
    let (silent, heard): (Vec<_>, Vec<_>) = others.iter().partition(|it| is_silent(it.1));
    [heard, vec![*last], silent].concat()
}

/// The services for which this process has a delegation token that the client would show.
pub(super) fn token_services() -> Result<Vec<String>, Problem> {
    let Some(path) = env::var_os("HADOOP_TOKEN_FILE_LOCATION").filter(|path| !path.is_empty())
    else {
        return Ok(Vec::new());
    };
    let unreadable = |cause: &dyn std::fmt::Display| {
        Problem::Setup(format!("cannot read the tokens in {path:?}: {cause}"))
    };
    let bytes = fs::read(&path).map_err(|cause| unreadable(&cause))?;
    let credentials =
        Credentials::from_optional_bytes(&bytes).map_err(|cause| unreadable(&cause))?;
    let tokens = credentials.tokens().map(|(_, token)| token);
    let shown = tokens.filter(|token| token.kind == TOKEN_KIND && !is_over(token));
    Ok(shown.map(|token| token.service.clone()).collect())
}

fn is_over(token: &Token) -> bool {
    let end_of_life_ms = || -> Result<i64, DecodeError> {
        let mut fields = Reader::new(&token.identifier);
        let _version = fields.raw(1)?;
        let _owner_renewer_and_real_user = (fields.bytes()?, fields.bytes()?, fields.bytes()?);
        let _issued = fields.vlong()?;
        fields.vlong()
    };
    let soon = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() + TOKEN_MARGIN;
    end_of_life_ms().is_ok_and(|end_ms| u128::try_from(end_ms).unwrap_or(0) <= soon.as_millis())
}

fn is_same_server(service: &str, address: &str) -> bool {
    let resolves_to =
        |known| address.to_socket_addrs().is_ok_and(|mut all| all.any(|at| at == known));
    service == address || service.parse::<SocketAddr>().is_ok_and(resolves_to)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find(authority: &str, site: &[(&str, &str)], service: &str) -> Result<Route, Problem> {
        let site = site.iter().map(|&(key, value)| (key.into(), value.into())).collect();
        let access = Access { site, user: "alice".into(), proof: Proof::Token, trusted: None };
        Route::find(authority, &access, &[service.to_owned()])
    }

    #[test]
    fn under_kerberos_a_job_without_a_token_is_told_so_and_borrows_no_ticket() {
        let site = [(AUTHENTICATION, "kerberos")];
        assert!(find("localhost", &site, "127.0.0.1:8020").unwrap().is_kerberized);
        let problem = find("localhost:9", &site, "127.0.0.1:8020").err().unwrap().to_string();
        assert!(problem.contains("no HDFS_DELEGATION_TOKEN for localhost:9"), "{problem}");
    }

    #[test]
    fn a_token_is_found_under_the_ip_address_of_its_own_namenode_only() {
        let route = find("localhost", &[], "127.0.0.1:8020").unwrap();
        assert_eq!([&route.authority, &route.site[AUTHENTICATION]], ["127.0.0.1:8020", "token"]);
        let route = find("localhost:9000", &[], "127.0.0.1:8020").unwrap();
        assert_eq!([&route.authority, &route.site[AUTHENTICATION]], ["localhost:9000", "simple"]);
    }

    #[test]
    fn a_name_service_ignores_a_port_and_needs_every_address() {
        let site = [
            ("dfs.ha.namenodes.names", "a, b"),
            ("dfs.namenode.rpc-address.names.a", "localhost:1"),
            ("dfs.namenode.rpc-address.names.b", "localhost:2"),
        ];
        let route = find("names:8020", &site, "ha-hdfs:names").unwrap();
        assert_eq!([&route.authority, &route.site[AUTHENTICATION]], ["names", "token"]);
        assert_eq!(route.site["dfs.ha.namenodes.names"], "a,b");
        let problem = find("names", &site[..2], "").err().unwrap().to_string();
        assert!(problem.ends_with("needs dfs.namenode.rpc-address.names.b"), "{problem}");
    }

    #[test]
    fn a_token_in_the_last_minute_of_its_life_is_over() {
        let now_ms = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64;
        let over = [-1000, 30_000, 3_600_000].map(|left_ms| {
            let mut fields = ironwool_hadoop_rpc::writable::Writer::default();
            fields.raw(&[0]).text("alice").text("yarn").text("").vlong(1).vlong(now_ms + left_ms);
            is_over(&Token { identifier: fields.into_bytes(), ..Token::default() })
        });
        assert_eq!(over, [true, true, false]);
    }
}
