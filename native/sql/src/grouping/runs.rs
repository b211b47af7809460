//! Groups in the order of their keys, as bytes.
//!
//! ```text
//! run   = entry* END
//! entry = sized key, sized (sized state)*     a group
//!       | sized key, sized u32                a value that the aggregate with this number counts once
//! sized = u32 length, bytes
//! ```
//!
//! The key of a value is that of its group, the number and the value. So it follows its group, and is
//! next to its equals, however many values a group has.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io::{self, BufRead, Read, Write};

use super::plan::Call;
use super::state::State;

const END: u32 = u32::MAX;

pub(super) type Run = Box<dyn BufRead + Send>;

pub(super) enum Entry<'a> {
    Group(&'a [State]),
    Distinct(u32),
}

fn write_sized(out: &mut dyn Write, bytes: &[u8]) -> io::Result<()> {
    out.write_all(&(bytes.len() as u32).to_le_bytes()).and_then(|()| out.write_all(bytes))
}

/// False at the end.
fn read_sized(run: &mut dyn Read, bytes: &mut Vec<u8>) -> io::Result<bool> {
    let mut length = [0; 4];
    run.read_exact(&mut length)?;
    let length = u32::from_le_bytes(length);
    bytes.clear();
    if length != END && run.take(length.into()).read_to_end(bytes)? != length as usize {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(length != END)
}

pub(super) struct RunWriter<'a> {
    out: &'a mut dyn Write,
    body: Vec<u8>,
}

impl<'a> RunWriter<'a> {
    pub fn new(out: &'a mut dyn Write) -> Self {
        Self { out, body: Vec::new() }
    }

    pub fn write(&mut self, key: &[u8], entry: Entry) -> io::Result<()> {
        self.body.clear();
        match entry {
            Entry::Distinct(call) => self.body.extend(call.to_le_bytes()),
            Entry::Group(states) => {
                for state in states {
                    let start = self.body.len() + size_of::<u32>();
                    self.body.resize(start, 0);
                    state.save(&mut self.body);
                    let length = (self.body.len() - start) as u32;
                    self.body[start - size_of::<u32>()..start]
                        .copy_from_slice(&length.to_le_bytes());
                }
            }
        }
        write_sized(self.out, key).and_then(|()| write_sized(self.out, &self.body))
    }

    pub fn finish(self) -> io::Result<()> {
        self.out.write_all(&END.to_le_bytes()).and_then(|()| self.out.flush())
    }
}

/// Gives each key of several runs once, in order.
pub(super) struct Merge<'a> {
    calls: &'a [Call],
    runs: Vec<Run>,
    /// The next key of each run that has one. Its body is still unread.
    heads: BinaryHeap<Reverse<(Vec<u8>, usize)>>,
    key: Vec<u8>,
    body: Vec<u8>,
    states: Vec<State>,
}

impl<'a> Merge<'a> {
    pub fn new(calls: &'a [Call], mut runs: Vec<Run>) -> io::Result<Self> {
        let mut heads = BinaryHeap::new();
        for (at, run) in runs.iter_mut().enumerate() {
            let mut key = Vec::new();
            heads.extend(read_sized(run, &mut key)?.then_some(Reverse((key, at))));
        }
        Ok(Self { calls, runs, heads, key: Vec::new(), body: Vec::new(), states: Vec::new() })
    }

    pub fn next(&mut self) -> io::Result<Option<(&[u8], Entry<'_>)>> {
        let Some(Reverse((least, _))) = self.heads.peek() else { return Ok(None) };
        self.key.clone_from(least);
        self.states.clear();
        self.states.resize(self.calls.len(), State::default());
        while self.heads.peek().is_some_and(|it| it.0.0 == self.key)
            && let Some(Reverse((mut key, at))) = self.heads.pop()
        {
            read_sized(&mut self.runs[at], &mut self.body)?;
            if self.distinct_call().is_none() {
                self.merge_body().ok_or(io::ErrorKind::InvalidData)?;
            }
            self.heads
                .extend(read_sized(&mut self.runs[at], &mut key)?.then_some(Reverse((key, at))));
        }
        Ok(Some((
            &self.key,
            self.distinct_call().map_or(Entry::Group(&self.states), Entry::Distinct),
        )))
    }

    /// No group's body is as short as a number, unless it is empty.
    fn distinct_call(&self) -> Option<u32> {
        Some(u32::from_le_bytes(self.body[..].try_into().ok()?))
            .filter(|&it| (it as usize) < self.calls.len())
    }

    fn merge_body(&mut self) -> Option<()> {
        let mut rest = &self.body[..];
        for (state, call) in self.states.iter_mut().zip(self.calls) {
            let (length, after) = rest.split_first_chunk()?;
            let saved;
            (saved, rest) = after.split_at_checked(u32::from_le_bytes(*length) as usize)?;
            state.merge(call.function, State::load(saved)?);
        }
        Some(())
    }

    pub fn write_to(mut self, out: &mut dyn Write) -> io::Result<()> {
        let mut writer = RunWriter::new(out);
        while let Some((key, entry)) = self.next()? {
            writer.write(key, entry)?;
        }
        writer.finish()
    }
}
