//! One task of a query: it reads a split, and tests the records whose boxes are not enough.

use std::sync::Arc;

use arrow_array::ArrayRef;
use gridwright_catalog::split::Split;
use gridwright_geometry::distance::Metric;
use gridwright_geometry::rect::Rect;
use gridwright_records::batch::{Batch, BatchSink, SetAside};
use gridwright_records::source::Source;
use gridwright_runtime::byte_list::ByteList;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::message;
use gridwright_runtime::remedy::remedy_for;
use gridwright_storage::store::Store;
use gridwright_tables::results::records::Records;
use gridwright_text::layout::Line;
use serde::{Deserialize, Serialize};

use super::lines::{LineReprojection, Rewriter};
use super::reading::{Geometries, Reading};
use super::target::Target;

/// What a record must pass.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum RecordTest {
    None,
    /// None, and the records with no geometry are wanted too.
    EvenUnplaced,
    Windows(Vec<Rect>),
    Intersects(Arc<Target>),
    Within(Metric, [f64; 2], f64),
}

/// One task's part of a query.
#[derive(Clone, Serialize, Deserialize)]
pub struct ScanTask {
    pub(crate) work: Work,
    pub(crate) lines: Option<Arc<LineReprojection>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Work {
    Read(Box<Split>, Arc<Reading>, RecordTest),
    /// The nearest records, which had to be found while planning.
    Give(Vec<Line>),
}

impl ScanTask {
    pub(crate) fn new(work: Work) -> Self {
        Self { work, lines: None }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a scan has only plain fields")
    }

    pub fn from_json(text: &str) -> Result<Self> {
        serde_json::from_str(text).map_err(|cause| Error::damaged("a query's split", cause))
    }

    pub fn splits(&self) -> &[Split] {
        if let Work::Read(split, ..) = &self.work { std::slice::from_ref(split) } else { &[] }
    }

    /// The same work on another split.
    pub(crate) fn on(&self, split: &Split) -> Self {
        let mut task = self.clone();
        if let Work::Read(own, ..) = &mut task.work {
            **own = split.clone();
        }
        task
    }

    /// Changes how the tasks of one query read, and what they test.
    pub(crate) fn changed(
        tasks: &[Self],
        change: impl FnOnce(&mut Reading, &mut RecordTest),
    ) -> Vec<Self> {
        let Some(Self { work: Work::Read(split, reading, test), lines }) = tasks.first().cloned()
        else {
            return tasks.into();
        };
        let (mut reading, mut test) = (Reading::clone(&reading), test);
        change(&mut reading, &mut test);
        let pattern = Self { work: Work::Read(split, reading.into(), test), lines };
        tasks.iter().flat_map(Self::splits).map(|split| pattern.on(split)).collect()
    }

    pub fn start(&self, store: &Store) -> Result<Scanner> {
        let running = match &self.work {
            Work::Give(records) => Running::Giving(records.clone()),
            Work::Read(split, reading, test) => {
                let (source, geometries) = reading.open(store, split)?;
                Running::Reading(source, Selection { geometries, test: test.clone() }.into())
            }
        };
        let lines =
            self.lines.clone().map(|it| it.start().map(|rewriter| (it, rewriter))).transpose()?;
        Ok(Scanner { running, lines })
    }
}

/// Takes lines, each with its end.
pub type PrintLines<'a> = &'a (dyn Fn(&ByteList) -> Result<()> + Sync);

/// Reads a scan's matches.
pub struct Scanner {
    running: Running,
    lines: Option<(Arc<LineReprojection>, Rewriter)>,
}

enum Running {
    Reading(Box<dyn Source>, Box<Selection>),
    Giving(Vec<Line>),
}

impl Running {
    fn read_into(&mut self, receiver: &mut impl Receiver) -> Result<bool> {
        match self {
            Self::Reading(source, selection) => {
                Ok(source.read(&mut Matches { selection, receiver })?.is_some())
            }
            Self::Giving(records) => {
                records.iter().for_each(|record| receiver.take(&record.0));
                Ok(!std::mem::take(records).is_empty())
            }
        }
    }
}

impl Scanner {
    /// Gives some more matches to `each`; false at the end. There may be none, so that a task can
    /// show that it is alive.
    pub fn read(&mut self, mut each: impl FnMut(&[u8])) -> Result<bool> {
        let Some((lines, rewriter)) = &mut self.lines else {
            return self.read_into(&mut EachMatch(each));
        };
        let mut failures = Vec::new();
        let rewrite =
            |line: &[u8]| rewriter.rewrite(line).map_or_else(|it| failures.push(it), &mut each);
        let has_more = self.running.read_into(&mut EachMatch(rewrite))?;
        for (bounds, cause) in failures {
            match &mut self.running {
                Running::Reading(_, selection) => {
                    selection.geometries.leave_out(&lines.reprojection, &bounds, cause)?
                }
                Running::Giving(_) => {
                    return Err(Error::input(
                        &format!("the record at {bounds}"),
                        message![cause, ". ", remedy_for(cause)],
                    ));
                }
            }
        }
        Ok(has_more)
    }

