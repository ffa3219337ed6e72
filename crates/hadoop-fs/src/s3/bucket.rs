//! Hadoop's `fs.s3a.*` keys: where a bucket is, and which keys open it.

use std::net::IpAddr;

use object_store::aws::AmazonS3Builder;
use url::Url;

use crate::{Access, Problem};

/// Hadoop's own default ends with the instance metadata address. Here a site must name that.
const DEFAULT_PROVIDERS: &str = "TemporaryAWSCredentialsProvider,SimpleAWSCredentialsProvider,\
    EnvironmentVariableCredentialsProvider";
const DEFAULT_REGION: &str = "us-east-1";

type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

pub(super) struct Bucket<'a> {
    pub(super) name: &'a str,
    pub(super) access: &'a Access,
}

#[derive(Debug, PartialEq, Eq)]
enum Identity {
    Keys { id: String, secret: String, session: Option<String> },
    Anonymous,
    Instance,
}

impl Bucket<'_> {
    pub(super) fn builder(&self, environment: Environment) -> Result<AmazonS3Builder, Problem> {
        // The name becomes part of a host name or a path.
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
        if !self.name.bytes().all(is_plain) || self.name.starts_with('.') {
            return Err(Problem::BadUrl("it does not start with the name of a bucket"));
        }
        for key in ["encryption.algorithm", "server-side-encryption-algorithm"] {
            if let Some(way) =
                self.value(key).filter(|way| way.starts_with("CSE") || *way == "SSE-C")
            {
                return Err(Problem::Setup(format!(
                    "fs.s3a.{key} is {way}, which is not supported"
                )));
            }
        }
        let region = self.region();
        let (endpoint, has_bucket_in_host) = self.endpoint(&region)?;
        let builder = AmazonS3Builder::new()
            .with_bucket_name(self.name)
            .with_region(region)
            .with_endpoint(endpoint)
            .with_virtual_hosted_style_request(has_bucket_in_host)
            .with_allow_http(true);
        // A builder without keys asks the instance metadata address.
        let with_keys =
            |id, secret| builder.clone().with_access_key_id(id).with_secret_access_key(secret);
        Ok(match self.identity(environment)? {
            Identity::Keys { id, secret, session: None } => with_keys(id, secret),
            Identity::Keys { id, secret, session: Some(token) } => {
                with_keys(id, secret).with_token(token)
            }
            Identity::Anonymous => {
                with_keys(String::new(), String::new()).with_skip_signature(true)
            }
            Identity::Instance => builder,
        })
    }

    /// The bucket's own value wins over that for all buckets.
    fn value(&self, key: &str) -> Option<&str> {
        let own = self.access.value(&format!("fs.s3a.bucket.{}.{key}", self.name));
        own.or_else(|| self.access.value(&format!("fs.s3a.{key}")))
    }

    fn flag(&self, key: &str, default: bool) -> Result<bool, Problem> {
        let Some(text) = self.value(key) else { return Ok(default) };
        let wrong = |_| Problem::Setup(format!("fs.s3a.{key} is {text:?}, not true or false"));
        text.to_ascii_lowercase().parse().map_err(wrong)
    }

    fn region(&self) -> String {
        let in_endpoint = || {
            let (service, _) = self.value("endpoint")?.split_once(".amazonaws.com")?;
            let labels = service.rsplit(['.', '/']).map(|label| label.trim_start_matches("s3-"));
            labels.take(2).find(|label| label.matches('-').count() >= 2)
        };
        self.value("endpoint.region").or_else(in_endpoint).unwrap_or(DEFAULT_REGION).to_owned()
    }

    /// Also tells whether the bucket is named in the host, and not in the path.
    fn endpoint(&self, region: &str) -> Result<(String, bool), Problem> {
        let scheme = if self.flag("connection.ssl.enabled", true)? { "https" } else { "http" };
        let text = match self.value("endpoint") {
            Some(endpoint) if endpoint.contains("://") => endpoint.to_owned(),
            Some(endpoint) => format!("{scheme}://{endpoint}"),
            None if region.starts_with("cn-") => format!("{scheme}://s3.{region}.amazonaws.com.cn"),
            None => format!("{scheme}://s3.{region}.amazonaws.com"),
        };
        let wrong = || Problem::Setup(format!("the endpoint {text:?} is not an HTTP URL"));
        let url = Url::parse(&text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let mut url = url.ok_or_else(wrong)?;
        let host = url.host_str().ok_or_else(wrong)?.to_owned();
        // No certificate covers a name with a dot in it, and an IP address has no subdomains.
        let in_path = self.flag("path.style.access", false)?
            || self.name.contains('.')
            || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
        if !in_path {
            url.set_host(Some(&format!("{}.{host}", self.name))).map_err(|_| wrong())?;
        }
        Ok((url.as_str().trim_end_matches('/').to_owned(), !in_path))
    }

    /// Asks the site's providers in turn. They are Java classes, which go by their last names here.
    fn identity(&self, environment: Environment) -> Result<Identity, Problem> {
        let stated = |key| self.value(key).map(str::to_owned);
        let variable = |name| environment(name).filter(|value| !value.is_empty());
        let keys = |id: Option<String>, secret: Option<String>, session| {
            Some(Identity::Keys { id: id?, secret: secret?, session })
        };
        let site_keys = |session| keys(stated("access.key"), stated("secret.key"), session);
        let providers = self.value("aws.credentials.provider").unwrap_or(DEFAULT_PROVIDERS);
        for provider in providers.split(',').map(str::trim).filter(|name| !name.is_empty()) {
            let found = match provider.rsplit('.').next().unwrap_or_default() {
                "TemporaryAWSCredentialsProvider" => {
                    stated("session.token").and_then(|token| site_keys(Some(token)))
                }
                "SimpleAWSCredentialsProvider" => site_keys(None),
                "EnvironmentVariableCredentialsProvider" => keys(
                    variable("AWS_ACCESS_KEY_ID"),
                    variable("AWS_SECRET_ACCESS_KEY"),
                    variable("AWS_SESSION_TOKEN"),
                ),
                "AnonymousAWSCredentialsProvider" | "AnonymousCredentialsProvider" => {
                    Some(Identity::Anonymous)
                }
                "IAMInstanceCredentialsProvider" | "InstanceProfileCredentialsProvider" => {
                    Some(Identity::Instance)
                }
                _ => {
                    let message = format!("the credentials provider {provider} is not supported");
                    return Err(Problem::Setup(message));
                }
            };
            if let Some(identity) = found {
                return Ok(identity);
            }
        }
        Err(Problem::Setup(
            "there are no keys for the bucket: set fs.s3a.access.key and fs.s3a.secret.key, or name \
             another source in fs.s3a.aws.credentials.provider"
                .to_owned(),
        ))
    }
}

