//! Paths as strings: `/a/b`, `a/b`, `file:/a/b` or `hdfs://host/a/b`.

/// The scheme, if the path has one.
pub fn scheme(path: &str) -> Option<&str> {
    let (scheme, _) = path.split_once(":/")?;
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "+-.".contains(c);
    (scheme.starts_with(char::is_alphabetic) && scheme.chars().all(is_allowed)).then_some(scheme)
}

/// Divides a path into its scheme with any authority, and the rest.
pub fn split_root(path: &str) -> (&str, &str) {
    let Some(scheme) = scheme(path) else { return ("", path) };
    let root = match path[scheme.len()..].strip_prefix("://") {
        Some(rest) => scheme.len() + 3 + rest.find('/').unwrap_or(rest.len()),
        None => scheme.len() + 1,
    };
    path.split_at(root)
}

/// The path of `name` in `dir`.
pub fn join(dir: &str, name: &str) -> String {
    if dir.is_empty() || dir.ends_with('/') {
        format!("{dir}{name}")
    } else {
        format!("{dir}/{name}")
    }
}

/// The directory, with its last slash, and the name. A bare name's directory is empty.
pub fn split_name(path: &str) -> (&str, &str) {
    let (root, rest) = split_root(path);
    let rest = rest.trim_end_matches('/');
    let start = rest.rfind('/').map_or(0, |slash| slash + 1);
    (&path[..root.len() + start], &rest[start..])
}

/// Whether Hadoop leaves the name out of a job's input.
pub fn is_hidden(name: &str) -> bool {
    name.starts_with(['_', '.'])
}

const DRAFT: &str = ".draft-";

/// A hidden name beside `path`, under which its content is written first.
pub(crate) fn draft_of(path: &str) -> String {
    let (dir, name) = split_name(path);
    join(dir, &format!(".{name}{DRAFT}{:x}", fastrand::u64(..)))
}

pub fn is_draft(name: &str) -> bool {
    let mark = name.strip_prefix('.').and_then(|name| name.rsplit_once(DRAFT));
    mark.is_some_and(|(_, random)| u64::from_str_radix(random, 16).is_ok())
}

/// The path before a suffix, if it ends in that in any letter case.
pub fn without_suffix<'a>(path: &'a str, suffix: &str) -> Option<&'a str> {
    let (stem, end) = path.split_at_checked(path.len().checked_sub(suffix.len())?)?;
    end.eq_ignore_ascii_case(suffix).then_some(stem)
}
