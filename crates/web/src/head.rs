//! What a request's head says: its query, and the address that it was sent to.

use std::convert::Infallible;
use std::fmt::Display;
use std::str::FromStr;

use axum::extract::FromRequestParts;
use axum::http::header::HOST;
use axum::http::request::Parts;

use crate::WebError;
use crate::connection::Connection;

/// Reads an id or a number from a path or a query. What cannot be read is a bad request.
pub fn parse<T: FromStr<Err: Display>>(text: &str) -> Result<T, WebError> {
    text.parse().map_err(WebError::bad_request)
}

/// The parameters of a request. As in Apache, an empty one counts as absent.
#[derive(Clone, Debug, Default)]
pub struct Query(Vec<(String, String)>);

impl Query {
    /// Reads what follows the `?` of a URL.
    pub fn new(query: &str) -> Self {
        Self(form_urlencoded::parse(query.as_bytes()).into_owned().collect())
    }

    fn all(&self, name: &'static str) -> impl Iterator<Item = &str> {
        let given = self.0.iter().filter(move |(key, value)| key == name && !value.is_empty());
        given.map(|(_, value)| value.as_str())
    }

    /// The parameter's first value.
    pub fn get(&self, name: &'static str) -> Option<&str> {
        self.all(name).next()
    }

    /// The parameter's first value, parsed. An error names the parameter.
    pub fn parsed<T>(&self, name: &'static str) -> Result<Option<T>, WebError>
    where
        T: FromStr<Err: Display>,
    {
        let read = |value: &str| {
            let bad = |why| WebError::bad_request(format!("Bad {name}={value:?}: {why}"));
            value.parse().map_err(bad)
        };
        self.get(name).map(read).transpose()
    }

    /// The items of a parameter that may be repeated, or hold several with commas between them.
    pub fn items(&self, name: &'static str) -> impl Iterator<Item = &str> {
        let items = self.all(name).flat_map(|value| value.split(','));
        items.map(str::trim).filter(|item| !item.is_empty())
    }
}

impl<S: Sync> FromRequestParts<S> for Query {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(Self::new(parts.uri.query().unwrap_or_default()))
    }
}

/// The server as the caller reached it, such as `http://host:8088`, to put before the path of a
/// link. It is empty if the request does not say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin(pub String);

impl<S: Sync> FromRequestParts<S> for Origin {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let host = parts.headers.get(HOST).and_then(|host| host.to_str().ok());
        let connection = Connection::of(&parts.extensions);
        let scheme = connection.map_or("http", |it| it.options.security.site.scheme());
        Ok(Self(host.map(|host| format!("{scheme}://{host}")).unwrap_or_default()))
    }
}
