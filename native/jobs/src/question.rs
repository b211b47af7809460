//! The ways out that a query and a join share: a file, a stream, and a new index.

use std::io::{self, Write};
use std::sync::Mutex;

use gridwright_catalog::staging::{IfExists, Staging};
use gridwright_crs::reprojection::SUMMARY_LOG;
use gridwright_records::policy::RecordPolicy;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::parallel::lock;
use gridwright_runtime::progress::Progress;
use gridwright_storage::store::Store;
use gridwright_tables::arrow::MARKER;
use gridwright_tables::arrow::sink::STREAM;
use gridwright_text::pipe::Spool;

use crate::build::Build;
use crate::build::inputs::{Input, Inputs};
use crate::build::settings::BuildSettings;
use crate::result::export::{Export, encode};
use crate::result::planning::Wanted;
use crate::result::{Print, Producer};
use crate::writer::options::RecordSettings;

/// What is said of an output, besides its path.
#[derive(Clone, Default)]
pub(crate) struct OutputSettings {
    pub overwrites: bool,
    /// How to build it, if it is an index.
    pub index: Option<BuildSettings>,
}

/// Whether an output is to be an index, and no file.
pub fn names_an_index(path: &str) -> bool {
    !path.rsplit('/').next().is_some_and(|name| name.contains('.'))
}

/// Lends a callback that takes bytes to a writer, and keeps its error.
pub(crate) struct Printer<'a> {
    print: Print<'a>,
    /// So many of the first bytes have been printed already.
    ahead: usize,
    failure: &'a Mutex<Option<Error>>,
}

impl Printer<'_> {
    pub fn lend<T>(
        print: Print,
        ahead: usize,
        work: impl FnOnce(&mut (dyn Write + Send)) -> Result<T>,
    ) -> Result<T> {
        let failure = &Mutex::new(None);
        let outcome = work(&mut Printer { print, ahead, failure });
        lock(failure).take().map_or(outcome, Err)
    }
}

impl Write for Printer<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let known = self.ahead.min(bytes.len());
        self.ahead -= known;
        (self.print)(&bytes[known..])
            .map(|()| bytes.len())
            .map_err(|error| io::Error::other(lock(self.failure).get_or_insert(error).to_string()))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) type SummaryOf<Q> = <<Q as Question>::Rows as Producer>::Summary;

/// A query or a join that is still to be planned.
pub(crate) trait Question: Sized {
    type Rows: Producer;

    fn store(&self) -> &Store;

    fn input_paths(&self) -> Vec<String>;

    fn output_settings(&self) -> &OutputSettings;

    /// The bytes that the buffers of each thread's sink may take, and the number of threads.
    fn resources(&self) -> (usize, usize);

    fn rows(&self, wanted: Wanted, progress: &Progress) -> Result<Self::Rows>;

    fn export(&self, export: Export, progress: &Progress) -> Result<SummaryOf<Self>> {
        let rows = self.rows(Wanted::file(export.format), progress)?;
        export.write(&rows, self.resources().0, progress)
    }

    fn as_stream(
        &self,
        wanted: Wanted,
        out: (&mut (dyn Write + Send), &str),
        progress: &Progress,
    ) -> Result<SummaryOf<Self>> {
        let rows = self.rows(wanted, progress)?;
        encode(&STREAM, rows.schema(), (out.0, out.1), 0, |deliver| rows.produce(progress, deliver))
    }

    fn print_stream(&self, progress: &Progress, print: Print) -> Result<SummaryOf<Self>> {
        // A failure before the first row must leave a stream that is cut short, and not an empty input.
        print(&MARKER)?;
        Printer::lend(print, MARKER.len(), |out| {
            self.as_stream(Wanted::file(&STREAM), (out, "the stream"), progress)
        })
    }

    fn index_settings(&self) -> BuildSettings {
        let OutputSettings { overwrites, index } = self.output_settings();
        let mut settings =
            index.clone().unwrap_or_else(|| BuildSettings::new(RecordSettings::default(), 1));
        if *overwrites {
            (settings.if_exists, settings.reads_back) = (IfExists::Replace, true);
        }
        settings.records.durability = self.store().durability;
        // Its rows were admitted as they were read.
        settings.records.policy.max_record = RecordPolicy::STORED.max_record;
        BuildSettings { threads: self.resources().1, ..settings }
    }

    /// Refuses an output that holds one of the inputs.
    fn check_apart(&self, staging: &Staging) -> Result<()> {
        let inputs = Inputs::find(self.store(), &self.input_paths())?;
        staging.check_apart_from(self.store(), inputs.found().iter().map(Input::path))
    }

    /// The rows wait in a file, since a build samples its input before it reads it.
    fn build_index(&self, dir: &str, progress: &Progress) -> Result<SummaryOf<Self>> {
        let (store, settings, mut summary) = (self.store(), self.index_settings(), None);
        let build = Build::begin_with(store, dir, &settings, progress, |staging| {
            self.check_apart(staging)?;
            let write = |file: &mut (dyn Write + Send), path: &str| {
                self.as_stream(Wanted::Index, (file, path), progress).map(|it| summary = Some(it))
            };
            Spool::of_written(&store.storage.spill_dir(staging.scratch()), STREAM.extension, write)
                .map(Inputs::of_spool)
        })?;
        let built = build.run_here(settings.threads, progress)?;
        log::info!(target: SUMMARY_LOG, "the index of the result has {built}");
        summary.ok_or_else(|| Error::Bug("an index was built of no result".into()))
    }
}
