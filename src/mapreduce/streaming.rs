//! `job streaming`: the flags and exit codes of Hadoop Streaming.

use std::env;
use std::path::{Path, PathBuf};

use ironwool_mapreduce::{Error, Streaming};

use super::options::JobOptions;
use super::submit::{self, say};
use crate::yarn::outcome::{complain, ending};
use crate::yarn::output::Output;

const HADOOP_HOMES: [&str; 3] = ["HADOOP_TOOLS_HOME", "HADOOP_MAPRED_HOME", "HADOOP_HOME"];
const OUTPUT_EXISTS: u8 = 4;
const NOT_LAUNCHED: u8 = 5;

/// Run commands as a job's maps and reduces
#[derive(clap::Args)]
#[group(id = "streaming")]
pub(super) struct Args {
    /// Files, folders or patterns to read
    #[arg(long, required = true, num_args = 1.., value_name = "PATH")]
    input: Vec<String>,

    /// The folder to make
    #[arg(long, value_name = "PATH")]
    output: String,

    /// A command, or a Java class with its package
    #[arg(long, value_name = "COMMAND")]
    mapper: Option<String>,

    /// A command, or a Java class with its package
    #[arg(long, value_name = "COMMAND")]
    combiner: Option<String>,

    /// A command, a Java class with its package, `aggregate` or `NONE`
    #[arg(long, value_name = "COMMAND")]
    reducer: Option<String>,

    /// How many reduces there are (also -numReduceTasks)
    #[arg(long, alias = "numReduceTasks", value_name = "COUNT")]
    num_reduce_tasks: Option<u32>,

    /// A variable for the commands
    #[arg(long, value_name = "NAME=VALUE")]
    cmdenv: Vec<String>,

    /// A file-based input format of org.apache.hadoop.mapred [default: TextInputFormat]
    #[arg(long, value_name = "CLASS")]
    inputformat: Option<String>,

    /// A record reader and its settings
    #[arg(long, value_name = "CLASS[,KEY=VALUE..]")]
    inputreader: Option<String>,

    /// An output format [default: TextOutputFormat]
    #[arg(long, value_name = "CLASS")]
    outputformat: Option<String>,

    /// Make no file for a task that writes nothing (also -lazyOutput)
    #[arg(long, alias = "lazyOutput")]
    lazy_output: bool,

    /// What decides which reduce gets a key
    #[arg(long, value_name = "CLASS")]
    partitioner: Option<String>,

    /// How records pass through the pipes: text, rawbytes, typedbytes or keyonlytext
    #[arg(long, value_name = "FORMAT")]
    io: Option<String>,

    /// A file to ship, which a command may name by its path here
    #[arg(long, num_args = 1.., value_name = "PATH")]
    file: Vec<String>,

    /// A file that the nodes can read (also -cacheFile)
    #[arg(long, alias = "cacheFile", num_args = 1.., value_name = "URI#NAME")]
    cache_file: Vec<String>,

    /// An archive that the nodes can read (also -cacheArchive)
    #[arg(long, alias = "cacheArchive", num_args = 1.., value_name = "URI#NAME")]
    cache_archive: Vec<String>,

    /// Return once the job is accepted
    #[arg(long)]
    background: bool,

    /// Print the job's keys first
    #[arg(long)]
    verbose: bool,

    #[command(flatten)]
    pub(super) options: JobOptions,
}

impl Args {
    pub(super) async fn run(
        &self,
        conf_dir: Option<&Path>,
        out: &mut Output,
    ) -> anyhow::Result<()> {
        let mut conf = self.options.conf(conf_dir, None)?;
        let homes =
            HADOOP_HOMES.into_iter().filter_map(env::var_os).filter(|home| !home.is_empty());
        if !self.job().configure(&mut conf, &Vec::from_iter(homes.map(PathBuf::from)))? {
            complain(format_args!(
                "no hadoop-streaming jar is under {}, so the nodes must have it in \
                 mapreduce.application.classpath; to ship one, set stream.shipped.hadoopstreaming",
                HADOOP_HOMES.join(" or ")
            ));
        }
        if self.verbose {
            conf.stated()
                .iter()
                .for_each(|(key, value)| out.line(format_args!("STREAM: {key}={value}")));
        }
        submit::run(conf, self.background, out).await.map_err(with_exit_code)?;
        say(format_args!("Output directory: {}", self.output));
        Ok(())
    }

    fn job(&self) -> Streaming {
        Streaming {
            inputs: self.input.clone(),
            output: self.output.clone(),
            mapper: self.mapper.clone(),
            combiner: self.combiner.clone(),
            reducer: self.reducer.clone(),
            reduces: self.num_reduce_tasks,
            files: self.file.clone(),
            cache_files: self.cache_file.clone(),
            cache_archives: self.cache_archive.clone(),
            input_format: self.inputformat.clone(),
            input_reader: self.inputreader.clone(),
            output_format: self.outputformat.clone(),
            lazy_output: self.lazy_output,
            partitioner: self.partitioner.clone(),
            io: self.io.clone(),
            environment: self.cmdenv.clone(),
        }
    }
}

/// A mistake in the words or the keys keeps the code of a job that fails.
fn with_exit_code(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref() {
        Some(Error::OutputExists(_)) => ending(OUTPUT_EXISTS, error),
        None | Some(Error::Setting(_) | Error::Invalid(_) | Error::NeedsJava(_)) => error,
        Some(_) => ending(NOT_LAUNCHED, error),
    }
}
