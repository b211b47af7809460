//! Reads an object in ranges. The longer reading goes on in order, the more is fetched ahead.

use std::collections::VecDeque;
use std::io;

use bytes::Bytes;
use gridwright_runtime::units::{KIB, MIB};
use gridwright_storage::reader::FileReader;
use object_store::{GetOptions, ObjectMeta, ObjectStore};

use crate::bucket::{Bucket, Request};

const SHORTEST_RANGE: u64 = 16 * KIB as u64;
const LONGEST_RANGE: u64 = 4 * MIB as u64;
const MOST_REQUESTS: usize = 4;

pub(crate) struct Reader {
    bucket: Bucket,
    object: ObjectMeta,
    /// The range that has arrived, and its offset.
    bytes: Bytes,
    start: u64,
    /// Those for the bytes that follow, up to `requested`.
    requests: VecDeque<Request<Bytes>>,
    requested: u64,
    /// Where reading last began anew.
    run_start: u64,
}

impl Reader {
    pub fn new(bucket: Bucket, object: ObjectMeta) -> Self {
        Self {
            bucket,
            object,
            bytes: Bytes::new(),
            start: 0,
            requests: VecDeque::new(),
            requested: 0,
            run_start: 0,
        }
    }

    fn request(&mut self, length: u64) {
        let range = self.requested
            ..self.object.size.min(self.requested + length.clamp(SHORTEST_RANGE, LONGEST_RANGE));
        self.requested = range.end;
        // Without the tag, an object that is replaced would be read half old and half new.
        let options = GetOptions {
            range: Some(range.into()),
            if_match: self.object.e_tag.clone(),
            ..GetOptions::default()
        };
        let (client, path) = (self.bucket.client.clone(), self.object.location.clone());
        self.requests.push_back(
            self.bucket.start(async move { client.get_opts(&path, options).await?.bytes().await }),
        );
    }

    fn cancel(&mut self) {
        self.requests.drain(..).for_each(|request| request.abort());
    }

    fn fetch(&mut self, offset: u64, wanted: u64) -> io::Result<()> {
        if offset != self.start + self.bytes.len() as u64 {
            self.cancel();
            (self.requested, self.run_start) = (offset, offset);
        }
        let ahead = wanted.max(offset - self.run_start);
        while self.requests.len() < MOST_REQUESTS
            && self.requested < self.object.size.min(offset + ahead)
        {
            self.request(wanted.max(ahead / 2));
        }
        let next = self.requests.pop_front().ok_or(io::ErrorKind::UnexpectedEof)?;
        // After a failure, no later range must pass for this one.
        (self.bytes, self.start) = (Bytes::new(), u64::MAX);
        (self.bytes, self.start) = (self.bucket.wait(next)?, offset);
        Ok(())
    }
}

impl FileReader for Reader {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        if offset >= self.object.size || buffer.is_empty() {
            return Ok(0);
        }
        if !(self.start..self.start + self.bytes.len() as u64).contains(&offset) {
            self.fetch(offset, buffer.len() as u64)?;
        }
        io::Read::read(&mut &self.bytes[(offset - self.start) as usize..], buffer)
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.cancel();
    }
}
