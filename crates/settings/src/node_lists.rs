//! The files in which an operator admits and excludes nodes.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use ironwool_hadoop_conf::{Element, Error, Origin, Value, read_text};
use ironwool_model::{DrainLimit, ListedNode, MembershipRules, NodeLists};

use crate::files::is_absent;
use crate::keys::{Key, operations as keys};
use crate::kinds::Text;
use crate::{Finding, Site};

/// A file that is no list at all would otherwise fill the log.
const MAX_FINDINGS_PER_FILE: usize = 10;

type Entries = BTreeMap<ListedNode, Option<DrainLimit>>;

/// What it means that the exclude file is not there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MissingExcludeFile {
    /// Many sites name one long before they need it.
    IsEmpty,
    /// It would bring back every node that is on its way out.
    IsAFault,
}

pub(crate) fn membership(
    site: &Site,
    missing: MissingExcludeFile,
    findings: &mut Vec<Finding>,
) -> Result<MembershipRules, Error> {
    let mut list = |key: &Key<Text>, may_lack: bool| {
        let Some(path) = site.optional(key)?.map(|named| site.path_of(&named)) else {
            return Ok(Entries::new());
        };
        if may_lack && is_absent(&path) {
            let why = format!("{} does not exist, so no node is excluded", path.display());
            findings.push(site.error(key, why));
            return Ok(Entries::new());
        }
        read_list(&path, findings).map_err(|error| error.with_key(key.pattern))
    };
    let included = list(&keys::INCLUDE_FILE, false)?.into_keys().collect();
    let excluded = list(&keys::EXCLUDE_FILE, missing == MissingExcludeFile::IsEmpty)?;
    Ok(MembershipRules {
        lists: NodeLists { included, excluded },
        drain_limit: site
            .get(&keys::DRAIN_LIMIT)?
            .map_or(DrainLimit::Unlimited, DrainLimit::Seconds),
        untracked_expiry: site.get(&keys::UNTRACKED_EXPIRY)?,
        forgets_without_list: site.get(&keys::UNTRACKED_WITHOUT_LIST)?,
    })
}

/// The content tells the form, so a list may be XML under any name, and an emptied one is fine.
fn read_list(path: &Path, findings: &mut Vec<Finding>) -> Result<Entries, Error> {
    let text = read_text(path).or_else(|error| match error.origin {
        // Hosts are ASCII, so the encoding of a comment does not matter.
        Origin::File { line: Some(_), .. } => fs::read(path)
            .ok()
            .filter(|bytes| !bytes.contains(&0))
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
            .ok_or(error),
        _ => Err(error),
    })?;
    let mut list = List::default();
    if text.trim_start().starts_with('<') {
        list.read_hosts_in(&Element::read(path)?)?;
    } else if text.contains('\0') {
        let why = "it is not text, or is UTF-16 without a byte-order mark; save it as UTF-8";
        return Err(Error::new(Origin::file(path), why));
    } else {
        for (line, number) in text.replace("\r\n", "\n").split(['\n', '\r']).zip(1..) {
            let (hosts, _comment) = line.split_once('#').unwrap_or((line, ""));
            list.add(hosts, None, || Origin::line(path, number));
        }
    }
    findings.append(&mut list.findings);
    Ok(list.entries)
}

#[derive(Default)]
struct List {
    entries: Entries,
    findings: Vec<Finding>,
}

impl List {
    /// A word that can match no node is kept, since an include list without it might admit all.
    fn add(&mut self, hosts: &str, limit: Option<DrainLimit>, origin: impl Fn() -> Origin) {
        // Files that were joined have byte-order marks inside.
        let is_gap = |it: char| it.is_whitespace() || matches!(it, ',' | '\u{feff}');
        for word in hosts.split(is_gap).filter(|word| !word.is_empty()) {
            let is_part = |it: char| it.is_ascii_alphanumeric() || ".-_:[]%".contains(it);
            if !word.chars().all(is_part) && self.findings.len() < MAX_FINDINGS_PER_FILE {
                let why = format!("{word:?} matches no node: it is not a host's name or address");
                self.findings.push(Error::new(origin(), why));
            }
            self.entries.insert(ListedNode::new(word), limit);
        }
    }

