//! A condition on the values of one input, which its sources apply before they look at geometries.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::message::Message;
use gridwright_sql::bounds::ColumnBounds;
use gridwright_sql::evaluate::{Failure, Rows};
use gridwright_sql::expression::Expression;
use gridwright_text::layout::Layout;
use gridwright_text::line_filter::LineTest;
use serde::{Deserialize, Serialize};

use crate::results::decoder::Decoder;
use crate::results::projection::{Projection, TextValues};
use crate::rows::schema::TableSchema;
use crate::schema::Schema;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RowFilter {
    /// It has at least the columns that are tested.
    schema: Schema,
    /// Of those columns.
    projection: Projection,
    condition: Expression,
    /// If a row that passes is an error, what is wrong with it.
    #[serde(skip)]
    refusal: Option<String>,
}

impl RowFilter {
    /// The condition's columns are numbered as in `table`, which has all those of the input.
    pub fn new(schema: &Schema, table: &TableSchema, condition: Expression) -> Self {
        let mut projection = Projection::new(schema, table.clone(), TextValues::Verbatim);
        projection.is_of_filter = true;
        let condition = condition.renumbered(&mut |column| projection.take(column));
        Self { schema: schema.clone(), projection, condition, refusal: None }
    }

    /// A source then fails at the first row that passes, and so tells where that is.
    pub fn refusing(self, problem: String) -> Self {
        Self { refusal: Some(problem), ..self }
    }

    /// The second is numbered as for `new`, and is tested only where this one is not false.
    pub fn and(mut self, second: Expression) -> Self {
        let second = second.renumbered(&mut |column| self.projection.take(column));
        Self { condition: self.condition.and(second), ..self }
    }

    /// For a table: each column that is tested, with its place there. A geometry that is made has none.
    pub(crate) fn table_columns(&self) -> impl Iterator<Item = Option<(&TableSchema, usize)>> {
        self.projection.columns.iter().map(|&column| {
            let table = self.schema.as_table().ok()?;
            Some((table, table.fields().find(self.projection.table.fields()[column].name())?.0))
        })
    }

    /// Which rows pass, given the columns that are tested.
    pub(crate) fn holds(
        &self,
        columns: &[ArrayRef],
        count: usize,
    ) -> Result<BooleanBuffer, Failure> {
        let passed = self.condition.holds(Rows { columns, count })?;
        match self.refusal.as_ref().and_then(|it| Some((passed.set_indices().next()?, it.clone())))
        {
            Some((row, problem)) => Err(Failure { row, problem, probe: None }),
            None => Ok(passed),
        }
    }

    /// False only if no row passes whose tested columns are within these bounds.
    pub(crate) fn may_hold(&self, bounds: &[ColumnBounds]) -> bool {
        self.condition.may_hold(bounds)
    }

    /// `None` for a table, whose only lines are the malformed records in its `_skipped`.
    pub fn for_lines(self: &Arc<Self>) -> Option<Box<dyn LineTest>> {
        Some(Box::new(LinesTest {
            layout: self.schema.as_text().ok()?.clone(),
            filter: self.clone(),
        }))
    }
}

struct LinesTest {
    layout: Layout,
    filter: Arc<RowFilter>,
}

impl LineTest for LinesTest {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn test(&self, lines: &[&[u8]]) -> Result<Vec<bool>, (usize, Message)> {
        if lines.is_empty() {
            return Ok(Vec::new());
        }
        let RowFilter { schema, projection, .. } = &*self.filter;
        let decode = |lines: &[&[u8]]| Decoder::new("", schema, projection)?.parse(lines);
        let columns = decode(lines).map_err(|error| {
            let culprit =
                (0..lines.len()).find_map(|at| Some((at, decode(&lines[at..=at]).err()?)));
            match culprit.unwrap_or((0, error)) {
                (at, Error::Input { problem, .. }) => (at, problem),
                (at, other) => (at, other.message()),
            }
        })?;
        let typed = projection
            .columns
            .iter()
            .zip(&columns)
            .map(|(&column, values)| projection.typed(column, values));
        let passed =
            typed.collect::<Result<Vec<_>, _>>().and_then(|it| self.filter.holds(&it, lines.len()));
        Ok(passed.map_err(|it| (it.row, it.remedied()))?.iter().collect())
    }
}
