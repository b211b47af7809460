//! Looks at the start of every input, to decide the schema once and find where the records begin.

use std::collections::BTreeSet;
use std::sync::Arc;

use gridwright_catalog::known_input::InputReading;
use gridwright_catalog::snapshot::Snapshot;
use gridwright_catalog::split::{Split, SplitKind};
use gridwright_records::file_split::{Origin, UserFile};
use gridwright_records::policy::RecordPolicy;
use gridwright_records::source::EscapeCheck;
use gridwright_runtime::error::{Error, Result, excerpt};
use gridwright_runtime::setting::Setting;
use gridwright_runtime::{message, parallel};
use gridwright_storage::digest::Digest;
use gridwright_storage::store::Store;
use gridwright_tables::appending::AppendTarget;
use gridwright_tables::common_table::FileTable;
use gridwright_tables::formats::{Format, inspect};
use gridwright_tables::input::{InputFile, LocatedInput};
use gridwright_tables::row_filter::RowFilter;
use gridwright_tables::schema::Schema;
use gridwright_text::column_options::ColumnOptions;
use gridwright_text::file_start::FileStart;
use gridwright_text::input::{Content, Located, UnnamedPoint};
use gridwright_text::layout::{Layout, Line};
use gridwright_text::whole_file::SuspectRecord;

use super::common_columns::{FoundInput, common_schema};
use super::doubts::doubts_about;
use super::input_crs::settle_crs;
use super::inputs::Input;
use super::selection::Selection;
use crate::writer::options::RecordSettings;

/// The inputs, ready to be read.
pub struct Survey {
    pub splits: Vec<Split>,
    pub schema: Schema,
    /// The distinct title and header lines.
    pub preamble: Vec<Line>,
    pub escape_check: EscapeCheck,
    /// The user's, with what is still in doubt.
    pub policy: RecordPolicy,
    /// If the order of its two columns is a guess, which the records may refute.
    pub unnamed_point: Option<UnnamedPoint>,
    /// One for each input.
    pub inputs: Vec<SurveyedInput>,
    /// These two come from the clauses of a build.
    pub filter: Option<Arc<RowFilter>>,
    pub selection: Option<Selection>,
}

pub struct SurveyedInput {
    pub reading: InputReading,
    /// If it is an index, the version that the splits are of.
    pub index: Option<Snapshot>,
}

impl Survey {
    pub fn of(
        store: &Store,
        inputs: &[Input],
        settings: &RecordSettings,
        threads: usize,
    ) -> Result<Self> {
        let settings = &settings.for_reading();
        let surveyor = Surveyor::new(store, settings);
        let (first, decided_by) = surveyor.decide(inputs)?;
        let mut found =
            parallel::map(threads, inputs, |it| surveyor.locate(it, &first, &decided_by))?;
        if found.iter().all(|it| it.located.records.lacks_records) {
            inputs
                .iter()
                .zip(&found)
                .try_for_each(|(input, it)| check_has_no_data(input, &it.located.records))?;
        }
        let (first, crs_as_read) = settle_crs(inputs, &mut found, first, settings)?;
        let schema = common_schema(store, inputs, &mut found, first, &decided_by, settings)?;
        let (doubts, unnamed_point) = doubts_about(
            &schema.clone().with_crs(crs_as_read),
            settings,
            &Vec::from_iter(found.iter().map(|it| &it.located.records)),
        );
        let (mut splits, mut preamble) = (Vec::new(), BTreeSet::new());
        let valid = settings.policy.valid.map(|it| it.to_string());
        let columns = schema.as_table().map_or(Vec::new(), |table| table.source_names());
        let mut surveyed = Vec::new();
        for FoundInput { splits: more_splits, located, index } in found {
            let reading = InputReading {
                preamble: located.records.preamble.len(),
                valid: valid.clone(),
                columns: columns.clone(),
                select: settings.clauses.select.clone(),
                condition: settings.clauses.condition.as_ref().map(|it| Digest::of(it.as_bytes())),
            };
            surveyed.push(SurveyedInput { reading, index });
            splits.extend(more_splits);
            preamble.extend(located.records.preamble);
        }
        Ok(Self {
            splits,
            schema,
            preamble: preamble.into_iter().collect(),
            escape_check: settings.columns.escape_check(),
            policy: RecordPolicy { doubts, ..settings.policy },
            unnamed_point,
            inputs: surveyed,
            filter: None,
            selection: None,
        })
    }

