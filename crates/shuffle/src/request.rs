//! What a reducer asks for.

use ironwool_model::ApplicationId;

use crate::reply::Failure;

/// Four times what Apache's handler allows for the first line.
pub(crate) const MAX_REQUEST_BYTES: usize = 16 << 10;
const MAX_HEADERS: usize = 64;
const MAX_MAP_ID_BYTES: usize = 255;

#[derive(Debug)]
pub(crate) struct Request {
    /// The path and the query just as they were sent, which is what the hash covers.
    pub(crate) target: String,
    pub(crate) url_hash: Vec<u8>,
    pub(crate) application: ApplicationId,
    pub(crate) reduce: i32,
    /// Each is safe as the name of a folder.
    pub(crate) maps: Vec<String>,
    pub(crate) keep_alive: bool,
}

impl Request {
    /// Takes a request off the front of `received`, if all of one is there.
    pub(crate) fn take_from(received: &mut Vec<u8>) -> Result<Option<Self>, Failure> {
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut head = httparse::Request::new(&mut headers);
        match head.parse(received) {
            Ok(httparse::Status::Complete(length)) => {
                let request = Self::read(&head)?;
                received.drain(..length);
                Ok(Some(request))
            }
            Ok(httparse::Status::Partial) if received.len() < MAX_REQUEST_BYTES => Ok(None),
            Ok(httparse::Status::Partial) => {
                Err(bad(format!("a request may have {MAX_REQUEST_BYTES} bytes")))
            }
            Err(error) => Err(bad(format!("this is not an HTTP request: {error}"))),
        }
    }

    fn read(head: &httparse::Request<'_, '_>) -> Result<Self, Failure> {
        let header = |name: &str| {
            let found = head.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name));
            found.map(|header| header.value)
        };
        if head.method != Some("GET") {
            return Err(Failure::MethodNotAllowed);
        }
        if header("name") != Some(b"mapreduce") || header("version") != Some(b"1.0.0") {
            return Err(bad("the headers must say name: mapreduce and version: 1.0.0"));
        }
        let has_length = header("Content-Length").is_some_and(|length| length != b"0");
        if has_length || header("Transfer-Encoding").is_some() {
            return Err(bad("a request may have no body"));
        }
        let target = head.path.unwrap_or_default();
        let query = target.split_once('?').map_or("", |(_, query)| query);
        let reduce = only(query, "reduce")?.parse().ok().filter(|number| *number >= 0);
        Ok(Self {
            target: target.to_owned(),
            url_hash: header("UrlHash").unwrap_or_default().to_owned(),
            application: application_of(&only(query, "job")?)?,
            reduce: reduce.ok_or_else(|| bad("reduce must be a whole number from 0"))?,
            maps: maps(query)?,
            keep_alive: only(query, "keepAlive").is_ok_and(|is| is.eq_ignore_ascii_case("true")),
        })
    }
}

fn values<'a>(query: &'a str, name: &'a str) -> impl Iterator<Item = String> + 'a {
    let pairs = form_urlencoded::parse(query.as_bytes());
    pairs.filter(move |(key, _)| key == name).map(|(_, value)| value.into_owned())
}

fn only(query: &str, name: &str) -> Result<String, Failure> {
    let mut values = values(query, name);
    match (values.next(), values.next()) {
        (Some(value), None) => Ok(value),
        _ => Err(bad(format!("the query must have the parameter {name} once"))),
    }
}

fn application_of(job: &str) -> Result<ApplicationId, Failure> {
    let id = job.strip_prefix("job_").and_then(|rest| format!("application_{rest}").parse().ok());
    id.ok_or_else(|| bad("job must be an id such as job_1700000000000_0001"))
}

fn maps(query: &str) -> Result<Vec<String>, Failure> {
    let mut maps = Vec::new();
    for list in values(query, "map") {
        maps.extend(list.split_terminator(',').map(str::to_owned));
    }
    let is_id = |map: &String| {
        (1..=MAX_MAP_ID_BYTES).contains(&map.len())
            && map.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
    };
    if maps.is_empty() || !maps.iter().all(is_id) {
        return Err(bad("map must list ids made of letters, digits, _ and -"));
    }
    Ok(maps)
}

fn bad(why: impl Into<String>) -> Failure {
    Failure::BadRequest(why.into())
}
