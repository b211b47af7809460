//! Writes delimited lines with other columns than they have: more of them, or in another order.

use std::collections::HashMap;

use gridwright_geometry::malformed::Malformed;
use gridwright_records::dialect::Escape;

use crate::encoding::TextEncoding;
use crate::layout::column_type::{ColumnKey, ColumnType};
use crate::layout::{Layout, Line};

/// For each of the `wanted` names its place among the `own`, whatever the letter case. Names that
/// repeat go by their order.
pub fn places_of(wanted: &[String], own: &[String]) -> Vec<Option<usize>> {
    let mut places = HashMap::<_, Vec<_>>::new();
    for (at, name) in own.iter().enumerate().rev() {
        places.entry(name.to_lowercase()).or_default().push(at);
    }
    wanted.iter().map(|name| places.get_mut(&name.to_lowercase())?.pop()).collect()
}

/// Those of the `names` that are not `known`.
pub fn names_beyond(names: &[String], known: &[String]) -> Vec<String> {
    let places = names.iter().zip(places_of(names, known));
    places.filter(|it| it.1.is_none()).map(|it| it.0.clone()).collect()
}

/// From the lines under one header to those under another.
pub struct Arrangement {
    /// For each column, its place in the lines that are given.
    places: Vec<Option<usize>>,
    own_width: usize,
}

impl Arrangement {
    pub fn new(layout: &Layout, own_names: &[String]) -> Self {
        Self { places: places_of(&layout.header_names(), own_names), own_width: own_names.len() }
    }

    /// That of the lines which are given. They must have the columns of the geometry.
    pub(crate) fn own_layout(&self, layout: &Layout) -> Layout {
        let (layout, place) =
            (layout.clone().without_folder_columns(), |at: usize| *self.places.get(at)?);
        let moved = |it: &ColumnType| {
            let ColumnKey::Position(at) = it.key else { return None };
            Some(ColumnType { key: ColumnKey::Position(place(at)?), ..it.clone() })
        };
        Layout {
            columns: layout.columns.renumbered(place).unwrap_or(layout.columns),
            types: layout.types.iter().filter_map(moved).collect(),
            ..layout
        }
    }

    /// Adds the arranged line. Each field keeps its bytes.
    pub fn write(&self, layout: &Layout, line: &[u8], out: &mut Vec<u8>) -> Result<(), Malformed> {
        let (mut fields, mut own) =
            (layout.dialect().split(line), Vec::with_capacity(self.own_width));
        while own.len() < self.own_width
            && let Some(field) = fields.next_verbatim()?
        {
            own.push(field);
        }
        if fields.any(|field| field != Ok(b"")) {
            return Err(Malformed::TooManyColumns);
        }
        for (at, place) in self.places.iter().enumerate() {
            out.extend((at > 0).then_some(layout.separator as u8));
            out.extend_from_slice(
                place.and_then(|it| own.get(it)).unwrap_or(&layout.empty_field().as_bytes()),
            );
        }
        Ok(())
    }
}

impl Layout {
    /// Whether both have headers, whose names differ or are in another order.
    pub fn has_other_names_than(&self, other: &Self) -> bool {
        let lower =
            |it: &Self| Vec::from_iter(it.header_names().iter().map(|name| name.to_lowercase()));
        self.header.is_some() && other.header.is_some() && lower(self) != lower(other)
    }

    /// What it is once its lines are arranged for `other`. `None` if that has no columns for its geometry.
    pub fn arranged_like(&self, other: &Self) -> Option<Self> {
        let places = places_of(&self.header_names(), &other.header_names());
        let columns = self.columns.renumbered(|at| *places.get(at)?)?;
        Some(Self { columns, header: other.header.clone(), ..self.clone() })
    }

    /// Its header gains those of the `names` that it lacks. `None` if it cannot spell them.
    pub fn with_names(mut self, names: &[String]) -> Option<Self> {
        let own = self.header_names();
        let added = names_beyond(names, &own);
        if let Some(header) = self.header.as_ref().filter(|_| !added.is_empty()) {
            let mut line = Vec::new();
            self.write_padded(&header.0, own.len(), &mut line).ok()?;
            line.extend(self.as_fields(added.iter().map(|it| Some(&**it)))?);
            self.header = Some(Line(line));
        }
        Some(self)
    }

    /// Each after a separator. `None` if the dialect or the encoding cannot hold one.
    pub(crate) fn as_fields<'a>(
        &self,
        values: impl Iterator<Item = Option<&'a str>>,
    ) -> Option<Vec<u8>> {
        let (mut text, mut values) = (String::new(), Vec::from_iter(values));
        // Between spaces, only a field that is left out is null.
        while self.separator == ' ' && values.pop_if(|it| it.is_none()).is_some() {}
        for value in values {
            text.push(self.separator);
            let is_plain = |it: &str| {
                !it.is_empty() && !it.contains([self.separator, '"', '\\', '(', '\n', '\r'])
            };
            match (value, self.quoting.escape) {
                (None, _) => text += self.empty_field(),
                (Some(value), _) if is_plain(value) => text += value,
                (Some(value), _) if !self.quotes => {
                    text += Some(value).filter(|it| !it.contains(self.separator))?
                }
                (Some(value), Escape::Quote) => {
                    text += &format!("\"{}\"", value.replace('"', "\"\""))
                }
                (Some(value), _) => {
                    text += &format!("\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\""))
                }
            }
        }
        self.encoding.unwrap_or(TextEncoding::utf8()).encode(&text)
    }

    fn empty_field(&self) -> &'static str {
        if self.separator == ' ' { "\"\"" } else { "" }
    }

    /// Adds the line, with exactly so many columns.
    pub(crate) fn write_padded(
        &self,
        line: &[u8],
        width: usize,
        out: &mut Vec<u8>,
    ) -> Result<(), Malformed> {
        let line = if self.separator == ' ' { line.trim_ascii() } else { line };
        let mut fields = self.column_fields(line)?;
        let count =
            fields.by_ref().take(width).try_fold(0, |count, field| field.map(|_| count + 1))?;
        let own =
            &line[..line.len().saturating_sub(fields.rest().map_or(0, |rest| rest.len() + 1))];
        if fields.any(|field| field != Ok(b"")) {
            return Err(Malformed::TooManyColumns);
        }
        out.extend_from_slice(own);
        for _ in count..width {
            out.push(self.separator as u8);
            out.extend_from_slice(self.empty_field().as_bytes());
        }
        Ok(())
    }
}
