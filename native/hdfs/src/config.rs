//! Hadoop's configuration, resolved as Hadoop resolves it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::{env, io};

use crate::xml::{self, Property};

/// The old names of the keys that we read, or hand to the HDFS client, and their new ones.
const DEPRECATED: [(&str, &str); 17] = [
    ("fs.default.name", "fs.defaultFS"),
    ("dfs.umaskmode", "fs.permissions.umask-mode"),
    ("dfs.block.size", "dfs.blocksize"),
    ("dfs.federation.nameservices", "dfs.nameservices"),
    ("dfs.socket.timeout", "dfs.client.socket-timeout"),
    ("dfs.write.packet.size", "dfs.client-write-packet-size"),
    ("io.bytes.per.checksum", "dfs.bytes-per-checksum"),
    ("io.sort.mb", "mapreduce.task.io.sort.mb"),
    ("io.sort.spill.percent", "mapreduce.map.sort.spill.percent"),
    ("mapred.job.map.memory.mb", "mapreduce.map.memory.mb"),
    ("mapred.job.reduce.input.buffer.percent", "mapreduce.reduce.input.buffer.percent"),
    ("mapred.map.child.java.opts", "mapreduce.map.java.opts"),
    ("mapred.reduce.tasks", "mapreduce.job.reduces"),
    ("mapred.min.split.size", "mapreduce.input.fileinputformat.split.minsize"),
    ("mapred.max.split.size", "mapreduce.input.fileinputformat.split.maxsize"),
    ("mapred.output.compress", "mapreduce.output.fileoutputformat.compress"),
    ("mapred.output.compression.codec", "mapreduce.output.fileoutputformat.compress.codec"),
];

fn current_name(key: &str) -> &str {
    DEPRECATED.iter().find(|(old, _)| *old == key).map_or(key, |(_, new)| new)
}

/// A key of the job's configuration, as Streaming hands it to a task.
pub fn task_variable(key: &str) -> Option<String> {
    env::var(key.replace(|c: char| !c.is_ascii_alphanumeric(), "_")).ok()
}

#[derive(Debug, Clone, Default)]
pub struct Config {
    values: HashMap<String, String>,
    finals: HashSet<String>,
}

impl Config {
    /// The site files, from `HADOOP_CONF_DIR` or else under `home`, and in a task its job's settings.
    pub fn load(home: Option<&Path>) -> io::Result<Self> {
        let variable =
            |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let homes = variable("HADOOP_HOME").into_iter().chain(home.map(PathBuf::from));
        let usual = homes
            .map(|home| home.join("etc/hadoop"))
            .chain(["/etc/hadoop/conf".into()])
            .find(|dir| dir.is_dir());
        let dir = variable("HADOOP_CONF_DIR").or(usual);
        let site = dir.iter().flat_map(|dir| {
            ["core-site.xml", "hdfs-site.xml", "mapred-site.xml"].map(|name| dir.join(name))
        });
        let in_task = task_variable("mapreduce.task.attempt.id").is_some();
        let mut config = Self::default();
        for path in site.chain(in_task.then(|| "job.xml".into())).filter(|path| path.exists()) {
            config.add_file(&path)?;
        }
        // The local runner writes no job.xml.
        for key in TASK_KEYS {
            task_variable(key).into_iter().for_each(|value| config.set(key, &value));
        }
        Ok(config)
    }

    fn add_file(&mut self, path: &Path) -> io::Result<()> {
        for Property { name, value, is_final } in xml::read(path)? {
            let name = current_name(&name);
            if !value.is_empty() && !self.finals.contains(name) {
                self.set(name, &value);
            }
            if is_final {
                self.finals.insert(name.into());
            }
        }
        Ok(())
    }

    /// Sets a key as `-D` does, even a final one.
    pub fn set(&mut self, key: &str, value: &str) {
        self.values.insert(current_name(key).into(), value.into());
    }

