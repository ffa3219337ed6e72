//! Cuts files into splits as `FileInputFormat` does, and writes them as the master and the maps
//! read them.

use std::cmp::Reverse;
use std::io::{BufReader, Read};

use ironwool_hadoop_fs::FileUrl;
use ironwool_hadoop_rpc::writable::Writer;

use super::format::{Api, Format};
use super::listing::{self, MAX_FILES};
use crate::conf::MAPS;
use crate::files::{Files, as_path};
use crate::{Error, JobConf, Result};

const MIN_SIZE: &str = "mapreduce.input.fileinputformat.split.minsize";
const MAX_SIZE: &str = "mapreduce.input.fileinputformat.split.maxsize";
const LINES: &str = "mapreduce.input.lineinputformat.linespermap";
const MAX_MAPS: &str = "mapreduce.job.max.map";
const MAX_SPLITS: usize = MAX_FILES;
/// A file's last split may be this much larger than the others, in place of one more tiny one.
const SLOP: f64 = 1.1;
const VERSION: i32 = 1;

#[derive(Debug)]
struct Split {
    /// An index into the paths.
    file: usize,
    start: u64,
    bytes: u64,
}

/// A job's splits, the largest first.
#[derive(Debug)]
pub(crate) struct Splits {
    api: Api,
    paths: Vec<String>,
    splits: Vec<Split>,
}

impl Splits {
    pub(crate) fn of(conf: &JobConf, files: &Files, api: Api) -> Result<Self> {
        let format = Format::of(conf, api)?;
        let inputs = listing::list(conf, files, format)?;
        let smallest = conf.number(MIN_SIZE, 0)?.max(format.smallest_split_bytes());
        let total =
            inputs.iter().fold(0_u64, |total, (_, status)| total.saturating_add(status.bytes));
        let largest = match api {
            Api::Old => total / conf.number(MAPS, 2_u64)?.max(1),
            Api::New => conf.number(MAX_SIZE, u64::MAX)?,
        };
        let mut all = Self { api, paths: Vec::new(), splits: Vec::new() };
        for (url, status) in &inputs {
            if !format.can_split(&url.path) {
                all.push(0, status.bytes)?;
            } else if format == Format::Lines {
                all.cut_by_lines(files, url, conf.number(LINES, 1)?)?;
            } else {
                all.cut(status.bytes, largest.min(status.block_bytes).max(smallest))?;
            }
            all.paths.push(as_path(url));
        }
        let (count, limit) = (all.count(), conf.number(MAX_MAPS, -1_i64)?);
        if usize::try_from(limit).is_ok_and(|limit| count > limit) {
            return Err(Error::Input(format!(
                "the input makes {count} maps, but {MAX_MAPS} is {limit}"
            )));
        }
        all.splits.sort_by_key(|split| Reverse(split.bytes));
        Ok(all)
    }

    pub(crate) fn count(&self) -> usize {
        self.splits.len()
    }

    pub(crate) fn file_count(&self) -> usize {
        self.paths.len()
    }

    /// `job.split`, from which each map reads its own, and `job.splitmetainfo`, which tells the
    /// master where each starts.
    pub(crate) fn to_bytes(&self) -> (Vec<u8>, Vec<u8>) {
        let (mut header, mut index) = (Writer::default(), Writer::default());
        header.raw(b"SPL").int(VERSION);
        index.raw(b"META-SPL").vint(VERSION).vlong(self.count() as i64);
        let (mut all, class) = (header.into_bytes(), self.api.split_class());
        for &Split { file, start, bytes } in &self.splits {
            let host_count = 0;
            index.vint(host_count).vlong(all.len() as i64).vlong(bytes.cast_signed());
            let mut split = Writer::default();
            split
                .text(&class)
                .text(&self.paths[file])
                .long(start.cast_signed())
                .long(bytes.cast_signed());
            all.extend(split.into_bytes());
        }
        (all, index.into_bytes())
    }

    /// An empty file makes one empty split.
    fn cut(&mut self, file_bytes: u64, split_bytes: u64) -> Result<()> {
        let mut start = 0;
        while (file_bytes - start) as f64 / split_bytes as f64 > SLOP {
            self.push(start, split_bytes)?;
            start += split_bytes;
        }
        self.push(start, file_bytes - start)
    }

    fn cut_by_lines(&mut self, files: &Files, url: &FileUrl, lines_per_split: u64) -> Result<()> {
        let mut bytes = BufReader::new(files.system(url)?.read(&url.path)?).bytes().peekable();
        let (mut start, mut end, mut lines) = (0, 0, 0);
        while let Some(byte) = bytes.next().transpose()? {
            end += 1;
            let is_before_line_feed = matches!(bytes.peek(), Some(Ok(b'\n')));
            lines += u64::from(byte == b'\n' || (byte == b'\r' && !is_before_line_feed));
            if lines >= lines_per_split.max(1) || bytes.peek().is_none() {
                // A reader skips the line in which it starts, and finishes the one in which it ends.
                let first = u64::saturating_sub(start, 1);
                self.push(first, end - 1 - first)?;
                (start, lines) = (end, 0);
            }
        }
        Ok(())
    }

    /// Adds a split of the file whose path comes next.
    fn push(&mut self, start: u64, bytes: u64) -> Result<()> {
        if self.splits.len() == MAX_SPLITS {
            return Err(Error::Input(format!(
                "the input makes more than {MAX_SPLITS} splits: raise {MIN_SIZE} or {LINES}"
            )));
        }
        self.splits.push(Split { file: self.paths.len(), start, bytes });
        Ok(())
    }
}
