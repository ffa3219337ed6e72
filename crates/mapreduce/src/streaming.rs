//! Turns the flags of Hadoop Streaming into a job. Its Java classes run the commands on the nodes.

use std::fs;
use std::path::{Path, PathBuf};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::conf::{
    CACHE_ARCHIVES, CACHE_FILES, INPUT, JAR, LAZY_FORMAT, NAME, NEW_MAPPER, NEW_REDUCER, OUTPUT,
    REDUCES,
};
use crate::files::{decode, name_of};
use crate::input::escape;
use crate::{Error, JobConf, Result, Shipment};

const STREAMING: &str = "org.apache.hadoop.streaming";
const MAPRED: &str = "org.apache.hadoop.mapred";
const SHIPPED_JAR: &str = "stream.shipped.hadoopstreaming";
const RESOLVER: &str = "stream.io.identifier.resolver.class";
const JAR_FOLDERS: [&str; 3] = ["share/hadoop/tools/lib", "share/hadoop/mapreduce", ""];

/// A job whose maps and reduces are commands. A field is the flag of the same name.
#[derive(Clone, Debug, Default)]
pub struct Streaming {
    /// Paths or patterns. Each may be a list with commas.
    pub inputs: Vec<String>,
    /// A folder that does not exist.
    pub output: String,
    /// A command, or a Java class with its package.
    pub mapper: Option<String>,
    /// A command, or a Java class with its package.
    pub combiner: Option<String>,
    /// A command, a Java class with its package, `aggregate` or `NONE`.
    pub reducer: Option<String>,
    /// How many reduces there are.
    pub reduces: Option<u32>,
    /// Files on this host to ship. A command may name one by its path here.
    pub files: Vec<String>,
    /// URIs of files that the nodes can read.
    pub cache_files: Vec<String>,
    /// URIs of archives that the nodes can read.
    pub cache_archives: Vec<String>,
    /// A Java class.
    pub input_format: Option<String>,
    /// A Java class, and `,KEY=VALUE` for each of its settings.
    pub input_reader: Option<String>,
    /// A Java class.
    pub output_format: Option<String>,
    /// Whether a task that writes nothing makes no file.
    pub lazy_output: bool,
    /// A Java class.
    pub partitioner: Option<String>,
    /// How records reach and leave the commands: `text`, `rawbytes`, `typedbytes` or `keyonlytext`.
    pub io: Option<String>,
    /// `NAME=VALUE` for the commands.
    pub environment: Vec<String>,
}

/// How records pass through a pipe: the start of two classes' names, and the classes of records.
struct Encoding {
    name: &'static str,
    key: &'static str,
    value: &'static str,
}

impl Streaming {
    /// Sets the job's keys. It gives whether Streaming's jar was found in one of these Hadoop homes,
    /// or is named by the job. If not, the nodes must have it on their class path.
    pub fn configure(&self, conf: &mut JobConf, hadoop_homes: &[PathBuf]) -> Result<bool> {
        if let Some(class) = conf.text(RESOLVER)? {
            return Err(Error::NeedsJava(format!(
                "{RESOLVER} picks the pipes' formats by running {class}"
            )));
        }
        for switch in [NEW_MAPPER, NEW_REDUCER] {
            conf.set(switch, conf.flag(switch, false)?);
        }
        conf.set(NAME, conf.text_or(NAME, "streamjob")?);
        self.ship(conf)?;
        self.set_input(conf)?;
        self.set_environment(conf)?;
        self.set_commands(conf)?;
        self.set_output(conf)?;
        let jar =
            conf.text(SHIPPED_JAR)?.or_else(|| hadoop_homes.iter().find_map(|home| jar_in(home)));
        Ok(jar.map(|jar| conf.set(JAR, jar)).is_some())
    }

    fn ship(&self, conf: &mut JobConf) -> Result<()> {
        for file in &self.files {
            if file.ends_with(".class") {
                return Err(Error::Invalid(format!(
                    "-file {file}: put classes in a jar, and use -libjars"
                )));
            }
            conf.ship(Shipment::File, file)?;
        }
        self.cache_files.iter().try_for_each(|uri| conf.append(CACHE_FILES, uri))?;
        self.cache_archives.iter().try_for_each(|uri| conf.append(CACHE_ARCHIVES, uri))
    }

