//! The attributes in a `.dbf`: dBASE's rows of fixed width.

use std::borrow::Cow;
use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, Date32Array, Decimal128Array, Float64Array, Int64Array, StringArray,
};
use arrow_schema::{DECIMAL128_MAX_PRECISION, DataType, Field};
use gridwright_geometry::malformed::Malformed;
use gridwright_records::codec::damage::invalid;
use gridwright_records::unreadable::read_error;
use gridwright_runtime::error::{Error, Place, Result, excerpt};
use gridwright_runtime::message;
use gridwright_runtime::setting::Setting;
use gridwright_runtime::units::KIB;
use gridwright_text::encoding::TextEncoding;
use gridwright_text::typed_text;

use super::code_page;
use super::parts::Part;
use crate::rows::schema::free_name;
use crate::types::carried::is_text;

const DESCRIPTOR: usize = 32;
const LONGEST_NAME: usize = 10;
const END_OF_FIELDS: u8 = 0x0d;
const DELETED: u8 = b'*';

pub(crate) enum Row {
    Present,
    Deleted,
}

pub(crate) struct Dbf {
    file: BufReader<Box<dyn Part>>,
    name: String,
    encoding: TextEncoding,
    /// Whether the encoding is more than an assumption.
    is_declared: bool,
    /// With each one's bytes in a row.
    columns: Vec<(Field, Range<usize>)>,
    row_size: usize,
    rows: u32,
    rows_read: u32,
}

fn data_type(code: u8, width: usize, decimals: u8) -> Option<DataType> {
    /// Wider integers may not fit 64 bits.
    const WIDEST_INTEGER: usize = 18;
    Some(match code {
        b'C' => DataType::Utf8,
        b'N' if decimals == 0 && width <= WIDEST_INTEGER => DataType::Int64,
        b'N' if decimals == 0 => DataType::Decimal128(DECIMAL128_MAX_PRECISION, 0),
        b'N' | b'F' => DataType::Float64,
        b'L' => DataType::Boolean,
        b'D' => DataType::Date32,
        _ => return None,
    })
}

impl Dbf {
    /// The `chosen` encoding takes the place of that which the `.cpg` or the file declares.
    pub fn open(
        part: Box<dyn Part>,
        cpg: Option<&str>,
        chosen: Option<TextEncoding>,
        name: &str,
    ) -> Result<Self> {
        let (mut file, mut header) = (BufReader::with_capacity(256 * KIB, part), [0; DESCRIPTOR]);
        file.read_exact(&mut header).map_err(|it| read_error(name, it))?;
        let [_, _, _, _, r0, r1, r2, r3, h0, h1, s0, s1, .., language, _, _] = header;
        let mut descriptors =
            vec![0; usize::from(u16::from_le_bytes([h0, h1])).saturating_sub(DESCRIPTOR)];
        file.read_exact(&mut descriptors).map_err(|it| read_error(name, it))?;
        let declared = chosen.or_else(|| code_page::declared(cpg, language));
        let mut dbf = Self {
            file,
            name: name.into(),
            encoding: declared.unwrap_or(TextEncoding::utf8()),
            is_declared: declared.is_some(),
            columns: Vec::new(),
            row_size: u16::from_le_bytes([s0, s1]).into(),
            rows: u32::from_le_bytes([r0, r1, r2, r3]),
            rows_read: 0,
        };
        // A row starts with the mark of deletion.
        let mut start = 1;
        for descriptor in
            descriptors.chunks_exact(DESCRIPTOR).take_while(|it| it[0] != END_OF_FIELDS)
        {
            let label = descriptor[..11].split(|&byte| byte == 0).next().unwrap_or_default();
            let label = dbf.text(label, LONGEST_NAME).ok_or_else(|| {
                let problem = format!(
                    "the name {:?} is not in {}; name the file's own encoding with ",
                    excerpt(label),
                    dbf.encoding
                );
                Error::input(name, message![problem, Setting::Encoding])
            })?;
            let (code, width) = (descriptor[11], usize::from(descriptor[16]));
            let data_type = data_type(code, width, descriptor[17]).ok_or_else(|| {
                let code = char::from(code);
                Error::input(
                    name,
                    format!("the column {label:?} has the type {code:?}, which Shapefiles lack"),
                )
            })?;
            dbf.columns.push((
                Field::new(free_name(label.trim(), &dbf.fields()), data_type, true),
                start..start + width,
            ));
            start += width;
        }
        if start > dbf.row_size {
            return Err(read_error(
                name,
                invalid("the columns of its .dbf are wider than its rows"),
            ));
        }
        Ok(dbf)
    }

