//! The signed `hadoop.auth` cookie. Hadoop's daemons with the same secret take ours, and we theirs.

use std::fmt;
use std::time::Duration;

use aws_lc_rs::hmac;
use aws_lc_rs::rand::SystemRandom;
use axum::http::header::COOKIE;
use axum::http::{HeaderMap, HeaderValue};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ironwool_settings::CookieSettings;

/// The second is what Apache's ResourceManager calls a ticket.
const KERBEROS_TYPES: [&str; 2] = ["kerberos", "kerberos-dt"];
const NEVER: i64 = -1;

/// Whom a cookie is for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Session {
    pub(super) user: String,
    pub(super) principal: String,
    expires_ms: i64,
}

pub(super) struct Cookies {
    key: hmac::Key,
    settings: CookieSettings,
    is_https: bool,
}

/// Every value that a request has for the cookie. A browser may hold several, for several domains.
pub(super) fn sent(headers: &HeaderMap) -> impl Iterator<Item = &str> {
    let lines =
        headers.get_all(COOKIE).iter().filter_map(|line| str::from_utf8(line.as_bytes()).ok());
    let cookies = lines.flat_map(|line| line.split(';'));
    cookies.filter_map(|cookie| Some(cookie.trim().strip_prefix("hadoop.auth=")?.trim_matches('"')))
}

impl Cookies {
    pub(super) fn new(settings: CookieSettings, is_https: bool) -> Result<Self, String> {
        let key = match &settings.secret_file {
            None => hmac::Key::generate(hmac::HMAC_SHA256, &SystemRandom::new())
                .map_err(|_| "the system gives no random bytes")?,
            Some(file) => {
                let fault = |why: &dyn fmt::Display| {
                    let key = "hadoop.http.authentication.signature.secret.file";
                    format!("cannot use {} ({key}): {why}", file.display())
                };
                let secret = std::fs::read(file).map_err(|why| fault(&why))?;
                if secret.trim_ascii().is_empty() {
                    return Err(fault(&"it is empty"));
                }
                // Hadoop reads the file as text, and so signs with these bytes.
                hmac::Key::new(hmac::HMAC_SHA256, String::from_utf8_lossy(&secret).as_bytes())
            }
        };
        Ok(Self { key, settings, is_https })
    }

    pub(super) fn begin(&self, user: String, principal: String, now_ms: i64) -> Session {
        Session { user, principal, expires_ms: after(now_ms, self.settings.validity) }
    }

    /// Whether each use must be answered with a new cookie.
    pub(super) fn slides(&self) -> bool {
        self.settings.max_inactive.is_some()
    }

    /// The value of `Set-Cookie`. `None` for a name that the format cannot hold.
    pub(super) fn issue(&self, session: &Session, now_ms: i64) -> Option<HeaderValue> {
        let Session { user, principal, expires_ms } = session;
        if [user, principal].iter().any(|name| name.contains(['&', '"', ';', '\\'])) {
            return None;
        }
        let idle = self.settings.max_inactive.map(|time| format!("&i={}", after(now_ms, time)));
        let idle = idle.unwrap_or_default();
        let text = format!("u={user}&p={principal}&t=kerberos{idle}&e={expires_ms}");
        let signature = STANDARD.encode(hmac::sign(&self.key, text.as_bytes()));
        let mut cookie = format!("hadoop.auth=\"{text}&s={signature}\"; Path=/");
        if let Some(domain) = &self.settings.domain {
            cookie += &format!("; Domain={domain}");
        }
        if self.settings.is_persistent && *expires_ms != NEVER {
            cookie += &format!("; Max-Age={}", expires_ms.saturating_sub(now_ms) / 1000);
        }
        cookie += if self.is_https { "; Secure; HttpOnly" } else { "; HttpOnly" };
        cookie.try_into().ok()
    }

    /// `None` if it is forged, has expired, or was given for less than a ticket.
    pub(super) fn verify(&self, value: &str, now_ms: i64) -> Option<Session> {
        let (text, signature) = value.rsplit_once("&s=")?;
        hmac::verify(&self.key, text.as_bytes(), &STANDARD.decode(signature).ok()?).ok()?;
        let field = |name| text.split('&').find_map(|field| field.strip_prefix(name));
        let expires_ms = field("e=")?.parse().ok()?;
        let idle_ms = field("i=").map_or(Ok(NEVER), str::parse).ok()?;
        let is_alive = [expires_ms, idle_ms].iter().all(|end| *end == NEVER || now_ms <= *end);
        let (user, principal) = (field("u=")?.to_owned(), field("p=")?.to_owned());
        (is_alive && KERBEROS_TYPES.contains(&field("t=")?)).then_some(Session {
            user,
            principal,
            expires_ms,
        })
    }
}

impl fmt::Debug for Cookies {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.settings.fmt(out)
    }
}

fn after(now_ms: i64, time: Duration) -> i64 {
    now_ms.saturating_add(time.as_millis().try_into().unwrap_or(i64::MAX))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cookies(max_inactive: Option<Duration>) -> Cookies {
        let validity = Duration::from_secs(10);
        let settings = CookieSettings {
            secret_file: None,
            validity,
            max_inactive,
            domain: None,
            is_persistent: false,
        };
        Cookies::new(settings, true).unwrap()
    }

    fn value(cookies: &Cookies, session: &Session, now_ms: i64) -> String {
        let headers = HeaderMap::from_iter([(COOKIE, cookies.issue(session, now_ms).unwrap())]);
        sent(&headers).next().unwrap().to_owned()
    }

    #[test]
    fn a_cookie_holds_until_it_expires_for_the_user_and_the_secret_that_it_was_made_with() {
        let ours = cookies(None);
        let session = ours.begin("alice".into(), "alice@REALM".into(), 0);
        let cookie = value(&ours, &session, 0);
        assert_eq!(ours.verify(&cookie, 10_000), Some(session));
        assert_eq!(ours.verify(&cookie, 10_001), None);
        assert_eq!(ours.verify(&cookie.replace("u=alice", "u=admin"), 0), None);
        assert_eq!(cookies(None).verify(&cookie, 0), None);
        assert_eq!(ours.issue(&ours.begin("a&e=-1".into(), "a".into(), 0), 0), None);
    }

    #[test]
    fn use_keeps_a_cookie_from_idling_out_but_not_from_expiring() {
        let ours = cookies(Some(Duration::from_secs(6)));
        let first = value(&ours, &ours.begin("alice".into(), "alice@REALM".into(), 0), 0);
        assert_eq!(ours.verify(&first, 6001), None);
        let second = value(&ours, &ours.verify(&first, 5000).unwrap(), 5000);
        assert!(ours.verify(&second, 10_000).is_some() && ours.verify(&second, 10_001).is_none());
    }
}
