//! The flags of Apache's DistributedShell.

use std::path::PathBuf;

use clap::{ArgGroup, Parser, value_parser};

/// Run a shell command in containers. Exits with 0 if all succeed, and with 2 if not
#[derive(Parser)]
#[command(bin_name = "ironwool shell", rename_all = "snake_case")]
#[command(group(ArgGroup::new("work").required(true)))]
pub(in crate::jobs) struct Flags {
    /// The command line, which the node's shell expands
    #[arg(long, value_name = "LINE", group = "work")]
    pub(super) shell_command: Option<String>,
    /// A script to send along and run with bash
    #[arg(long, value_name = "FILE", group = "work")]
    pub(super) shell_script: Option<PathBuf>,
    /// Words to add to the command line
    #[arg(long, value_name = "WORD", num_args = 1..)]
    pub(super) shell_args: Vec<String>,
    /// Set a variable; may be repeated
    #[arg(long, value_name = "NAME=VALUE")]
    pub(super) shell_env: Vec<String>,
    /// Files to put into each container's folder
    #[arg(long, value_name = "FILE,...", value_delimiter = ',')]
    pub(super) localize_files: Vec<String>,
    /// How many containers run the command
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..))]
    pub(super) num_containers: u32,
    /// Kill the application after this long; 0 or less for never
    #[arg(long, value_name = "MS", default_value_t = 600_000)]
    pub(super) timeout: i64,
    /// Log each step to stderr
    #[arg(long)]
    pub(super) debug: bool,
    /// The folder of site files
    #[arg(long, alias = "config", value_name = "FOLDER")]
    pub(super) conf: Option<PathBuf>,

    #[command(flatten, next_help_heading = "The application")]
    pub(super) application: Application,
    #[command(flatten, next_help_heading = "Containers")]
    pub(super) containers: Containers,
    #[command(flatten, next_help_heading = "Restarts inside a container")]
    pub(super) restarts: Restarts,
    #[command(flatten, next_help_heading = "For Apache's Java master")]
    pub(super) foreign: Foreign,
}

#[derive(clap::Args)]
#[command(rename_all = "snake_case")]
pub(super) struct Application {
    /// Its name
    #[arg(long, value_name = "NAME", default_value = "DistributedShell")]
    pub(super) appname: String,
    /// Its queue
    #[arg(long, default_value = "default")]
    pub(super) queue: String,
    /// Its priority in the queue
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub(super) priority: i32,
    /// Its tags
    #[arg(long, value_name = "TAG,...", value_delimiter = ',')]
    pub(super) application_tags: Vec<String>,
    /// Tag it with a flow's name
    #[arg(long, value_name = "NAME")]
    pub(super) flow_name: Option<String>,
    /// Tag it with a flow's version
    #[arg(long, value_name = "VERSION")]
    pub(super) flow_version: Option<String>,
    /// Tag it with a flow's run
    #[arg(long, value_name = "N")]
    pub(super) flow_run_id: Option<i64>,
    /// The node partition to run in
    #[arg(long, value_name = "LABEL")]
    pub(super) node_label_expression: Option<String>,
    /// The logs to upload while it runs
    #[arg(long, value_name = "REGEX")]
    pub(super) rolling_log_pattern: Option<String>,
    /// Containers outlive a failed master, and count for the next
    #[arg(long)]
    pub(super) keep_containers_across_application_attempts: bool,
    /// Forget a master's failure after this long
    #[arg(long, value_name = "MS")]
    pub(super) attempt_failures_validity_interval: Option<i64>,
    /// The master's memory [default: 100]
    #[arg(long, value_name = "MIB")]
    pub(super) master_memory: Option<i32>,
    /// The master's virtual cores [default: 1]
    #[arg(long, value_name = "N")]
    pub(super) master_vcores: Option<i32>,
    /// The master's size by type, such as memory-mb=512,vcores=2
    #[arg(long, value_name = "TYPE=AMOUNT,...")]
    pub(super) master_resources: Option<String>,
    /// The master's size, by one of the cluster's profiles
    #[arg(long, value_name = "NAME")]
    pub(super) master_resource_profile: Option<String>,
}

