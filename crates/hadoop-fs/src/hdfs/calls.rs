//! Calls to a NameNode: which are made again, and what their errors mean.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::thread;
use std::time::Duration;

use hdfs_native::HdfsError;
use ironwool_hadoop_rpc::class;

use crate::blocking::wait;

/// Hadoop's defaults, which come to about a minute and a half.
const RETRIES: u32 = 10;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

/// What a step of the client came to, if it came to an end.
pub(super) type Attempt<T> = io::Result<Result<T, HdfsError>>;

pub(super) fn call<T, F>(request: impl Fn() -> F) -> io::Result<T>
where
    F: Future<Output = Result<T, HdfsError>>,
{
    persist(|| wait(request()))
}

/// Tries again for as long as the NameNode asks for that, which the client does not.
pub(super) fn persist<T>(attempt: impl Fn() -> Attempt<T>) -> io::Result<T> {
    for retry in 0..RETRIES {
        match attempt()? {
            Err(error) if is_put_off(&error) => {
                // Or all nodes would come back at once.
                let percent = 50 + RandomState::new().hash_one(retry) % 100;
                let pause = LONGEST_PAUSE.min(FIRST_PAUSE * (1 << retry));
                thread::sleep(pause * percent as u32 / 100);
            }
            outcome => return outcome.map_err(explain),
        }
    }
    attempt()?.map_err(explain)
}

/// The answer of a NameNode that is overloaded, starting, or taking over. It has changed nothing.
pub(super) fn is_put_off(error: &HdfsError) -> bool {
    matches!(
        error,
        HdfsError::RPCError(name, _) | HdfsError::FatalRPCError(name, _) if name == class::RETRIABLE
    )
}

pub(super) fn explain(error: HdfsError) -> io::Error {
    // A Java stack trace follows the first line.
    let first_line = |message: &str| message.lines().next().unwrap_or_default().to_owned();
    let (kind, message) = match error {
        HdfsError::IOError(cause) => {
            // What the socket says must not pass for the state of a file.
            let is_about_files =
                matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied);
            let kind = if is_about_files { ErrorKind::Other } else { cause.kind() };
            (kind, format!("HDFS cannot be reached: {cause}"))
        }
        HdfsError::FileNotFound(_) => (ErrorKind::NotFound, "it does not exist".to_owned()),
        HdfsError::AlreadyExists(message) => (ErrorKind::AlreadyExists, first_line(&message)),
        HdfsError::RPCError(class, message) | HdfsError::FatalRPCError(class, message) => {
            let message = first_line(&message);
            match class.rsplit(['.', '$']).next().unwrap_or_default() {
                "FileNotFoundException" => (ErrorKind::NotFound, message),
                "AccessControlException" => (ErrorKind::PermissionDenied, message),
                "InvalidToken" => {
                    let message = format!("the delegation token is refused: {message}");
                    (ErrorKind::PermissionDenied, message)
                }
                class => (ErrorKind::Other, format!("{class}: {message}")),
            }
        }
        HdfsError::UnsupportedFeature(message) if message.contains("encryption zone") => {
            (ErrorKind::Unsupported, "encryption zones are not supported".to_owned())
        }
        // The rest is all that the NameNode knows of each DataNode.
        HdfsError::DataTransferError(message) if message.starts_with("All DataNodes failed") => {
            (ErrorKind::Other, "no DataNode gives one of its blocks".to_owned())
        }
        other => (ErrorKind::Other, first_line(&other.to_string())),
    };
    io::Error::new(kind, message)
}
