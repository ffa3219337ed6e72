//! The keys that Streaming's flags become.

use super::{Workplace, assert_refused};
use crate::conf::{INPUT, JAR, REDUCES};
use crate::{JobConf, Result, Streaming};

fn job(mapper: &str, reducer: &str) -> Streaming {
    let (mapper, reducer) = (Some(mapper.to_owned()), Some(reducer.to_owned()));
    Streaming {
        inputs: vec!["in".into()],
        output: "out".into(),
        mapper,
        reducer,
        ..Streaming::default()
    }
}

fn configure(job: &Streaming, keys: &[(&str, &str)]) -> Result<JobConf> {
    let mut conf = Workplace::new().conf(&[&[(INPUT, "")], keys].concat());
    job.configure(&mut conf, &[]).map(|_| conf)
}

/// The values of keys, without Hadoop's package.
fn values<const N: usize>(job: &Streaming, keys: [&str; N]) -> [String; N] {
    let conf = configure(job, &[]).unwrap();
    keys.map(|key| conf.text_or(key, "unset").unwrap().replace("org.apache.hadoop.", ""))
}

#[test]
fn a_command_is_piped_and_arrives_as_it_was_written() {
    let keys =
        ["mapred.mapper.class", "stream.map.streamprocessor", "mapreduce.job.output.key.class"];
    assert_eq!(
        values(&job("tr 'a+' ${b}", "map.R"), keys),
        ["streaming.PipeMapper", "tr%20%27a%2B%27%20%24%7Bb%7D", "io.Text"]
    );
}

#[test]
fn a_class_is_known_by_its_spelling_unless_a_shipped_file_has_that_name() {
    let keys = ["mapred.mapper.class", "mapred.reducer.class", "mapreduce.map.output.key.class"];
    let mut job = job("org.example.Mapper", "sum.Rscript");
    job.files = vec!["/bin/sum.Rscript".into()];
    assert_eq!(values(&job, keys), ["org.example.Mapper", "streaming.PipeReducer", "unset"]);
}

#[test]
fn two_reducers_are_words_of_streamings_own() {
    let keys = [REDUCES, "mapred.reducer.class", "mapreduce.job.output.value.class"];
    assert_eq!(values(&job("cat", "NONE"), keys), ["0", "unset", "io.Text"]);
    let aggregating = ["1", "mapred.lib.aggregate.ValueAggregatorReducer", "unset"];
    assert_eq!(values(&job("cat", "aggregate"), keys), aggregating);
}

#[test]
fn a_shipped_program_is_run_from_the_tasks_folder() {
    let place = Workplace::new();
    let program = place.write("bin/map", "").text("bin/map");
    let job =
        Streaming { files: vec![program.clone()], ..job(&format!("{program} a/b"), "/bin/cat") };
    let keys = ["stream.map.streamprocessor", "stream.reduce.streamprocessor"];
    assert_eq!(values(&job, keys), ["map%20a%2Fb", "%2Fbin%2Fcat"]);
}

#[test]
fn formats_and_inputs_become_keys() {
    let job = Streaming {
        inputs: vec!["a,{b,c}".into(), "d".into()],
        input_reader: Some("StreamXmlRecordReader,begin=<a>".into()),
        io: Some("typedbytes".into()),
        lazy_output: true,
        environment: vec!["A=1".into()],
        ..job("cat", "cat")
    };
    for (key, expected) in [
        (INPUT, r"a,{b\,c},d"),
        ("mapred.input.format.class", "streaming.StreamInputFormat"),
        ("stream.recordreader.class", "streaming.StreamXmlRecordReader"),
        ("stream.recordreader.begin", "<a>"),
        ("stream.reduce.input.writer.class", "streaming.io.TypedBytesInputWriter"),
        ("mapreduce.map.output.value.class", "typedbytes.TypedBytesWritable"),
        ("mapred.output.format.class", "mapred.lib.LazyOutputFormat"),
        ("stream.addenvironment", "HADOOP_ROOT_LOGGER= A=1"),
    ] {
        assert_eq!(values(&job, [key]), [expected], "{key}");
    }
}

#[test]
fn what_the_nodes_would_get_wrong_is_refused() {
    let plain = job("cat", "cat");
    let environment = vec!["A=b c".into()];
    assert_refused(
        configure(&Streaming { environment, ..plain.clone() }, &[]),
        &["-cmdenv", "no space"],
    );
    assert_refused(
        configure(&plain, &[("stream.map.output", "json")]),
        &["stream.map.output", "rawbytes"],
    );
    assert_refused(
        configure(&plain, &[("stream.io.identifier.resolver.class", "a.B")]),
        &["Java client"],
    );
    assert_refused(configure(&job(" ", "cat"), &[]), &["the mapper is empty"]);
}

#[test]
fn streamings_jar_is_shipped_from_the_first_home_that_has_it() {
    let place = Workplace::new();
    let jar = "home/share/hadoop/tools/lib/hadoop-streaming-3.4.2.jar";
    place.write(jar, "").write(&jar.replace(".jar", "_sources.jar"), "");
    let (job, mut conf) = (job("cat", "cat"), place.conf(&[]));
    assert!(!job.configure(&mut conf, &[place.path("in")]).unwrap());
    assert!(job.configure(&mut conf, &[place.path("in"), place.path("home")]).unwrap());
    assert_eq!(conf.text(JAR).unwrap(), Some(place.text(jar)));
}
