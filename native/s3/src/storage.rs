//! Buckets as a storage. A directory is the objects whose keys start with its path and a slash.

use std::collections::{HashMap, HashSet};
use std::io::{self, ErrorKind};
use std::sync::Mutex;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt};
use gridwright_runtime::parallel::lock;
use gridwright_storage::path::{scheme, split_root};
use gridwright_storage::reader::FileReader;
use gridwright_storage::stamp::Stamp;
use gridwright_storage::{Durability, Entry, FileWriter, Fill, Storage, StorageKind};
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode};

use crate::bucket::Bucket;
use crate::hadoop::S3aSettings;
use crate::reader;
use crate::writer::Writer;

#[derive(Default)]
pub struct S3 {
    buckets: Mutex<HashMap<String, Bucket>>,
    settings: S3aSettings,
}

fn parts_of(path: &str) -> io::Result<(&str, Path)> {
    let (root, key) = split_root(path);
    let invalid = |problem: String| io::Error::new(ErrorKind::InvalidInput, problem);
    let is_name = |name: &&str| !name.is_empty() && !name.contains(['@', ':']);
    let name = root.split_once("://").map(|(_, name)| name).filter(is_name);
    let name = name.ok_or_else(|| {
        invalid("expected s3://BUCKET/KEY, with the credentials in the environment".into())
    })?;
    Ok((name, Path::parse(key).map_err(|cause| invalid(cause.to_string()))?))
}

fn entry(path: &Path, size: u64, is_dir: bool) -> Entry {
    Entry { name: path.filename().unwrap_or_default().into(), size, is_dir }
}

impl S3 {
    /// With Hadoop's `fs.s3a.*` among these.
    pub fn with_settings(settings: HashMap<String, String>) -> Self {
        Self { buckets: Mutex::default(), settings: S3aSettings(settings) }
    }

    pub fn serves(path: &str) -> bool {
        matches!(scheme(path), Some("s3" | "s3a"))
    }

    fn place(&self, path: &str) -> io::Result<(Bucket, Path)> {
        let ((name, key), mut buckets) = (parts_of(path)?, lock(&self.buckets));
        if !buckets.contains_key(name) {
            buckets.insert(name.into(), Bucket::connect(name, &self.settings, false)?);
        }
        Ok((buckets[name].clone(), key))
    }
}

impl Bucket {
    fn object(&self, key: &Path) -> io::Result<Option<ObjectMeta>> {
        match self.call(self.client.head(key)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            found => found.map(Some),
        }
    }

    fn has_objects_under(&self, key: &Path) -> io::Result<bool> {
        let prefix = (!key.is_root()).then(|| format!("{key}/"));
        let mut page_token = None;
        loop {
            let options = PaginatedListOptions {
                max_keys: Some(1),
                page_token,
                ..PaginatedListOptions::default()
            };
            let page = self.call(self.client.list_paginated(prefix.as_deref(), options))?;
            // A page may be empty though more follow, as where many objects have been deleted.
            if !page.result.objects.is_empty() || page.page_token.is_none() {
                return Ok(!page.result.objects.is_empty());
            }
            page_token = page.page_token;
        }
    }
}

impl Storage for S3 {
    fn status(&self, path: &str) -> io::Result<Option<Entry>> {
        let (bucket, key) = self.place(path)?;
        // A key can be both. A final slash asks for the directory, and an empty object only marks one.
        let object =
            if key.is_root() || path.ends_with('/') { None } else { bucket.object(&key)? };
        let is_dir = object.as_ref().is_none_or(|it| it.size == 0)
            && (bucket.has_objects_under(&key)? || key.is_root());
        Ok(if is_dir {
            Some(entry(&key, 0, true))
        } else {
            object.map(|it| entry(&key, it.size, false))
        })
    }

