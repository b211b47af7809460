//! The calls. Each takes its paths, what the names among them stand for, its keywords, and a function that
//! shows its progress.

use std::collections::HashMap;
use std::ffi::OsString;
use std::sync::Mutex;

use gridwright_command::commands::{info as describing, plot as plotting};
use gridwright_core::frontend::{
    JoinOptions, LocalScratch, QueryOptions, ResultOptions, join, lock,
};
use gridwright_core::{
    AppendOptions, CompactOptions, DeleteOptions, Error, Index, IndexOptions, Join, JoinSummary,
    LayoutOptions, Progress, Result, Scan, Store, Update,
};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::errors::{exception, spelled};
use crate::options::{Keywords, WithThreads, parse};
use crate::rows::Rows;
use crate::table::NamedInputs;
use crate::waiting::run;

#[pyfunction]
pub fn version() -> &'static str {
    env!("CARGO_PKG_VERSION")
}

/// Gives the exit code.
#[pyfunction]
pub fn run_command(py: Python, words: Vec<OsString>) -> u8 {
    py.detach(|| gridwright_command::run(words, None))
}

/// Like `run`, for work that may need scratch.
pub fn run_job<T: Send + 'static>(
    show: &Bound<PyAny>,
    work: impl FnOnce(&Progress) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    run(show, |progress| {
        LocalScratch::clear_dead(&std::env::temp_dir());
        work(progress)
    })
}

#[pyfunction]
pub fn index(
    paths: Vec<String>,
    named: NamedInputs,
    output: String,
    keywords: Keywords,
    show: &Bound<PyAny>,
) -> PyResult<()> {
    let (options, store) = (parse::<IndexOptions>(show.py(), &[], &keywords)?, named.store());
    run_job(show, move |progress| {
        let summary = gridwright_core::index(&store, &paths, &output, &options, progress)?;
        log::info!("wrote {output}: {summary}");
        Ok(())
    })
}

/// The fields of the package's `Update`.
pub type UpdateFields = HashMap<&'static str, Py<PyAny>>;

pub fn change(
    dir: String,
    show: &Bound<PyAny>,
    work: impl FnOnce(&str, &Progress) -> Result<Update> + Send + 'static,
) -> PyResult<UpdateFields> {
    let update =
        run_job(show, move |progress| work(&dir, progress).inspect(|it| report(&dir, it)))?;
    fields_of(show.py(), update)
}

pub fn report(dir: &str, update: &Update) {
    let is_notable = update.has_removed_since || update.untested > 0;
    let level = if is_notable { log::Level::Warn } else { log::Level::Info };
    log::log!(level, "{dir}: {}", spelled(&update.message()));
}

pub fn fields_of(py: Python, update: Update) -> PyResult<UpdateFields> {
    let Update {
        version, indexed, skipped, filtered, cleared, deleted, replaced, untested, ..
    } = update;
    let counts = [
        ("version", version),
        ("indexed", indexed),
        ("skipped", skipped),
        ("filtered", filtered),
        ("cleared", cleared),
        ("deleted", deleted),
        ("replaced", replaced),
        ("untested", untested),
        ("files_added", update.files_added as u64),
        ("files_dropped", update.files_dropped as u64),
    ];
    let others = [
        ("is_committed", update.is_committed.into_py_any(py)),
        ("passed_over", update.passed_over.into_py_any(py)),
    ];
    counts
        .map(|(name, it)| (name, it.into_py_any(py)))
        .into_iter()
        .chain(others)
        .map(|(name, it)| Ok((name, it?)))
        .collect()
}

#[pyfunction]
pub fn append(
    paths: Vec<String>,
    named: NamedInputs,
    dir: String,
    keywords: Keywords,
    show: &Bound<PyAny>,
) -> PyResult<UpdateFields> {
    let (options, store) = (parse::<AppendOptions>(show.py(), &[], &keywords)?, named.store());
    change(dir, show, move |dir, progress| {
        gridwright_core::append(&store, &paths, dir, &options, progress)
    })
}

#[pyfunction]
pub fn delete(
    named: NamedInputs,
    dir: String,
    keywords: Keywords,
    show: &Bound<PyAny>,
) -> PyResult<UpdateFields> {
    let (options, store) = (parse::<DeleteOptions>(show.py(), &[], &keywords)?, named.store());
    change(dir, show, move |dir, progress| gridwright_core::delete(&store, dir, &options, progress))
}

#[pyfunction]
pub fn compact(dir: String, keywords: Keywords, show: &Bound<PyAny>) -> PyResult<UpdateFields> {
    let options = parse::<CompactOptions>(show.py(), &[], &keywords)?;
    change(dir, show, move |dir, progress| {
        gridwright_core::compact(&gridwright_hdfs::store(), dir, &options, progress)
    })
}

fn with_index<T: Send + 'static>(
    dir: String,
    keywords: &Keywords,
    show: &Bound<PyAny>,
    work: fn(&Index) -> Result<T>,
) -> PyResult<T> {
    let layout = parse::<LayoutOptions>(show.py(), &[], keywords)?;
    run(show, move |_| work(&Index::open_with(&gridwright_hdfs::store(), &dir, &layout)?))
}

#[pyfunction]
pub fn verify(dir: String, keywords: Keywords, show: &Bound<PyAny>) -> PyResult<()> {
    with_index(dir, &keywords, show, |index| {
        let problems = Vec::from_iter(index.verify()?.iter().map(|it| spelled(&it.message())));
        let damaged = || {
            Error::damaged(
                index.snapshot().dir(),
                format!("it is damaged; build it again from its input\n{}", problems.join("\n")),
            )
        };
        if problems.is_empty() { Ok(()) } else { Err(damaged()) }
    })
}

