//! Fetches ranges of one version of an object.

use std::io;
use std::ops::Range;

use bytes::Bytes;
use gridwright_storage::remote_file::{Fetcher, RemoteFile};
use object_store::{GetOptions, ObjectMeta, ObjectStore};
use tokio_util::task::AbortOnDropHandle;

use crate::bucket::Bucket;

pub(crate) struct Object {
    bucket: Bucket,
    object: ObjectMeta,
}

pub(crate) fn open(bucket: Bucket, object: ObjectMeta) -> RemoteFile<Object> {
    let size = object.size;
    RemoteFile::new(Object { bucket, object }, size)
}

impl Fetcher for Object {
    type Request = AbortOnDropHandle<object_store::Result<Bytes>>;

    fn start(&self, range: Range<u64>) -> Self::Request {
        // Without the tag, an object that is replaced would be read half old and half new.
        let options = GetOptions {
            range: Some(range.into()),
            if_match: self.object.e_tag.clone(),
            ..GetOptions::default()
        };
        let (client, path) = (self.bucket.client.clone(), self.object.location.clone());
        AbortOnDropHandle::new(
            self.bucket.start(async move { client.get_opts(&path, options).await?.bytes().await }),
        )
    }

    fn wait(&self, request: &mut Self::Request) -> io::Result<Bytes> {
        self.bucket.call(async { request.await? })
    }
}
