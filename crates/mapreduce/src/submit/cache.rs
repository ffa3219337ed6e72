//! The distributed cache: files and archives that appear in every task's working folder.

use std::collections::BTreeMap;

use ironwool_client::model::{LocalResource, ResourceKind, Timestamp, Url, Visibility};
use ironwool_hadoop_fs::{FileKind, FileStatus, FileUrl};

use super::staging::Staging;
use crate::conf::{CACHE_ARCHIVES, CACHE_FILES, CLASSPATH_FILES};
use crate::files::{Files, MAX_DEPTH, as_path, as_uri, decode, has_scheme, name_of, parent_of};
use crate::{Error, JobConf, Result};

pub(super) const FRAMEWORK: &str = "mapreduce.application.framework.path";
pub(super) const LOG_SETTINGS: &str = "mapreduce.job.log4j-properties-file";
/// As a file's name, it links each thing in that folder.
const WILDCARD: &str = "*";
const OWN_LINKS: [&str; 3] = ["job.jar", "job.xml", "jobSubmitDir"];
const MAX_CONTENTS: usize = 100_000;

/// How something is shipped to a job's tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shipment {
    /// A file or a folder, as it is.
    File,
    /// An archive, unpacked.
    Archive,
    /// A file that is put on the class path. `FOLDER/*` stands for the jars in a folder.
    Library,
}

impl Shipment {
    pub(crate) fn key(self) -> &'static str {
        match self {
            Self::File => "tmpfiles",
            Self::Archive => "tmparchives",
            Self::Library => "tmpjars",
        }
    }
}

impl JobConf {
    /// Ships `PATH` or `PATH#NAME`, as `-files`, `-archives` and `-libjars` do. A path without a
    /// scheme is on this host, and is taken as it stands. A URL is percent-encoded.
    pub fn ship(&mut self, how: Shipment, path: &str) -> Result<()> {
        if has_scheme(path) {
            return self.append(how.key(), path);
        }
        let (path, name) =
            path.split_once('#').map_or((path, None), |(path, name)| (path, Some(name)));
        let absolute = std::path::absolute(path).ok();
        let absolute = absolute.and_then(|path| path.into_os_string().into_string().ok());
        let absolute =
            absolute.ok_or_else(|| Error::Invalid(format!("{path:?} is not a path to ship")))?;
        self.append(how.key(), &as_uri(&FileUrl::local(absolute), name))
    }
}

struct Entry {
    how: Shipment,
    url: FileUrl,
    link: String,
    /// All that is in it, parents first, if the job ships it. Otherwise it is used where it is.
    contents: Option<Vec<(FileUrl, FileStatus)>>,
}

/// All that a job puts in the cache. Every one of them exists.
pub(super) struct Cache {
    entries: Vec<Entry>,
}

impl Cache {
    pub(super) fn survey(conf: &JobConf, files: &Files) -> Result<Self> {
        let mut cache = Self { entries: Vec::new() };
        for (key, how, is_shipped) in [
            (CACHE_FILES, Shipment::File, false),
            (CACHE_ARCHIVES, Shipment::Archive, false),
            (FRAMEWORK, Shipment::Archive, false),
            (Shipment::File.key(), Shipment::File, true),
            (Shipment::Library.key(), Shipment::Library, true),
            (Shipment::Archive.key(), Shipment::Archive, true),
        ] {
            for uri in conf.list(key)? {
                let (url, link) = files.locate_uri(&uri)?;
                cache.add(files, how, url, link, is_shipped)?;
            }
        }
        if let Some(path) = conf.text(LOG_SETTINGS)? {
            let url = files.locate(&if has_scheme(&path) {
                decode(&path)?
            } else {
                format!("file:{path}")
            })?;
            cache.add(files, Shipment::File, url, None, true)?;
        }
        cache.check_limits(conf)?;
        Ok(cache)
    }

