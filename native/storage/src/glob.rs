//! Globs, as Hadoop's `GlobPattern` and `GlobExpander` read them.
//!
//! ```text
//! *  any characters    ?  one character    [a-c] [!a] [^a]  a set    \x  the character x
//! {a,b}  alternatives, which may be empty, nest and hold slashes
//! ```

use gridwright_runtime::error::{Error, Result};
use regex_lite::{Regex, escape};

use crate::Entry;
use crate::path::{is_hidden, join, split_root};
use crate::store::Store;

pub fn is_glob(text: &str) -> bool {
    text.contains(['*', '?', '[', '{', '\\'])
}

/// Whether it is left out of a directory or a glob. A `_key=value` folder is not, as in Spark.
pub fn is_hidden_input(entry: &Entry) -> bool {
    is_hidden(&entry.name)
        && !(entry.is_dir && entry.name.starts_with('_') && entry.name.contains('='))
}

/// The folders before its first wildcard, with their last slash.
pub fn fixed_start(pattern: &str) -> &str {
    let fixed = &pattern[..pattern.find(['*', '?', '[', '{', '\\']).unwrap_or(pattern.len())];
    &fixed[..fixed.rfind('/').map_or(0, |slash| slash + 1)]
}

/// The paths that match, each once. No wildcard matches a hidden name.
pub fn glob(store: &Store, pattern: &str) -> Result<Vec<(String, Entry)>> {
    let (root, rest) = split_root(pattern);
    let mut matches = Vec::new();
    for flat in without_slashes_in_groups(rest) {
        let start = if flat.starts_with('/') { format!("{root}/") } else { root.into() };
        let mut found = vec![(start, Entry { name: String::new(), size: 0, is_dir: true })];
        for part in flat.split_inclusive('/').filter(|part| *part != "/") {
            let (is_dir, part) = (part.ends_with('/'), part.trim_end_matches('/'));
            let part = Part::parse(part).map_err(|cause| Error::input(pattern, cause))?;
            let dirs = std::mem::take(&mut found).into_iter().filter(|(_, entry)| entry.is_dir);
            for (dir, _) in dirs {
                found.extend(part.matches_in(store, &dir, is_dir)?);
            }
        }
        matches.extend(found.into_iter().filter(|(path, _)| !path.is_empty()));
    }
    matches.sort_by(|a, b| (&a.0, a.1.is_dir).cmp(&(&b.0, b.1.is_dir)));
    matches.dedup_by(|a, b| (&a.0, a.1.is_dir) == (&b.0, b.1.is_dir));
    Ok(matches)
}

/// Spells out the alternatives of each group that holds a slash, since names match one by one.
fn without_slashes_in_groups(pattern: &str) -> Vec<String> {
    // The places of the outermost open group's brace and commas.
    let (mut depth, mut marks) = (0, Vec::new());
    let mut characters = pattern.char_indices();
    while let Some((at, character)) = characters.next() {
        match (character, depth) {
            ('\\', _) => _ = characters.next(),
            ('{', 0) => (depth, marks) = (1, vec![at]),
            ('{', _) => depth += 1,
            (',', 1) => marks.push(at),
            ('}', 1) if pattern[marks[0]..at].contains('/') => {
                let (before, after) = (&pattern[..marks[0]], &pattern[at + 1..]);
                marks.push(at);
                let spelt = |it: &[usize]| format!("{before}{}{after}", &pattern[it[0] + 1..it[1]]);
                let all = marks.windows(2).map(spelt);
                return all.flat_map(|one| without_slashes_in_groups(&one)).collect();
            }
            ('}', 1..) => depth -= 1,
            _ => {}
        }
    }
    vec![pattern.into()]
}

/// What stands between two slashes.
enum Part {
    Name(String),
    Pattern(Regex),
}

impl Part {
    fn parse(part: &str) -> Result<Self, &'static str> {
        let (mut name, mut regex) = (String::new(), String::new());
        let (mut open_groups, mut in_set, mut has_wildcard) = (0, false, false);
        let mut characters = part.chars().peekable();
        while let Some(mut character) = characters.next() {
            let syntax = match character {
                ']' if in_set && !regex.ends_with('[') => {
                    in_set = false;
                    "]"
                }
                '-' if in_set => "-",
                '[' if !in_set => {
                    in_set = true;
                    characters.next_if(|next| "!^".contains(*next)).map_or("[", |_| "[^")
                }
                '*' if !in_set => ".*",
                '?' if !in_set => ".",
                '{' if !in_set => {
                    open_groups += 1;
                    "(?:"
                }
                ',' if !in_set && open_groups > 0 => "|",
                '}' if !in_set && open_groups > 0 => {
                    open_groups -= 1;
                    ")"
                }
                _ => {
                    if character == '\\' {
                        character = characters.next().ok_or("the pattern ends in a backslash")?;
                    }
                    name.push(character);
                    regex += &escape(character.encode_utf8(&mut [0; 4]));
                    continue;
                }
            };
            has_wildcard = true;
            regex += syntax;
        }
        if !has_wildcard {
            return Ok(Self::Name(name));
        }
        let broken = "the pattern has a [ or { that is not closed, or a range that runs backwards";
        Regex::new(&format!("^(?s:{regex})$")).map(Self::Pattern).or(Err(broken))
    }

    /// On an object store a name can be both a file and a directory, so it matters which is meant.
    fn matches_in(&self, store: &Store, dir: &str, is_dir: bool) -> Result<Vec<(String, Entry)>> {
        Ok(match self {
            Self::Name(name) => {
                let path = join(dir, name);
                store
                    .status(&if is_dir { join(&path, "") } else { path.clone() })?
                    .map(|entry| (path, entry))
                    .into_iter()
                    .collect()
            }
            Self::Pattern(regex) => {
                let fits = |entry: &Entry| !is_hidden_input(entry) && regex.is_match(&entry.name);
                let entries = store.list(dir)?.into_iter().filter(fits);
                entries.map(|entry| (join(dir, &entry.name), entry)).collect()
            }
        })
    }
}