    /// The column options that the whole of the suspect file calls for, if they are new.
    pub fn inspect_whole_file(
        store: &Store,
        inputs: &[Input],
        settings: &RecordSettings,
        suspect_record: &SuspectRecord,
    ) -> Result<Option<ColumnOptions>> {
        let settings @ RecordSettings { columns, policy, .. } = &settings.for_reading();
        // A task knows its file by the resolved path.
        let is_suspect = |file: &&UserFile| {
            file.name() == suspect_record.name
                || store.resolve(&file.path).is_ok_and(|path| path == suspect_record.name)
        };
        let surveyor = Surveyor::new(store, settings);
        let suspect = inputs.iter().filter_map(Input::as_file).find(is_suspect);
        let (Some(file), Ok((Schema::Text(layout), _))) = (suspect, surveyor.decide(inputs)) else {
            return Ok(None);
        };
        let start = FileStart::read(store, file, columns, *policy)?;
        Ok(Some(start.inspect_whole_file(suspect_record, &layout, columns)?)
            .filter(|it| it != columns))
    }
}

/// An input without records may have titles and a header, but nothing like coordinates.
fn check_has_no_data(input: &Input, located: &Located) -> Result<()> {
    let is_fraction = |text: &[u8]| matches!(text, [b'0'..=b'9', b'.' | b',', b'0'..=b'9']);
    match located.preamble.iter().find(|line| line.0.windows(3).any(is_fraction)) {
        None => Ok(()),
        Some(line) => Err(Error::input(
            input.as_file().map_or(input.path(), UserFile::name),
            message![
                "no records found: all its lines were taken for titles, comments or a header, even ",
                format!("{:?}. Check its line ends, and ", excerpt(&line.0)),
                Setting::Separator
            ],
        )),
    }
}

struct Surveyor<'a> {
    store: &'a Store,
    columns: &'a ColumnOptions,
    policy: RecordPolicy,
    expected: Option<&'a AppendTarget>,
    has_condition: bool,
}

impl<'a> Surveyor<'a> {
    fn new(
        store: &'a Store,
        RecordSettings { columns, policy, expected, clauses, .. }: &'a RecordSettings,
    ) -> Self {
        Self {
            store,
            columns,
            policy: *policy,
            expected: expected.as_ref(),
            has_condition: clauses.condition.is_some(),
        }
    }

    fn detect(&self, file: &dyn InputFile) -> Result<Schema> {
        let by_options = || file.detect_schema(self.columns);
        Ok(self.with_chosen_crs(
            self.expected.map_or_else(by_options, |it| it.detect(file, self.columns))?,
        ))
    }

    /// The schema for all the input, and the input that it comes from.
    fn decide(&self, inputs: &[Input]) -> Result<(Schema, String)> {
        match (self.first_schema(inputs)?, self.expected) {
            (Some((Schema::Text(own), name)), Some(expected)) => {
                Ok((Schema::Text(expected.reading_text(&name, &own)?), name))
            }
            (Some(first), _) => Ok(first),
            (None, Some(expected)) => Ok((expected.schema.clone(), String::new())),
            (None, None) => {
                let schema = Format::default().detect_schema("", &[], None, self.columns)?;
                Ok((self.with_chosen_crs(schema), String::new()))
            }
        }
    }

    /// Each file of text that is appended may have its own header, or none.
    fn locate_appended(
        &self,
        file: &dyn InputFile,
        layout: &Layout,
        expected: &AppendTarget,
    ) -> Result<LocatedInput> {
        let own = self.detect(file)?;
        expected.reading_text(file.name(), own.as_text()?)?;
        let own = own.as_text()?;
        let own_names = own.has_other_names_than(layout).then(|| own.header_names());
        let columns = if own_names.is_some() { own.columns } else { layout.columns };
        let (has_header, own) = (
            own.header.is_some(),
            Schema::Text(Layout { header: own.header.clone(), columns, ..layout.clone() }),
        );
        let mut located = file.locate(&own, self.columns, file.name())?;
        located.records.splits.iter_mut().for_each(|it| it.own_names.clone_from(&own_names));
        match (
            located.records.width,
            layout.header.as_ref().map(|it| layout.dialect().split(&it.0).count()),
        ) {
            (Some(width), Some(wanted)) if width != wanted && !has_header => Err(expected
                .refusal(file.name(), format!("it has {width} columns, and that has {wanted}"))),
            _ => Ok(located),
        }
    }

