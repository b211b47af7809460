//! Reprojects the matches of a query that gives lines of text.

use gridwright_crs::reprojection::Reprojection;
use gridwright_crs::transformer::Transformer;
use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::rect::Rect;
use gridwright_runtime::error::Result;
use gridwright_tables::rows::schema::GeometryColumn;
use gridwright_text::layout::Layout;
use gridwright_text::parser::Parser;
use gridwright_text::reprojected_line::LineReprojector;
use serde::{Deserialize, Serialize};

use super::filter::Search;
use super::searched::Searched;

#[derive(Serialize, Deserialize)]
pub(crate) struct LineReprojection {
    layout: Layout,
    pub reprojection: Reprojection,
}

impl LineReprojection {
    /// `None` if the lines stay as they are.
    pub fn of(searched: Searched, search: &Search) -> Result<Option<Self>> {
        let Some(to) = &search.target.crs else { return Ok(None) };
        let schema = searched.schema()?;
        let column =
            schema.as_table().map_or_else(|_| GeometryColumn::default(), |it| it.primary.clone());
        let column = GeometryColumn { crs: searched.crs()?, ..column };
        let moved = column.reprojected(searched.name(), to, search.target.allows_ballpark)?;
        Ok(moved.map(|(reprojection, _)| Self { layout: schema.as_layout(), reprojection }))
    }

    pub fn start(&self) -> Result<Rewriter> {
        let lines = LineReprojector::new(&self.layout, Transformer::new(&self.reprojection)?);
        Ok(Rewriter { parser: Parser::new(&self.layout), lines, new_line: Vec::new() })
    }
}

pub(crate) struct Rewriter {
    parser: Parser,
    lines: LineReprojector,
    new_line: Vec<u8>,
}

impl Rewriter {
    /// A line without a geometry stays as it is. A failure comes with the line's own box.
    pub fn rewrite<'a>(&'a mut self, line: &'a [u8]) -> Result<&'a [u8], (Rect, Malformed)> {
        let Some(bounds) = self.parser.bounds(line).map_err(|it| (Rect::FINITE, it))? else {
            return Ok(line);
        };
        self.new_line.clear();
        self.lines.write(line, &bounds, &mut self.new_line).map_err(|it| (bounds, it))?;
        Ok(&self.new_line)
    }
}
