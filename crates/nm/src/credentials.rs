//! The credentials with which a job's files are fetched and its logs are uploaded.

use ironwool_hadoop_fs::{Access, Proof};
use ironwool_hadoop_rpc::{Credentials, Token};
use ironwool_model::Secret;
use ironwool_settings::NmSettings;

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
    fn a_fresh_token_replaces_that_of_its_service_under_any_alias_and_no_other() {
        let own = file(&[("mine", "a:1", 1), ("b:1", "b:1", 2)]);
        let fresh = file(&[("a:1", "a:1", 3)]);
        assert_eq!(with_fresh_tokens(&own, &fresh), file(&[("a:1", "a:1", 3), ("b:1", "b:1", 2)]));
        assert_eq!(with_fresh_tokens(&own, &Secret::default()), own);
        assert_eq!(with_fresh_tokens(&Secret::default(), &fresh), fresh);
    }
}