    pub fn fields(&self) -> Vec<Field> {
        self.columns.iter().map(|(field, _)| field.clone()).collect()
    }

    pub fn progress(&self) -> f32 {
        self.rows_read as f32 / self.rows.max(1) as f32
    }

    /// Adds the next row's bytes to `rows`, unless it is deleted.
    pub fn next_row(&mut self, rows: &mut Vec<u8>) -> io::Result<Option<Row>> {
        if self.rows_read == self.rows {
            return Ok(None);
        }
        let start = rows.len();
        rows.resize(start + self.row_size, 0);
        self.file.read_exact(&mut rows[start..])?;
        self.rows_read += 1;
        if rows[start] == DELETED {
            rows.truncate(start);
            return Ok(Some(Row::Deleted));
        }
        Ok(Some(Row::Present))
    }

    /// A writer cuts text that does not fit a field of this `width`, even within a character. Without a
    /// declaration, such an end is as likely a letter of another encoding.
    fn text<'a>(&self, bytes: &'a [u8], width: usize) -> Option<Cow<'a, str>> {
        let may_be_cut =
            |text: &Cow<str>| self.is_declared || bytes.len() >= width && !text.is_ascii();
        self.encoding.decode(bytes).or_else(|| self.encoding.decode_cut(bytes).filter(may_be_cut))
    }

    /// Reads all the rows, since a column that is declared to hold integers may have other numbers.
    pub fn settled_fields(mut self) -> Result<Vec<Field>> {
        let is_whole =
            |field: &Field| matches!(field.data_type(), DataType::Int64 | DataType::Decimal128(..));
        let mut open =
            Vec::from_iter((0..self.columns.len()).filter(|&at| is_whole(&self.columns[at].0)));
        let mut row = Vec::new();
        while !open.is_empty()
            && self.next_row(&mut row).map_err(|it| read_error(&self.name, it))?.is_some()
        {
            open.retain(|&at| {
                let (field, bytes) = &mut self.columns[at];
                let text = row.get(bytes.clone()).map_or(&[][..], |it| unpadded(it).trim_ascii());
                let is_float = typed_text::decimal(text, 0).is_none() && float(text).is_some();
                if is_float {
                    field.set_data_type(DataType::Float64);
                }
                !is_float
            });
            row.clear();
        }
        Ok(self.fields())
    }

    /// A column of rows that `next_row` gave, if it has one of that name. It comes as near to the
    /// `wanted` type as its text allows.
    pub fn column(
        &self,
        name: &str,
        wanted: &DataType,
        rows: &[u8],
        first_row: u64,
    ) -> Result<Option<ArrayRef>> {
        let Some((field, bytes)) = self.columns.iter().find(|it| it.0.name() == name) else {
            return Ok(None);
        };
        let values = Values { dbf: self, field, rows, bytes: bytes.clone(), first_row };
        Ok(Some(match field.data_type() {
            DataType::Utf8 => {
                Arc::new(values.parse::<_, StringArray>(b"", |it| self.text(it, bytes.len()))?)
            }
            _ if is_text(wanted) => Arc::new(
                values
                    .parse::<_, StringArray>(b"", |it| self.text(it.trim_ascii(), bytes.len()))?,
            ),
            DataType::Boolean => Arc::new(values.parse::<_, BooleanArray>(b"?", boolean)?),
            DataType::Date32 => Arc::new(values.parse::<_, Date32Array>(b"0 /", date)?),
            DataType::Float64 => Arc::new(values.parse::<_, Float64Array>(b"*", float)?),
            _ if wanted.is_floating() => {
                Arc::new(values.parse::<_, Float64Array>(b"*", exact_float)?)
            }
            DataType::Int64 => {
                Arc::new(values.parse::<_, Int64Array>(b"*", |it| integer(it)?.try_into().ok())?)
            }
            wide => Arc::new(
                values.parse::<_, Decimal128Array>(b"*", integer)?.with_data_type(wide.clone()),
            ),
        }))
    }
}

