//! What pages in browsers may do with a web server.

use std::time::Duration;

use ironwool_hadoop_conf::Error;
use regex_lite::{Regex, escape};

use crate::findings::Daemon;
use crate::keys::{Key, addresses, http as keys};
use crate::kinds::List;
use crate::{Listener, Site, machine};

/// What pages in browsers may do with a web server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BrowserSettings {
    /// The server's names, in lower case, besides numbers and `localhost`.
    pub hosts: Patterns,
    /// What other sites' pages may do. With `None`, nothing.
    pub cross_origin: Option<CrossOrigin>,
    /// The header that a browser must send.
    pub csrf: CsrfSettings,
    /// The value of `X-Frame-Options`.
    pub frame_options: Option<&'static str>,
}

/// What other sites' pages may do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CrossOrigin {
    /// Whether any page may read.
    pub lets_all_read: bool,
    /// These may use all of `methods`.
    pub origins: Patterns,
    /// In upper case.
    pub methods: Vec<String>,
    /// What a request may carry.
    pub headers: Vec<String>,
    /// How long a browser may remember this.
    pub max_age: Duration,
}

/// Apache's guard against forged requests.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CsrfSettings {
    /// Whether the header is demanded.
    pub is_enabled: bool,
    /// Its name.
    pub header: String,
    /// The methods that need none.
    pub ignored_methods: Vec<String>,
    /// The values of `User-Agent` that need it.
    pub browsers: Patterns,
}

/// Regular expressions, each for a whole text.
#[derive(Clone, Debug)]
pub struct Patterns(Vec<Regex>);

impl Patterns {
    /// Whether any of them fits.
    pub fn matches(&self, text: &str) -> bool {
        self.0.iter().any(|pattern| pattern.is_match(text))
    }

    fn new(
        site: &Site,
        key: &Key<List>,
        patterns: impl IntoIterator<Item = String>,
    ) -> Result<Self, Error> {
        let compile = |pattern| {
            let bad = |why| site.error(key, format!("{pattern:?} is no regular expression: {why}"));
            Regex::new(&format!("^(?:{pattern})$")).map_err(bad)
        };
        patterns.into_iter().map(compile).collect::<Result<_, _>>().map(Self)
    }
}

impl PartialEq for Patterns {
    fn eq(&self, other: &Self) -> bool {
        self.0.iter().map(Regex::as_str).eq(other.0.iter().map(Regex::as_str))
    }
}

impl Eq for Patterns {}

impl BrowserSettings {
    pub(super) fn read(site: &Site, daemon: Daemon, web: &Listener) -> Result<Self, Error> {
        let name = match daemon {
            Daemon::ResourceManager => "resourcemanager",
            Daemon::NodeManager => "nodemanager",
        };
        let has_cors = site.get(&keys::CORS)? || site.get(&keys::DAEMON_CORS.of(name))?;
        let frame_options = || site.get(&keys::FRAME_OPTIONS.of(name));
        Ok(Self {
            hosts: hosts(site, daemon, web)?,
            cross_origin: has_cors.then(|| CrossOrigin::read(site)).transpose()?,
            csrf: CsrfSettings::read(site, name)?,
            frame_options: site.get(&keys::LIMITS_FRAMING)?.then(frame_options).transpose()?,
        })
    }
}

/// Every name that the site or the machine has for this daemon, in full and without its domain.
fn hosts(site: &Site, daemon: Daemon, web: &Listener) -> Result<Patterns, Error> {
    let mut names = vec![web.advertised_host.clone(), web.bind.host.clone(), machine::host_name()];
    match daemon {
        Daemon::ResourceManager => names.extend(crate::address::stated_rm_hosts(site)),
        Daemon::NodeManager => names.extend(site.stated(&addresses::NM_HOSTNAME)?),
    }
    let short =
        Vec::from_iter(names.iter().filter_map(|name| Some(name.split_once('.')?.0.into())));
    names.extend(short.into_iter().chain(site.optional(&keys::HOSTS)?.unwrap_or_default()));
    names.sort();
    names.dedup();
    Patterns::new(site, &keys::HOSTS, names.iter().map(|name| of_glob(&name.to_ascii_lowercase())))
}

impl CrossOrigin {
    fn read(site: &Site) -> Result<Self, Error> {
        let origins = site.get(&keys::ORIGINS)?;
        let patterns = origins.iter().filter(|origin| *origin != "*").map(|origin| {
            origin.strip_prefix("regex:").map_or_else(|| of_glob(origin), str::to_owned)
        });
        Ok(Self {
            lets_all_read: origins.iter().any(|origin| origin == "*"),
            origins: Patterns::new(site, &keys::ORIGINS, patterns)?,
            methods: site.get(&keys::METHODS)?.iter().map(|it| it.to_ascii_uppercase()).collect(),
            headers: site.get(&keys::HEADERS)?,
            max_age: site.get(&keys::MAX_AGE)?,
        })
    }
}

impl CsrfSettings {
    fn read(site: &Site, daemon: &str) -> Result<Self, Error> {
        let (header_key, browsers) = (keys::CSRF_HEADER.of(daemon), keys::CSRF_BROWSERS.of(daemon));
        let header = site.get(&header_key)?;
        if !header.chars().all(|one| one.is_ascii_alphanumeric() || "-_".contains(one)) {
            return Err(site.error(&header_key, "it is no header's name"));
        }
        Ok(Self {
            is_enabled: site.get(&keys::CSRF.of(daemon))?,
            header,
            ignored_methods: site.get(&keys::CSRF_IGNORED.of(daemon))?,
            browsers: Patterns::new(site, &browsers, site.get(&browsers)?)?,
        })
    }
}

fn of_glob(glob: &str) -> String {
    Vec::from_iter(glob.split('*').map(escape)).join(".*")
}
