//! What is settled before anything is written: the job's Java interface, and its output.

use crate::conf::{LAZY_FORMAT, NEW_MAPPER, NEW_REDUCER, OUTPUT, REDUCES};
use crate::files::{Files, as_path};
use crate::input::Api;
use crate::{Error, JobConf, Result, follow};

const UNSUPPORTED: [(&str, &str); 4] = [
    (
        "mapreduce.job.credentials.json",
        "secrets are read only from mapreduce.job.credentials.binary",
    ),
    ("mapreduce.job.cache.sharedcache.files", "this client does not use the shared cache"),
    (
        "mapreduce.job.cache.sharedcache.files.addtoclasspath",
        "this client does not use the shared cache",
    ),
    ("mapreduce.job.cache.sharedcache.archives", "this client does not use the shared cache"),
];

/// The key of a class in the old interface, and in the new one.
type Keys = [&'static str; 2];
const MAPPER: Keys = ["mapred.mapper.class", "mapreduce.job.map.class"];
const REDUCER: Keys = ["mapred.reducer.class", "mapreduce.job.reduce.class"];
const PARTITIONER: Keys = ["mapred.partitioner.class", "mapreduce.job.partitioner.class"];
const INPUT_FORMAT: Keys = ["mapred.input.format.class", "mapreduce.job.inputformat.class"];
const OUTPUT_FORMAT: Keys = ["mapred.output.format.class", "mapreduce.job.outputformat.class"];

pub(super) fn refuse_the_unsupported(conf: &JobConf) -> Result<()> {
    for (key, why) in UNSUPPORTED {
        if conf.get(key)?.is_some() {
            return Err(Error::NeedsJava(format!("{key} is not supported: {why}")));
        }
    }
    if let Some(value) =
        conf.get("mapreduce.framework.name")?.filter(|name| name.trimmed() != "yarn")
    {
        return Err(value.is_not("yarn, the only place where this client runs jobs").into());
    }
    // Found only once the job runs, this mistake would leave it without anybody to follow it.
    follow::output_filter(conf).map(drop)
}

/// Tells the tasks which interface each side uses, and gives that of the maps.
pub(super) fn choose_api(conf: &mut JobConf) -> Result<Api> {
    if conf.number(REDUCES, 1_u32)? == 0 {
        return choose(conf, NEW_MAPPER, [MAPPER, INPUT_FORMAT, OUTPUT_FORMAT]);
    }
    choose(conf, NEW_REDUCER, [REDUCER, OUTPUT_FORMAT])?;
    choose(conf, NEW_MAPPER, [MAPPER, INPUT_FORMAT, PARTITIONER])
}

/// The first class decides, unless the switch is set. A class of the other interface would be
/// ignored without a word.
fn choose<const N: usize>(conf: &mut JobConf, switch: &str, classes: [Keys; N]) -> Result<Api> {
    let [old_class, _] = classes[0];
    let is_new = conf.flag(switch, conf.get(old_class)?.is_none())?;
    conf.set(switch, is_new);
    for [old, new] in classes {
        let (unused, used) = if is_new { (old, new) } else { (new, old) };
        if let Some(value) = conf.get(unused)? {
            return Err(value
                .error(format!("it is not read while {switch} is {is_new}: set {used}"))
                .into());
        }
    }
    Ok(if is_new { Api::New } else { Api::Old })
}

/// No output format is run here. One that is not Hadoop's own is taken to write files if the job
/// names a folder for them.
pub(super) fn check_output(conf: &mut JobConf, files: &Files) -> Result<()> {
    let has_reduces = conf.number(REDUCES, 1_u32)? > 0;
    let is_new = conf.flag(if has_reduces { NEW_REDUCER } else { NEW_MAPPER }, true)?;
    let mut class = conf.text(OUTPUT_FORMAT[usize::from(is_new)])?;
    if class.as_deref().and_then(own_name) == Some("LazyOutputFormat") {
        class = conf.text(LAZY_FORMAT)?;
    }
    let name = class.as_deref().map_or(Some("TextOutputFormat"), own_name);
    let writes_files = name.is_some_and(|name| name.contains("Text") || name.contains("File"));
    let Some(path) = conf.text(OUTPUT)? else {
        if writes_files && (is_new || has_reduces) {
            return Err(Error::Invalid(format!("the job has no output folder: set {OUTPUT}")));
        }
        return Ok(());
    };
    let url = files.locate(&path)?;
    conf.set(OUTPUT, as_path(&url));
    if (writes_files || name.is_none()) && files.status_if_present(&url)?.is_some() {
        return Err(Error::OutputExists(url));
    }
    Ok(())
}

/// The last word of a class that is MapReduce's own.
fn own_name(class: &str) -> Option<&str> {
    class.strip_prefix("org.apache.hadoop.mapred")?.rsplit('.').next()
}