    /// A value with its variables filled in, and its list items trimmed.
    pub fn get(&self, key: &str) -> Option<String> {
        /// Hadoop's own limit, which also ends a cycle.
        const MAX_SUBSTITUTIONS: usize = 20;
        let mut value = self.values.get(current_name(key))?.clone();
        for _ in 0..MAX_SUBSTITUTIONS {
            let variable = |(start, _): (usize, &str)| {
                let end = start + value[start..].find('}')?;
                Some((start..=end, self.variable(&value[start + 2..end])?))
            };
            let Some((range, text)) = value.rmatch_indices("${").find_map(variable) else { break };
            value.replace_range(range, &text);
        }
        Some(value.split(',').map(str::trim).collect::<Vec<_>>().join(","))
    }

    fn variable(&self, name: &str) -> Option<String> {
        let Some(variable) = name.strip_prefix("env.") else {
            return match name {
                "user.name" => whoami::username().ok(),
                "user.home" => env::home_dir().map(|home| home.display().to_string()),
                _ => self.values.get(current_name(name)).cloned(),
            };
        };
        match (variable.split_once(":-"), variable.split_once('-')) {
            (Some((name, default)), _) => {
                env::var(name).ok().filter(|value| !value.is_empty()).or(Some(default.into()))
            }
            (_, Some((name, default))) => env::var(name).ok().or(Some(default.into())),
            _ => env::var(variable).ok(),
        }
    }

    /// A value that `parse` must accept if it is there.
    pub fn parsed<T>(&self, key: &str, parse: impl Fn(&str) -> Option<T>) -> io::Result<Option<T>> {
        let refuse = |value| {
            io::Error::new(
                io::ErrorKind::InvalidInput,
                format!("Hadoop's setting {key} cannot be {value:?}"),
            )
        };
        self.get(key).map(|value| parse(&value).ok_or_else(|| refuse(value))).transpose()
    }

    pub(crate) fn resolved(&self) -> HashMap<String, String> {
        self.values.keys().filter_map(|key| Some((key.clone(), self.get(key)?))).collect()
    }

    /// Before Hadoop 0.20 it was `local` or `host:port`, which Hadoop still takes.
    pub fn default_file_system(&self) -> String {
        match self.get("fs.defaultFS").filter(|name| name != "local") {
            None => "file:///".into(),
            Some(name) if name.contains('/') => name,
            Some(authority) => format!("hdfs://{authority}"),
        }
    }

    /// The user that a task or this shell acts as, where HDFS takes its word for it.
    pub(crate) fn user(&self) -> Option<String> {
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        (variable("HADOOP_PROXY_USER").or_else(|| variable("HADOOP_USER_NAME")))
            .or_else(|| self.get("mapreduce.job.user.name"))
    }

    /// Where relative paths on HDFS start.
    pub(crate) fn home_directory(&self) -> io::Result<String> {
        let prefix = self.get("dfs.user.home.dir.prefix").unwrap_or_else(|| "/user".into());
        let user = self.user().map_or_else(whoami::username, Ok).map_err(|cause| {
            io::Error::other(format!("the user is unknown ({cause}); give absolute paths"))
        })?;
        Ok(format!("{}/{user}", prefix.trim_end_matches('/')))
    }

    /// The permission bits that new files and directories lack.
    pub(crate) fn umask(&self) -> io::Result<u32> {
        Ok(self.parsed("fs.permissions.umask-mode", parse_umask)?.unwrap_or(0o022))
    }
}

const TASK_KEYS: [&str; 7] = [
    "dfs.namenode.posix.acl.inheritance.enabled",
    "fs.defaultFS",
    "fs.permissions.umask-mode",
    "dfs.blocksize",
    "dfs.replication",
    "mapreduce.job.user.name",
    "gridwright.hdfs.timeout",
];

