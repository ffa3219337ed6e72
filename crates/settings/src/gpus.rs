//! A node's GPUs: the device files that it finds, and those of them that the site allows.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use ironwool_hadoop_conf::Error;
use ironwool_model::{GPU, Resource};

use crate::keys::{limits as keys, nodemanager};
use crate::{Finding, Site};

/// NVIDIA's driver has a folder here for each GPU.
const DRIVER_FOLDER: &str = "/proc/driver/nvidia/gpus";

/// One GPU of the machine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gpu {
    /// The number in the name of its file, by which the node knows it.
    pub number: u32,
    /// Its file.
    pub path: PathBuf,
    /// That file's major and minor, unless it is no character device.
    pub device: Option<(u32, u32)>,
    /// What `CUDA_VISIBLE_DEVICES` calls it: its UUID where the driver tells that, or else its index.
    pub name: String,
    /// Whether containers may have it.
    pub is_offered: bool,
}

pub(crate) fn read(site: &Site) -> Result<Option<Vec<Gpu>>, Error> {
    if !site.get(&keys::PLUGINS)?.iter().any(|plugin| plugin == GPU) {
        return Ok(None);
    }
    let folder = PathBuf::from(site.get(&keys::GPU_FOLDER)?);
    let mut gpus = found_in(&folder);
    let allowed = site.get(&keys::ALLOWED_GPUS)?;
    if !matches!(allowed.trimmed(), "auto" | "") {
        gpus.iter_mut().for_each(|gpu| gpu.is_offered = false);
        for item in allowed.list() {
            let number = |text: &str| text.trim().parse::<u32>().ok();
            let pair =
                item.split_once(':').and_then(|(index, minor)| number(index).zip(number(minor)));
            let (index, minor) =
                pair.ok_or_else(|| allowed.with_text(item).is_not("of the form INDEX:MINOR"))?;
            let gpu = gpus.iter_mut().find(|gpu| gpu.number == minor);
            let gpu = gpu.ok_or_else(|| {
                allowed.error(format!("{} has no nvidia{minor}", folder.display()))
            })?;
            if gpu.is_offered {
                return Err(allowed.error(format!("the minor {minor} is listed twice")));
            }
            (gpu.is_offered, gpu.name) = (true, index.to_string());
        }
    }
    let mut uuids = uuids_in(DRIVER_FOLDER.as_ref());
    for gpu in &mut gpus {
        if let Some(uuid) = uuids.remove(&gpu.number) {
            gpu.name = uuid;
        }
    }
    Ok(Some(gpus))
}

/// `capacity` with the GPUs that are offered, unless the site states fewer.
pub(crate) fn add_to(
    capacity: Resource,
    gpus: Option<&[Gpu]>,
    site: &Site,
) -> Result<Resource, Error> {
    let Some(gpus) = gpus else { return Ok(capacity) };
    let offered = gpus.iter().filter(|gpu| gpu.is_offered).map(|_| 1).sum();
    let key = nodemanager::RESOURCE.of(GPU);
    match site.stated(&key)? {
        None => Ok(capacity.with(GPU, offered)),
        Some(_) if capacity.get(GPU) <= offered => Ok(capacity),
        Some(_) => Err(site.error(&key, format!("the node has only {offered} to offer"))),
    }
}

/// The plugins that Ironwool lacks.
pub(crate) fn findings(site: &Site) -> Result<Vec<Finding>, Error> {
    let others = site.get(&keys::PLUGINS)?.into_iter().filter(|plugin| plugin != GPU);
    let finding = |plugin| {
        site.error(
            &keys::PLUGINS,
            format!("not honoured: {plugin:?} is neither found nor isolated"),
        )
    };
    Ok(others.map(finding).collect())
}

fn found_in(folder: &Path) -> Vec<Gpu> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let numbered = BTreeMap::<u32, PathBuf>::from_iter(entries.filter_map(|entry| {
        Some((entry.file_name().to_str()?.strip_prefix("nvidia")?.parse().ok()?, entry.path()))
    }));
    let gpu = |(index, (number, path)): (usize, (u32, PathBuf))| {
        let status = path.metadata().ok().filter(|status| status.file_type().is_char_device());
        let device = status.map(|it| (rustix::fs::major(it.rdev()), rustix::fs::minor(it.rdev())));
        Gpu { number, path, device, name: index.to_string(), is_offered: true }
    };
    numbered.into_iter().enumerate().map(gpu).collect()
}

/// By minor. CUDA's own order of GPUs need not be that of their files.
fn uuids_in(driver_folder: &Path) -> BTreeMap<u32, String> {
    let entries = fs::read_dir(driver_folder).into_iter().flatten().flatten();
    let described = entries.filter_map(|entry| {
        let text = fs::read_to_string(entry.path().join("information")).ok()?;
        let field =
            |name: &str| text.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
        // It shows question marks until the GPU has been used.
        let uuid = field("GPU UUID:").filter(|uuid| !uuid.contains('?'))?;
        Some((field("Device Minor:")?.parse().ok()?, uuid.to_owned()))
    });
    described.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_uuid_is_taken_only_once_the_driver_knows_it() {
        let driver = tempfile::tempdir().unwrap();
        for (minor, uuid) in [(3, "GPU-1a2b"), (4, "GPU-????")] {
            let folder = driver.path().join(format!("0000:0{minor}:00.0"));
            fs::create_dir(&folder).unwrap();
            let text = format!("Model: \t\t X\nGPU UUID: \t {uuid}\nDevice Minor: \t {minor}\n");
            fs::write(folder.join("information"), text).unwrap();
        }
        assert_eq!(uuids_in(driver.path()), [(3, "GPU-1a2b".to_owned())].into());
    }
}