    /// Of several geometries, its own is the one that the index has, unless one is chosen.
    fn locate_appended_table(
        &self,
        file: &dyn InputFile,
        schema: &Schema,
        decided_by: &str,
    ) -> Result<LocatedInput> {
        let error = match file.locate(schema, self.columns, decided_by) {
            Err(error) if self.columns.chosen.is_empty() => error,
            located => return located,
        };
        let chosen =
            ColumnOptions { chosen: schema.as_table()?.source_names(), ..self.columns.clone() };
        file.locate(schema, &chosen, decided_by).or(Err(error))
    }

    /// The chosen types are for the columns of all the inputs, which the index may not have alone.
    fn open_index(&self, dir: &str) -> Result<Snapshot> {
        Snapshot::open_with_columns(
            self.store,
            dir,
            &ColumnOptions { types: Vec::new(), ..self.columns.clone() },
        )
    }

    fn with_chosen_crs(&self, schema: Schema) -> Schema {
        self.columns.crs.iter().cloned().fold(schema, Schema::with_crs)
    }

    fn inspect(&self, file: &UserFile) -> Result<Box<dyn InputFile>> {
        self.store.check_closed(&file.path)?;
        inspect(self.store, file, self.columns, self.policy)
    }

    /// A file of one row may hold only a header, so it decides only if no other can.
    fn first_schema(&self, inputs: &[Input]) -> Result<Option<(Schema, String)>> {
        let detect = |file: &dyn InputFile| Ok(Some((self.detect(file)?, file.name().into())));
        let mut first_of_one_row = None;
        for input in inputs {
            match input {
                Input::Index(dir) => {
                    let index = self.open_index(dir)?;
                    if !index.files().is_empty() || inputs.len() == 1 {
                        return Ok(Some((
                            self.with_chosen_crs(index.schema_as_input()?),
                            dir.clone(),
                        )));
                    }
                }
                Input::File(file) => {
                    let file = self.inspect(file)?;
                    match file.content() {
                        Content::Records => return detect(&*file),
                        Content::OneRow => _ = first_of_one_row.get_or_insert(file),
                        Content::Empty => {}
                    }
                }
            }
        }
        first_of_one_row.map_or(Ok(None), |file| detect(&*file))
    }

    fn locate(&self, input: &Input, schema: &Schema, decided_by: &str) -> Result<FoundInput> {
        match input {
            Input::Index(dir) => {
                let index = self.open_index(dir)?;
                let mut located = LocatedInput::default();
                let has_rows = !index.files().is_empty()
                    || index.unplaced_files().iter().any(|it| it.records > 0);
                let own = has_rows
                    .then(|| index.schema_as_input())
                    .transpose()?
                    .map(|it| self.with_chosen_crs(it));
                if let (Some(Schema::Table(own)), Schema::Table(_)) = (&own, schema) {
                    located.tables.push(FileTable::new(dir, own.as_ref().clone().with_wkb()));
                } else if !index.files().is_empty() && own.is_some_and(|it| !it.reads_like(schema))
                {
                    let problem = format!(
                        "its columns disagree with those of {decided_by}; index the two apart"
                    );
                    return Err(match self.expected.filter(|_| decided_by == dir) {
                        Some(target) => {
                            target.refusal(dir, "it is an index of text, with other columns")
                        }
                        None => Error::input(dir, problem),
                    });
                }
                let counting = self
                    .policy
                    .valid
                    .map(|_| Setting::Valid)
                    .or(self.has_condition.then_some(Setting::Where));
                if let Some(setting) = counting.filter(|_| index.has_replicas()) {
                    let problem = message![
                        setting,
                        " cannot count its replicas; index it with ",
                        Setting::Sindex.to("str"),
                        " first"
                    ];
                    return Err(Error::input(dir, problem));
                }
                Ok(FoundInput {
                    splits: index.splits_as_input(schema)?,
                    located,
                    index: Some(index),
                })
            }
            Input::File(file) => {
                let start = self.inspect(file)?;
                let mut located = match (self.expected, schema) {
                    (Some(expected), Schema::Text(layout)) if start.content() != Content::Empty => {
                        self.locate_appended(&*start, layout, expected)?
                    }
                    (Some(_), Schema::Table(_)) => {
                        self.locate_appended_table(&*start, schema, decided_by)?
                    }
                    _ => start.locate(schema, self.columns, decided_by)?,
                };
                let kind =
                    if file.origin == Origin::Pipe { SplitKind::Piped } else { SplitKind::Raw };
                let split = |file| Split::new(file, kind.clone(), None);
                Ok(FoundInput {
                    splits: located.records.splits.drain(..).map(split).collect(),
                    located,
                    index: None,
                })
            }
        }
    }
}
