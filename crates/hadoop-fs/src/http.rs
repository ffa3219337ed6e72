//! Files on a web server, as Hadoop's `HttpFileSystem` sees them: every path is a file whose
//! modification time is 0.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::Path;

use futures_util::{StreamExt, TryStreamExt};
use http::header::{CONTENT_LENGTH, LOCATION, RANGE, USER_AGENT};
use http::{Request, StatusCode};
use http_body_util::BodyExt;
use ironwool_tls::Trust;
use object_store::client::{HttpRequestBody, HttpResponse, HttpService};
use url::Url;

use crate::backend::{Backend, text};
use crate::blocking::wait;
use crate::source::{Pieces, Source};
use crate::transport::Transport;
use crate::{Access, FileKind, FileStatus};

const MAX_REDIRECTS: usize = 10;

pub(crate) struct Http {
    server: String,
    transport: Transport,
}

impl Http {
    pub(crate) fn new(scheme: &str, authority: &str, access: &Access) -> Self {
        let transport = Transport::trusting(access.trusted.as_deref().and_then(Trust::decode));
        Self { server: format!("{scheme}://{authority}"), transport }
    }
}

impl Backend for Http {
    fn status(&self, _: &Path) -> io::Result<FileStatus> {
        Ok(FileStatus::unowned(FileKind::File, 0, 0))
    }

    fn list(&self, _: &Path) -> io::Result<Vec<(OsString, FileStatus)>> {
        Err(io::Error::new(ErrorKind::Unsupported, "HTTP has no folders"))
    }

    fn open(&self, path: &Path) -> io::Result<Source> {
        let mut url = Url::parse(&self.server).map_err(io::Error::other)?;
        // `set_path` encodes all else, but takes these two for syntax.
        url.set_path(&text(path)?.replace('%', "%25").replace('\\', "%5C"));
        let transport = self.transport.clone();
        let response = get(&transport, url.clone(), 0)?;
        let length = response.headers().get(CONTENT_LENGTH);
        let length = length.and_then(|length| length.to_str().ok()?.parse().ok());
        let request = move |offset, _| get(&transport, url.clone(), offset).map(pieces);
        Ok(Source::remote(length, Some(pieces(response)), request))
    }
}

fn get(transport: &Transport, mut url: Url, offset: u64) -> io::Result<HttpResponse> {
    for _ in 0..=MAX_REDIRECTS {
        let mut request = Request::get(url.as_str()).header(USER_AGENT, "ironwool");
        if offset > 0 {
            request = request.header(RANGE, format!("bytes={offset}-"));
        }
        let request = request.body(HttpRequestBody::empty()).map_err(io::Error::other)?;
        let response = wait(transport.call(request))?.map_err(io::Error::other)?;
        let (status, location) = (response.status(), response.headers().get(LOCATION));
        let kind = match (status, location.and_then(|location| location.to_str().ok())) {
            (StatusCode::OK, _) if offset == 0 => return Ok(response),
            (StatusCode::PARTIAL_CONTENT, _) if offset > 0 => return Ok(response),
            (_, Some(location)) if status.is_redirection() => {
                url = redirect(&url, location)?;
                continue;
            }
            (StatusCode::OK, _) => {
                return Err(io::Error::new(ErrorKind::Unsupported, "the server gives no ranges"));
            }
            (StatusCode::NOT_FOUND | StatusCode::GONE, _) => ErrorKind::NotFound,
            (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, _) => ErrorKind::PermissionDenied,
            _ => ErrorKind::Other,
        };
        return Err(io::Error::new(kind, format!("the server answers {status}")));
    }
    Err(io::Error::other(format!("the server redirects more than {MAX_REDIRECTS} times")))
}

/// A redirect may add TLS, but not take it away.
fn redirect(from: &Url, location: &str) -> io::Result<Url> {
    let to = from.join(location).ok().filter(|to| [from.scheme(), "https"].contains(&to.scheme()));
    to.ok_or_else(|| io::Error::other(format!("the redirect to {location:?} is not followed")))
}

fn pieces(response: HttpResponse) -> Pieces {
    response.into_body().into_data_stream().map_err(io::Error::other).boxed()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirect_may_add_tls_but_not_take_it_away() {
        let follows = |from, to| redirect(&Url::parse(from).unwrap(), to).is_ok();
        assert!(follows("http://a/x", "y") && follows("http://a/x", "https://b/y"));
        assert!(!follows("https://a/x", "http://a/x") && !follows("http://a/x", "file:///y"));
    }
}
