//! Whom containers run as.

use crate::kinds::{Flag, OneOf, Text};

const CLASSES: &[(&str, bool)] = &[
    ("org.apache.hadoop.yarn.server.nodemanager.DefaultContainerExecutor", false),
    ("org.apache.hadoop.yarn.server.nodemanager.LinuxContainerExecutor", true),
];

keys! {
    /// The first runs containers as the NodeManager's own user, and the second as their users, by
    /// the keys below. See [Users](users.md).
    const IS_SEPARATE: OneOf<bool> = OneOf(CLASSES),
        "yarn.nodemanager.container-executor.class" => CLASSES[0].0;
    /// The account that the NodeManager becomes, once it has left root with its launcher.
    const NODE_USER: Text = Text, "ironwool.nodemanager.user" => "yarn";
    /// The group through which it reads users' folders. Unset, it is that of the rules file, or else
    /// the account's primary group.
    const GROUP: Text = Text, "yarn.nodemanager.linux-container-executor.group";
    /// The file that says which accounts may run containers. A relative path starts at the folder
    /// of the site files.
    const RULES_FILE: Text = Text,
        "ironwool.nodemanager.container-executor.rules-file" => "container-executor.cfg";
    /// Without Kerberos, all containers run as `local-user`. With `false` they run as whoever their
    /// submitter claims to be.
    const LIMIT_USERS: Flag = Flag,
        "yarn.nodemanager.linux-container-executor.nonsecure-mode.limit-users" => "true";
    /// That account.
    const LOCAL_USER: Text = Text,
        "yarn.nodemanager.linux-container-executor.nonsecure-mode.local-user" => "nobody";
    /// While that account runs them, only submitters whose names match this get containers.
    const USER_PATTERN: Text = Text,
        "yarn.nodemanager.linux-container-executor.nonsecure-mode.user-pattern"
        => "^[_.A-Za-z0-9][-@_.A-Za-z0-9]{0,255}?[$]?$";
}
