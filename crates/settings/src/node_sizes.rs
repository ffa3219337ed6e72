//! The sizes that an operator gives nodes in `dynamic-resources.xml`.

use std::collections::BTreeMap;

use ironwool_hadoop_conf::Error;
use ironwool_model::{NodeId, NodeSize, Resource};

use crate::Site;
use crate::files::is_absent;
use crate::keys::operations as keys;

const SIZES_FILE: &str = "dynamic-resources.xml";

pub(crate) fn read(site: &Site) -> Result<BTreeMap<NodeId, NodeSize>, Error> {
    let file = site.folder().map(|folder| folder.join(SIZES_FILE)).filter(|it| !is_absent(it));
    let Some(file) = file else { return sizes_in(site) };
    let mut site = site.clone();
    site.add_file(&file)?;
    sizes_in(&site)
}

fn sizes_in(site: &Site) -> Result<BTreeMap<NodeId, NodeSize>, Error> {
    let size = |node: String| {
        let id = node
            .parse::<NodeId>()
            .map_err(|why| site.error(&keys::SIZED_NODES, why.to_string()))?;
        let capacity = Resource::new(
            site.get(&keys::SIZE_MEMORY.of(&node))?,
            site.get(&keys::SIZE_VCORES.of(&node))?.into(),
        );
        let overcommit_timeout_ms = site.get(&keys::OVERCOMMIT_TIMEOUT.of(&node))?.unwrap_or(-1);
        Ok((id, NodeSize { capacity, overcommit_timeout_ms }))
    };
    site.optional(&keys::SIZED_NODES)?.unwrap_or_default().into_iter().map(size).collect()
}
