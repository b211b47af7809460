//! Whether text may be appended to other text.

use gridwright_records::dialect::Escape;
use gridwright_runtime::error::{Result, listed};

use super::Layout;
use super::columns::Columns;
use super::separator::separator_name;

impl Layout {
    /// This layout, with room for line breaks, if `other` has them. Any other difference is an error.
    pub fn widened_by(&self, other: &Self) -> Result<Self, String> {
        let [own_names, names] = [self, other].map(Self::own_names);
        let lower = |names: &[String]| Vec::from_iter(names.iter().map(|name| name.to_lowercase()));
        let is_one_column =
            |it: &Self| it.columns == Columns::Geometry(0) && it.own_names().len() <= 1;
        let [own_separator, separator] = [self, other].map(|it| separator_name(it.separator as u8));
        let crs = self.known_crs();
        Err(if (self.columns == Columns::GeoJson) != (other.columns == Columns::GeoJson) {
            "one is JSON, and the other delimited text".into()
        } else if separator != own_separator && !(is_one_column(self) && is_one_column(other)) {
            format!("it is {separator}-separated, and that is {own_separator}-separated")
        } else if self.header.is_some()
            && other.header.is_some()
            && lower(&own_names) != lower(&names)
        {
            let same =
                lower(&own_names).iter().zip(lower(&names)).take_while(|(a, b)| *a == b).count();
            let [own_names, names] = [own_names, names]
                .map(|it| listed(it[same..].iter().map(|name| format!("{name:?}"))));
            format!("from column {same} on, the names are [{names}] here, and [{own_names}] there")
        } else if (self.columns, &self.json_keys) != (other.columns, &other.json_keys) {
            format!("it has {other}, and that has {self}")
        } else if (self.quoting.escape, other.quoting.escape) == (Escape::Quote, Escape::Backslash)
        {
            "its quotes are escaped by backslashes here, and doubled there".into()
        } else if let Some(other) = other.crs.as_ref().filter(|it| !it.is_same_as(&crs)) {
            format!("the CRS is {other} here, and {crs} there")
        } else {
            let mut widened = self.clone();
            widened.quoting.spans_lines |= other.quoting.spans_lines;
            return Ok(widened);
        })
    }
}