    fn add(
        &mut self,
        files: &Files,
        how: Shipment,
        mut url: FileUrl,
        link: Option<String>,
        is_shipped: bool,
    ) -> Result<()> {
        let mut link = link.unwrap_or_else(|| name_of(&url.path).to_owned());
        if let Some(folder) = parent_of(&url).filter(|_| name_of(&url.path) == WILDCARD) {
            if is_shipped {
                let mut names =
                    files.list(&folder)?.into_iter().map(|(name, _)| name).filter(|name| {
                        name != WILDCARD
                            && (how != Shipment::Library || name.to_lowercase().ends_with(".jar"))
                    });
                return names
                    .try_for_each(|name| self.add(files, how, folder.join(&name), None, true));
            }
            (link, url) = (format!("{}/{WILDCARD}", name_of(&folder.path)), folder);
        }
        let fault =
            |why: String| Err(Error::Invalid(format!("cannot link {url} as {link:?}: {why}")));
        if link.split('/').any(|part| matches!(part, "" | "." | "..")) {
            return fault("a name must stay inside the task's folder".to_owned());
        }
        if link.split('/').next().is_some_and(|first| OWN_LINKS.contains(&first)) {
            return fault("MapReduce uses that name; give another with PATH#NAME".to_owned());
        }
        match self.entries.iter_mut().find(|entry| entry.link == link) {
            Some(entry)
                if entry.url != url
                    || (entry.how == Shipment::Archive) != (how == Shipment::Archive) =>
            {
                return fault(format!("{} has that name; give another with PATH#NAME", entry.url));
            }
            Some(entry) if how == Shipment::Library => entry.how = how,
            Some(_) => {}
            None => {
                let status = files.status(&url)?;
                let contents = is_shipped.then(|| contents_of(files, &url, status)).transpose()?;
                self.entries.push(Entry { how, url, link, contents });
            }
        }
        Ok(())
    }

    fn check_limits(&self, conf: &JobConf) -> Result<()> {
        let contents = self.entries.iter().flat_map(|entry| entry.contents.iter().flatten());
        let files = contents.filter(|(_, status)| status.kind == FileKind::File);
        let sizes = Vec::from_iter(files.map(|(_, status)| status.bytes));
        let total = sizes.iter().copied().fold(0, u64::saturating_add);
        for (name, amount) in [
            ("max-resources", sizes.len() as u64),
            ("max-resources-mb", total.div_ceil(1 << 20)),
            ("max-single-resource-mb", sizes.iter().max().unwrap_or(&0).div_ceil(1 << 20)),
        ] {
            let key = format!("mapreduce.job.cache.limit.{name}");
            let limit = u64::try_from(conf.number(&key, 0_i64)?).unwrap_or(0);
            if limit > 0 && amount > limit {
                return Err(Error::Invalid(format!(
                    "{key} is {limit}, but the job needs {amount}"
                )));
            }
        }
        Ok(())
    }

    /// Copies what is on other file systems, lists everything in the job's keys for the tasks, and
    /// gives the same to the master.
    pub(super) fn stage(
        &self,
        conf: &mut JobConf,
        staging: &Staging,
    ) -> Result<BTreeMap<String, LocalResource>> {
        let (mut resources, mut lists) = (BTreeMap::new(), BTreeMap::<String, Vec<String>>::new());
        for (index, entry) in self.entries.iter().enumerate() {
            let (files, url) = (staging.files(), entry.stage(staging, index)?);
            let (key, kind) = match entry.how {
                Shipment::Archive => (CACHE_ARCHIVES, ResourceKind::Archive),
                Shipment::File | Shipment::Library => (CACHE_FILES, ResourceKind::File),
            };
            let is_public = is_public(files, &url)?;
            let visibility = if is_public { Visibility::Public } else { Visibility::Private };
            let resource = resource(files, &url, kind, visibility)?;
            let uri = if name_of(&entry.link) == WILDCARD {
                as_uri(&url.join(WILDCARD), None)
            } else {
                as_uri(&url, Some(&entry.link))
            };
            for (suffix, item) in [
                ("", uri),
                (".filesizes", resource.size.to_string()),
                (".timestamps", resource.modified.0.to_string()),
                (".visibilities", is_public.to_string()),
            ] {
                lists.entry(format!("{key}{suffix}")).or_default().push(item);
            }
            // Every jar in the working folder is on the class path anyway.
            if entry.how == Shipment::Library && !url.path.contains(',') {
                conf.append(CLASSPATH_FILES, &as_path(&url))?;
            }
            resources.insert(entry.link.clone(), resource);
        }
        lists.iter().for_each(|(key, items)| conf.set(key, items.join(",")));
        Ok(resources)
    }
}

