//! The records that are nearest to one point.

use gridwright_catalog::split::Split;
use gridwright_geometry::distance::Metric;
use gridwright_geometry::rect::Rect;
use gridwright_records::batch::{Batch, BatchSink, SetAside};
use gridwright_records::source::RecordForm;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::parallel;
use gridwright_tables::results::decoder::Decoder;
use gridwright_tables::results::projection::{Projection, TextValues};
use gridwright_tables::results::records::Records;
use gridwright_tables::rows::to_text::RowPrinter;
use gridwright_tables::schema::Schema;
use gridwright_text::layout::Line;
use std::sync::Arc;

use super::reading::{Geometries, Reading};
use super::searched::Searched;
use crate::nearest::{Neighbours, Seeker, seek_nearest, tie_breaker};

#[derive(Clone, Copy)]
pub(crate) struct NearestQuery<'a> {
    pub searched: Searched<'a>,
    pub reading: &'a Arc<Reading>,
    pub metric: Metric,
    pub point: [f64; 2],
    pub count: usize,
    pub threads: usize,
}

impl NearestQuery<'_> {
    /// Nearest first. A table's rows are ranked by all their values, in whatever form they are wanted.
    pub fn run(self) -> Result<Vec<Line>> {
        let Some(schema @ Schema::Table(table)) =
            self.reading.schema.as_ref().filter(|_| self.reading.form == RecordForm::Csv)
        else {
            return self.find();
        };
        let mut rows = Records::default();
        let reading = &Arc::new(Reading { form: RecordForm::Row, ..Reading::clone(self.reading) });
        NearestQuery { reading, ..self }.find()?.iter().for_each(|row| rows.push(&row.0, true));
        let mut projection = Projection::new(schema, table.as_stored(), TextValues::Verbatim);
        (projection.columns, projection.has_whole_rows) =
            (projection.usual_columns().collect(), true);
        let (name, printed) = (self.searched.name(), projection.result_schema());
        let columns = Decoder::new(name, schema, &projection)?.decode_all(&rows)?;
        let print = || {
            let (mut printer, mut lines) =
                (RowPrinter::new(&printed, &columns)?, vec![Line(Vec::new()); rows.len()]);
            (0..)
                .zip(&mut lines)
                .try_for_each(|(row, line)| printer.write_csv(row, &mut line.0))
                .map(|()| lines)
        };
        print().map_err(|cause| Error::input(name, cause))
    }

    fn find(self) -> Result<Vec<Line>> {
        let (mut seeker, mut records) = ((self, Neighbours::new(self.count)), Vec::new());
        match self.searched {
            Searched::Index(index) => seek_nearest(
                index,
                &self.reading.matching,
                self.metric,
                &Rect::at(self.point),
                self.count,
                &mut seeker,
            )?,
            Searched::Input(_, input) => {
                input.splits.iter().try_for_each(|split| seeker.read(split))?
            }
        }
        seeker.1.drain(|_, record| records.push(record));
        Ok(records)
    }
}

impl Seeker for (NearestQuery<'_>, Neighbours<Line>) {
    fn reach(&self) -> f64 {
        self.1.reach()
    }

    fn gap_to(&self, bounds: &Rect) -> Option<f64> {
        Some(self.0.metric.gap(&Rect::at(self.0.point), bounds)).filter(|&gap| gap <= self.reach())
    }

    fn read(&mut self, split: &Split) -> Result<()> {
        let (query, reach) = (self.0, self.reach());
        let parts = Split::divide(std::slice::from_ref(split), Split::SIZE_FOR_THREADS);
        let start = || Neighbours::new(query.count);
        let found = parallel::fold(query.threads, parts.len(), start, |found, part| {
            let (mut source, geometries) =
                query.reading.open(query.searched.store(), &parts[part])?;
            let mut sink = Offers { query, reach, geometries, found };
            while source.read(&mut sink)?.is_some() {}
            Ok(())
        })?;
        found.into_iter().for_each(|found| self.1.absorb(found));
        Ok(())
    }
}

struct Offers<'a> {
    query: NearestQuery<'a>,
    /// That of the earlier files.
    reach: f64,
    geometries: Geometries,
    found: &'a mut Neighbours<Line>,
}

impl BatchSink for Offers<'_> {
    fn take(&mut self, batch: Batch) -> Result<()> {
        let NearestQuery { metric, point, .. } = self.query;
        for (bounds, record) in batch.records() {
            let Some(bounds) = &self.geometries.place(bounds, record)? else { continue };
            let reach = self.reach.min(self.found.reach());
            if let Some(distance) =
                self.geometries.distance(bounds, record, metric, point, reach)?
            {
                self.found.offer(distance, tie_breaker(record), || Line(record.into()));
            }
        }
        Ok(())
    }

    fn set_aside(&mut self, record: &[u8], _: SetAside) -> Result<()> {
        self.geometries.check_may_be_unplaced(record)
    }
}
