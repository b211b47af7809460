//! The boxes of the records that a writer is given, and the layout that lets readers find them again.

use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::rect::Rect;
use gridwright_records::dialect::Quoting;
use gridwright_records::policy::{Placement, RecordPolicy};
use gridwright_runtime::error::{Error, Place, Result, excerpt};

use crate::column_options::ColumnOptions;
use crate::layout::Layout;
use crate::layout::columns::Columns;
use crate::parser::Parser;
use crate::shape::Shape;
use crate::sniff::detect::detect_without_header;
use crate::sniff::head::Head;

const RECORDS_TO_DECIDE: usize = 200;

enum ColumnState {
    Undecided,
    Known(Box<Layout>, Parser),
    /// The caller knows the boxes, but they cannot be read back from the text.
    Opaque,
}

pub struct WrittenBoxes {
    columns: ColumnState,
    options: ColumnOptions,
    policy: RecordPolicy,
    needs_parser: bool,
    count: u64,
}

fn known(layout: Layout) -> ColumnState {
    let parser = Parser::new(&layout).strict_if(true);
    ColumnState::Known(layout.into(), parser)
}

/// SpatialHadoop's `Point` ends one double above its coordinates; a caller's own may too.
fn agree(parsed: Option<Rect>, given: Rect) -> bool {
    parsed.is_some_and(|parsed| {
        let is_near =
            |parsed: f64, given: f64| (parsed..=parsed.next_up().next_up()).contains(&given);
        (parsed.x1, parsed.y1) == (given.x1, given.y1)
            && is_near(parsed.x2, given.x2)
            && is_near(parsed.y2, given.y2)
    })
}

impl WrittenBoxes {
    /// With `needs_parser`, every box must be readable from its record's text.
    pub fn new(
        layout: Option<&Layout>,
        options: ColumnOptions,
        policy: RecordPolicy,
        needs_parser: bool,
    ) -> Self {
        let columns = layout.cloned().map_or(ColumnState::Undecided, known);
        Self { columns, options, policy, needs_parser, count: 0 }
    }

    pub fn layout(&self) -> Option<&Layout> {
        let ColumnState::Known(layout, _) = &self.columns else { return None };
        Some(layout)
    }

    pub fn decide<'a>(&mut self, shapes: impl Iterator<Item = Shape<'a>>) -> Result<()> {
        if !matches!(self.columns, ColumnState::Undecided) {
            return Ok(());
        }
        let shapes: Vec<Shape> = shapes.take(RECORDS_TO_DECIDE).collect();
        let Some(first) = shapes.first() else { return Ok(()) };
        let is_json =
            self.options.allows_json() && first.line().trim_ascii_start().starts_with(b"{");
        let head = Head {
            path: "the records written",
            lines: shapes.iter().map(|shape| shape.line()).collect(),
            is_json,
            quoting: Quoting { spans_lines: false, ..self.options.usual_quoting() },
        };
        let detected = detect_without_header(&head, &self.options);
        let Some(given) = first.bounds else {
            self.columns = known(detected?);
            return Ok(());
        };
        // A known box settles what the text alone leaves ambiguous.
        let usual = [Columns::Point([0, 1]), Columns::Box([0, 1, 2, 3])]
            .map(|columns| Layout::new(columns, b','));
        let fits = |layout: &Layout| {
            let parser = Parser::new(layout);
            shapes.iter().all(|it| {
                it.bounds.is_none_or(|given| agree(parser.bounds(it.line()).ok().flatten(), given))
            })
        };
        let is_flat_box =
            given.width() == 0.0 && first.line().split(|&byte| byte == b',').count() == 4;
        let mut candidates: Vec<Layout> = detected.into_iter().chain(usual).collect();
        if is_flat_box && self.options == ColumnOptions::default() {
            candidates.reverse();
        }
        self.columns = candidates.into_iter().find(fits).map_or(ColumnState::Opaque, known);
        Ok(())
    }

    #[inline(always)]
    pub fn of(&mut self, shape: &Shape) -> Result<Placement> {
        self.count += 1;
        if let ColumnState::Known(_, parser) = &self.columns
            && shape.length <= self.policy.max_record
            && let Some(parsed) = parser.bounds_if_bare(shape.source, shape.length)
            && shape.bounds.is_none_or(|given| given == parsed)
        {
            return Ok(Placement::At(parsed));
        }
        self.of_any(*shape)
    }

    #[inline(never)]
    fn of_any(&mut self, shape: Shape) -> Result<Placement> {
        let place = Place::Written(self.count);
        if memchr::memchr(b'\n', shape.line()).is_some() {
            return Err(Error::record(place, Malformed::LineBreak, shape.line()));
        }
        if matches!(self.columns, ColumnState::Undecided) {
            self.decide(std::iter::once(shape))?;
        }
        let parsed = match (&self.columns, shape.bounds) {
            _ if shape.line().len() > self.policy.max_record => {
                Err(Malformed::TooLong(self.policy.max_record))
            }
            (_, Some(given)) if given.x1 > given.x2 || given.y1 > given.y2 => {
                Err(Malformed::ReversedBox)
            }
            (_, Some(given)) if !given.is_usable() => Err(Malformed::Number),
            (ColumnState::Known(_, parser), None) => parser.bounds(shape.line()),
            (ColumnState::Known(_, parser), Some(given)) => match parser.bounds(shape.line()) {
                Ok(parsed) if agree(parsed, given) => Ok(parsed),
                _ => return self.opaque(shape),
            },
            _ => return self.opaque(shape),
        };
        self.policy.admit(parsed).map_err(|cause| Error::record(place, cause, shape.line()))
    }

    /// A reader that trusted the layout would misplace this record, so the index gets none.
    #[cold]
    fn opaque(&mut self, shape: Shape) -> Result<Placement> {
        self.columns = ColumnState::Opaque;
        if let Some(given) = shape.bounds.filter(|_| !self.needs_parser) {
            return Ok(Placement::At(given));
        }
        Err(Error::usage(format!(
            "{}: the box cannot be read from the text of every record, as {:?} or an R-tree needs; \
             name the columns, and write one kind of shape",
            Place::Written(self.count),
            excerpt(shape.line())
        )))
    }
}
