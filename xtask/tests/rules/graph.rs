//! What each package is built from, as Cargo resolves it for this machine. Tests' own dependencies
//! are left out.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::process::Command;
use std::sync::LazyLock;

pub(crate) static WORKSPACE: LazyLock<Graph> = LazyLock::new(|| {
    let output = Command::new(env!("CARGO"))
        .args(["tree", "--workspace", "--locked", "--color=never", "--edges=normal,build"])
        .args(["--prefix=depth", "--format= {p}|{l}|"])
        .current_dir(crate::root())
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Graph::parse(&String::from_utf8(output.stdout).unwrap())
});

/// Packages by name, ours without their prefix. The versions of one package count as one.
#[derive(Clone, Default)]
pub(crate) struct Graph(pub(crate) BTreeMap<String, Package>);

#[derive(Clone, Default)]
pub(crate) struct Package {
    /// An expression for each version. It is empty for one that states none.
    pub(crate) licences: BTreeSet<String>,
    pub(crate) dependencies: BTreeSet<String>,
}

impl Graph {
    /// Reads lines of the form `DEPTH NAME VERSION|LICENCE|`.
    pub(crate) fn parse(tree: &str) -> Self {
        let (mut graph, mut parents) = (Self::default(), Vec::<&str>::new());
        for line in tree.lines().filter(|line| !line.is_empty()) {
            let mut words = line.split(' ');
            let (depth, name) = (words.next().unwrap(), words.next().unwrap());
            let name = name.strip_prefix("ironwool-").unwrap_or(name);
            parents.truncate(depth.parse().unwrap());
            if let Some(parent) = parents.last() {
                graph.add(parent, name);
            }
            parents.push(name);
            let licence = line.rsplit('|').nth(1).unwrap();
            graph.0.entry(name.to_owned()).or_default().licences.insert(licence.to_owned());
        }
        graph
    }

    pub(crate) fn add(&mut self, package: &str, dependency: &str) {
        self.0.entry(package.to_owned()).or_default().dependencies.insert(dependency.to_owned());
    }

    /// All that a package depends on, each with a shortest way to it.
    pub(crate) fn reach(&self, package: &str) -> BTreeMap<&str, String> {
        let mut ways = BTreeMap::new();
        let mut waiting = VecDeque::from([(package, package.to_owned())]);
        while let Some((name, way)) = waiting.pop_front() {
            for next in self.0.get(name).into_iter().flat_map(|it| &it.dependencies) {
                ways.entry(next.as_str()).or_insert_with(|| {
                    let way = format!("{way} -> {next}");
                    waiting.push_back((next.as_str(), way.clone()));
                    way
                });
            }
        }
        ways
    }
}
