//! The credentials with which a job's files are fetched and its logs are uploaded.

use ironwool_hadoop_fs::{Access, FileUrl, Proof};
use ironwool_hadoop_rpc::{Credentials, Token};
use ironwool_model::Secret;
use ironwool_settings::NmSettings;

const NAMENODE_PORT: u16 = 8020;

/// How the node reaches file systems for itself: for public files, and for the root of the logs.
pub(crate) fn own_access(settings: &NmSettings) -> Access {
    let account = &settings.security.node_manager;
    let keytab = account.keytab.to_string_lossy().into_owned();
    let proof = account.principal.clone().map(|principal| Proof::Keytab { principal, keytab });
    let user = settings.access.own_user.clone().unwrap_or_else(ironwool_accounts::own_user_name);
    Access {
        site: settings.file_systems.clone(),
        user,
        proof: proof.unwrap_or_default(),
        ..Access::default()
    }
}

/// How a file of `user`'s job is fetched. `own` is the node's access.
///
/// The HDFS client gets a ticket for whichever service a NameNode claims to be, and that server can
/// pass it on. So the node's keytab is not for a NameNode that only a job names.
pub(crate) fn download_access(own: &Access, url: &FileUrl, is_public: bool, user: &str) -> Access {
    let would_show_ticket =
        matches!(own.proof, Proof::Keytab { .. }) && url.scheme.eq_ignore_ascii_case("hdfs");
    match is_public && (!would_show_ticket || site_names(own, &url.authority)) {
        true => own.clone(),
        false => Access { user: user.to_owned(), proof: Proof::Token, ..own.clone() },
    }
}

/// Whether this is the default file system, or one of the site's name services or NameNodes.
fn site_names(own: &Access, authority: &str) -> bool {
    fn split(authority: &str) -> (&str, Option<u16>) {
        match authority.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')) {
            Some((host, port)) => (host, port.parse().ok()),
            None => (authority, Some(NAMENODE_PORT)),
        }
    }
    let (host, port) = split(authority);
    let default = own.locate("/").ok().filter(|url| url.scheme.eq_ignore_ascii_case("hdfs"));
    let stated = own.site.iter().filter(|(key, _)| key.starts_with("dfs.namenode.rpc-address"));
    let mut known =
        stated.map(|(_, address)| address).chain(default.iter().map(|it| &it.authority));
    own.site.contains_key(&format!("dfs.ha.namenodes.{host}"))
        || known.any(|known| port.is_some() && split(known) == (host, port))
}

/// The job's own, with the ResourceManager's fresh tokens in place of those that they succeed.
pub(crate) fn with_fresh_tokens(own: &Secret, fresh: &Secret) -> Secret {
    let Ok(mut all) = Credentials::from_bytes(&fresh.0) else { return own.clone() };
    let (fresh, own) = (all.clone(), Credentials::from_bytes(&own.0).unwrap_or_default());
    let is_succeeded = |alias: &str, old: &Token| {
        let is_like = |new: &Token| (&new.kind, &new.service) == (&old.kind, &old.service);
        fresh.tokens().any(|(name, new)| name == alias || is_like(new))
    };
    // The fresh ones stay first, and so win where a NameNode goes by two names.
    for (alias, token) in own.tokens().filter(|(alias, token)| !is_succeeded(alias, token)) {
        all.add_token(alias, token.clone());
    }
    own.secrets().for_each(|(alias, secret)| all.add_secret(alias, secret.to_vec()));
    Secret(all.to_bytes().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(tokens: &[(&str, &str, u8)]) -> Secret {
        let mut credentials = Credentials::default();
        for (alias, service, password) in tokens {
            let (service, password) = ((*service).to_owned(), vec![*password]);
            credentials.add_token(*alias, Token { service, password, ..Token::default() });
        }
        Secret(credentials.to_bytes().into())
    }

    #[test]
    fn the_nodes_keytab_is_for_public_files_at_the_sites_own_namenodes() {
        let site = [
            ("fs.defaultFS", "hdfs://first"),
            ("dfs.ha.namenodes.names", "a"),
            ("dfs.namenode.rpc-address.names.a", "second:9000"),
        ];
        let own = Access {
            site: site.map(|(key, value)| (key.into(), value.into())).into(),
            proof: Proof::Keytab { principal: "nm/here@R".into(), keytab: "/keys".into() },
            ..Access::default()
        };
        let proof = |own: &Access, url, is_public| {
            download_access(own, &own.locate(url).unwrap(), is_public, "alice").proof
        };
        for url in ["/a", "hdfs://first:8020/a", "hdfs://names:1/a", "hdfs://second:9000/a"] {
            assert_eq!(proof(&own, url, true), own.proof, "{url}");
            assert_eq!(proof(&own, url, false), Proof::Token, "{url}");
        }
        for url in ["hdfs://other/a", "HDFS://other/a", "hdfs://first:1/a", "hdfs://second/a"] {
            assert_eq!(proof(&own, url, true), Proof::Token, "{url}");
        }
        assert_eq!(proof(&own, "file:///a", true), own.proof);
        assert_eq!(proof(&Access::default(), "hdfs://other/a", true), Proof::TokenOrTicket);
    }

    #[test]
    fn a_fresh_token_replaces_that_of_its_service_under_any_alias_and_no_other() {
        let own = file(&[("mine", "a:1", 1), ("b:1", "b:1", 2)]);
        let fresh = file(&[("a:1", "a:1", 3)]);
        assert_eq!(with_fresh_tokens(&own, &fresh), file(&[("a:1", "a:1", 3), ("b:1", "b:1", 2)]));
        assert_eq!(with_fresh_tokens(&own, &Secret::default()), own);
        assert_eq!(with_fresh_tokens(&Secret::default(), &fresh), fresh);
    }
}
