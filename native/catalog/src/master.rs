//! The master: one line for each data file, `cellId,x1,y1,x2,y2,recordCount,size,fileName`.

use std::collections::HashSet;

use gridwright_geometry::rect::Rect;
use gridwright_geometry::region::Region;
use gridwright_runtime::error::{Error, Result, excerpt};
use serde::{Deserialize, Serialize};

use crate::names;

/// A line of the master.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DataFile {
    /// The id of its cell, which may have further files.
    pub cell: u32,
    /// Half-open: `x1 <= x < x2`.
    #[serde(rename = "box")]
    pub bounds: Rect,
    /// Its records, replicas included.
    pub records: u64,
    /// The bytes of its records with their newlines, before compression.
    pub size: u64,
    /// Its name in the index's directory.
    pub name: String,
}

impl DataFile {
    #[doc(hidden)]
    pub fn region(&self) -> Region {
        Region::from_edges(self.bounds)
    }
}

pub fn total_size(files: &[DataFile]) -> u64 {
    files.iter().fold(0, |sum, file| sum.saturating_add(file.size))
}

/// By cell, and within a cell by the numbers in their names.
pub(crate) fn sort(files: &mut [DataFile]) {
    files.sort_by(|a, b| (a.cell, a.name.len(), &a.name).cmp(&(b.cell, b.name.len(), &b.name)));
}

pub fn text(files: &[DataFile]) -> String {
    let line = |DataFile { cell, bounds, records, size, name }: &DataFile| {
        format!("{cell},{bounds},{records},{size},{name}\n")
    };
    files.iter().map(line).collect()
}

/// The master as a table with WKT, which QGIS opens.
pub(crate) fn table(files: &[DataFile]) -> String {
    let row =
        |DataFile { cell, bounds: Rect { x1, y1, x2, y2 }, records, size, name }: &DataFile| {
            let ring = [(x1, y1), (x1, y2), (x2, y2), (x2, y1), (x1, y1)]
                .map(|(x, y)| format!("{x:?} {y:?}"));
            format!("{cell}\tPOLYGON(({}))\t{records}\t{size}\t{name}\n", ring.join(", "))
        };
    std::iter::once("ID\tBoundaries\tRecord Count\tSize\tFile name\n".into())
        .chain(files.iter().map(row))
        .collect()
}

pub fn parse(path: &str, bytes: &[u8]) -> Result<Vec<DataFile>> {
    let (mut files, mut seen) = (Vec::new(), HashSet::new());
    for (number, line) in (1..)
        .zip(String::from_utf8_lossy(bytes).lines())
        .filter(|(_, line)| !line.trim().is_empty())
    {
        let damaged = |problem: &str| {
            Error::damaged(
                path,
                format!("line {number}, {:?}, {problem}", excerpt(line.as_bytes())),
            )
        };
        let file = parse_line(line)
            .ok_or_else(|| damaged("is not cellId,x1,y1,x2,y2,recordCount,size,fileName"))?;
        if !names::is_plain_name(&file.name) {
            return Err(damaged("names a file outside the index's directory"));
        }
        if !seen.insert(file.name.clone()) {
            return Err(damaged("names a file for the second time"));
        }
        files.push(file);
    }
    files.sort_by_key(|file| file.cell);
    Ok(files)
}

fn parse_line(line: &str) -> Option<DataFile> {
    let fields: Vec<&str> = line.splitn(8, ',').collect();
    let [cell, _, _, _, _, records, size, name] = fields[..] else { return None };
    let bounds = fields[1..5].join(",").parse().ok()?;
    Some(DataFile {
        cell: cell.parse().ok()?,
        bounds,
        records: records.parse().ok()?,
        size: size.parse().ok()?,
        name: name.into(),
    })
}
