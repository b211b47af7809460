//! Reads a file for which each request costs a round trip, as on S3 and HDFS.
//!
//! The file is fetched in segments. Ranges that a caller expects are merged and cut into segments
//! beforehand; elsewhere segments double while the reads go on in order. The first read of a segment
//! requests those that follow it, and pushes out one that has been read to its end, or else the stalest.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::ops::Range;

use bytes::Bytes;
use gridwright_runtime::units::{KIB, MIB};

use crate::reader::FileReader;

const SHORTEST: u64 = 16 * KIB as u64;
const LONGEST: u64 = 4 * MIB as u64;
/// Fetching so many bytes in vain takes about as long as another request does.
const WIDEST_GAP: u64 = 256 * KIB as u64;
/// The bytes that a file keeps, unless it is read in very many streams.
const MEMORY: u64 = 20 * MIB as u64;
const MOST_AHEAD: usize = 3;
const MOST_SMALL_AHEAD: usize = 8;

/// A back end's way to fetch ranges of one file.
pub trait Fetcher: Send {
    /// Dropping it gives it up.
    type Request: Send;

    /// Starts a request for a range within the file, and does not wait for it.
    fn start(&self, range: Range<u64>) -> Self::Request;

    fn wait(&self, request: &mut Self::Request) -> io::Result<Bytes>;
}

struct Segment<R> {
    end: u64,
    content: Content<R>,
    last_use: u64,
    /// Whether its last read went to its end, so that it is unlikely to be read again.
    is_spent: bool,
}

enum Content<R> {
    Requested(R),
    Arrived(Bytes),
}

pub struct RemoteFile<F: Fetcher> {
    fetcher: F,
    size: u64,
    /// By their starts. They do not overlap.
    segments: BTreeMap<u64, Segment<F::Request>>,
    /// The segments of what is expected, in order.
    planned: Vec<Range<u64>>,
    streams: usize,
    uses: u64,
}

/// The bytes of one segment, if each of so many streams is to have one, and the next.
fn segment_size(streams: usize) -> u64 {
    (MEMORY * 4 / 5 / (2 * streams as u64)).clamp(WIDEST_GAP, LONGEST)
}

fn plan(ranges: &[Range<u64>], size: u64, longest: u64) -> Vec<Range<u64>> {
    let mut ranges = Vec::from_iter(
        ranges.iter().map(|it| it.start..it.end.min(size)).filter(|it| !it.is_empty()),
    );
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, merged| {
        let is_near = next.start <= merged.end + WIDEST_GAP;
        merged.end = if is_near { merged.end.max(next.end) } else { merged.end };
        is_near
    });
    let cut = |Range { start, end }: Range<u64>| {
        let length = (end - start).div_ceil((end - start).div_ceil(longest));
        (start..end).step_by(length as usize).map(move |from| from..end.min(from + length))
    };
    ranges.into_iter().flat_map(cut).collect()
}

impl<F: Fetcher> RemoteFile<F> {
    pub fn new(fetcher: F, size: u64) -> Self {
        Self { fetcher, size, segments: BTreeMap::new(), planned: Vec::new(), streams: 1, uses: 0 }
    }

    fn segment_at(&self, offset: u64) -> Option<Range<u64>> {
        let (&start, segment) = self.segments.range(..=offset).next_back()?;
        Some(start..segment.end).filter(|it| it.contains(&offset))
    }

    /// The planned segments that end after `offset`.
    fn planned_from(&self, offset: u64) -> &[Range<u64>] {
        &self.planned[self.planned.partition_point(|it| it.end <= offset)..]
    }

    /// Requests the part of `range` around `offset` that no segment has, unless one has `offset`.
    fn request(&mut self, range: Range<u64>, offset: u64) -> Range<u64> {
        if let Some(known) = self.segment_at(offset) {
            return known;
        }
        let start =
            self.segments.range(..offset).next_back().map_or(0, |(_, it)| it.end).max(range.start);
        let end = self
            .segments
            .range(offset..)
            .next()
            .map_or(self.size, |(&next, _)| next)
            .min(range.end);
        let memory = MEMORY.max(3 * self.streams as u64 * WIDEST_GAP);
        while self.segments.iter().map(|(start, it)| it.end - start).sum::<u64>() + (end - start)
            > memory
            && let Some((&oldest, _)) =
                self.segments.iter().min_by_key(|(_, it)| (!it.is_spent, it.last_use))
        {
            self.segments.remove(&oldest);
        }
        let content = Content::Requested(self.fetcher.start(start..end));
        self.segments.insert(start, Segment { end, content, last_use: self.uses, is_spent: false });
        start..end
    }

    fn request_after(&mut self, segment: &Range<u64>) {
        let is_planned =
            self.planned_from(segment.start).first().is_some_and(|it| it.start < segment.end);
        if is_planned {
            // What is requested for one stream must not push out what the others are reading.
            let mut room = MEMORY * 3 / 5 / self.streams as u64;
            let fits = |it: &&Range<u64>| {
                room.checked_sub(it.end - it.start).map(|left| room = left).is_some()
            };
            let planned = self.planned_from(segment.end);
            let next = planned
                .iter()
                .take(planned.iter().take(MOST_SMALL_AHEAD).take_while(fits).count().max(1));
            for range in next.cloned().collect::<Vec<_>>() {
                self.request(range.clone(), range.start.max(segment.end));
            }
        } else if segment.start.checked_sub(1).and_then(|before| self.segment_at(before)).is_some()
        {
            let length = (2 * (segment.end - segment.start)).min(LONGEST);
            let starts = (segment.end..self.size).step_by(length as usize);
            for start in starts.take(if length == LONGEST { MOST_AHEAD } else { 1 }) {
                self.request(start..start + length, start);
            }
        }
    }
}

