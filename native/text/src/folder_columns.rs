//! Gives the lines of a file the values of its `key=value` folders, as further fields or properties.

use gridwright_geometry::geojson::without_python_constants;
use gridwright_geometry::malformed::Malformed;
use gridwright_records::file_split::FileSplit;
use gridwright_runtime::error::{Error, Result};
use serde_json::Value;

use crate::arrangement::Arrangement;
use crate::encoding::TextEncoding;
use crate::json_keys::members;
use crate::layout::column_type::{ColumnKey, ColumnType};
use crate::layout::columns::Columns;
use crate::layout::{FolderColumns, Layout};
use crate::value_type::ValueType;

impl Layout {
    /// With a column for each key, after the `own_width` fields of its lines.
    pub fn with_folder_columns(mut self, keys: Vec<(String, ValueType)>, own_width: usize) -> Self {
        let own_width = own_width.max(self.own_names().len());
        for (at, (name, value_type)) in (own_width..).zip(&keys) {
            let key = match self.columns {
                Columns::GeoJson => ColumnKey::Member(format!(".{name}")),
                _ => ColumnKey::Position(at),
            };
            self.set_type(ColumnType {
                key,
                name: name.clone(),
                value_type: *value_type,
                is_inferred: false,
            });
        }
        let keys = Vec::from_iter(keys.into_iter().map(|it| it.0));
        Self {
            folder_columns: (!keys.is_empty())
                .then_some(FolderColumns { keys, own_width })
                .or(self.folder_columns),
            ..self
        }
    }

    /// That of the lines as their files have them.
    pub fn without_folder_columns(mut self) -> Self {
        if let Some(FolderColumns { keys, .. }) = self.folder_columns.take() {
            self.types.retain(|it| !keys.contains(&it.name));
        }
        self
    }

    /// The header of lines that have the folders' columns.
    pub fn whole_header(&self) -> Option<Vec<u8>> {
        let (header, Some(folders)) = (&self.header.as_ref()?.0, &self.folder_columns) else {
            return self.header.clone().map(|it| it.0);
        };
        let (names, mut line) =
            (self.as_fields(folders.keys.iter().map(|it| Some(&**it)))?, Vec::new());
        self.write_padded(header, folders.own_width, &mut line).ok()?;
        Some([line, names].concat())
    }
}

/// What the lines of one file gain.
pub(crate) enum Completion {
    Fields {
        arrangement: Option<Arrangement>,
        own_width: usize,
        fields: Vec<u8>,
    },
    /// The names, each with its member of a JSON object.
    Members(Vec<(String, String)>),
}

impl Completion {
    pub fn of(layout: &Layout, split: &FileSplit) -> Result<Option<Self>> {
        let arrangement = split.own_names.as_ref().map(|it| Arrangement::new(layout, it));
        let Some(FolderColumns { keys, own_width }) = &layout.folder_columns else {
            return Ok(arrangement.map(|it| Self::Fields {
                arrangement: Some(it),
                own_width: 0,
                fields: Vec::new(),
            }));
        };
        let value_of = |key: &String| split.folder_values.get(key)?.as_deref();
        let type_of =
            |key: &String| layout.types.iter().find(|it| it.name == *key).map(|it| it.value_type);
        for (key, value, value_type) in
            keys.iter().filter_map(|it| Some((it, value_of(it)?, type_of(it)?)))
        {
            if !value_type.takes(value.as_bytes()) {
                let problem = format!(
                    "the column {key:?} is of the type {value_type}, and cannot hold its folder's {value:?}"
                );
                return Err(Error::input(&split.path, problem));
            }
        }
        if layout.columns == Columns::GeoJson {
            let member = |key: &String| {
                let number = value_of(key)
                    .filter(|_| type_of(key) == Some(ValueType::INT64))
                    .and_then(|it| it.parse::<i64>().ok());
                let value = number.map_or_else(|| Value::from(value_of(key)), Value::from);
                (key.clone(), format!("{}:{value}", Value::from(&**key)))
            };
            return Ok(Some(Self::Members(keys.iter().map(member).collect())));
        }
        let fields = layout.as_fields(keys.iter().map(value_of)).ok_or_else(|| {
            Error::input(
                &split.path,
                "its encoding or its separator cannot hold the values of its folders; rename them",
            )
        })?;
        Ok(Some(Self::Fields { arrangement, own_width: *own_width, fields }))
    }

    pub fn arrangement(&self) -> Option<&Arrangement> {
        if let Self::Fields { arrangement, .. } = self { arrangement.as_ref() } else { None }
    }

    /// Adds the completed line.
    pub fn write(&self, layout: &Layout, line: &[u8], out: &mut Vec<u8>) -> Result<(), Malformed> {
        match self {
            Self::Fields { arrangement: Some(arrangement), fields, .. } => {
                arrangement.write(layout, line, out).map(|()| out.extend_from_slice(fields))
            }
            Self::Fields { arrangement: None, own_width, fields } => {
                layout.write_padded(line, *own_width, out).map(|()| out.extend_from_slice(fields))
            }
            Self::Members(added) => {
                let encoding = layout.encoding.unwrap_or(TextEncoding::utf8());
                let line = without_python_constants(line);
                let line = encoding.decode(&line).ok_or(Malformed::Encoding)?;
                let completed = match layout.json_keys.is_empty() {
                    true => with_properties(&line, added),
                    false => with_members(&line, added),
                };
                out.extend(
                    encoding
                        .encode(&completed.ok_or(Malformed::GeoJson)?)
                        .ok_or(Malformed::Encoding)?,
                );
                Ok(())
            }
        }
    }
}

/// A member that the object has keeps its own value.
fn with_members(object: &str, added: &[(String, String)]) -> Option<String> {
    let own = members(object.as_bytes())?;
    let mut text = object.trim_end().strip_suffix('}')?.to_owned();
    let new = added.iter().filter(|(name, _)| own.iter().all(|it| it.0 != *name));
    for (before, (_, member)) in (own.len()..).zip(new) {
        text += if before == 0 { "" } else { "," };
        text += member;
    }
    Some(text + "}")
}

fn with_properties(feature: &str, added: &[(String, String)]) -> Option<String> {
    let Some((_, own)) = members(feature.as_bytes())?.into_iter().rfind(|it| it.0 == "properties")
    else {
        let member = format!("\"properties\":{}", with_members("{}", added)?);
        return with_members(feature, &[("properties".into(), member)]);
    };
    let (own, start) = (own.get(), own.get().as_ptr().addr() - feature.as_ptr().addr());
    let completed = with_members(if own == "null" { "{}" } else { own }, added)?;
    Some([&feature[..start], &completed, &feature[start + own.len()..]].concat())
}
