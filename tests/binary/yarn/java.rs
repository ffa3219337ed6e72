//! `classpath` and `jar`, on an installation of empty files whose `java` prints what it is given.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use tempfile::TempDir;

use super::{Ran, command};

struct Hadoop(TempDir);

impl Hadoop {
    fn new() -> Self {
        let this = Self(TempDir::new().unwrap());
        for file in ["common/lib/b.jar", "common/lib/a.jar", "common/notes.txt", "yarn/y.jar"] {
            this.write(&format!("share/hadoop/{file}"), "");
        }
        this.write("etc/hadoop/core-site.xml", "<configuration/>");
        this.write("own/mine.jar", "");
        this
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// `@` stands for the installation's folder, going in and coming out.
    fn run(&self, words: &str, variables: &[(&str, &str)]) -> Ran {
        let home = self.0.path().to_str().unwrap();
        let mut command: Command = command(&words.replace('@', home));
        command.env("HADOOP_HOME", home);
        command.envs(variables.iter().map(|(name, value)| (name, value.replace('@', home))));
        let ran = Ran::of(&mut command);
        Ran { stdout: ran.stdout.replace(home, "@"), ..ran }
    }
}

#[test]
fn the_class_path_is_the_site_then_hadoop_then_the_users_own() {
    let hadoop = Hadoop::new();
    let own = ("HADOOP_CLASSPATH", "@/own/*.jar:@/absent:@/own/mine.jar");
    assert_eq!(
        hadoop.run("classpath", &[own]).succeeded(),
        "@/etc/hadoop:@/share/hadoop/common/lib/*:@/share/hadoop/common/*:@/share/hadoop/yarn/*:\
         @/own/mine.jar\n"
    );
    let first = [own, ("HADOOP_USER_CLASSPATH_FIRST", "true")];
    assert_eq!(
        hadoop.run("--config @/own classpath --glob", &first).succeeded(),
        "@/own/mine.jar:@/own:@/share/hadoop/common/lib/a.jar:@/share/hadoop/common/lib/b.jar:\
         @/share/hadoop/yarn/y.jar\n"
    );
    assert!(hadoop.run("classpath --json", &[]).succeeded().starts_with(r#"["@/etc/hadoop","#));
}

#[test]
fn jar_hands_its_words_and_the_sites_options_to_java() {
    let hadoop = Hadoop::new();
    hadoop.write("etc/hadoop/hadoop-env.sh", "JAVA_HOME=$HADOOP_HOME/jdk\nHADOOP_HEAPSIZE_MAX=64");
    hadoop.write("jdk/bin/release", "");
    symlink("/bin/echo", hadoop.0.path().join("jdk/bin/java")).unwrap();
    let words = "jar job.jar Main -D a=b --conf c -list -- --help";
    let options = [("YARN_OPTS", "-Da=1 -Dhadoop.log.dir=/l"), ("HADOOP_CLIENT_OPTS", "-Db=2")];
    let argv = hadoop.run(words, &options).succeeded();
    assert!(argv.starts_with("-Dproc_jar -Da=1 -Dhadoop.log.dir=/l -Db=2 -Xmx64m "), "{argv}");
    assert_eq!(argv.matches("-Dhadoop.log.dir=").count(), 1);
    assert!(argv.ends_with(&format!(" org.apache.hadoop.util.RunJar {}\n", &words[4..])), "{argv}");
}

#[test]
fn what_is_missing_is_named() {
    let hadoop = Hadoop::new();
    hadoop.run("jar job.jar", &[]).failed(1, &["needs Java", "JAVA_HOME is not set"]);
    hadoop.run("jar job.jar", &[("JAVA_HOME", "@/own")]).failed(1, &["no bin/java"]);
    hadoop.run("classpath", &[("HADOOP_HOME", "@/own")]).failed(1, &["own/share/hadoop/common"]);
    hadoop.run("classpath", &[("HADOOP_HOME", "")]).failed(1, &["set HADOOP_HOME"]);
    hadoop.run("classpath --jar @/absent/path.jar", &[]).failed(1, &["absent/path.jar"]);
    hadoop.write("etc/hadoop/yarn-env.sh", "exit 3");
    hadoop.run("classpath", &[]).failed(1, &["etc/hadoop ended early"]);
}