#[derive(clap::Args)]
#[command(rename_all = "snake_case")]
pub(super) struct Containers {
    /// The memory of each [default: 10]
    #[arg(long, value_name = "MIB")]
    pub(super) container_memory: Option<i32>,
    /// The virtual cores of each [default: 1]
    #[arg(long, value_name = "N")]
    pub(super) container_vcores: Option<i32>,
    /// Their size by type, such as memory-mb=256,yarn.io/gpu=1
    #[arg(long, value_name = "TYPE=AMOUNT,...")]
    pub(super) container_resources: Option<String>,
    /// Their size, by one of the cluster's profiles
    #[arg(long, value_name = "NAME")]
    pub(super) container_resource_profile: Option<String>,
    /// Groups in place of -num_containers, such as zk(3),NOTIN,NODE,zk:db(2),IN,RACK,zk
    #[arg(long, value_name = "SPEC")]
    pub(super) placement_spec: Option<String>,
    /// The priority of their requests
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub(super) shell_cmd_priority: i32,
    /// Whether their room is their own
    #[arg(long, value_name = "TYPE", value_parser = ["GUARANTEED", "OPPORTUNISTIC"])]
    pub(super) container_type: Option<String>,
    /// Ask for exactly that type; this is always done
    #[arg(long)]
    enforce_execution_type: bool,
    /// Make an opportunistic container guaranteed once it has started
    #[arg(long)]
    pub(super) promote_opportunistic_after_start: bool,
}

#[derive(clap::Args)]
#[command(rename_all = "snake_case")]
pub(super) struct Restarts {
    /// 0 for never, 1 after any failure, 2 after the listed exit codes
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = value_parser!(u8).range(..=2))]
    pub(super) container_retry_policy: u8,
    /// The exit codes of policy 2
    #[arg(long, value_name = "CODE,...", value_delimiter = ',')]
    pub(super) container_retry_error_codes: Vec<i32>,
    /// How many restarts there may be; -1 for any number
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub(super) container_max_retries: i32,
    /// The pause before each
    #[arg(long, value_name = "MS", default_value_t = 0)]
    pub(super) container_retry_interval: i32,
    /// Forget a failure after this long
    #[arg(long, value_name = "MS", default_value_t = -1)]
    pub(super) container_failures_validity_interval: i64,
}

#[derive(clap::Args)]
#[command(rename_all = "snake_case")]
pub(super) struct Foreign {
    /// Not needed: this binary is the master
    #[arg(long, value_name = "FILE")]
    jar: Option<String>,
    /// Has no effect: nothing here uses log4j
    #[arg(long, value_name = "FILE")]
    pub(super) log_properties: Option<String>,
    /// Refused: the master sends no Docker credentials
    #[arg(long, value_name = "URL")]
    docker_client_config: Option<String>,
    /// Refused, as are the next three: the master writes to no timeline server
    #[arg(long, value_name = "ID")]
    domain: Option<String>,
    #[arg(long)]
    create: bool,
    #[arg(long, value_name = "ACL")]
    view_acls: Option<String>,
    #[arg(long, value_name = "ACL")]
    modify_acls: Option<String>,
}

impl Foreign {
    /// The first flag that cannot be honoured, and why.
    pub(super) fn refusal(&self) -> Option<String> {
        const NO_TIMELINE: &str = "writes to no timeline server";
        let flags = [
            (
                self.docker_client_config.is_some(),
                "docker_client_config",
                "sends no Docker credentials",
            ),
            (self.domain.is_some(), "domain", NO_TIMELINE),
            (self.create, "create", NO_TIMELINE),
            (self.view_acls.is_some(), "view_acls", NO_TIMELINE),
            (self.modify_acls.is_some(), "modify_acls", NO_TIMELINE),
        ];
        let (_, name, why) = flags.into_iter().find(|(is_given, ..)| *is_given)?;
        Some(format!("-{name} is not supported: this master {why}"))
    }
}
