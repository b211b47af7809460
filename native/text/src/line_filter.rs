//! Leaves out the records of a chunk whose values fail a test, before the policy looks at them.

use gridwright_records::file_split::{FileSplit, Origin};
use gridwright_runtime::byte_list::ByteList;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::message::Message;

use crate::chunks::Chunk;
use crate::folder_columns::Completion;
use crate::layout::Layout;
use crate::scan::Record;

/// A condition on the values of lines.
pub trait LineTest: Send {
    /// That of the lines which it takes, with the columns of their folders.
    fn layout(&self) -> &Layout;

    /// Says of each line whether it passes, or else which one cannot be tested, and why.
    fn test(&self, lines: &[&[u8]]) -> Result<Vec<bool>, (usize, Message)>;
}

/// How a record stands to the filter.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Standing {
    Sound,
    /// It is refused or set aside unless the filter leaves it out, so it need not have a value.
    Doubtful,
    /// Its fields mean nothing, so it stays.
    Malformed,
}

pub(crate) struct LineFilter {
    pub test: Box<dyn LineTest>,
    completion: Option<Completion>,
}

impl LineFilter {
    pub fn new(test: Box<dyn LineTest>, file: Option<(&FileSplit, Origin)>) -> Result<Self> {
        let foreign = file.filter(|(_, origin)| *origin != Origin::Index);
        let completion =
            foreign.map(|(split, _)| Completion::of(test.layout(), split)).transpose()?;
        Ok(Self { test, completion: completion.flatten() })
    }

    /// It gives the number of those that it has taken out.
    pub fn retain(
        &self,
        chunk: &Chunk,
        records: &mut Vec<Record>,
        standing_of: impl Fn(&Record) -> Standing,
    ) -> Result<u64> {
        let (mut standings, mut completed) =
            (Vec::from_iter(records.iter().map(standing_of)), ByteList::default());
        if let Some(completion) = &self.completion {
            for (record, standing) in records.iter().zip(&mut standings) {
                if completed
                    .push_with(|out| completion.write(self.test.layout(), record.text, out))
                    .is_err()
                {
                    *standing = Standing::Malformed;
                }
            }
        }
        let line = |at: usize| {
            if self.completion.is_some() { completed.get(at) } else { records[at].text }
        };
        let sound =
            Vec::from_iter((0..records.len()).filter(|&at| standings[at] == Standing::Sound));
        let outcomes = self.test.test(&Vec::from_iter(sound.iter().map(|&at| line(at))));
        let refusal = |(row, problem): (usize, Message)| Error::Value {
            place: chunk.place(records[sound[row]].offset),
            problem,
        };
        let mut outcomes = outcomes.map_err(refusal)?.into_iter();
        let stays = |(at, standing): (usize, &Standing)| match standing {
            Standing::Sound => outcomes.next() == Some(true),
            Standing::Doubtful => self.test.test(&[line(at)]).map_or(true, |it| it[0]),
            Standing::Malformed => true,
        };
        let (mut stays, before) =
            (Vec::from_iter(standings.iter().enumerate().map(stays)).into_iter(), records.len());
        records.retain(|_| stays.next() == Some(true));
        Ok((before - records.len()) as u64)
    }
}
