//! Gathers the groups of all threads, and gives them in the order of their keys.

use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::sync::Mutex;

use arrow_array::ArrayRef;
use arrow_row::{RowConverter, SortField};
use arrow_schema::{FieldRef, SortOptions};
use gridwright_runtime::byte_list::ByteList;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::parallel::{self, lock};
use gridwright_runtime::units::MIB;

use super::plan::{GroupedRows, Grouping};
use super::runs::{Entry, Merge, Run};
use super::state::State;
use super::table::Table;
use crate::evaluate::Rows;
use crate::vector::Vector;

/// So many runs of a size are merged into one, which bounds the open files.
const RUNS_AT_ONCE: usize = 32;
const BATCH_ROWS: usize = 8192;

pub struct Aggregator<'a> {
    grouping: &'a Grouping,
    /// `None` if there are no keys.
    converter: Option<RowConverter>,
    memory_of_table: usize,
    /// A thread takes one for each batch, so none waits for another.
    idle: Mutex<Vec<Table>>,
    /// By how often they have been merged.
    spilled: Mutex<Vec<Vec<Run>>>,
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::input("the groups", cause.to_string())
}

/// A run that is small stays in memory.
fn spill(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Run> {
    const MOST_IN_MEMORY: usize = MIB / 16;
    let spill = || {
        let mut file = BufWriter::new(tempfile::spooled_tempfile(MOST_IN_MEMORY));
        write(&mut file)?;
        let mut file = file.into_inner()?;
        file.rewind().map(|()| Box::new(BufReader::new(file)) as Run)
    };
    spill().map_err(Error::temporary_file)
}

impl<'a> Aggregator<'a> {
    /// For rows with these `columns`, which so many threads bring.
    pub fn new(
        grouping: &'a Grouping,
        columns: &[FieldRef],
        memory: usize,
        threads: usize,
    ) -> Result<Self> {
        let nulls_last = SortOptions { descending: false, nulls_first: false };
        let keys = Vec::from_iter(grouping.keys.iter().map(|it| {
            SortField::new_with_options(it.field(columns).data_type().clone(), nulls_last)
        }));
        let converter =
            (!keys.is_empty()).then(|| RowConverter::new(keys)).transpose().map_err(failed)?;
        let mut first = Table::default();
        if converter.is_none() {
            first.group_of(&[], grouping.calls.len());
        }
        Ok(Self {
            grouping,
            converter,
            memory_of_table: memory / threads,
            idle: Mutex::new(vec![first]),
            spilled: Mutex::default(),
        })
    }

    pub fn add(&self, rows: &GroupedRows) -> Result<()> {
        let mut table = lock(&self.idle).pop().unwrap_or_default();
        table.add(&self.grouping.calls, self.converter.as_ref(), rows).map_err(failed)?;
        if table.bytes > self.memory_of_table {
            return self.keep(self.run_of(table)?, 0);
        }
        lock(&self.idle).push(table);
        Ok(())
    }

    /// Takes what `write_run` has written elsewhere, and `name` holds.
    pub fn add_run(&self, name: &str, mut run: impl Read) -> Result<()> {
        let mut copy = tempfile::tempfile().map_err(Error::temporary_file)?;
        io::copy(&mut run, &mut copy)
            .and_then(|_| copy.rewind())
            .map_err(Error::io("copy", name))?;
        self.keep(Box::new(BufReader::new(copy)), 0)
    }

    fn run_of(&self, table: Table) -> Result<Run> {
        spill(|out| table.write_run(self.grouping.calls.len(), out))
    }

    fn keep(&self, run: Run, level: usize) -> Result<()> {
        let mut spilled = lock(&self.spilled);
        let levels = spilled.len().max(level + 1);
        spilled.resize_with(levels, Vec::new);
        spilled[level].push(run);
        if spilled[level].len() < RUNS_AT_ONCE {
            return Ok(());
        }
        let runs = std::mem::take(&mut spilled[level]);
        drop(spilled);
        self.keep(spill(|out| Merge::new(&self.grouping.calls, runs)?.write_to(out))?, level + 1)
    }

    fn merge(&self) -> Result<Merge<'a>> {
        let tables = std::mem::take(&mut *lock(&self.idle));
        let mut runs =
            parallel::map_owned(tables.len().max(1), tables, |table| self.run_of(table))?;
        runs.extend(lock(&self.spilled).drain(..).flatten());
        Merge::new(&self.grouping.calls, runs).map_err(Error::temporary_file)
    }

    /// Gives all that it has as one run, for `add_run`.
    pub fn write_run(self, name: &str, out: &mut dyn Write) -> Result<()> {
        self.merge()?.write_to(out).map_err(Error::io("write", name))
    }

    /// Gives the groups' columns, some rows at a time.
    pub fn finish(self, mut each: impl FnMut(Rows) -> Result<()>) -> Result<()> {
        let (mut merge, calls) = (self.merge()?, self.grouping.calls.len());
        let (mut keys, mut states, mut bytes) = (ByteList::default(), Vec::<State>::new(), 0);
        let mut deliver = |keys: &mut ByteList, states: &mut Vec<State>| {
            each(Rows { columns: &self.columns(keys, states)?, count: keys.len() })?;
            keys.clear();
            states.clear();
            Ok(())
        };
        while let Some((key, entry)) = merge.next().map_err(Error::temporary_file)? {
            match entry {
                Entry::Distinct(call) => {
                    let group = states
                        .rchunks_exact_mut(calls)
                        .next()
                        .ok_or_else(|| failed("a value has no group"))?;
                    group[call as usize].count += 1;
                }
                Entry::Group(own) => {
                    if keys.len() == BATCH_ROWS || bytes >= MIB {
                        deliver(&mut keys, &mut states).map(|()| bytes = 0)?;
                    }
                    bytes += key.len() + own.iter().map(State::bytes).sum::<usize>();
                    keys.push(key);
                    states.extend_from_slice(own);
                }
            }
        }
        if keys.is_empty() { Ok(()) } else { deliver(&mut keys, &mut states) }
    }

    fn columns(&self, keys: &ByteList, states: &mut [State]) -> Result<Vec<ArrayRef>> {
        let (calls, mut columns) = (&self.grouping.calls, Vec::new());
        if let Some(converter) = &self.converter {
            let parser = converter.parser();
            columns = converter
                .convert_rows((0..keys.len()).map(|at| parser.parse(keys.get(at))))
                .map_err(failed)?;
        }
        for (number, call) in calls.iter().enumerate() {
            let results = Vector::build(call.result, keys.len(), |row| {
                std::mem::take(&mut states[row * calls.len() + number]).result(call)
            });
            columns
                .push(results.map_err(failed)?.to_column(call.result, keys.len()).map_err(failed)?);
        }
        Ok(columns)
    }
}