    fn list(&self, dir: &str) -> io::Result<Vec<Entry>> {
        let (bucket, key) = self.place(dir)?;
        let found = bucket.call(bucket.client.list_with_delimiter(Some(&key)))?;
        // Hadoop and other tools mark a directory with an empty object of its name.
        let dirs: HashSet<&Path> = found.common_prefixes.iter().collect();
        let is_marker =
            |it: &ObjectMeta| it.location == key || it.size == 0 && dirs.contains(&it.location);
        let files = found
            .objects
            .iter()
            .filter(|it| !is_marker(it))
            .map(|it| entry(&it.location, it.size, false));
        Ok(files.chain(found.common_prefixes.iter().map(|it| entry(it, 0, true))).collect())
    }

    /// Hadoop knows only the second spelling.
    fn resolve(&self, path: &str) -> io::Result<String> {
        parts_of(path).map(|(bucket, key)| format!("s3a://{bucket}/{key}"))
    }

    fn stamp(&self, path: &str) -> io::Result<Stamp> {
        let (bucket, key) = self.place(path)?;
        let ObjectMeta { size, e_tag, last_modified, .. } =
            bucket.call(bucket.client.head(&key))?;
        Ok(Stamp { size, tag: e_tag.unwrap_or_else(|| last_modified.to_string()) })
    }

    fn open(&self, path: &str) -> io::Result<Box<dyn FileReader>> {
        let (bucket, key) = self.place(path)?;
        let object = bucket.call(bucket.client.head(&key))?;
        Ok(Box::new(reader::open(bucket, object)))
    }

    fn read(&self, path: &str, limit: Option<u64>) -> io::Result<Vec<u8>> {
        let (bucket, key) = self.place(path)?;
        let options =
            GetOptions { range: limit.map(|limit| (0..limit).into()), ..GetOptions::default() };
        bucket
            .call(async { bucket.client.get_opts(&key, options).await?.bytes().await })
            .map(Into::into)
    }

    fn create(&self, path: &str, _: Durability) -> io::Result<Box<dyn FileWriter>> {
        let (bucket, key) = self.place(path)?;
        Ok(Box::new(Writer::new(bucket, key, PutMode::Overwrite)))
    }

    fn put_if_absent(&self, path: &str, fill: Fill) -> io::Result<bool> {
        let (name, key) = parts_of(path)?;
        let bucket = Bucket::connect(name, &self.settings, true)?;
        match fill(Box::new(Writer::new(bucket, key, PutMode::Create))) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            put => put.map(|()| true),
        }
    }

    fn make_dir(&self, _path: &str) -> io::Result<()> {
        Ok(())
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        let ((bucket, from), (_, to)) = (self.place(from)?, parts_of(to)?);
        bucket.call(bucket.client.rename(&from, &to))
    }

    fn kind(&self, _path: &str) -> io::Result<StorageKind> {
        Ok(StorageKind::ObjectStore)
    }

    fn rename_if_absent(&self, from: &str, to: &str) -> io::Result<bool> {
        const TRIES: u64 = 8;
        let ((bucket, to), bytes) = (self.place(to)?, Bytes::from(self.read(from, None)?));
        for tries in 1..=TRIES {
            match bucket.call(bucket.client.put_opts(
                &to,
                bytes.clone().into(),
                PutMode::Create.into(),
            )) {
                // S3 also refuses while another put is under way, which may yet fail.
                Err(error)
                    if error.kind() == ErrorKind::AlreadyExists
                        && bucket.object(&to)?.is_none() =>
                {
                    std::thread::sleep(Duration::from_millis(100 * tries))
                }
                Err(error) if error.kind() == ErrorKind::AlreadyExists => break,
                put => return put.map(|_| true),
            }
        }
        Ok(false)
    }

    fn remove(&self, path: &str) -> io::Result<()> {
        let (bucket, key) = self.place(path)?;
        if key.is_root() {
            return Err(io::Error::new(ErrorKind::InvalidInput, "it is a whole bucket"));
        }
        let below = bucket.client.list(Some(&key)).map_ok(|object| object.location);
        let all = futures_util::stream::iter([Ok(key.clone())]).chain(below).boxed();
        bucket.call(bucket.client.delete_stream(all).try_for_each(|_| async { Ok(()) }))
    }

    /// An open object holds two parts in memory, so files wait on local disk.
    fn open_limit(&self, _dir: &str) -> usize {
        0
    }
}
