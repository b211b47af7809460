//! From the columns that a build has selected to the records of its index.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_schema::ArrowError;
use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::rect::Rect;
use gridwright_partition::router::BATCH_SIZE;
use gridwright_records::batch::{BatchBuffer, BatchSink, SetAside, Span};
use gridwright_records::source::RecordForm;
use gridwright_runtime::error::{Error, Result, excerpt};
use gridwright_runtime::message;
use gridwright_runtime::remedy::remedy_for;
use gridwright_text::parser::Parser;

use super::columns::ValueCodec;
use super::record::{RowRecord, malformed_row};
use super::result_schema::ResultSchema;
use super::schema::{GeometrySource, TableSchema};
use super::to_text::RowPrinter;
use crate::types::carried::plain_type;
use crate::types::convert::converted;
use crate::types::value_types::type_name;

impl TableSchema {
    /// A result as a table, with its geometry in `source` and its CRS from `input`.
    pub fn of_result(result: &ResultSchema, source: GeometrySource, input: &Self) -> Self {
        let described = result.fields().zip(&result.geometries).enumerate();
        let further = described.filter(|(at, _)| source != GeometrySource::Encoded(*at));
        Self {
            arrow: result.arrow.clone(),
            primary: input.primary.clone(),
            further: further
                .filter_map(|(_, (field, it))| Some((field.name().clone(), it.clone()?)))
                .collect(),
            ..Self::new(Vec::new(), source, input.primary.crs.clone())
        }
    }

    pub fn with_type(self, column: usize, data_type: &arrow_schema::DataType) -> Self {
        let mut fields = self.own_fields();
        fields[column].set_data_type(data_type.clone());
        self.with_fields(fields)
    }
}

/// A malformed record that has other columns than its index, in a form that nothing takes for a row.
pub fn as_skipped(cause: Option<String>, record: &[u8]) -> Vec<u8> {
    let text =
        str::from_utf8(record).map_or_else(|_| record.escape_ascii().to_string(), String::from);
    let escaped = |it: char| match it {
        ',' | '"' | '\\' | ..' ' => format!("\\u{:04x}", it as u32),
        _ => it.into(),
    };
    let cause =
        cause.unwrap_or_else(|| Malformed::OutsideValid.to_string()).replace([',', '"'], "");
    malformed_row(cause, format!("\"{}\"", String::from_iter(text.chars().map(escaped))).as_bytes())
}

pub struct SelectedRecords {
    table: Arc<TableSchema>,
    form: RecordForm,
    /// `None` for lines.
    codec: Option<ValueCodec>,
    /// For lines with coordinates: rounding must not part a box from its digits.
    parser: Option<Parser>,
    buffer: Box<BatchBuffer>,
}

impl SelectedRecords {
    pub fn new(table: Arc<TableSchema>, form: RecordForm) -> Result<Self> {
        let codec = (form == RecordForm::Row).then(|| ValueCodec::new(&table)).transpose();
        Ok(Self {
            codec: codec.map_err(|cause| {
                Error::usage(format!("a column's type is not supported: {cause}"))
            })?,
            parser: table.encoded_column().is_none().then(|| Parser::new(&table.as_layout())),
            table,
            form,
            buffer: BatchBuffer::new(),
        })
    }

    /// For rows of the input called `name`, with a column for each of the table's, and their boxes.
    pub fn write(
        &mut self,
        name: &str,
        columns: &[ArrayRef],
        boxes: &[Option<Rect>],
        sink: &mut dyn BatchSink,
    ) -> Result<()> {
        let failed = |cause: ArrowError| {
            Error::input(name, format!("its rows cannot be converted: {cause}"))
        };
        let in_table = |(column, field): (&ArrayRef, &arrow_schema::FieldRef)| {
            let wanted = plain_type(field.data_type());
            let refusal = || {
                Error::input(
                    name,
                    format!(
                        "the column {:?} is of the type {}, which cannot hold all its values",
                        field.name(),
                        type_name(&wanted)
                    ),
                )
            };
            converted(column, &wanted)
                .filter(|it| field.is_nullable() || it.null_count() == 0)
                .ok_or_else(refusal)
        };
        let columns =
            columns.iter().zip(self.table.fields()).map(in_table).collect::<Result<Vec<_>>>()?;
        let (printed, wkb) = (
            ResultSchema::from(&*self.table),
            self.table.encoded_column().and_then(|at| columns[at].as_binary_opt::<i32>()),
        );
        let values = self
            .codec
            .as_ref()
            .map(|it| it.encode(&columns))
            .transpose()
            .map_err(failed)?
            .flatten();
        let mut printer = self
            .codec
            .is_none()
            .then(|| RowPrinter::new(&printed, &columns))
            .transpose()
            .map_err(failed)?;
        let (mut bytes, mut count) = (Vec::new(), 0);
        for (row, &own_box) in boxes.iter().enumerate() {
            let start = bytes.len();
            match &mut printer {
                Some(printer) => printer.write_csv(row, &mut bytes).map_err(failed)?,
                None => {
                    let wkb = wkb.filter(|it| it.is_valid(row)).map(|it| it.value(row));
                    RowRecord { wkb, values: values.as_ref().map_or(&[], |it| it.row(row).data()) }
                        .write(&mut bytes)
                }
            }
            let record = &bytes[start..];
            let refusal = |cause| {
                Error::input(
                    name,
                    message![format!("{cause}, in {:?}. ", excerpt(record)), remedy_for(cause)],
                )
            };
            match self.box_of(record, own_box).map_err(refusal)? {
                None => sink.set_aside(record, SetAside::NoGeometry)?,
                Some(bounds) => {
                    (self.buffer.boxes[count], self.buffer.spans[count]) =
                        (bounds, Span { start, length: record.len() });
                    count += 1;
                }
            }
            if count == BATCH_SIZE || row + 1 == boxes.len() {
                sink.take(self.buffer.batch(std::mem::take(&mut count), &bytes, 0))?;
                bytes.clear();
            }
        }
        Ok(())
    }

    fn box_of(&self, record: &[u8], own: Option<Rect>) -> Result<Option<Rect>, Malformed> {
        match self.form {
            RecordForm::Row => Ok(own),
            RecordForm::Line if record.contains(&b'\n') => Err(Malformed::ValueWithLineBreak),
            _ if self.table.primary.is_spherical
                && own.is_some_and(|it| it.as_point().is_none()) =>
            {
                Err(Malformed::SphericalEdges)
            }
            _ => self.parser.as_ref().map_or(Ok(own), |it| it.bounds(record)),
        }
    }
}