    /// Like `read`, with `lines` for a buffer.
    pub(crate) fn print_lines(&mut self, lines: &mut ByteList, print: PrintLines) -> Result<bool> {
        lines.clear();
        let has_more = self.read(|record| {
            lines.push_with(|out| {
                out.extend_from_slice(record);
                out.push(b'\n');
            })
        })?;
        if lines.is_empty() { Ok(has_more) } else { print(lines).map(|()| has_more) }
    }

    pub(crate) fn read_into(&mut self, receiver: &mut impl Receiver) -> Result<bool> {
        self.running.read_into(receiver)
    }

    /// How many records it has left out.
    pub fn malformed(&self) -> u64 {
        if let Running::Reading(_, selection) = &self.running {
            selection.geometries.malformed
        } else {
            0
        }
    }

    /// About what share of the split has been read.
    pub fn progress(&self) -> f32 {
        if let Running::Reading(source, _) = &self.running { source.progress() } else { 1.0 }
    }
}

pub(crate) struct Selection {
    pub geometries: Geometries,
    pub test: RecordTest,
}

impl Selection {
    #[inline]
    pub fn passes(&mut self, bounds: &Rect, record: &[u8]) -> Result<bool> {
        let geometries = &mut self.geometries;
        Ok(match &self.test {
            RecordTest::None | RecordTest::EvenUnplaced => true,
            RecordTest::Windows(windows) => {
                for window in windows {
                    if geometries.meets_window(bounds, record, window)? {
                        return Ok(true);
                    }
                }
                false
            }
            RecordTest::Intersects(target) => {
                let Some(bounds) = &geometries.place(bounds, record)? else { return Ok(false) };
                let target = target.load(&geometries.store)?;
                target.tree.any(bounds, |_| true) && {
                    let own = geometries.of(record, bounds)?;
                    target
                        .tree
                        .any(bounds, |at| own.intersects(&target.geometries.get(at as usize)))
                }
            }
            &RecordTest::Within(metric, point, limit) => {
                let Some(bounds) = &geometries.place(bounds, record)? else { return Ok(false) };
                geometries.distance(bounds, record, metric, point, limit)?.is_some()
            }
        })
    }
}

/// Takes the matches.
pub(crate) trait Receiver {
    fn take(&mut self, record: &[u8]);

    fn begin_columns(&mut self, _columns: &[ArrayRef]) {}
}

struct EachMatch<F>(F);

impl<F: FnMut(&[u8])> Receiver for EachMatch<F> {
    #[inline]
    fn take(&mut self, record: &[u8]) {
        self.0(record);
    }
}

impl Receiver for Records {
    #[inline]
    fn take(&mut self, record: &[u8]) {
        self.push(record, !self.has_columns());
    }

    fn begin_columns(&mut self, columns: &[ArrayRef]) {
        Records::begin_columns(self, columns);
    }
}

struct Matches<'a, R> {
    selection: &'a mut Selection,
    receiver: &'a mut R,
}

impl<R: Receiver> BatchSink for Matches<'_, R> {
    fn begin_columns(&mut self, columns: &[ArrayRef]) {
        self.receiver.begin_columns(columns);
    }

    fn take(&mut self, batch: Batch) -> Result<()> {
        for (bounds, record) in batch.records() {
            if self.selection.passes(bounds, record)? {
                self.receiver.take(record);
            }
        }
        Ok(())
    }

    fn set_aside(&mut self, record: &[u8], reason: SetAside) -> Result<()> {
        self.selection.geometries.note_set_aside(reason);
        if !matches!(self.selection.test, RecordTest::EvenUnplaced) {
            return self.selection.geometries.check_may_be_unplaced(record);
        }
        if reason == SetAside::NoGeometry {
            self.receiver.take(record);
        }
        Ok(())
    }
}
