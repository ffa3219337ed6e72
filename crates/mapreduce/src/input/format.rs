//! The input formats whose splits can be worked out without running their code.

use crate::{Error, JobConf, Result};

const OLD_PACKAGE: &str = "org.apache.hadoop.mapred.";
const NEW_PACKAGE: &str = "org.apache.hadoop.mapreduce.lib.input.";
const STREAMING_PACKAGE: &str = "org.apache.hadoop.streaming.";

/// The endings by which Hadoop picks a codec that cannot start in the middle of a file.
const COMPRESSED: [&str; 7] =
    [".deflate", ".gz", ".lz4", ".lzo", ".lzo_deflate", ".snappy", ".zst"];

/// MapReduce's two Java interfaces, each with its own classes and keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Api {
    /// `org.apache.hadoop.mapred`
    Old,
    /// `org.apache.hadoop.mapreduce`
    New,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Text,
    FixedLength,
    Sequence,
    /// A split is a number of lines.
    Lines,
}

impl Api {
    pub(super) fn split_class(self) -> String {
        format!("{}FileSplit", if self == Self::Old { OLD_PACKAGE } else { NEW_PACKAGE })
    }
}

impl Format {
    pub(super) fn of(conf: &JobConf, api: Api) -> Result<Self> {
        let (key, package) = match api {
            Api::Old => ("mapred.input.format.class", OLD_PACKAGE),
            Api::New => ("mapreduce.job.inputformat.class", NEW_PACKAGE),
        };
        let Some(class) = conf.text(key)? else { return Ok(Self::Text) };
        let streaming = class.strip_prefix(STREAMING_PACKAGE).filter(|_| api == Api::Old);
        Ok(match (class.strip_prefix(package), streaming) {
            (Some("TextInputFormat" | "KeyValueTextInputFormat"), _)
            | (_, Some("StreamInputFormat" | "AutoInputFormat")) => Self::Text,
            (Some("FixedLengthInputFormat"), _) => Self::FixedLength,
            (
                Some(
                    "SequenceFileInputFormat"
                    | "SequenceFileAsTextInputFormat"
                    | "SequenceFileAsBinaryInputFormat"
                    | "SequenceFileInputFilter",
                ),
                _,
            ) => Self::Sequence,
            (Some("lib.NLineInputFormat"), _) if api == Api::Old => Self::Lines,
            (Some("NLineInputFormat"), _) if api == Api::New => Self::Lines,
            _ => {
                return Err(Error::NeedsJava(format!(
                    "{key} is {class}, whose splits only its own code can work out"
                )));
            }
        })
    }

    pub(super) fn can_split(self, path: &str) -> bool {
        let path = path.to_lowercase();
        let is_compressed = COMPRESSED.iter().any(|ending| path.ends_with(ending));
        match self {
            Self::Text | Self::Lines => !is_compressed,
            Self::FixedLength => !is_compressed && !path.ends_with(".bz2"),
            Self::Sequence => true,
        }
    }

    /// A sequence file's reader starts at a mark, and marks are this far apart.
    pub(super) fn smallest_split_bytes(self) -> u64 {
        if self == Self::Sequence { 100 << 10 } else { 1 }
    }
}
