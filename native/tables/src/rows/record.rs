//! A row as bytes, for the shuffle and the spills. No index holds these.
//!
//! ```text
//! record = u32 length of the rest, u32 length of the WKB or NULL, WKB, the other values
//! ```
//!
//! The geometry comes first, so that routing, sorting and matching decode nothing else.

use arrow_schema::ArrowError;
use gridwright_geometry::flat::GeometryList;
use gridwright_geometry::malformed::Malformed;
use gridwright_geometry::outline::Parsed;
use gridwright_geometry::tree::Geometry;
use gridwright_geometry::wkb;
use gridwright_records::record_reader::RecordReader;
use gridwright_runtime::error::Result;

const NULL: u32 = u32::MAX;
pub(crate) const LENGTH_SIZE: usize = size_of::<u32>();

#[derive(Debug, Clone, Copy)]
pub struct RowRecord<'a> {
    pub wkb: Option<&'a [u8]>,
    /// In Arrow's row format, or as `from_text` writes them, or the number of a row among columns.
    pub values: &'a [u8],
}

impl<'a> RowRecord<'a> {
    #[inline(always)]
    pub fn write(&self, out: &mut Vec<u8>) {
        let wkb = self.wkb.unwrap_or_default();
        let length = (LENGTH_SIZE + wkb.len() + self.values.len()) as u32;
        let wkb_length = self.wkb.map_or(NULL, |wkb| wkb.len() as u32);
        out.extend_from_slice([length, wkb_length].map(u32::to_le_bytes).as_flattened());
        out.extend_from_slice(wkb);
        if !self.values.is_empty() {
            out.extend_from_slice(self.values);
        }
    }

    /// The size of the record that `bytes` starts with.
    #[inline]
    pub fn size(bytes: &[u8]) -> Option<usize> {
        Some(LENGTH_SIZE + u32::from_le_bytes(*bytes.first_chunk()?) as usize)
    }

    /// Reads the record that `bytes` starts with.
    #[inline]
    pub fn read(bytes: &'a [u8]) -> Result<Self, Malformed> {
        let read = || {
            let (length, rest) = bytes.get(LENGTH_SIZE..Self::size(bytes)?)?.split_first_chunk()?;
            Some(match u32::from_le_bytes(*length) {
                NULL => Self { wkb: None, values: rest },
                length => {
                    let (wkb, values) = rest.split_at_checked(length as usize)?;
                    Self { wkb: Some(wkb), values }
                }
            })
        };
        read().ok_or(Malformed::Binary)
    }

    #[inline]
    pub fn bounds(&self) -> Parsed {
        self.wkb.map_or(Ok(None), wkb::bounds)
    }
}

pub(crate) struct RowReader;

impl RecordReader for RowReader {
    fn bounds(&self, record: &[u8]) -> Parsed {
        RowRecord::read(record)?.bounds()
    }

    fn box_is_exact(&self) -> bool {
        false
    }

    fn trace_into(&self, record: &[u8], list: &mut GeometryList) -> Result<(), Malformed> {
        wkb::trace(RowRecord::read(record)?.wkb.unwrap_or_default(), list)
    }

    fn whole_geometry(&self, record: &[u8]) -> Result<Geometry, Malformed> {
        Geometry::of(|outline| {
            wkb::trace(RowRecord::read(record)?.wkb.unwrap_or_default(), outline)
        })
    }
}

pub(crate) const CAUSE_KEY: &str = "cause";

pub(crate) fn malformed_row(cause: impl ToString, row: &[u8]) -> Vec<u8> {
    let cause = serde_json::Value::from(cause.to_string());
    [format!(r#"{{"{CAUSE_KEY}":{cause},"row":"#).as_bytes(), row, b"}"].concat()
}

pub type ArrowResult<T> = Result<T, ArrowError>;