struct Values<'a> {
    dbf: &'a Dbf,
    field: &'a Field,
    rows: &'a [u8],
    bytes: Range<usize>,
    first_row: u64,
}

impl<'a> Values<'a> {
    /// A value is null if it is blank, or has only the bytes of `filler`.
    fn parse<T, A: FromIterator<Option<T>>>(
        &self,
        filler: &[u8],
        parse: impl Fn(&'a [u8]) -> Option<T>,
    ) -> Result<A> {
        let value = |(row, number): (&'a [u8], u64)| {
            let text = unpadded(&row[self.bytes.clone()]);
            if text.trim_ascii_start().iter().all(|byte| filler.contains(byte)) {
                return Ok(None);
            }
            parse(text).map(Some).ok_or_else(|| self.wrong_value(number, text))
        };
        self.rows.chunks_exact(self.dbf.row_size).zip(self.first_row + 1..).map(value).collect()
    }

    fn wrong_value(&self, row: u64, text: &[u8]) -> Error {
        let (place, column) = (Place::Row(self.dbf.name.clone(), row), self.field.name());
        if self.dbf.encoding.decode(text).is_none() {
            return Error::record(place, Malformed::Encoding, text);
        }
        let problem = format!(
            "the column {column:?} cannot hold {:?}. Correct it, or pass ",
            excerpt(text.trim_ascii())
        );
        Error::input(
            &place.to_string(),
            message![problem, Setting::Type.to(format!("{column}=string"))],
        )
    }
}

/// Writers in C end a value with a zero byte, and may leave anything after that.
fn unpadded(value: &[u8]) -> &[u8] {
    let value = &value[..memchr::memchr(0, value).unwrap_or(value.len())];
    &value[..value.iter().rposition(|&it| it != b' ').map_or(0, |at| at + 1)]
}

fn integer(text: &[u8]) -> Option<i128> {
    let text = text.trim_ascii();
    typed_text::integer(text).map(Into::into).or_else(|| typed_text::decimal(text, 0))
}

fn float(text: &[u8]) -> Option<f64> {
    typed_text::float(text.trim_ascii()).or_else(|| typed_text::non_finite(text.trim_ascii()))
}

/// `None` for an integer that a double would round.
fn exact_float(text: &[u8]) -> Option<f64> {
    float(text).filter(|&value| integer(text).is_none_or(|whole| value as i128 == whole))
}

fn boolean(text: &[u8]) -> Option<bool> {
    match text.trim_ascii() {
        [b'T' | b't' | b'Y' | b'y'] => Some(true),
        [b'F' | b'f' | b'N' | b'n'] => Some(false),
        _ => None,
    }
}

/// `YYYYMMDD`, or what GDAL takes beside it: `MM/DD/YYYY`.
fn date(text: &[u8]) -> Option<i32> {
    let digits = match *text.trim_ascii() {
        [m1, m2, b'/', d1, d2, b'/', y1, y2, y3, y4] => integer(&[y1, y2, y3, y4, m1, m2, d1, d2]),
        _ => integer(text),
    };
    let digits = u32::try_from(digits?).ok()?;
    typed_text::days(digits / 10_000, digits / 100 % 100, digits % 100)
}
