//! The text of `launch_container.sh`.
//!
//! A container's own values and commands go between double quotes just as they are, and the
//! commands then pass through a second shell. Spark and others escape for exactly that, so it
//! cannot be made safer. What the node itself supplies is quoted to arrive unchanged.

use std::path::Path;

use ironwool_launcher::PID_VARIABLE;
use ironwool_nm_core::LaunchPlan;

use super::NodeEnvironment;
use super::shortcut::Shortcut;
use super::variables::in_export_order;
use crate::layout::Layout;

const OPENS: &str = "--add-opens=java.base/java.lang=ALL-UNNAMED \
                     --add-exports=java.base/sun.net.dns=ALL-UNNAMED \
                     --add-exports=java.base/sun.net.util=ALL-UNNAMED";

pub(super) struct Script {
    pub(super) text: String,
    pub(super) shortcut: Option<Shortcut>,
}

/// The script forks nothing: the folder is ready, and the launcher redirects the output.
pub(super) fn write(plan: &LaunchPlan, layout: &Layout, node: &NodeEnvironment) -> Script {
    let log_folder = layout.log_folder(plan.container);
    let expand = |text: &str| expand(text, &log_folder, node.add_opens);
    let defined = node.defined_for(plan, layout);
    let mut own = node.amend(&plan.launch.environment);
    own.retain(|name, _| name != PID_VARIABLE && defined.iter().all(|(taken, _)| name != taken));
    own.values_mut().for_each(|value| *value = expand(value));

    let mut lines = vec!["#!/bin/bash".to_owned(), "set -o pipefail -e".to_owned()];
    let inherited = node.whitelisted.iter().filter(|(name, _)| !own.contains_key(name));
    lines.extend(inherited.map(|(name, value)| export_exactly(name, value)));
    lines.extend(defined.iter().map(|(name, value)| export_exactly(name, value)));
    lines.push(format!("export {PID_VARIABLE}=\"$$\""));
    let ordered = in_export_order(&own);
    lines.extend(ordered.iter().map(|(name, value)| format!("export {name}=\"{value}\"")));
    let words: Vec<_> = plan.launch.commands.iter().map(|word| expand(word)).collect();
    let command = words.join(" ");
    lines.push(format!("exec /bin/bash -c \"{command}\"\n"));
    let shortcut = Shortcut::of(node.whitelisted.iter().chain(&defined), &own, &command);
    Script { text: lines.join("\n"), shortcut }
}

fn export_exactly(name: &str, value: &str) -> String {
    format!("export {name}='{}'", value.replace('\'', r"'\''"))
}

/// Plain text replacement, in Apache's order.
fn expand(text: &str, log_folder: &Path, add_opens: bool) -> String {
    text.replace("<LOG_DIR>", &log_folder.to_string_lossy())
        .replace("<CPS>", ":")
        .replace("<ADD_OPENS>", if add_opens { OPENS } else { "" })
        .replace("{{", "$")
        .replace("}}", "")
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use ironwool_model::{ContainerId, LaunchContext};

    use super::*;

    fn pairs<T: FromIterator<(String, String)>>(pairs: &[(&str, &str)]) -> T {
        pairs.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect()
    }

    /// What a container of `user` with these variables has in the variable `name`.
    fn value_of(name: &str, user: &str, own: &[(&str, &str)], node: &NodeEnvironment) -> String {
        let commands = vec![format!("printenv {name}")];
        let plan = LaunchPlan {
            container: ContainerId::default(),
            user: user.into(),
            launch: LaunchContext { environment: pairs(own), commands, ..Default::default() }
                .into(),
            tokens: Default::default(),
            links: Vec::new(),
            counters: Default::default(),
            gpus: Vec::new(),
        };
        let disks = vec!["/one".into(), "/two".into()];
        let layout = Layout::new(&disks, &disks, 0);
        let Script { text, shortcut } = write(&plan, &layout, node);
        let value = printed_by(&text, node.whitelisted.clone());
        if let Some(Shortcut { environment, command }) = shortcut {
            assert_eq!(printed_by(&command, environment), value);
        }
        value
    }

    fn printed_by(command: &str, environment: Vec<(String, String)>) -> String {
        let output =
            Command::new("/bin/bash").env_clear().envs(environment).args(["-c", command]).output();
        String::from_utf8(output.unwrap().stdout).unwrap().trim_end().to_owned()
    }

    #[test]
    fn a_user_name_stays_text() {
        let user = r#"a'b"$(echo c)`echo d`\"#;
        let node = NodeEnvironment::default();
        assert_eq!(value_of("USER", user, &[], &node), user);
        let folders = format!("/one/usercache/{user}/,/two/usercache/{user}/");
        assert_eq!(value_of("LOCAL_USER_DIRS", user, &[], &node), folders);
    }

    #[test]
    fn a_value_that_names_itself_extends_the_inherited_one() {
        let node = NodeEnvironment { whitelisted: pairs(&[("A", "node's")]), ..Default::default() };
        assert_eq!(value_of("A", "alice", &[], &node), "node's");
        assert_eq!(value_of("A", "alice", &[("A", "{{A}}<CPS>own")], &node), "node's:own");
    }

    #[test]
    fn the_sites_additions_follow_and_its_forced_path_leads() {
        let node = NodeEnvironment {
            own: pairs(&[("ARENAS", "4")]),
            additions: pairs(&[("A", "$ARENAS$UNSET")]),
            forced_path: Some("/forced".to_owned()),
            ..Default::default()
        };
        assert_eq!(value_of("A", "alice", &[], &node), "4");
        assert_eq!(value_of("A", "alice", &[("A", "own")], &node), "own:4");
        assert_eq!(
            value_of("PATH", "alice", &[("PATH", "/usr/bin:/bin")], &node),
            "/forced:/usr/bin:/bin"
        );
    }

    #[test]
    fn opens_are_added_only_for_a_java_that_needs_them() {
        for (add_opens, expected) in [(true, OPENS), (false, "")] {
            let node = NodeEnvironment { add_opens, ..Default::default() };
            assert_eq!(value_of("A", "alice", &[("A", "<ADD_OPENS>")], &node), expected);
        }
    }
}