/// Its path and its records, and if it is in a cell, that and its box.
type FileFields = (String, u64, u64, Option<u32>, Option<(f64, f64, f64, f64)>);

#[pyfunction]
pub fn files(dir: String, keywords: Keywords, show: &Bound<PyAny>) -> PyResult<Vec<FileFields>> {
    with_index(dir, &keywords, show, |index| {
        let path = |name: &str| join(index.snapshot().dir(), name);
        let in_cells = index.files().iter().map(|it| {
            (
                path(&it.name),
                it.records,
                it.size,
                Some(it.cell),
                Some(<[f64; 4]>::from(it.bounds).into()),
            )
        });
        let unplaced = index
            .snapshot()
            .unplaced_files()
            .iter()
            .map(|it| (path(&it.name), it.records, it.size, None, None));
        Ok(in_cells.chain(unplaced).collect())
    })
}

/// What the command would print.
#[pyfunction]
pub fn info(dir: String, keywords: Keywords, show: &Bound<PyAny>) -> PyResult<Vec<u8>> {
    let args = parse::<describing::Args>(show.py(), &[dir], &keywords)?;
    run(show, move |_| {
        let printed = Mutex::new(Vec::new());
        let print = |bytes: &[u8]| {
            lock(&printed).extend_from_slice(bytes);
            Ok(())
        };
        describing::describe(&gridwright_hdfs::store(), &args, &print)
            .map(|()| std::mem::take(&mut *lock(&printed)))
    })
}

/// Without the path of a `picture` it writes none, and gives SVG.
#[pyfunction]
pub fn plot(
    dir: String,
    picture: Option<String>,
    keywords: Keywords,
    show: &Bound<PyAny>,
) -> PyResult<Vec<u8>> {
    let args =
        parse::<plotting::Args>(show.py(), &[dir, picture.clone().unwrap_or_default()], &keywords)?;
    run(show, move |_| {
        let store = &gridwright_hdfs::store();
        if picture.is_some() {
            plotting::write(store, &args)
        } else {
            plotting::as_svg(store, &args)
        }
    })
}

pub enum Question {
    Scan(Box<Scan>),
    Join(Box<Join>),
}

/// One path makes a query, and two a join.
pub fn question(
    py: Python,
    paths: &[String],
    store: &Store,
    keywords: &Keywords,
) -> PyResult<(Question, ResultOptions)> {
    if paths.len() == 1 {
        let WithThreads::<QueryOptions> { options, threads } = parse(py, paths, keywords)?;
        return Ok((Question::Scan(options.scan(store, threads).into()), options.result));
    }
    let WithThreads::<JoinOptions> { options, threads } = parse(py, paths, keywords)?;
    Ok((
        Question::Join(threads.into_iter().fold(options.join(store), Join::threads).into()),
        options.result,
    ))
}

/// Refuses the keywords of a question that is not yet asked.
#[pyfunction]
pub fn check(py: Python, paths: Vec<String>, keywords: Keywords) -> PyResult<()> {
    crate::forks::check().map_err(|it| exception(py, it))?;
    question(py, &paths, &Store::local(), &keywords).map(drop)
}

#[pyfunction]
pub fn plan(
    paths: Vec<String>,
    named: NamedInputs,
    keywords: Keywords,
    is_preview: bool,
    show: &Bound<PyAny>,
) -> PyResult<Rows> {
    let (question, _) = question(show.py(), &paths, &named.store(), &keywords)?;
    let batches = run_job(show, move |progress| match question {
        Question::Scan(scan) => scan.plan_batches(progress),
        Question::Join(join) => join.plan_batches(progress),
    })?;
    Ok(Rows::new(batches, named, is_preview))
}

/// Runs it to its end, after which its inputs count as read.
fn answer<T: Send + 'static>(
    (paths, named, keywords): (&[String], &NamedInputs, &Keywords),
    show: &Bound<PyAny>,
    work: impl FnOnce(Question, ResultOptions, &Progress) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let (question, options) = question(show.py(), paths, &named.store(), keywords)?;
    run_job(show, |progress| work(question, options, progress)).inspect(|_| named.note_read())
}

#[pyfunction]
pub fn count(
    paths: Vec<String>,
    named: NamedInputs,
    keywords: Keywords,
    show: &Bound<PyAny>,
) -> PyResult<u64> {
    answer((&paths, &named, &keywords), show, |question, _, progress| match question {
        Question::Scan(scan) => scan.count(progress),
        Question::Join(join) => join.count(progress).map(rows_of),
    })
}

/// As CSV.
#[pyfunction]
pub fn count_by(
    paths: Vec<String>,
    named: NamedInputs,
    column: String,
    keywords: Keywords,
    show: &Bound<PyAny>,
) -> PyResult<Vec<u8>> {
    answer((&paths, &named, &keywords), show, move |question, _, progress| match question {
        Question::Scan(scan) => scan.count_by(&column, progress),
        Question::Join(join) => join.count_by(&column, progress).map(|(counts, _)| counts),
    })
}

#[pyfunction]
pub fn write(
    paths: Vec<String>,
    named: NamedInputs,
    output: String,
    keywords: Keywords,
    show: &Bound<PyAny>,
) -> PyResult<u64> {
    answer((&paths, &named, &keywords), show, move |question, options, progress| {
        options.destination(Some(&output))?;
        match question {
            Question::Scan(scan) => scan.write(&output, progress),
            Question::Join(join) => join.write(&output, progress).map(rows_of),
        }
    })
}

fn rows_of(summary: JoinSummary) -> u64 {
    log::info!("{summary}");
    summary.groups.unwrap_or(summary.rows)
}
