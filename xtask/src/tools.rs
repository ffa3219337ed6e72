//! The programs that `compat/` needs besides Rust.

use std::process::Command;

struct Tool {
    /// What to tell the user to install.
    name: &'static str,
    /// A command that succeeds, printing `expected`, if the tool is usable.
    probe: &'static [&'static str],
    expected: &'static str,
}

const TOOLS: [Tool; 3] = [
    Tool {
        name: "Python 3.11 or newer (Debian: python3)",
        probe: &["python3", "-c", "import sys; print(sys.version_info >= (3, 11))"],
        expected: "True",
    },
    Tool {
        name: "a JDK 17 (Debian: openjdk-17-jdk-headless)",
        probe: &["javac", "-version"],
        expected: "javac 17",
    },
    Tool { name: "Maven (Debian: maven)", probe: &["mvn", "--version"], expected: "Apache Maven" },
];

impl Tool {
    fn is_installed(&self) -> bool {
        let output = Command::new(self.probe[0]).args(&self.probe[1..]).output();
        output.is_ok_and(|output| {
            output.status.success()
                && String::from_utf8_lossy(&output.stdout).contains(self.expected)
        })
    }
}

/// The tools to install, as a phrase, unless all are there.
pub(crate) fn missing() -> Option<String> {
    let absent = TOOLS.iter().filter(|tool| !tool.is_installed());
    let names: Vec<&str> = absent.map(|tool| tool.name).collect();
    (!names.is_empty()).then(|| names.join(", "))
}
