//! Arrow's files and streams. A split is a range of whole messages.

pub mod held;
mod messages;
mod read;
pub mod sink;

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch};
use arrow_schema::{DataType, Field, IntervalUnit};
use gridwright_records::file_split::{FileSplit, UserFile};
use gridwright_records::framing::{Framing, TableFraming};
use gridwright_records::unreadable::{guarded, read_error};
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::units::MIB;
use gridwright_storage::path::without_suffix;
use gridwright_storage::store::Store;
use gridwright_text::column_options::ColumnOptions;

pub use self::messages::MARKER;
use self::messages::{FILE_MAGIC, IpcFile, Message};
use crate::common_table::FileTable;
use crate::input::{TableFile, TableFormat};
use crate::rows::columns::texts;
use crate::types::carried::{carried, is_text};
use crate::types::categories;
use crate::types::walk::rebuilt;

const NAME: &str = "arrow";

pub(crate) const TABLE: TableFormat = TableFormat {
    name: NAME,
    title: "Arrow",
    has_row_groups: true,
    is_named: |_, file| {
        Ok([".arrow", ".arrows", ".feather"]
            .iter()
            .any(|it| without_suffix(&file.path, it).is_some()))
    },
    has_magic: |start| extension_by_magic(start).is_some(),
    inspect: |store, file, _| Ok(Box::new(ArrowInput::open(store, file)?)),
    open: read::open,
};

/// For bytes that start as a file or a stream does.
pub fn extension_by_magic(start: &[u8]) -> Option<&'static str> {
    (start.starts_with(&MARKER)
        || start.strip_prefix(FILE_MAGIC).is_some_and(|it| it.starts_with(&[0])))
    .then_some(".arrow")
}

struct ArrowInput {
    store: Store,
    file: UserFile,
    messages: Vec<Message>,
    /// Whether a dictionary comes after a batch, so that a batch may need any message before it.
    is_chained: bool,
}

/// The name of a type in a column that Parquet, or a build, cannot hold.
fn unsupported(field: &Field) -> Option<&'static str> {
    let mut found = None;
    rebuilt(field, &mut |_, it| {
        found = found.or(match it.data_type() {
            DataType::Union(..) => Some("union"),
            DataType::RunEndEncoded(..) => Some("run-end encoded"),
            DataType::Interval(IntervalUnit::MonthDayNano) => Some("interval"),
            _ => None,
        });
        it
    });
    found
}

/// An outermost dictionary of text has the categories of the first batch.
fn with_categories(field: &Field, first: Option<&dyn Array>) -> Field {
    let bare = rebuilt(field, &mut |_, it| categories::with(it, None, false));
    if !matches!(field.data_type(), DataType::Dictionary(_, values) if is_text(values)) {
        return bare;
    }
    let list = match first.and_then(|it| it.as_any_dictionary_opt()) {
        Some(column) => texts(column.values())
            .ok()
            .map(|all| categories::union(&[all.iter().flatten().map(Into::into).collect()])),
        None => categories::of(field),
    };
    categories::with(bare, list, field.dict_is_ordered() == Some(true))
}

impl ArrowInput {
    /// It walks over every message, so a stream that is cut short fails before any row is used.
    fn open(store: &Store, file: &UserFile) -> Result<Self> {
        let mut input = Self {
            store: store.clone(),
            file: file.clone(),
            messages: Vec::new(),
            is_chained: false,
        };
        let (messages, is_stream) =
            input.read(|mut it| Ok((it.messages(0..u64::MAX)?, it.is_stream())))?;
        input.is_chained = is_stream
            && messages.iter().skip_while(|it| it.rows.is_none()).any(|it| it.rows.is_none());
        Ok(Self { messages, ..input })
    }

    fn read<T>(&self, read: impl FnOnce(IpcFile) -> std::io::Result<T>) -> Result<T> {
        let (file, name) = (self.store.open(&self.file.path)?, self.file.name());
        guarded(name, || {
            IpcFile::open(file, self.file.size).and_then(read).map_err(|it| read_error(name, it))
        })
    }

    fn first_rows(&self) -> Result<Option<RecordBatch>> {
        const ROWS: usize = 200;
        self.read(|mut file| {
            let mut batches =
                self.messages.iter().filter_map(|it| file.decode(it, None).transpose());
            let first =
                batches.find(|it| !it.as_ref().is_ok_and(|it| it.num_rows() == 0)).transpose()?;
            Ok(first.map(|it| it.slice(0, it.num_rows().min(ROWS))))
        })
    }
}

impl TableFile for ArrowInput {
    fn name(&self) -> &str {
        self.file.name()
    }

    fn may_have_rows(&self) -> bool {
        self.messages.iter().any(|it| it.rows > Some(0))
    }

    fn tables(&self, options: &ColumnOptions) -> Result<Vec<FileTable>> {
        let (name, schema) = (self.file.name(), self.read(|file| Ok(file.schema))?);
        if let Some((column, kind)) =
            schema.fields().iter().find_map(|it| Some((it.name(), unsupported(it)?)))
        {
            let problem = format!(
                "the column {column:?} has the type {kind}, which gridwright cannot keep whole"
            );
            return Err(Error::input(name, problem + "; write it as text, or leave it out"));
        }
        let has_dictionaries = self.messages.iter().any(|it| it.rows.is_none());
        let first = has_dictionaries.then(|| self.first_rows()).transpose()?.flatten();
        let field = |(at, own): (usize, &std::sync::Arc<Field>)| {
            with_categories(&carried(own), first.as_ref().map(|it| &**it.column(at)))
        };
        let columns =
            (schema.fields().iter().enumerate().map(field).collect(), schema.metadata().clone());
        let table = read::declared(name, &schema, options.crs.as_ref())?.table(
            name,
            columns,
            &|| self.first_rows(),
            options,
        )?;
        Ok(vec![FileTable::new(name, table)])
    }

    fn splits(&self) -> Result<Vec<FileSplit>> {
        let least_size = if self.is_chained { u64::MAX } else { 2 * MIB as u64 };
        let (mut ranges, mut rows) = (Vec::<(Range<u64>, Range<u64>)>::new(), 0);
        for message in self.messages.iter().filter(|it| self.is_chained || it.rows.is_some()) {
            let before = rows;
            rows += message.rows.unwrap_or(0);
            match ranges.last_mut().filter(|(last, _)| last.end - last.start < least_size) {
                Some(last) => (last.0.end, last.1.end) = (last.0.end.max(message.end), rows),
                None => ranges.push((message.start..message.end, before..rows)),
            }
        }
        let split = |(bytes, rows): (Range<u64>, Range<u64>)| {
            let rows = Some(rows.start as i64..=rows.end as i64 - 1);
            FileSplit::new(
                &self.file.path,
                bytes,
                Framing::Table(TableFraming { rows, ..TableFraming::new(NAME, self.file.size, 0) }),
            )
        };
        Ok(ranges.into_iter().map(split).collect())
    }
}
