//! `--select`, `--where` and `--group-by`, as they were typed and as they are parsed.

use gridwright_runtime::error::Result;
use gridwright_runtime::setting::Setting;
use gridwright_sql::parse;
use gridwright_sql::syntax::{Item, Syntax};

#[derive(Debug, Clone, Default)]
pub struct Clauses {
    pub select: Option<String>,
    pub condition: Option<String>,
    pub group_by: Option<String>,
}

#[derive(Default)]
pub(crate) struct ParsedClauses {
    pub select: Option<Vec<Item>>,
    pub condition: Option<Syntax>,
    pub group_by: Option<Vec<Item>>,
}

impl Clauses {
    /// It refuses all that is not in the language, and so comes before any input is read.
    pub(crate) fn parse(&self) -> Result<ParsedClauses> {
        let list = |text: &Option<String>, setting| {
            text.as_ref().map(|it| parse::list(it, setting)).transpose()
        };
        Ok(ParsedClauses {
            select: list(&self.select, Setting::Select)?,
            condition: self
                .condition
                .as_ref()
                .map(|it| parse::condition(it, Setting::Where))
                .transpose()?,
            group_by: list(&self.group_by, Setting::GroupBy)?,
        })
    }
}

impl ParsedClauses {
    /// Whether the result has other columns than its input.
    pub fn has_columns(&self) -> bool {
        self.select.is_some() || self.group_by.is_some()
    }

    pub fn is_empty(&self) -> bool {
        !self.has_columns() && self.condition.is_none()
    }

    pub fn is_grouped(&self) -> bool {
        let has_aggregate =
            |it: &Item| matches!(it, Item::Expression { syntax, .. } if syntax.has_aggregate());
        self.group_by.is_some() || self.select.iter().flatten().any(has_aggregate)
    }
}
