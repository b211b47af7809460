//! Writes an object: in one request if it is small, and else in parts, while the next one fills.

use std::io::{self, Write};

use gridwright_runtime::units::MIB;
use gridwright_storage::FileWriter;
use object_store::path::Path;
use object_store::{Error, MultipartUpload, ObjectStore, ObjectStoreExt, PutMode};

use crate::bucket::{Bucket, Request};

pub(crate) struct Writer {
    bucket: Bucket,
    path: Path,
    mode: PutMode,
    part: Vec<u8>,
    parts_sent: usize,
    upload: Option<Box<dyn MultipartUpload>>,
    sending: Option<Request<()>>,
}

impl Writer {
    pub fn new(bucket: Bucket, path: Path, mode: PutMode) -> Self {
        Self { bucket, path, mode, part: Vec::new(), parts_sent: 0, upload: None, sending: None }
    }

    /// An object has at most 10,000 parts, so they grow. That allows about 400 GiB.
    fn part_size(&self) -> usize {
        8 * MIB * (1 + self.parts_sent / 1000)
    }

    fn wait(&mut self) -> io::Result<()> {
        self.sending.take().map_or(Ok(()), |request| self.bucket.wait(request))
    }

    fn send_part(&mut self) -> io::Result<()> {
        self.wait()?;
        let upload = match &mut self.upload {
            Some(upload) => upload,
            none => none.insert(self.bucket.call(self.bucket.client.put_multipart(&self.path))?),
        };
        self.sending =
            Some(self.bucket.start(upload.put_part(std::mem::take(&mut self.part).into())));
        self.parts_sent += 1;
        Ok(())
    }
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.part.len() == self.part_size() {
            self.send_part()?;
        }
        let count = bytes.len().min(self.part_size() - self.part.len());
        self.part.extend_from_slice(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl FileWriter for Writer {
    fn finish(mut self: Box<Self>) -> io::Result<()> {
        if self.upload.is_none() {
            let bytes = std::mem::take(&mut self.part);
            let put =
                self.bucket.client.put_opts(&self.path, bytes.into(), self.mode.clone().into());
            return self.bucket.call(put).map(drop);
        }
        self.send_part()?;
        self.wait()?;
        if let Some(upload) = &mut self.upload {
            let taken = |error| match error {
                Error::Precondition { path, source } => Error::AlreadyExists { path, source },
                other => other,
            };
            self.bucket.call(async { upload.complete().await.map_err(taken) })?;
        }
        self.upload = None;
        Ok(())
    }
}

impl Drop for Writer {
    /// The parts of an upload that is neither completed nor aborted are paid for, though never seen.
    fn drop(&mut self) {
        // A part that arrived after the abort would stay.
        if let Err(error) = self.wait() {
            log::debug!("the last part of {} failed too: {error}", self.path);
        }
        if let Some(mut upload) = self.upload.take()
            && let Err(error) = self.bucket.call(upload.abort())
        {
            log::warn!(
                "parts of the failed upload of {} may stay in the bucket: {error}",
                self.path
            );
        }
    }
}
