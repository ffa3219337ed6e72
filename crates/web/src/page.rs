//! The document that every page shares. A script fills it; programs read its plain part.

use std::fmt::{Display, Write};

use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, HeaderName};
use axum::response::{IntoResponse, Response};

use crate::html::Text;
use crate::{WebError, assets};

/// The bar at the top of a daemon's pages.
#[derive(Clone, Debug)]
pub struct Banner {
    /// Such as `ResourceManager`.
    pub daemon: &'static str,
    /// The name and the address of each section. The first is the daemon's home.
    pub sections: Vec<(&'static str, String)>,
    /// Who is looking.
    pub viewer: String,
}

/// A page, before its plain part is known.
#[derive(Clone, Debug)]
#[must_use]
pub struct Page {
    banner: Banner,
    script: &'static str,
    title: String,
    section: &'static str,
    facts: String,
}

impl Page {
    /// What follows the plain part.
    pub const FOOT: &str = "\n</td></tr></tbody></table>\n</body></html>\n";

    /// A page that `assets/scripts/pages/{script}.js` fills.
    pub fn new(banner: Banner, script: &'static str, title: impl ToString) -> Self {
        Self { banner, script, title: title.to_string(), section: "", facts: String::new() }
    }

    /// Marks a section of the banner as the present one.
    pub fn within(self, section: &'static str) -> Self {
        Self { section, ..self }
    }

    /// Tells the script something, as the attribute `data-{name}` of `main`.
    pub fn fact(mut self, name: &'static str, value: impl Display) -> Self {
        let _infallible = write!(self.facts, " data-{name}=\"{}\"", Text(&value.to_string()));
        self
    }

    /// The whole page. `plain` is HTML, for programs and for browsers without scripts.
    pub fn finish(self, plain: &str) -> Result<Response, WebError> {
        let (headers, head) = self.head()?;
        Ok((headers, head + plain + Self::FOOT).into_response())
    }

    /// The page that stands in for this one, and says why.
    pub fn failed(self, error: &WebError) -> Response {
        let (status, message) = (error.status(), error.to_string());
        let title = status.canonical_reason().unwrap_or("Error").to_owned();
        let page = Self { script: "error", title: title.clone(), ..self };
        let page = page.fact("title", title).fact("message", &message);
        (status, page.finish(&format!("<h1>{}</h1>", Text(&message)))).into_response()
    }

    /// The headers, and all that precedes the plain part. That lies where Apache's pages have their
    /// content, in the second cell of a table, since tools that scrape logs look there.
    pub fn head(self) -> Result<([(HeaderName, String); 3], String), WebError> {
        let nonce = nonce()?;
        let style = |url| format!("<link rel=\"stylesheet\" nonce=\"{nonce}\" href=\"{url}\">\n");
        let head = format!(
            "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <title>{title} · Ironwool</title>\n<link rel=\"icon\" href=\"{icon}\">\n{styles}\
             <script nonce=\"{nonce}\" src=\"{theme}\"></script>\n</head><body>\n{banner}\n\
             <main id=\"main\" tabindex=\"-1\"{facts}></main>\n\
             <script type=\"module\" async nonce=\"{nonce}\" src=\"{script}\"></script>\n\
             <table id=\"layout\"><tbody><tr><td id=\"navcell\"></td><td class=\"content\">\n",
            title = Text(&self.title),
            icon = assets::url("icon.svg"),
            styles = String::from_iter(assets::styles().map(style)),
            theme = assets::url("scripts/theme.js"),
            banner = self.banner_html(),
            facts = self.facts,
            script = assets::url(&format!("scripts/pages/{}.js", self.script)),
        );
        // `'self'` would let in whatever an application serves through the proxy.
        let policy = format!(
            "default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; \
             img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; \
             frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
        );
        let headers = [
            (CONTENT_TYPE, "text/html;charset=utf-8".to_owned()),
            (CONTENT_SECURITY_POLICY, policy),
            (CACHE_CONTROL, "no-cache, private".to_owned()),
        ];
        Ok((headers, head))
    }

    fn banner_html(&self) -> String {
        let Banner { daemon, sections, viewer } = &self.banner;
        let link = |(name, url): &(&str, String)| {
            let mark = if *name == self.section { " aria-current=\"page\"" } else { "" };
            format!("<a href=\"{}\"{mark}>{name}</a>", Text(url))
        };
        format!(
            "<a class=\"skip\" href=\"#main\">Skip to the content</a>\n<header class=\"banner\">\
             <a class=\"brand\" href=\"{home}\"><img alt=\"\" src=\"{icon}\"><b>Ironwool</b> \
             <span>{daemon}</span></a>\n<nav aria-label=\"Sections\">{links}</nav>\n\
             <div class=\"tools\" data-viewer=\"{viewer}\"></div></header>",
            home = Text(sections.first().map_or("/", |(_, url)| url)),
            icon = assets::url("icon.svg"),
            links = String::from_iter(sections.iter().map(link)),
            viewer = Text(viewer),
        )
    }
}

fn nonce() -> Result<String, WebError> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| {
        let why = format!("The system gives no random bytes: {error}");
        WebError::with_status(axum::http::StatusCode::INTERNAL_SERVER_ERROR, why)
    })?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOSTILE: &str = "\"></title><script>";

    fn page() -> Page {
        let sections = vec![("Home", HOSTILE.to_owned())];
        let banner = Banner { daemon: "NodeManager", sections, viewer: HOSTILE.to_owned() };
        Page::new(banner, "error", HOSTILE).fact("name", HOSTILE)
    }

    #[test]
    fn text_stays_text_in_every_place_of_the_document() {
        let (_, head) = page().head().unwrap();
        assert!(!head.contains("<script>"), "{head}");
        assert_eq!(head.matches(&Text(HOSTILE).to_string()).count(), 5, "{head}");
    }

    #[test]
    fn only_the_scripts_that_one_reply_names_may_run() {
        let sources = || {
            let ([_, (_, policy), _], head) = page().head().unwrap();
            let sources = policy.split("; ").find_map(|rule| rule.strip_prefix("script-src "));
            let nonce = sources.unwrap().strip_prefix("'nonce-").unwrap().trim_end_matches('\'');
            assert!(head.contains(&format!("<script nonce=\"{nonce}\" ")), "{policy}");
            nonce.to_owned()
        };
        assert_ne!(sources(), sources());
    }
}
