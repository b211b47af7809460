//! What a file shows of its columns without being read. The common type of several files goes by it,
//! and every value is still checked as it is converted.

use std::collections::HashMap;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Role {
    #[default]
    Data,
    /// Its value is in the name of a folder, and takes the type that other files have for it.
    FolderKey,
    /// Its writer numbered the rows so, and other files of the table may lack it.
    RowNumbers,
}

/// The default says that nothing is known.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct ColumnFacts {
    pub role: Role,
    pub has_only_nulls: bool,
    pub has_no_nulls: bool,
    /// The least and the greatest, of integers or times.
    pub range: Option<(i128, i128)>,
    /// Whether its times are only taken to be in UTC, since their type does not say.
    pub has_assumed_zone: bool,
}

impl ColumnFacts {
    /// Those of the rows of both.
    pub fn with(self, other: Self) -> Self {
        let range = match (self.has_only_nulls, other.has_only_nulls) {
            (true, _) => other.range,
            (_, true) => self.range,
            _ => self.range.zip(other.range).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1))),
        };
        Self {
            has_only_nulls: self.has_only_nulls && other.has_only_nulls,
            has_no_nulls: self.has_no_nulls && other.has_no_nulls,
            range,
            ..self
        }
    }
}

/// By the paths of the fields.
#[derive(Debug, Clone, Default)]
pub struct Facts(pub(crate) HashMap<String, ColumnFacts>);

impl Facts {
    pub(crate) fn of(&self, path: &str) -> ColumnFacts {
        self.0.get(path).copied().unwrap_or_default()
    }

    pub(crate) fn set_role(&mut self, name: &str, role: Role) {
        self.0.entry(name.into()).or_default().role = role;
    }

    /// Those of the rows of both.
    pub fn with(mut self, other: Self) -> Self {
        self.0.iter_mut().for_each(|(path, own)| *own = own.with(other.of(path)));
        self
    }
}