    /// `<host><name>a, b</name><timeout>60</timeout></host>`, at any depth.
    fn read_hosts_in(&mut self, element: &Element) -> Result<(), Error> {
        if element.name != "host" {
            return element.children.iter().try_for_each(|child| self.read_hosts_in(child));
        }
        let named = |name: &'static str| element.children.iter().filter(move |it| it.name == name);
        let timeout = named("timeout").find(|timeout| !timeout.text.trim().is_empty());
        let limit = timeout.map(|Element { text, origin, .. }| {
            let not_seconds =
                || Value::new("timeout", text, origin.clone()).is_not("a whole number of seconds");
            text.trim().parse().map(DrainLimit::from_seconds).map_err(|_| not_seconds())
        });
        let limit = limit.transpose()?;
        if named("name").next().is_none() {
            return Err(Error::new(element.origin.clone(), "a <host> needs a <name>"));
        }
        named("name").for_each(|name| self.add(&name.text, limit, || name.origin.clone()));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8]) -> Result<(Entries, Vec<String>), String> {
        let (folder, mut findings) = (tempfile::tempdir().unwrap(), Vec::new());
        let path = folder.path().join("hosts");
        fs::write(&path, bytes).unwrap();
        let entries = read_list(&path, &mut findings).map_err(|error| error.to_string())?;
        Ok((entries, findings.iter().map(ToString::to_string).collect()))
    }

    #[test]
    fn a_plain_list_is_read_however_it_was_saved() {
        let utf_16 = "\u{feff}a\r\nb\r\nc".encode_utf16().flat_map(u16::to_le_bytes);
        let saved: [&[u8]; 6] = [
            b"a\nb\nc\n",
            b"\xef\xbb\xbfA\r\n\r\n\tb. \r\n\xef\xbb\xbfc",
            b"a b # d\r#e\rc#f",
            b"a, b,\xc2\xa0c,\n",
            b"# M\xfcller took these out\na\nb\nc\n",
            &Vec::from_iter(utf_16),
        ];
        let expected = Entries::from(["a", "b", "c"].map(|host| (ListedNode::new(host), None)));
        for bytes in saved {
            assert_eq!(read(bytes), Ok((expected.clone(), Vec::new())), "{bytes:?}");
        }
        assert!(read(b"a\0\n\0").unwrap_err().contains("UTF-16"));
    }

    #[test]
    fn a_word_that_is_no_host_is_named_with_its_line_and_keeps_the_list_from_being_empty() {
        let (entries, findings) = read(b"\n*.example.com\n").unwrap();
        assert_eq!((entries.len(), findings.len()), (1, 1));
        assert!(findings[0].contains("hosts:2: \"*.example.com\" matches no node"), "{findings:?}");
    }

    #[test]
    fn xml_gives_hosts_their_own_limits_and_a_fault_its_line() {
        let hosts =
            |inside: &str| read(format!("<?xml version=\"1.0\"?>\n<hosts>{inside}").as_bytes());
        let (entries, _) = hosts(
            "<host><name>a</name></host><!-- <host><name>z</name></host> -->\
             <host><name>b,\n c</name><timeout> 9 </timeout></host>\
             <host><name>d</name><timeout>-1</timeout></host></hosts>",
        )
        .unwrap();
        let nine = Some(DrainLimit::Seconds(9));
        assert_eq!(
            Vec::from_iter(entries.into_values()),
            [None, nine, nine, Some(DrainLimit::Unlimited)]
        );
        for (inside, fault) in [
            ("<host><name>a</name><timeout>1h</timeout></host></hosts>", "hosts:2: timeout"),
            ("<host>a</host></hosts>", "hosts:2: a <host> needs a <name>"),
            ("<host><name>a</name></host>", "hosts:"),
        ] {
            assert!(hosts(inside).unwrap_err().contains(fault), "{inside}");
        }
    }

    #[test]
    fn only_an_exclude_file_may_be_missing_and_only_at_the_start() {
        let folder = tempfile::tempdir().unwrap();
        let read = |key: &str, missing| {
            let (site, mut findings) =
                (Site::load(folder.path()).unwrap().with(key, "gone"), vec![]);
            membership(&site, missing, &mut findings).map(|_| findings.len()).ok()
        };
        let (include, exclude) = (keys::INCLUDE_FILE.pattern, keys::EXCLUDE_FILE.pattern);
        assert_eq!(read(exclude, MissingExcludeFile::IsEmpty), Some(1));
        assert_eq!(read(exclude, MissingExcludeFile::IsAFault), None);
        assert_eq!(read(include, MissingExcludeFile::IsEmpty), None);
    }
}
