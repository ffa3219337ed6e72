//! The part of a submission that says how to start its master.

use std::str::FromStr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use ironwool_hadoop_rpc::{Credentials, Token};
use ironwool_model::{
    ApplicationAccess, LaunchContext, LocalResource, ResourceKind, Secret, Timestamp, Url,
    Visibility,
};
use percent_encoding::percent_decode_str;
use schemars::JsonSchema;
use serde::Deserialize;

use super::invalid_field::invalid;
use super::notation::or;
use super::{Entries, InvalidField, OneOrMany, Text};

type Map<V> = Option<Entries<Text<String>, V>>;

fn pairs<V>(map: Map<V>) -> impl Iterator<Item = (String, V)> {
    map.into_iter().flat_map(Entries::pairs).map(|(Text(key), value)| (key, value))
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) struct LaunchBody {
    commands: Option<Commands>,
    environment: Map<Text<String>>,
    local_resources: Map<LocalResourceBody>,
    service_data: Map<Text<Base64>>,
    credentials: Option<CredentialsBody>,
    application_acls: Option<Entries<Text<ApplicationAccess>, String>>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Commands {
    command: OneOrMany<Text<String>>,
}

impl TryFrom<LaunchBody> for LaunchContext {
    type Error = InvalidField;

    fn try_from(body: LaunchBody) -> Result<Self, InvalidField> {
        let commands = body.commands.unwrap_or_default().command.0;
        let service_data = pairs(body.service_data).map(|(name, Text(data))| (name, data.0));
        let acls = body.application_acls.into_iter().flat_map(Entries::pairs);
        let local_resources = pairs(body.local_resources).map(|(name, file)| (name, file.into()));
        Ok(Self {
            commands: commands.into_iter().map(|Text(word)| word).collect(),
            environment: pairs(body.environment).map(|(name, value)| (name, value.0)).collect(),
            local_resources: local_resources.collect(),
            service_data: service_data.filter(|(_, data)| !data.0.is_empty()).collect(),
            tokens: body.credentials.map(Secret::try_from).transpose()?.unwrap_or_default(),
            acls: acls.map(|(Text(access), acl)| (access, acl)).collect(),
            ..Self::default()
        })
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
struct CredentialsBody {
    tokens: Map<String>,
    secrets: Map<Text<Base64>>,
}

/// A credentials file.
impl TryFrom<CredentialsBody> for Secret {
    type Error = InvalidField;

    fn try_from(body: CredentialsBody) -> Result<Self, InvalidField> {
        let mut credentials = Credentials::default();
        for (alias, text) in pairs(body.tokens) {
            let token =
                Token::from_url_string(&text).map_err(invalid(format!("token {alias:?}")))?;
            credentials.add_token(alias, token);
        }
        for (alias, Text(Base64(secret))) in pairs(body.secrets) {
            credentials.add_secret(alias, secret.0.into());
        }
        Ok(Self(credentials.to_bytes().into()))
    }
}

/// Java reads both alphabets, with or without padding and line breaks.
#[derive(Debug)]
struct Base64(Secret);

impl FromStr for Base64 {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let standard = text.replace('-', "+").replace('_', "/").replace(['=', '\r', '\n'], "");
        let bytes = BASE64_STANDARD_NO_PAD.decode(standard).map_err(|_| "not base64")?;
        Ok(Self(Secret(bytes.into())))
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
struct LocalResourceBody {
    resource: Text<Uri>,
    #[serde(rename = "type")]
    kind: Text<ResourceKind>,
    visibility: Text<Visibility>,
    size: Option<Text<i64>>,
    timestamp: Option<Text<i64>>,
    pattern: Option<String>,
}

impl From<LocalResourceBody> for LocalResource {
    fn from(body: LocalResourceBody) -> Self {
        Self {
            url: body.resource.0.0,
            kind: body.kind.0,
            visibility: body.visibility.0,
            size: or(body.size, 0),
            modified: Timestamp(or(body.timestamp, 0)),
            pattern: body.pattern,
            upload_to_shared_cache: false,
        }
    }
}

/// `scheme://user@host:port/path`, of which only the path is needed. Host and scheme keep their
/// letter case, since a host may be the name of an HDFS service.
#[derive(Debug)]
struct Uri(Url);

impl FromStr for Uri {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let decoded = |part| match percent_decode_str(part).decode_utf8() {
            Ok(part) => Ok(part.into_owned()),
            Err(_) => Err("its escapes are not UTF-8"),
        };
        let text = text.split(['?', '#']).next().unwrap_or_default();
        let named = text.split_once(':').filter(|(scheme, _)| !scheme.contains('/'));
        let (scheme, rest) = named.unwrap_or(("", text));
        let (authority, path) = match rest.strip_prefix("//") {
            Some(rest) => rest.split_at(rest.find('/').unwrap_or(rest.len())),
            None => ("", rest),
        };
        let (user_info, address) = authority.rsplit_once('@').unwrap_or(("", authority));
        let with_port = address.rsplit_once(':').filter(|(_, port)| !port.ends_with(']'));
        let (host, port) = with_port.unwrap_or((address, ""));
        if !path.starts_with('/') {
            return Err("it has no absolute path");
        }
        let port = Some(port).filter(|port| !port.is_empty()).map(str::parse).transpose();
        Ok(Self(Url {
            scheme: scheme.to_owned(),
            user_info: decoded(user_info)?,
            host: host.to_owned(),
            port: port.map_err(|_| "its port is not one")?,
            path: decoded(path)?,
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_uri_is_taken_apart_as_java_does() {
        let parts = |text: &str| {
            let Uri(Url { scheme, user_info, host, port, path }) = text.parse()?;
            Ok::<_, &str>(format!("{scheme}|{user_info}|{host}|{port:?}|{path}"))
        };
        assert_eq!(parts("hdfs://me@Name:8020/a%20b#c").unwrap(), "hdfs|me|Name|Some(8020)|/a b");
        assert_eq!(parts("hdfs://[::1]/a").unwrap(), "hdfs||[::1]|None|/a");
        assert_eq!(parts("file:///a").unwrap(), "file|||None|/a");
        assert_eq!(parts("/a:b").unwrap(), "|||None|/a:b");
        assert_eq!(parts("a.jar"), Err("it has no absolute path"));
        assert_eq!(parts("hdfs://name:x/a"), Err("its port is not one"));
    }
}
