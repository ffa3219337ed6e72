//! Under Kerberos, a viewer is asked before the proxy shows another user's master. Its pages run
//! in the ResourceManager's origin, where a script has the viewer's rights.
//!
//! The parameter and the cookie are Apache's, since tools send them. The parameter counts only with
//! the cookie that the question sets, so a link cannot answer for the viewer.

use axum::http::Uri;
use axum::http::header::{self, HeaderMap, HeaderValue};
use axum::response::{Html, IntoResponse, Response};
use ironwool_model::ApplicationId;
use ironwool_web::html;

pub(super) const PARAMETER: &str = "proxyapproved";
const LASTS_SECONDS: u32 = 2 * 3600;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Consent {
    Missing,
    /// With this very request, so the reply must note it.
    JustGiven,
    Given,
}

impl Consent {
    pub(super) fn of(id: ApplicationId, uri: &Uri, headers: &HeaderMap) -> Self {
        let lines = headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
        let name = format!("checked_{id}=");
        let noted =
            lines.flat_map(|line| line.split(';')).find_map(|it| it.trim().strip_prefix(&name));
        let mut pairs = uri.query().unwrap_or_default().split('&');
        match noted {
            Some("true") => Self::Given,
            Some(_) if pairs.any(|it| it.split_once('=') == Some((PARAMETER, "true"))) => {
                Self::JustGiven
            }
            _ => Self::Missing,
        }
    }

    pub(super) fn note_in(self, id: ApplicationId, reply: &mut Response) {
        let is_given = match self {
            Self::Given => return,
            Self::JustGiven => true,
            Self::Missing => false,
        };
        let cookie =
            format!("checked_{id}={is_given}; Path=/proxy/{id}; Max-Age={LASTS_SECONDS}; HttpOnly");
        reply
            .headers_mut()
            .extend(HeaderValue::try_from(cookie).ok().map(|it| (header::SET_COOKIE, it)));
    }
}

/// The question. `rest` is the path below the application's.
pub(super) fn ask(id: ApplicationId, owner: &str, rest: &str, uri: &Uri) -> Response {
    let query = uri.query().map(|query| format!("{query}&")).unwrap_or_default();
    let link = format!("/proxy/{id}/{rest}?{query}{PARAMETER}=true");
    let page = format!(
        "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><title>Another user's pages</title>\n\
         <h1>These pages are {owner}'s</h1>\n\
         <p>The master of {id} writes them. Their scripts can act on this cluster in your name.</p>\n\
         <p><a href=\"{link}\">I trust {owner}: show them</a></p></html>\n",
        owner = html::Text(owner),
        link = html::Text(&link),
    );
    let guards = [(header::X_FRAME_OPTIONS, "DENY"), (header::CACHE_CONTROL, "no-store")];
    let mut reply = (guards, Html(page)).into_response();
    Consent::Missing.note_in(id, &mut reply);
    reply
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_alone_is_no_consent_and_nor_is_one_for_another_application() {
        let id: ApplicationId = "application_1_0001".parse().unwrap();
        for (cookie, query, consent) in [
            ("", "", Consent::Missing),
            ("", "proxyapproved=true", Consent::Missing),
            ("checked_application_1_0002=true", "proxyapproved=true", Consent::Missing),
            ("checked_application_1_0001=false", "", Consent::Missing),
            ("a=b; checked_application_1_0001=false", "c&proxyapproved=true", Consent::JustGiven),
            ("checked_application_1_0001=true", "", Consent::Given),
        ] {
            let headers = HeaderMap::from_iter([(header::COOKIE, cookie.parse().unwrap())]);
            let uri = format!("/proxy/{id}/?{query}").parse().unwrap();
            assert_eq!(Consent::of(id, &uri, &headers), consent, "{cookie} {query}");
        }
    }
}
