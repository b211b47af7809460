//! Reading and writing one file on HDFS.

use std::io::{self, ErrorKind, Write};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use gridwright_runtime::units::MIB;
use gridwright_storage::path::split_name;
use gridwright_storage::remote_file::{Fetcher, RemoteFile};
use gridwright_storage::{FileWriter, Fill};
use hdfs_native::WriteOptions;
use tokio::runtime::Runtime;
use tokio_util::task::AbortOnDropHandle;

use crate::cluster::{Cluster, runtime};

const MAX_TRANSFER: usize = 4 * MIB;

pub(crate) struct OpenFile {
    cluster: Arc<Cluster>,
    file: Arc<hdfs_native::file::FileReader>,
    runtime: &'static Runtime,
}

pub(crate) fn open(cluster: Arc<Cluster>, path: &str) -> io::Result<RemoteFile<OpenFile>> {
    let file = cluster.call(cluster.client.read(path))?;
    let size = file.file_length() as u64;
    Ok(RemoteFile::new(OpenFile { cluster, file: file.into(), runtime: runtime()? }, size))
}

impl Fetcher for OpenFile {
    type Request = AbortOnDropHandle<hdfs_native::Result<Bytes>>;

    fn start(&self, Range { start, end }: Range<u64>) -> Self::Request {
        let file = self.file.clone();
        AbortOnDropHandle::new(
            self.runtime.spawn(async move {
                file.read_range(start as usize, (end - start) as usize).await
            }),
        )
    }

    fn wait(&self, request: &mut Self::Request) -> io::Result<Bytes> {
        self.cluster.call(async { request.await.map_err(io::Error::from)? })
    }
}

/// The client has no call for this. But the NameNode charges a block that is being written at its
/// full size, and leaves it out of the length that it gives to a reader.
pub(crate) fn is_closed(cluster: &Cluster, path: &str) -> io::Result<bool> {
    let status = cluster.call(cluster.client.get_file_info(path))?;
    // An erasure-coded file has no replicas, and shows nothing of a block before it is complete.
    let (Some(replicas @ 1..), Some(block)) = (status.replication, status.blocksize) else {
        return Ok(true);
    };
    let charged = cluster.call(cluster.client.get_content_summary(path))?.space_consumed;
    if charged == status.length as u64 * u64::from(replicas) {
        return Ok(true);
    }
    // Snapshots are charged too.
    let readable = cluster.call(cluster.client.read(path))?.file_length() as u64;
    Ok(charged != (readable + block) * u64::from(replicas))
}

pub(crate) struct Writer {
    cluster: Arc<Cluster>,
    file: hdfs_native::file::FileWriter,
}

impl Writer {
    pub fn create(
        cluster: &Arc<Cluster>,
        path: &str,
        replication: Option<u32>,
        overwrite: bool,
    ) -> io::Result<Self> {
        let permission = 0o666 & !cluster.umask_in(split_name(path).0)?;
        let options = WriteOptions {
            block_size: cluster.block_size,
            replication,
            permission,
            overwrite,
            create_parent: false,
        };
        Ok(Self {
            file: cluster.call(cluster.client.create(path, options))?,
            cluster: cluster.clone(),
        })
    }
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.cluster.call(
            self.file.write_bytes(Bytes::copy_from_slice(&bytes[..bytes.len().min(MAX_TRANSFER)])),
        )
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl FileWriter for Writer {
    fn finish(mut self: Box<Self>) -> io::Result<()> {
        self.cluster.call(self.file.close())
    }
}

/// Whether an error may be a lost DataNode or a lost reply, and not a refusal or a deadline.
fn may_pass(error: &io::Error) -> bool {
    use ErrorKind::*;
    !matches!(
        error.kind(),
        AlreadyExists | NotFound | PermissionDenied | QuotaExceeded | TimedOut | Unsupported
    )
}

/// Writes a whole file, from the start again if its pipeline fails.
///
/// The NameNode offers a dead DataNode for ten more minutes, and the client cannot ask it not to.
/// On a small cluster every full pipeline then holds that node, so later tries use shorter ones,
/// and leave the missing replicas to the NameNode.
pub(crate) fn put(cluster: &Arc<Cluster>, path: &str, fill: Fill) -> io::Result<()> {
    const TRIES: u32 = 40;
    const TRIES_FOR_EACH_LENGTH: u32 = 4;
    let write = |fill: Fill, replication, again| {
        fill(Box::new(Writer::create(cluster, path, replication, again)?))
    };
    let mut error = match write(fill, cluster.replication, false) {
        Err(error) if may_pass(&error) => error,
        outcome => return outcome,
    };
    let created = || cluster.call(cluster.client.get_file_info(path)).ok()?.replication;
    let wanted = cluster.replication.or_else(created).unwrap_or(3);
    log::warn!("writing {path:?} again: {error}");
    for attempt in 1..TRIES {
        std::thread::sleep(Duration::from_millis(10 * u64::from(attempt)));
        let replication = wanted.saturating_sub(attempt / TRIES_FOR_EACH_LENGTH).max(1);
        match write(fill, Some(replication), true) {
            Ok(()) if replication == wanted => return Ok(()),
            Ok(()) => {
                log::warn!(
                    "{path:?} has {replication} of its {wanted} replicas until the NameNode adds the rest"
                );
                return cluster.call(cluster.client.set_replication(path, wanted)).map(drop);
            }
            Err(again) if may_pass(&again) => error = again,
            Err(refusal) => return Err(refusal),
        }
    }
    Err(io::Error::new(error.kind(), format!("{error} (after {TRIES} tries)")))
}
