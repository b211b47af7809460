//! The work of one mapper, as a line of JSON in the list that `plan --splits` saves.

use std::hash::{DefaultHasher, Hasher};

use gridwright_catalog::commit::receipt::TaskId;
use gridwright_catalog::known_input::KnownInput;
use gridwright_catalog::output_file::OutputFile;
use gridwright_catalog::scratch;
use gridwright_catalog::split::Split;
use gridwright_runtime::error::{Error, Result, excerpt};
use gridwright_storage::path::split_root;
use gridwright_storage::store::Store;
use serde::{Deserialize, Serialize};

use super::digesting::Assignment;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct MapTask {
    /// Lists of format 1 have none.
    pub id: Option<TaskId>,
    pub splits: Vec<Split>,
    /// For each split, what is to be digested with it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) assignments: Vec<Option<Assignment>>,
    /// The first task has the indexes among the inputs, and the inputs that those hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) indexes: Vec<KnownInput>,
}

impl MapTask {
    /// Tasks of about `size` bytes: a part of one large file, or many small ones.
    pub(crate) fn for_splits(splits: &[Split], size: u64) -> Vec<Self> {
        Self::numbered(group(splits, size))
    }

    /// One task for each group. There is at least one, since the commit needs a receipt.
    pub(crate) fn numbered(mut groups: Vec<Vec<Split>>) -> Vec<Self> {
        groups.resize(groups.len().max(1), Vec::new());
        let mut paths = DefaultHasher::new();
        groups.iter().flatten().for_each(|split| paths.write(split.file.path.as_bytes()));
        let (input, count) = (paths.finish() as u32, groups.len() as u32);
        let task = |(number, splits)| Self {
            id: Some(TaskId { input, number, count }),
            splits,
            ..Self::default()
        };
        (0..).zip(groups).map(task).collect()
    }

    /// The tasks, one a line.
    pub fn to_lines(tasks: &[Self]) -> Vec<u8> {
        tasks.iter().map(|task| task.to_json() + "\n").collect::<String>().into_bytes()
    }

    /// It replaces nothing but tasks.
    pub fn output_file<'a>(store: &'a Store, path: &'a str) -> Result<OutputFile<'a>> {
        scratch::make_parent(store, path)?;
        OutputFile::replacing_own(store, path, "a list of splits", |bytes| {
            bytes
                .trim_ascii_end()
                .split(|&byte| byte == b'\n')
                .all(|line| Self::from_json(line).is_ok())
        })
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a task has only plain fields")
    }

    pub fn from_json(line: &[u8]) -> Result<Self> {
        let refuse = |cause: &dyn std::fmt::Display| {
            let line = excerpt(line);
            Error::usage(format!("{line:?} is not a list of splits from `plan --splits`: {cause}"))
        };
        let parsed = match line.trim_ascii_start().starts_with(b"[") {
            true => serde_json::from_slice(line).map(|splits| Self { splits, ..Self::default() }),
            false => serde_json::from_slice(line),
        };
        let task = parsed.map_err(|cause| refuse(&cause))?;
        let is_sound = task.splits.iter().all(|split| split.file.is_sound());
        if is_sound { Ok(task) } else { Err(refuse(&"a range is impossible")) }
    }
}

fn group(splits: &[Split], size: u64) -> Vec<Vec<Split>> {
    /// Keeps a task's description short, and its time spent opening files.
    const MAX_FILES: usize = 200;
    let mut groups: Vec<Vec<Split>> = Vec::new();
    let mut bytes = 0;
    for part in Split::divide(splits, size) {
        bytes += part.file.size();
        // A job asks for the tokens of one file of each task, so a task keeps to one file system.
        let is_near =
            |group: &[Split]| split_root(&group[0].file.path).0 == split_root(&part.file.path).0;
        match groups.last_mut() {
            Some(last) if bytes <= size && last.len() < MAX_FILES && is_near(last) => {
                last.push(part)
            }
            _ => {
                bytes = part.file.size();
                groups.push(vec![part]);
            }
        }
    }
    groups
}
