//! The attributes in a `.dbf`: dBASE's rows of fixed width.

use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, Date32Array, Decimal128Array, Float64Array, Int64Array, StringArray,
};
use arrow_schema::{DECIMAL128_MAX_PRECISION, DataType, Field};
use encoding_rs::Encoding;
use gridwright_records::codec::damage::invalid;
use gridwright_runtime::error::{Error, Result, excerpt};
use gridwright_runtime::units::KIB;

use super::parts::{Part, error};
use crate::rows::schema::free_name;
use crate::rows::typed_text;

pub(crate) const LONGEST_HEADER: u64 = u16::MAX as u64;
const DESCRIPTOR: usize = 32;
const END_OF_FIELDS: u8 = 0x0d;
const DELETED: u8 = b'*';

pub(crate) enum Row {
    Present,
    Deleted,
}

pub(crate) struct Dbf {
    file: BufReader<Box<dyn Part>>,
    name: String,
    encoding: &'static Encoding,
    /// With each one's bytes in a row.
    columns: Vec<(Field, Range<usize>)>,
    row_size: usize,
    rows: u32,
    rows_read: u32,
}

/// The encoding that a `.cpg` names, or else the header's language byte, or else UTF-8.
fn encoding(cpg: Option<&str>, language: u8) -> Option<&'static Encoding> {
    let by_language = match language {
        0x03 | 0x57..=0x59 => "1252",
        0x13 | 0x7b => "932",
        0x4d | 0x7a => "936",
        0x4e | 0x79 => "949",
        0x4f | 0x78 => "950",
        0x26 | 0x65 => "866",
        0xc8 => "1250",
        0xc9 => "1251",
        0xca => "1254",
        0xcb => "1253",
        _ => "65001",
    };
    let name = cpg.unwrap_or(by_language).to_ascii_lowercase();
    let number = name.trim_start_matches("ansi").trim_start_matches("cp").trim();
    let label = match (number, number.strip_prefix("8859")) {
        ("65001" | "utf 8", _) => "utf-8".into(),
        ("932", _) => "shift_jis".into(),
        ("936", _) => "gbk".into(),
        ("950", _) => "big5".into(),
        ("866", _) => "ibm866".into(),
        (_, Some(part)) => format!("iso-8859-{}", part.trim_start_matches(['-', '_'])),
        _ if number.parse::<u32>().is_ok() => format!("windows-{number}"),
        _ => name.clone(),
    };
    Encoding::for_label(label.as_bytes())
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
    pub fn open(part: Box<dyn Part>, cpg: Option<&str>, name: &str) -> Result<Self> {
        let (mut file, mut header) = (BufReader::with_capacity(256 * KIB, part), [0; DESCRIPTOR]);
        file.read_exact(&mut header).map_err(|it| error(name, it))?;
        let [_, _, _, _, r0, r1, r2, r3, h0, h1, s0, s1, .., language, _, _] = header;
        let mut descriptors =
            vec![0; usize::from(u16::from_le_bytes([h0, h1])).saturating_sub(DESCRIPTOR)];
        file.read_exact(&mut descriptors).map_err(|it| error(name, it))?;
        let unknown = || {
            Error::input(
                name,
                format!("its .cpg names the unknown encoding {:?}", cpg.unwrap_or_default()),
            )
        };
        let mut dbf = Self {
            file,
            name: name.into(),
            encoding: encoding(cpg, language).ok_or_else(unknown)?,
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
            let label = dbf.text(label).ok_or_else(|| dbf.wrong_value("a column's name", label))?;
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
            return Err(error(name, invalid("the columns of its .dbf are wider than its rows")));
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

    fn text(&self, bytes: &[u8]) -> Option<String> {
        self.encoding.decode_without_bom_handling_and_without_replacement(bytes).map(String::from)
    }

    fn wrong_value(&self, place: &str, value: &[u8]) -> Error {
        let remedy = format!(
            "correct it; if the text is not {}, name its encoding in a .cpg file",
            self.encoding.name()
        );
        Error::input(&self.name, format!("{place} cannot be {:?}; {remedy}", excerpt(value)))
    }

    /// The columns of rows that `next_row` gave.
    pub fn columns(&self, rows: &[u8], first_row: u64) -> Result<Vec<ArrayRef>> {
        let column = |(field, bytes): &(Field, Range<usize>)| -> Result<ArrayRef> {
            let values = Values { dbf: self, field, rows, bytes: bytes.clone(), first_row };
            Ok(match field.data_type() {
                DataType::Utf8 => {
                    Arc::new(values.parse::<_, StringArray>(b"", |it| self.text(it))?)
                }
                DataType::Int64 => Arc::new(values.parse::<_, Int64Array>(b"*", integer::<i64>)?),
                DataType::Float64 => Arc::new(
                    values
                        .parse::<_, Float64Array>(b"*", |it| typed_text::float(it.trim_ascii()))?,
                ),
                DataType::Boolean => Arc::new(values.parse::<_, BooleanArray>(b"?", boolean)?),
                DataType::Date32 => Arc::new(values.parse::<_, Date32Array>(b"0 ", date)?),
                wide => Arc::new(
                    values
                        .parse::<_, Decimal128Array>(b"*", integer::<i128>)?
                        .with_data_type(wide.clone()),
                ),
            })
        };
        self.columns.iter().map(column).collect()
    }
}

struct Values<'a> {
    dbf: &'a Dbf,
    field: &'a Field,
    rows: &'a [u8],
    bytes: Range<usize>,
    first_row: u64,
}

impl Values<'_> {
    /// A value is null if it is blank, or has only the bytes of `filler`.
    fn parse<T, A: FromIterator<Option<T>>>(
        &self,
        filler: &[u8],
        parse: impl Fn(&[u8]) -> Option<T>,
    ) -> Result<A> {
        let value = |(row, number): (&[u8], u64)| {
            let padded = &row[self.bytes.clone()];
            let text = &padded
                [..padded.iter().rposition(|it| !b" \0".contains(it)).map_or(0, |at| at + 1)];
            if text.trim_ascii_start().iter().all(|byte| filler.contains(byte)) {
                return Ok(None);
            }
            let place = || format!("in row {number}, {:?}", self.field.name());
            parse(text).map(Some).ok_or_else(|| self.dbf.wrong_value(&place(), text))
        };
        self.rows.chunks_exact(self.dbf.row_size).zip(self.first_row + 1..).map(value).collect()
    }
}

fn integer<T: std::str::FromStr>(text: &[u8]) -> Option<T> {
    let text = str::from_utf8(text).ok()?.trim();
    let zero_fraction =
        text.split_once('.').filter(|(_, fraction)| fraction.bytes().all(|it| it == b'0'));
    zero_fraction.map_or(text, |(whole, _)| whole).parse().ok()
}

fn boolean(text: &[u8]) -> Option<bool> {
    match text.trim_ascii() {
        [b'T' | b't' | b'Y' | b'y'] => Some(true),
        [b'F' | b'f' | b'N' | b'n'] => Some(false),
        _ => None,
    }
}

/// `YYYYMMDD`.
fn date(text: &[u8]) -> Option<i32> {
    let digits: u32 = integer(text)?;
    typed_text::days(digits / 10_000, digits / 100 % 100, digits % 100)
}