impl Entry {
    /// Where the nodes will find it. Each copy has a folder to itself, as two may share a name.
    fn stage(&self, staging: &Staging, index: usize) -> Result<FileUrl> {
        let (from, to) = (&self.url, staging.folder());
        let is_elsewhere = (&from.scheme, &from.authority) != (&to.scheme, &to.authority);
        let Some(contents) = self.contents.as_ref().filter(|_| is_elsewhere) else {
            return Ok(from.clone());
        };
        let folder = to.join(&format!("cache/{index}"));
        staging.make_folder(&folder)?;
        let copy = folder.join(name_of(&from.path));
        for (url, status) in contents {
            let inner = url.path.strip_prefix(&from.path).unwrap_or_default();
            let target = FileUrl { path: format!("{}{inner}", copy.path), ..copy.clone() };
            if status.kind == FileKind::Folder {
                staging.make_folder(&target)?;
            } else {
                staging.write(&target, &mut staging.files().system(url)?.read(&url.path)?)?;
            }
        }
        Ok(copy)
    }
}

fn contents_of(
    files: &Files,
    root: &FileUrl,
    status: FileStatus,
) -> Result<Vec<(FileUrl, FileStatus)>> {
    let (mut contents, mut pending) = (Vec::new(), vec![(root.clone(), status, 0)]);
    while let Some((url, status, depth)) = pending.pop() {
        if depth > MAX_DEPTH || contents.len() == MAX_CONTENTS {
            return Err(Error::Invalid(format!(
                "{root} is over {MAX_DEPTH} folders deep or holds over {MAX_CONTENTS} files: ship an archive"
            )));
        }
        if status.kind == FileKind::Folder {
            let children = files.list(&url)?.into_iter();
            pending.extend(children.map(|(name, status)| (url.join(&name), status, depth + 1)));
        }
        contents.push((url, status));
    }
    Ok(contents)
}

/// What everybody can read is downloaded once for all users of a node.
fn is_public(files: &Files, url: &FileUrl) -> Result<bool> {
    let (mut next, mut needed_bit) = (Some(url.clone()), 0o4);
    while let Some(url) = next {
        if files.status(&url)?.mode & needed_bit == 0 {
            return Ok(false);
        }
        (next, needed_bit) = (parent_of(&url), 0o1);
    }
    let is_open = |(_, status): &(FileUrl, FileStatus)| {
        let needed = if status.kind == FileKind::Folder { 0o5 } else { 0o4 };
        status.mode & needed == needed
    };
    Ok(contents_of(files, url, files.status(url)?)?.iter().all(is_open))
}

/// A file as it is now. A node refuses it if it has changed by the time it is needed.
pub(super) fn resource(
    files: &Files,
    url: &FileUrl,
    kind: ResourceKind,
    visibility: Visibility,
) -> Result<LocalResource> {
    let status = files.status(url)?;
    let (user_info, address) = url.authority.rsplit_once('@').unwrap_or(("", &url.authority));
    let with_port =
        address.rsplit_once(':').and_then(|(host, port)| Some((host, port.parse().ok()?)));
    let (host, port) = with_port.map_or((address, None), |(host, port)| (host, Some(port)));
    let [scheme, user_info, host, path] =
        [&url.scheme, user_info, host, &url.path].map(str::to_owned);
    Ok(LocalResource {
        url: Url { scheme, user_info, host, port, path },
        size: status.bytes.cast_signed(),
        modified: Timestamp(status.modified_ms),
        kind,
        visibility,
        ..LocalResource::default()
    })
}
