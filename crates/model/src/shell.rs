//! Which variables a launch script can set. Clients and nodes must agree on that.

/// Those that bash refuses, works out for itself, or is steered by while it reads a script.
const KEPT_BY_BASH: &str = "\
    _ DIRSTACK EPOCHREALTIME EPOCHSECONDS EUID EXECIGNORE FUNCNAME GROUPS HISTCMD IFS LINENO \
    OLDPWD OPTERR OPTIND PIPESTATUS POSIXLY_CORRECT PPID PS1 PS2 PS4 RANDOM SECONDS SHELLOPTS \
    SHLVL SRANDOM UID";
const PREFIXES_KEPT_BY_BASH: [&str; 2] = ["BASH", "COMP_"];

/// Whether a shell takes this for the name of a variable.
pub fn is_variable_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Whether bash exports a variable of this name as it is told, and pays it no further heed.
pub fn is_ordinary_variable(name: &str) -> bool {
    is_variable_name(name)
        && !KEPT_BY_BASH.split(' ').any(|kept| kept == name)
        && !PREFIXES_KEPT_BY_BASH.iter().any(|prefix| name.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_is_ordinary_if_its_name_is_valid_and_not_one_of_bashs() {
        for name in ["a", "_1", "JAVA_HOME", "UIDS"] {
            assert!(is_ordinary_variable(name), "{name}");
        }
        for name in ["_", "LINENO", "OLDPWD", "UID", "BASH_ENV", "COMP_LINE"] {
            assert!(is_variable_name(name) && !is_ordinary_variable(name), "{name}");
        }
        for name in ["", "1a", "a.b", "a b", "é"] {
            assert!(!is_variable_name(name) && !is_ordinary_variable(name), "{name}");
        }
    }
}