    fn set_input(&self, conf: &mut JobConf) -> Result<()> {
        for path in self.inputs.iter().flat_map(|list| paths_in(list)) {
            conf.append(INPUT, &escape(path))?;
        }
        let mut format = self.input_format.as_deref().map(|name| match name {
            "TextInputFormat"
            | "KeyValueTextInputFormat"
            | "SequenceFileInputFormat"
            | "SequenceFileAsTextInputFormat" => {
                format!("{MAPRED}.{name}")
            }
            _ => class(name),
        });
        if let Some(reader) = &self.input_reader {
            let mut parts = reader.split(',');
            conf.set("stream.recordreader.class", class(parts.next().unwrap_or_default()));
            for (key, value) in parts.map(|part| part.split_once('=').unwrap_or((part, ""))) {
                conf.set(&format!("stream.recordreader.{key}"), value);
            }
            let yields = |name| format.as_ref() == Some(&format!("{MAPRED}.{name}InputFormat"));
            if format.is_none() || yields("KeyValueText") || yields("SequenceFile") {
                format = Some(class("StreamInputFormat"));
            }
        }
        conf.set(
            "mapred.input.format.class",
            format.unwrap_or_else(|| format!("{MAPRED}.TextInputFormat")),
        );
        Ok(())
    }

    fn set_environment(&self, conf: &mut JobConf) -> Result<()> {
        if let Some(item) =
            self.environment.iter().find(|item| item.contains(' ') || !item.contains('='))
        {
            return Err(Error::Invalid(format!(
                "-cmdenv {item:?}: Streaming takes NAME=VALUE, with no space"
            )));
        }
        let variables =
            ["HADOOP_ROOT_LOGGER="].into_iter().chain(self.environment.iter().map(String::as_str));
        conf.set("stream.addenvironment", Vec::from_iter(variables).join(" "));
        Ok(())
    }

    fn set_commands(&self, conf: &mut JobConf) -> Result<()> {
        let reduces = if self.reducer.as_deref() == Some("NONE") { Some(0) } else { self.reduces };
        let reduces = reduces.map_or_else(|| conf.number(REDUCES, 1), Ok)?;
        conf.set(REDUCES, reduces);

        let pipes_maps = self.set_step(conf, "map", "Mapper", self.mapper.as_deref())?;
        if pipes_maps {
            conf.set("mapred.map.runner.class", class("PipeMapRunner"));
        }
        self.set_step(conf, "combine", "Combiner", self.combiner.as_deref())?;
        let reducer = self.reducer.as_deref().filter(|_| reduces > 0);
        let aggregates = reducer.is_some_and(|reducer| reducer.eq_ignore_ascii_case("aggregate"));
        let pipes_reduces =
            self.set_step(conf, "reduce", "Reducer", reducer.filter(|_| !aggregates))?;
        if aggregates {
            conf.set(
                "mapred.reducer.class",
                format!("{MAPRED}.lib.aggregate.ValueAggregatorReducer"),
            );
            conf.set(
                "mapred.combiner.class",
                format!("{MAPRED}.lib.aggregate.ValueAggregatorCombiner"),
            );
        }
        let of_maps: &[&str] = if reduces == 0 { &["map", "job"] } else { &["map"] };
        self.set_pipes(conf, "map", pipes_maps, of_maps)?;
        self.set_pipes(conf, "reduce", pipes_reduces, &["job"])
    }

    /// Gives whether the step is a command.
    fn set_step(
        &self,
        conf: &mut JobConf,
        step: &str,
        role: &str,
        text: Option<&str>,
    ) -> Result<bool> {
        let Some(text) = text else { return Ok(false) };
        let key = format!("mapred.{}.class", role.to_lowercase());
        if text.trim().is_empty() {
            return Err(Error::Invalid(format!("the {} is empty", role.to_lowercase())));
        }
        if looks_like_class(text) && !is_cached(conf, text)? {
            conf.set(&key, text);
            return Ok(false);
        }
        conf.set(&key, class(&format!("Pipe{role}")));
        let command = self.on_node(text);
        conf.set(
            &format!("stream.{step}.streamprocessor"),
            utf8_percent_encode(command, NON_ALPHANUMERIC),
        );
        Ok(true)
    }

