//! What `${…}` stands for: environment variables, Java's system properties, and other keys.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsStr;
use std::ops::Range;

use uzers::os::unix::UserExt;

/// Hadoop gives up on a value at its twentieth substitution.
const MAXIMUM_SUBSTITUTIONS: usize = 20;

/// What a value can refer to besides other keys. The default is empty.
#[derive(Clone, Debug, Default)]
pub struct Variables {
    /// Read by `${env.NAME}`.
    pub environment: BTreeMap<String, String>,
    /// Java's system properties. They win over keys of the same name.
    pub properties: BTreeMap<String, String>,
}

impl Variables {
    /// This process's environment, and the system properties that a JVM would have if Hadoop's
    /// scripts started it here, those given with `-D` in `HADOOP_OPTS` included.
    pub fn of_this_process() -> Self {
        let text = |text: &OsStr| text.to_string_lossy().into_owned();
        let environment: BTreeMap<_, _> =
            env::vars_os().map(|(name, value)| (text(&name), text(&value))).collect();
        let variable = |name: &str| environment.get(name).filter(|text| !text.is_empty()).cloned();
        let user_id = uzers::get_current_uid();
        let user = uzers::get_user_by_uid(user_id);
        let user_name = user.as_ref().map(|user| text(user.name())).or_else(|| variable("USER"));
        let user_name = user_name.unwrap_or_else(|| user_id.to_string());
        let home = user.map(|user| text(user.home_dir().as_os_str())).or_else(|| variable("HOME"));
        let hadoop_logs = variable("HADOOP_HOME").map(|home| format!("{home}/logs"));
        let known = [
            ("file.separator", Some("/".to_owned())),
            ("hadoop.home.dir", variable("HADOOP_HOME")),
            ("hadoop.id.str", variable("HADOOP_IDENT_STRING").or_else(|| Some(user_name.clone()))),
            ("hadoop.log.dir", variable("HADOOP_LOG_DIR").or(hadoop_logs)),
            ("java.home", variable("JAVA_HOME")),
            ("java.io.tmpdir", Some("/tmp".to_owned())),
            ("line.separator", Some("\n".to_owned())),
            ("path.separator", Some(":".to_owned())),
            ("user.dir", env::current_dir().ok().map(|folder| text(folder.as_os_str()))),
            ("user.home", home),
            ("user.name", Some(user_name)),
        ];
        let properties =
            known.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect();
        let mut variables = Self { environment, properties };
        variables.define_from("HADOOP_OPTS");
        variables
    }

    /// Adds a property for each `-Dname=value` among the JVM options in an environment variable.
    pub fn define_from(&mut self, variable: &str) {
        let options = self.environment.get(variable).map_or("", String::as_str).split_whitespace();
        let definitions = options.filter_map(|option| option.strip_prefix("-D")?.split_once('='));
        self.properties.extend(definitions.map(|(name, value)| (name.into(), value.into())));
    }

    /// Expands `text` from the left. As in Hadoop, a reference to nothing ends the expansion and
    /// stays, and a value that refers to itself leaves all of `text` as it was.
    pub(crate) fn expand<'a>(
        &self,
        text: &str,
        key_value: impl Fn(&str) -> Option<&'a str>,
    ) -> Result<String, String> {
        let mut expanded = text.to_owned();
        for _ in 0..MAXIMUM_SUBSTITUTIONS {
            let Some((place, name)) = first_reference(&expanded) else {
                return Ok(expanded);
            };
            let Some(value) = self.value_of(name).or_else(|| key_value(name)) else {
                return Ok(expanded);
            };
            if value.contains(&expanded[place.clone()]) {
                return Ok(text.to_owned());
            }
            let value = value.to_owned();
            expanded.replace_range(place, &value);
        }
        Err(format!(
            "its ${{…}} references form a cycle, or take {MAXIMUM_SUBSTITUTIONS} or more \
             substitutions"
        ))
    }

    fn value_of<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        let Some(variable) = name.strip_prefix("env.") else {
            return self.properties.get(name).map(String::as_str);
        };
        let lookup = |name| self.environment.get(name).map(String::as_str);
        let Some((name, fallback)) = variable.split_once('-') else {
            return lookup(variable);
        };
        match name.strip_suffix(':') {
            Some(name) => lookup(name).filter(|value| !value.is_empty()).or(Some(fallback)),
            None => lookup(name).or(Some(fallback)),
        }
    }
}

/// The place and the name of the first `${name}`. A name holds no space and no `$`, so the
/// inner reference of `${a.${b}}` comes first.
fn first_reference(text: &str) -> Option<(Range<usize>, &str)> {
    text.match_indices("${").find_map(|(start, opening)| {
        let rest = &text[start + opening.len()..];
        let (name, after) = rest.split_at(rest.find(['}', ' ', '$'])?);
        let end = start + opening.len() + name.len() + 1;
        (!name.is_empty() && after.starts_with('}')).then_some((start..end, name))
    })
}
