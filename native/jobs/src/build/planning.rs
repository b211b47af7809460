//! From inputs and settings to a plan.

use gridwright_catalog::known_input::{InputReading, KnownInput};
use gridwright_catalog::split::{Split, SplitKind};
use gridwright_geometry::region::Region;
use gridwright_partition::curve::Runs;
use gridwright_partition::partitioning::Partitioning;
use gridwright_partition::sindex::Sindex;
use gridwright_records::plain_copy::PlainCopy;
use gridwright_records::source::RecordForm;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::message;
use gridwright_runtime::progress::Progress;
use gridwright_runtime::setting::Setting;
use gridwright_storage::store::Store;
use gridwright_tables::appending::AppendTarget;
use gridwright_tables::input::ReadOptions;
use gridwright_tables::schema::Schema;
use gridwright_text::layout::Layout;
use gridwright_text::whole_file::SuspectRecord;
use std::sync::Arc;

use super::digesting::assign;
use super::index_inputs::{as_known_input, inputs_held_by};
use super::input_files::InputFiles;
use super::inputs::{Input, Inputs};
use super::map_task::MapTask;
use super::plan::Plan;
use super::saved_cells::with_saved_cells;
use super::settings::{BuildSettings, CellChoice, SampleSize};
use super::survey::{Survey, SurveyedInput};
use crate::matching::Reread;
use crate::sample::{Sample, Sampler};

/// A plan, and the input that it was made for.
pub struct Planned {
    pub plan: Plan,
    pub splits: Vec<Split>,
    /// About how many bytes of records there are.
    pub bytes: u64,
    pub(crate) copies: Vec<PlainCopy>,
    /// One for each of the request's files.
    readings: Vec<InputReading>,
    /// The indexes among the inputs, and the inputs that those hold.
    indexes: Vec<KnownInput>,
    /// `None` if the input came surveyed.
    request: Option<Request>,
}

/// What a plan is made from. The first lines of a file can mislead, and it is then made again.
struct Request {
    inputs: Inputs,
    files: Vec<InputFiles>,
    settings: BuildSettings,
}