    /// A program that `-file` ships lies in the task's folder, wherever it is here.
    fn on_node<'a>(&self, command: &'a str) -> &'a str {
        let program = command.split(' ').next().unwrap_or(command);
        let here = fs::canonicalize(program).ok();
        let is_shipped =
            here.is_some() && self.files.iter().any(|file| fs::canonicalize(file).ok() == here);
        if is_shipped { &command[program.len() - name_of(program).len()..] } else { command }
    }

    /// `outputs` are those whose classes of keys and values this step decides.
    fn set_pipes(
        &self,
        conf: &mut JobConf,
        step: &str,
        is_command: bool,
        outputs: &[&str],
    ) -> Result<()> {
        let (input, output) = (format!("stream.{step}.input"), format!("stream.{step}.output"));
        if let Some(io) = &self.io {
            conf.set(&input, io);
            conf.set(&output, io);
        }
        let (written, read) = (Encoding::of(conf, &input)?, Encoding::of(conf, &output)?);
        conf.set(
            &format!("{input}.writer.class"),
            format!("{STREAMING}.io.{}InputWriter", written.name),
        );
        conf.set(
            &format!("{output}.reader.class"),
            format!("{STREAMING}.io.{}OutputReader", read.name),
        );
        if is_command || conf.get(&output)?.is_some() {
            for whose in outputs {
                conf.set(
                    &format!("mapreduce.{whose}.output.key.class"),
                    format!("org.apache.hadoop.{}", read.key),
                );
                conf.set(
                    &format!("mapreduce.{whose}.output.value.class"),
                    format!("org.apache.hadoop.{}", read.value),
                );
            }
        }
        Ok(())
    }

    fn set_output(&self, conf: &mut JobConf) -> Result<()> {
        if self.output.trim().is_empty() {
            return Err(Error::Invalid("the output's path is empty".to_owned()));
        }
        conf.set(OUTPUT, &self.output);
        let mut format = match self.output_format.as_deref() {
            None | Some("TextOutputFormat") => format!("{MAPRED}.TextOutputFormat"),
            Some(name) => class(name),
        };
        if self.lazy_output {
            conf.set(LAZY_FORMAT, format);
            format = format!("{MAPRED}.lib.LazyOutputFormat");
        }
        conf.set("mapred.output.format.class", format);
        if let Some(partitioner) = &self.partitioner {
            conf.set("mapred.partitioner.class", partitioner);
        }
        Ok(())
    }
}

impl Encoding {
    fn of(conf: &JobConf, key: &str) -> Result<Self> {
        const TYPED: &str = "typedbytes.TypedBytesWritable";
        let stated = conf.get(key)?;
        let word = stated.as_ref().map(|value| value.trimmed().to_lowercase());
        let (name, key, value) = match (word.as_deref(), stated) {
            (Some("rawbytes"), _) => ("RawBytes", "io.BytesWritable", "io.BytesWritable"),
            (Some("typedbytes"), _) => ("TypedBytes", TYPED, TYPED),
            (Some("keyonlytext"), _) => ("KeyOnlyText", "io.Text", "io.NullWritable"),
            (Some("text"), _) | (_, None) => ("Text", "io.Text", "io.Text"),
            (_, Some(other)) => {
                return Err(other
                    .is_not("one of text, rawbytes, typedbytes and keyonlytext")
                    .into());
            }
        };
        Ok(Self { name, key, value })
    }
}

/// A comma in braces belongs to a pattern.
fn paths_in(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_usize;
    list.split(move |character: char| {
        depth =
            (depth + usize::from(character == '{')).saturating_sub(usize::from(character == '}'));
        character == ',' && depth == 0
    })
}

/// A name without a package is one of Streaming's own classes.
fn class(name: &str) -> String {
    if name.contains('.') { name.to_owned() } else { format!("{STREAMING}.{name}") }
}

/// Apache's client tries to load the class. Here its spelling decides: `a.b.Name`, but not `map.R`.
fn looks_like_class(text: &str) -> bool {
    let Some((package, name)) = text.rsplit_once('.') else { return false };
    text.chars().all(|it| it.is_alphanumeric() || matches!(it, '.' | '_' | '$'))
        && package.starts_with(char::is_lowercase)
        && name.starts_with(char::is_uppercase)
        && name.contains(char::is_lowercase)
}

fn is_cached(conf: &JobConf, name: &str) -> Result<bool> {
    let uris = [conf.list(Shipment::File.key())?, conf.list(CACHE_FILES)?].concat();
    let mut links = uris.iter().filter_map(|uri| decode(uri.rsplit(['/', '#']).next()?).ok());
    Ok(links.any(|link| link == name))
}

fn jar_in(home: &Path) -> Option<String> {
    JAR_FOLDERS.iter().find_map(|folder| {
        let paths = fs::read_dir(home.join(folder)).ok()?.flatten().map(|entry| entry.path());
        let paths = paths.filter_map(|path| path.into_os_string().into_string().ok());
        let is_the_jar = |name: &str| {
            name.starts_with("hadoop-streaming")
                && name.ends_with(".jar")
                && !name.contains("sources")
                && !name.contains("test")
        };
        paths.filter(|path| is_the_jar(name_of(path))).max()
    })
}