/// Octal, or symbolic as in `u=rwx,g=rx,o=`.
fn parse_umask(text: &str) -> Option<u32> {
    if let Ok(mask) = u32::from_str_radix(text, 8) {
        return Some(mask & 0o777);
    }
    let bits = |letters: &str, table: &[(char, u32)]| {
        letters.chars().try_fold(0, |all, letter| {
            Some(all | table.iter().find(|(known, _)| *known == letter)?.1)
        })
    };
    text.split(',').try_fold(0o777, |mask, clause| {
        let (who, what) = clause.split_once('=')?;
        let who = bits(who, &[('u', 0o700), ('g', 0o070), ('o', 0o007), ('a', 0o777)])?;
        Some(mask & !(who & bits(what, &[('r', 0o444), ('w', 0o222), ('x', 0o111)])?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(files: &[(&str, &str)]) -> io::Result<Config> {
        let dir = tempfile::tempdir().unwrap();
        for (name, body) in files {
            let xml = format!(
                "\u{feff}<?xml version=\"1.0\"?>\r\n<configuration xmlns:xi=\"x\">{body}</configuration>"
            );
            std::fs::write(dir.path().join(name), xml).unwrap();
        }
        let mut config = Config::default();
        for (name, _) in files.iter().filter(|(name, _)| name.ends_with("-site.xml")) {
            config.add_file(&dir.path().join(name))?;
        }
        Ok(config)
    }

    #[test]
    fn values_are_joined_trimmed_and_expanded() {
        let body = "<property><name> list </name><value>\n nn1,\n nn2 </value></property>\
            <property><name>text</name><value>a&amp;b&#33;<![CDATA[<c>]]></value><description>no</description></property>\
            <!-- <property><name>text</name><value>old</value></property> -->\
            <property name='url' value='hdfs://${host.${which}}:${env.NO_SUCH_PORT:-8020}/${unknown}'/>\
            <property name='which' value='a'/><property name='host.a' value='nn'/>\
            <property name='cycle' value='${cycle}'/>";
        let config = load(&[("core-site.xml", body)]).unwrap();
        assert_eq!(config.get("list").unwrap(), "nn1,nn2");
        assert_eq!(config.get("text").unwrap(), "a&b!<c>");
        assert_eq!(config.get("url").unwrap(), "hdfs://nn:8020/${unknown}");
        assert_eq!(config.get("cycle").unwrap(), "${cycle}");
    }

    #[test]
    fn entities_are_expanded_and_old_keys_renamed() {
        let dir = tempfile::tempdir().unwrap();
        let xml = "<!DOCTYPE configuration [<!ENTITY host 'nn'>]><configuration>\
            <property><name>fs.default.name</name><value>&host;:9000</value></property></configuration>";
        std::fs::write(dir.path().join("site.xml"), xml).unwrap();
        let mut config = Config::default();
        config.add_file(&dir.path().join("site.xml")).unwrap();
        assert_eq!(config.default_file_system(), "hdfs://nn:9000");
    }

    #[test]
    fn later_files_override_all_but_final_values() {
        let first = "<property><name>a</name><value>1</value><final>true</final></property><property name='b' value='1'/>";
        let second = "<property name='a' value='2'/><property name='b' value='2'/>";
        let config = load(&[("core-site.xml", first), ("hdfs-site.xml", second)]).unwrap();
        assert_eq!([config.get("a").unwrap(), config.get("b").unwrap()], ["1", "2"]);
    }

    #[test]
    fn a_fallback_counts_only_if_its_include_is_missing() {
        let body = "<xi:include href='more.xml'><xi:fallback><property name='a' value='no'/></xi:fallback></xi:include>\
            <xi:include href='gone.xml'><xi:fallback><property name='b' value='2'/></xi:fallback></xi:include>";
        let config =
            load(&[("core-site.xml", body), ("more.xml", "<property name='a' value='1'/>")])
                .unwrap();
        assert_eq!([config.get("a").unwrap(), config.get("b").unwrap()], ["1", "2"]);
    }

    #[test]
    fn broken_files_are_named() {
        for (body, cause) in [
            ("<xi:include href='gone.xml'/>", "gone.xml"),
            ("<xi:include href='core-site.xml'/>", "includes itself"),
            ("<property><name>a</value></property>", "at 2:"),
        ] {
            let message = load(&[("core-site.xml", body)]).unwrap_err().to_string();
            assert!(message.contains("core-site.xml") && message.contains(cause), "{message}");
        }
    }

    #[test]
    fn umasks_are_octal_or_symbolic() {
        assert_eq!(
            ["027", "u=rwx,g=rx,o=", "z"].map(parse_umask),
            [Some(0o027), Some(0o027), None]
        );
    }
}