impl Request {
    fn plan(mut self, store: &Store, progress: &Progress) -> Result<Planned> {
        loop {
            let (inputs, settings) = (self.inputs.found(), &self.settings);
            let planned =
                Survey::of(store, inputs, &settings.records, settings.threads).and_then(|survey| {
                    let has_folder_columns = |schema: &Schema| {
                        schema.as_text().is_ok_and(|it| it.folder_columns.is_some())
                    };
                    let survey = survey.with_clauses(store, settings, progress)?;
                    // A mapper that is given lines does not know their folders, nor can it name a record for a selection.
                    let needs_files = survey.selection.is_some()
                        || survey.filter.is_some() && has_folder_columns(&survey.schema);
                    let mut planned = Planned::of_survey(
                        store,
                        for_format(survey, settings),
                        settings,
                        progress,
                    )?;
                    planned.plan.needs_splits = needs_files
                        || needs_splits(inputs, &planned.splits)
                        || has_folder_columns(&planned.plan.schema);
                    Ok(planned)
                });
            match planned {
                Ok(planned) => return Ok(Planned { request: Some(self), ..planned }),
                Err(error) if self.revise(store, SuspectRecord::of(&error).as_slice())? => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// False if nothing is learnt. Each option changes only one way, so this ends.
    fn revise(&mut self, store: &Store, suspect_records: &[SuspectRecord]) -> Result<bool> {
        let (format, records) = (self.settings.format, &mut self.settings.records);
        if suspect_records.iter().any(SuspectRecord::is_row_with_line_break)
            && format.is_some_and(|it| it.is_for_other_tools())
        {
            return Ok(!std::mem::replace(&mut records.columns.spans_lines, true));
        }
        for suspect_record in suspect_records {
            if let Some(columns) =
                Survey::inspect_whole_file(store, self.inputs.found(), records, suspect_record)?
            {
                records.columns = columns;
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Planned {
    /// Surveys and samples the inputs. Standard input is copied near `scratch`.
    pub fn new(
        store: &Store,
        mut inputs: Inputs,
        scratch: &str,
        settings: &BuildSettings,
        progress: &Progress,
    ) -> Result<Self> {
        let settings = &with_saved_cells(store, settings.clone())?;
        // Wrong usage is told before any input is read.
        settings.records.clauses.parse()?;
        let (sindex, compress) = (kind(settings), settings.records.compress);
        settings.format.map(|it| it.kind_for(sindex).and(it.codec_for(compress))).transpose()?;

        inputs.spool_into(&store.storage.spill_dir(scratch), &settings.records, progress)?;
        let files = InputFiles::of_all(store, &inputs, settings.threads)?;
        Request { inputs, files, settings: settings.clone() }.plan(store, progress)
    }

    /// Plans anew if a whole file, which tasks could not read, differs from its first lines.
    pub(crate) fn revise(
        &mut self,
        store: &Store,
        suspect_records: &[SuspectRecord],
        progress: &Progress,
    ) -> Result<bool> {
        let Some(mut request) = self.request.take() else { return Ok(false) };
        let is_revised = request.revise(store, suspect_records)?;
        if is_revised {
            *self = request.plan(store, progress)?;
        }
        Ok(is_revised)
    }

    /// Plans the same input anew, for an index whose cells or columns have changed.
    pub(crate) fn plan_again(
        &mut self,
        store: &Store,
        cells: Partitioning,
        target: Option<AppendTarget>,
        progress: &Progress,
    ) -> Result<()> {
        let mut request =
            self.request.take().ok_or_else(|| Error::Bug("a plan has lost its input".into()))?;
        (request.settings.cells, request.settings.records.expected) =
            (CellChoice::Given(cells), target);
        request.plan(store, progress).map(|planned| *self = planned)
    }

    /// The error that names the first record of the input for which the `condition` holds, if one can be found.
    #[cold]
    pub(crate) fn refusal_where(
        &self,
        store: &Store,
        condition: &str,
        problem: String,
        progress: &Progress,
    ) -> Option<Error> {
        let Request { inputs, settings, .. } = self.request.as_ref()?;
        let mut settings = settings.clone();
        let own = &mut settings.records.clauses.condition;
        // A comment may end the user's condition.
        *own =
            Some(own.as_ref().map_or(condition.into(), |it| format!("({it}\n) AND {condition}")));
        let survey = Survey::of(store, inputs.found(), &settings.records, settings.threads).ok()?;
        let Survey { splits, schema, policy, filter, .. } =
            survey.with_clauses(store, &settings, progress).ok()?;
        let reread = Reread {
            store,
            name: "the input",
            splits: &splits,
            options: ReadOptions::new(&schema, policy),
        };
        reread.first_error(&Arc::new(Arc::unwrap_or_clone(filter?).refusing(problem)))
    }

    /// The index that it was made for, if that had columns.
    pub(crate) fn append_target(&self) -> Option<&AppendTarget> {
        self.request.as_ref()?.settings.records.expected.as_ref()
    }

    pub(crate) fn of_survey(
        store: &Store,
        Survey {
            splits,
            schema,
            preamble,
            escape_check,
            policy,
            unnamed_point,
            inputs,
            filter,
            selection,
        }: Survey,
        settings: &BuildSettings,
        progress: &Progress,
    ) -> Result<Self> {
        let (sindex, compress) = (kind(settings), settings.records.compress);
        let format = settings.format.unwrap_or(schema.usual_format());
        let (sindex, compress) = (format.kind_for(sindex)?, format.codec_for(compress)?);
        let written =
            selection.as_ref().map_or_else(|| schema.clone(), |it| Schema::Table(it.table.clone()));
        if format.record_form(&written) == RecordForm::Line
            && written.header().is_some_and(|line| line.contains(&b'\n'))
        {
            let format = schema.usual_format();
            return Err(Error::Usage(message![
                "a name in the header holds a line break; use ",
                Setting::Format.to(format.name())
            ]));
        }

        let (seed, threads, copy_dir) =
            (settings.seed, settings.threads, settings.copy_dir.as_deref());
        let sampler = Sampler {
            store,
            schema: &schema,
            filter: filter.as_ref(),
            policy,
            escape_check,
            seed,
            threads,
            progress,
            copy_dir,
        };
        let foreseen_cells = settings.cells.count_for(Split::total_size(&splits))?;
        // R*-Grove lets cells differ by 5% on purpose, which leaves less room for the sample's error.
        let oversampling = if settings.sindex == Some(Sindex::RsGrove) { 4 } else { 1 };
        let mut sample = match settings.sample {
            SampleSize::ForBalance => sampler.take(&splits, foreseen_cells * oversampling),
            SampleSize::Smallest => sampler.take(&splits, 1),
            SampleSize::FirstRecords => sampler.first_records(&splits),
        }?;
        let mut partitioning = match &settings.cells {
            CellChoice::Given(partitioning) => partitioning.clone(),
            _ => cut_cells(sindex, &mut sample, settings)?,
        };
        // A saved curve may serve `rtree`, whose name then changes to the curve's own.
        let sindex =
            partitioning.curve.as_ref().filter(|_| !sindex.has_trees()).map_or(sindex, Runs::kind);
        partitioning.sindex = sindex;
        partitioning.weigh(&sample.points)?;

        if sindex.replicates() && format.is_for_other_tools() && !schema.has_only_points() {
            log::warn!(
                "a {sindex} index stores a record in every cell that it touches, so tools that read \
                 its files see such records more than once; --sindex str stores each once"
            );
        }
        let appended_layout = match (&settings.records.expected, &written) {
            (
                Some(target @ AppendTarget { schema: Schema::Text(own), .. }),
                Schema::Table(table),
            ) => {
                let layout = table.as_layout();
                let header =
                    target.with_names(own.clone(), "the input", &layout.header_names())?.header;
                Some(Layout { header, ..layout })
            }
            _ => None,
        };
        let plan = Plan {
            appended_layout,
            policy,
            unnamed_point,
            escape_check,
            preamble,
            crs_of_lines: with_records(&splits)
                .next()
                .map(|it| it.file.crs.clone())
                .unwrap_or_default(),
            compress,
            filter,
            selection,
            ..Plan::new(format, written, partitioning, settings)
        };
        let (mut readings, mut indexes) = (Vec::new(), Vec::new());
        for SurveyedInput { reading, index } in inputs {
            match index {
                Some(index) => indexes.extend(
                    [vec![as_known_input(&index, reading)?], inputs_held_by(&index)?].concat(),
                ),
                None => readings.push(reading),
            }
        }
        Ok(Self {
            plan,
            splits,
            bytes: sample.bytes,
            copies: sample.copies,
            readings,
            indexes,
            request: None,
        })
    }

    /// Tells the tasks what the index is to remember of its inputs.
    pub(crate) fn with_inputs(&self, mut tasks: Vec<MapTask>) -> Vec<MapTask> {
        let Some(request) = &self.request else { return tasks };
        let splits = tasks.iter().flat_map(|task| &task.splits);
        let starts = Vec::from_iter(splits.map(|split| (&*split.file.path, split.file.start)));
        let mut assignments = assign(request.files.iter().zip(&self.readings), &starts).into_iter();
        for task in &mut tasks {
            task.assignments = assignments.by_ref().take(task.splits.len()).collect();
        }
        tasks[0].indexes.clone_from(&self.indexes);
        tasks
    }

    /// About how many bytes of records lie in so many of the input, which may be compressed.
    pub fn record_bytes_in(&self, stored: u64) -> u64 {
        (stored as f64 * self.bytes as f64 / Split::total_size(&self.splits).max(1) as f64) as u64
    }

    /// The map tasks, with paths that mean the same on every node.
    pub fn tasks(&self, store: &Store, split_size: u64) -> Result<Vec<MapTask>> {
        if self.request.as_ref().is_some_and(|it| it.inputs.has_standard_input()) {
            return Err(Error::usage("standard input has no splits; put it in a file first"));
        }
        let splits = self.splits.iter().map(|split| split.resolved(store));
        Ok(self.with_inputs(MapTask::for_splits(&splits.collect::<Result<Vec<_>>>()?, split_size)))
    }
}

fn for_format(survey: Survey, settings: &BuildSettings) -> Survey {
    if survey.selection.is_some() {
        return survey;
    }
    let schema =
        settings.format.unwrap_or(survey.schema.usual_format()).input_schema(survey.schema);
    // An append has no summary of its columns.
    if let Some(layout) =
        schema.as_text().ok().filter(|it| settings.is_addition && !it.omitted_keys.is_empty())
    {
        log::warn!(
            "the folders' keys {:?} are left out; only --format parquet keeps them",
            layout.omitted_keys
        );
    }
    Survey { schema, ..survey }
}

fn kind(settings: &BuildSettings) -> Sindex {
    match &settings.cells {
        CellChoice::Given(partitioning) => partitioning.sindex,
        _ => settings.sindex.unwrap_or(Sindex::Str),
    }
}

fn with_records(splits: &[Split]) -> impl Iterator<Item = &Split> {
    splits.iter().filter(|it| !it.file.crs.is_unset())
}

fn needs_splits(inputs: &[Input], splits: &[Split]) -> bool {
    let is_safe = |Split { file, kind, .. }: &Split| {
        *kind == SplitKind::Piped
            || file.framing.suits_line_reader(&file.path) && file.utf16.is_none()
    };
    inputs.iter().any(|input| matches!(input, Input::Index(_)))
        || !splits.iter().all(is_safe)
        || with_records(splits)
            .zip(with_records(splits).skip(1))
            .any(|(a, b)| a.file.crs.reprojection != b.file.crs.reprojection)
}

fn cut_cells(
    sindex: Sindex,
    sample: &mut Sample,
    settings: &BuildSettings,
) -> Result<Partitioning> {
    let count = if sindex == Sindex::Heap { 1 } else { settings.cells.count_for(sample.bytes)? };
    let extent = match settings.extent {
        Some(edges) => Region::from_edges(edges).with_area(),
        None if sample.extent.is_usable() => sample.extent.half_open(),
        None => Region::new(0.0, 0.0, 1.0, 1.0),
    };
    let block_size =
        if let CellChoice::BlockSize(size) = settings.cells { Some(size as u64) } else { None };
    Ok(Partitioning { block_size, ..Partitioning::cut(sindex, &mut sample.points, extent, count) })
}
