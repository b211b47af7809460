//! The groups that one thread has met.

use std::io::{self, Write};

use ahash::AHashMap;
use arrow_row::{RowConverter, SortField};
use arrow_schema::ArrowError;

use super::plan::{Argument, Call, GroupedRows};
use super::runs::{Entry, RunWriter};
use super::state::State;

/// For an entry's place in a map that has just grown, its allocation, and its place in the sort.
const BYTES_PER_KEY: usize = 112;

#[derive(Default)]
pub(super) struct Table {
    /// The number of each, by its keys in Arrow's row format, which sorts as they do.
    groups: AHashMap<Box<[u8]>, u32>,
    /// One for each group and call.
    states: Vec<State>,
    /// The number of the call that counts each.
    distinct: AHashMap<Box<[u8]>, u32>,
    pub bytes: usize,
}

impl Table {
    /// `converter` is that of the keys, if there are any.
    pub fn add(
        &mut self,
        calls: &[Call],
        converter: Option<&RowConverter>,
        rows: &GroupedRows,
    ) -> Result<(), ArrowError> {
        let keys = converter.map(|it| it.convert_columns(&rows.keys)).transpose()?;
        let key_of = |row: usize| keys.as_ref().map_or(&[][..], |it| it.row(row).data());
        let groups =
            Vec::from_iter((0..rows.count).map(|row| self.group_of(key_of(row), calls.len())));
        for (number, (call, argument)) in calls.iter().zip(&rows.arguments).enumerate() {
            match argument {
                Argument::Values(values) => {
                    for (row, group) in groups.iter().enumerate() {
                        if let Some(value) = values.get(row) {
                            let state = &mut self.states[group * calls.len() + number];
                            self.bytes -= state.bytes();
                            state.add(call.function, value);
                            self.bytes += state.bytes();
                        }
                    }
                }
                Argument::Distinct(column) => {
                    let converter =
                        RowConverter::new(vec![SortField::new(column.data_type().clone())])?;
                    let (values, nulls, mut key) = (
                        converter.convert_columns(std::slice::from_ref(column))?,
                        column.logical_nulls(),
                        Vec::new(),
                    );
                    for row in (0..rows.count)
                        .filter(|&row| nulls.as_ref().is_none_or(|it| it.is_valid(row)))
                    {
                        key.clear();
                        [key_of(row), &(number as u32).to_le_bytes(), values.row(row).data()]
                            .iter()
                            .for_each(|it| key.extend_from_slice(it));
                        if !self.distinct.contains_key(&key[..]) {
                            self.distinct.insert(key[..].into(), number as u32);
                            self.bytes += key.len() + BYTES_PER_KEY;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    #[inline]
    pub fn group_of(&mut self, key: &[u8], calls: usize) -> usize {
        if let Some(&known) = self.groups.get(key) {
            return known as usize;
        }
        let number = self.groups.len();
        self.groups.insert(key.into(), number as u32);
        self.states.resize(self.states.len() + calls, State::default());
        self.bytes += key.len() + BYTES_PER_KEY + 2 * calls * size_of::<State>();
        number
    }

    pub fn write_run(self, calls: usize, out: &mut dyn Write) -> io::Result<()> {
        let groups = self.groups.into_iter().map(|(key, number)| (key, number, true));
        let mut all = Vec::from_iter(
            groups.chain(self.distinct.into_iter().map(|(key, call)| (key, call, false))),
        );
        all.sort_unstable();
        let mut writer = RunWriter::new(out);
        for (key, number, is_group) in all {
            let entry = if is_group {
                Entry::Group(&self.states[number as usize * calls..][..calls])
            } else {
                Entry::Distinct(number)
            };
            writer.write(&key, entry)?;
        }
        writer.finish()
    }
}
