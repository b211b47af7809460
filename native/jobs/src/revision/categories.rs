//! Finds the categories that only the marked rows have.

use gridwright_runtime::error::Result;
use gridwright_tables::erased_categories::Categories;
use gridwright_tables::rows::schema::TableSchema;
use serde::{Deserialize, Serialize};

use super::marks::MarkedFile;
use crate::steps::step::{Context, Step};
use crate::steps::workers::Workers;

/// `table` is what `only_categories` gave.
pub(super) fn vanishing_categories(
    table: TableSchema,
    files: &[MarkedFile],
    workers: &Workers,
) -> Result<Categories> {
    /// Other rows mostly have them too, and then a few files show that.
    const GROWTH: usize = 16;
    let marked = Vec::from_iter(files.iter().filter(|it| it.marks.is_some()).cloned());
    let (mut step, mut found) = (FindCategories { table, candidates: None }, Categories::default());
    workers.run(&step, &marked)?.into_iter().for_each(|it| found.add_all(it));
    let (mut unread, mut count) = (files, workers.threads());
    while !found.is_empty() && !unread.is_empty() {
        let some;
        (some, unread) = unread.split_at(count.min(unread.len()));
        step.candidates = Some(found.clone());
        workers.run(&step, some)?.iter().for_each(|it| found.keep_only(it));
        count *= GROWTH;
    }
    Ok(found)
}

/// Gives the categories of a file's marked rows, or else those of the candidates that its other rows lack.
#[derive(Serialize, Deserialize)]
pub(crate) struct FindCategories {
    table: TableSchema,
    candidates: Option<Categories>,
}

impl Step for FindCategories {
    const NAME: &str = "find unused categories";
    type Item = MarkedFile;
    type Outcome = Categories;

    fn run(&self, marked: &MarkedFile, context: &Context) -> Result<Categories> {
        let (marks, table) = (marked.load_marks(context)?, &self.table);
        let mut found = self.candidates.clone().unwrap_or_default();
        marked.file.read(context.store, &table.clone().into(), context.progress, |stored| {
            match self.candidates {
                None => found.add_rows(table, stored, |it| marks.has(it)),
                Some(_) => found.remove_rows(table, stored, |it| !marks.has(it)),
            }
        })?;
        Ok(found)
    }
}