/// These only read settings. No client is built.
#[cfg(test)]
mod tests {
    use super::*;

    fn with<T>(site: &str, ask: impl FnOnce(Bucket) -> Result<T, Problem>) -> Result<T, String> {
        let pairs = site.split_whitespace().filter_map(|pair| pair.split_once('='));
        let site = pairs.map(|(key, value)| (format!("fs.s3a.{key}"), value.into())).collect();
        let access = Access { site, user: "alice".into(), ..Access::default() };
        ask(Bucket { name: "data", access: &access }).map_err(|problem| problem.to_string())
    }

    fn identity(site: &str) -> Result<Identity, String> {
        with(site, |bucket| bucket.identity(&|_| None))
    }

    fn keys(id: &str, secret: &str, session: Option<&str>) -> Result<Identity, String> {
        Ok(Identity::Keys {
            id: id.into(),
            secret: secret.into(),
            session: session.map(Into::into),
        })
    }

    #[test]
    fn only_a_site_that_names_the_provider_gets_the_keys_of_the_instance() {
        assert!(identity("").unwrap_err().contains("no keys for the bucket"));
        assert!(identity("access.key=a").unwrap_err().contains("no keys for the bucket"));
        let named = "aws.credentials.provider=x.SimpleAWSCredentialsProvider,\
            x.IAMInstanceCredentialsProvider";
        assert_eq!(identity(named), Ok(Identity::Instance));
        let unknown = identity("aws.credentials.provider=x.DefaultCredentialsProvider");
        assert!(unknown.unwrap_err().contains("x.DefaultCredentialsProvider is not supported"));
    }

    #[test]
    fn the_keys_of_a_bucket_win_over_those_of_the_site_and_the_environment() {
        let site = "access.key=a secret.key=b bucket.other.secret.key=c";
        assert_eq!(identity(site), keys("a", "b", None));
        let own = format!("{site} bucket.data.secret.key=d bucket.data.session.token=e");
        assert_eq!(identity(&own), keys("a", "d", Some("e")));
        let environment =
            |name: &str| name.ends_with("KEY_ID").then(|| "f".to_owned()).or(Some("g".into()));
        assert_eq!(with(site, |bucket| bucket.identity(&environment)), keys("a", "b", None));
        assert_eq!(with("", |bucket| bucket.identity(&environment)), keys("f", "g", Some("g")));
    }

    #[test]
    fn the_endpoint_and_the_region_follow_from_each_other() {
        for (site, expected) in [
            ("", "us-east-1 https://data.s3.us-east-1.amazonaws.com"),
            ("endpoint.region=eu-west-1", "eu-west-1 https://data.s3.eu-west-1.amazonaws.com"),
            (
                "endpoint=s3.eu-west-2.amazonaws.com",
                "eu-west-2 https://data.s3.eu-west-2.amazonaws.com",
            ),
            (
                "endpoint=bucket.vpce-1-a.s3.us-west-2.vpce.amazonaws.com",
                "us-west-2 https://data.bucket.vpce-1-a.s3.us-west-2.vpce.amazonaws.com",
            ),
            (
                "endpoint.region=cn-north-1",
                "cn-north-1 https://data.s3.cn-north-1.amazonaws.com.cn",
            ),
            (
                "endpoint=s3-external-1.amazonaws.com",
                "us-east-1 https://data.s3-external-1.amazonaws.com",
            ),
            ("endpoint=s3.amazonaws.com", "us-east-1 https://data.s3.amazonaws.com"),
            ("endpoint=http://127.0.0.1:9000/", "us-east-1 http://127.0.0.1:9000"),
            (
                "endpoint=store:90 path.style.access=true connection.ssl.enabled=false",
                "us-east-1 http://store:90",
            ),
        ] {
            let place = |bucket: Bucket| {
                let region = bucket.region();
                Ok(format!("{region} {}", bucket.endpoint(&region)?.0))
            };
            assert_eq!(with(site, place).unwrap(), expected);
        }
    }
}