impl<F: Fetcher> FileReader for RemoteFile<F> {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        if offset >= self.size || buffer.is_empty() {
            return Ok(0);
        }
        self.uses += 1;
        let planned = self.planned_from(offset).first().filter(|it| it.contains(&offset)).cloned();
        let unplanned = offset..offset + (buffer.len() as u64).clamp(SHORTEST, LONGEST);
        let range = self.request(planned.unwrap_or(unplanned), offset);
        if let Some(segment) = self.segments.get_mut(&range.start) {
            (segment.last_use, segment.is_spent) = (self.uses + 1, false);
            if matches!(segment.content, Content::Requested(_)) {
                self.request_after(&range);
            }
        }
        // A segment that fails is forgotten, so that a later read asks for it again.
        let lost = || io::Error::other("a range that was requested is gone");
        let mut segment = self.segments.remove(&range.start).ok_or_else(lost)?;
        let bytes = match &mut segment.content {
            Content::Requested(request) => self.fetcher.wait(request)?,
            Content::Arrived(bytes) => bytes.clone(),
        };
        if bytes.len() as u64 != range.end - range.start {
            return Err(io::Error::other(
                "a range has arrived with another length than was asked for",
            ));
        }
        let count = (&bytes[(offset - range.start) as usize..]).read(buffer)?;
        let is_spent = offset + count as u64 == range.end;
        self.segments
            .insert(range.start, Segment { content: Content::Arrived(bytes), is_spent, ..segment });
        Ok(count)
    }

    fn expect(&mut self, ranges: &[Range<u64>], streams: usize) {
        self.streams = streams.max(1);
        self.planned = plan(ranges, self.size, segment_size(self.streams));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;

    const SIZE: u64 = 60 * MIB as u64;

    struct Recording<'a>(Bytes, &'a Mutex<Vec<Range<u64>>>);

    impl Fetcher for Recording<'_> {
        type Request = Range<u64>;

        fn start(&self, range: Range<u64>) -> Range<u64> {
            self.1.lock().unwrap().push(range.clone());
            range
        }

        fn wait(&self, range: &mut Range<u64>) -> io::Result<Bytes> {
            Ok(self.0.slice(range.start as usize..range.end as usize))
        }
    }

    /// Gives the number of requests, and their bytes.
    fn cost_of(expected: &[Range<u64>], reads: impl Iterator<Item = (u64, usize)>) -> (usize, u64) {
        let (content, requests) =
            (Bytes::from(Vec::from_iter(0..=250).repeat(SIZE as usize / 250)), Mutex::default());
        let mut file = RemoteFile::new(Recording(content.clone(), &requests), SIZE);
        file.expect(expected, expected.len());
        for (mut offset, length) in reads {
            let (end, mut buffer) = (SIZE.min(offset + length as u64), vec![0; length]);
            while offset < end {
                let count = file.read_at(offset, &mut buffer[..(end - offset) as usize]).unwrap();
                assert!(count > 0 && buffer[..count] == content[offset as usize..][..count]);
                offset += count as u64;
            }
            assert!(file.segments.iter().map(|(start, it)| it.end - start).sum::<u64>() <= MEMORY);
        }
        drop(file);
        let requests = requests.into_inner().unwrap();
        (requests.len(), requests.iter().map(|it| it.end - it.start).sum())
    }

    #[test]
    fn reads_in_order_take_few_requests() {
        let (requests, bytes) = cost_of(&[], (0..SIZE).step_by(8 * KIB).map(|at| (at, 8 * KIB)));
        assert!(requests < 30 && bytes == SIZE, "{requests} {bytes}");
    }

    #[test]
    fn columns_that_are_read_in_turns_are_fetched_once() {
        let (column, page) = (SIZE / 12, 64 * KIB);
        let columns = Vec::from_iter((0..12).map(|at| at * column..(at + 1) * column));
        let turns = (0..column)
            .step_by(page)
            .flat_map(|at| columns.iter().map(move |it| (it.start + at, page)));
        let (requests, bytes) = cost_of(&columns, turns);
        assert!(requests < 130 && bytes < SIZE * 13 / 10, "{requests} {bytes}");
    }

    #[test]
    fn near_ranges_share_a_request_and_what_lies_between_far_ones_is_not_fetched() {
        let ranges = [0..1000, 2000..3000, 9_000_000..9_001_000];
        assert_eq!(cost_of(&ranges, ranges.iter().map(|it| (it.start, 1000))), (2, 4000));
    }

    #[test]
    fn any_read_gives_its_bytes_whatever_was_expected() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5 {
            let mut range = |most: u64| {
                let start = random.u64(..SIZE);
                start..start + random.u64(1..most)
            };
            let expected = Vec::from_iter((0..8).map(|_| range(9_000_000)));
            let reads = Vec::from_iter((0..300).map(|_| range(900_000)));
            cost_of(&expected, reads.iter().map(|it| (it.start, (it.end - it.start) as usize)));
        }
    }
}
