//! Sends each path to the local disk, to S3 or to its HDFS.

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use gridwright_runtime::parallel::lock;
use gridwright_s3::S3;
use gridwright_storage::access::{Access, AccessChange};
use gridwright_storage::local::LocalStorage;
use gridwright_storage::path::{join, scheme, split_name, split_root};
use gridwright_storage::reader::{FileReader, read_start};
use gridwright_storage::stamp::Stamp;
use gridwright_storage::{Durability, Entry, FileWriter, Fill, Storage, StorageKind};
use hdfs_native::client::FileStatus;

use crate::access;
use crate::cluster::Cluster;
use crate::config::Config;
use crate::files::{self, Writer};

pub struct FileSystems {
    /// Read at the first `hdfs:` path, unless paths without a scheme need it too.
    config: Option<Config>,
    clusters: Mutex<HashMap<String, Arc<Cluster>>>,
    s3: S3,
}

enum Place<'a> {
    /// With the path as that storage takes it.
    Other(&'a dyn Storage, String),
    Hdfs(Arc<Cluster>, String),
}

/// Gives the cluster and the path on it, or else returns what the call gives on the path's own storage.
macro_rules! on_hdfs {
    ($systems:ident.$call:ident($path:ident $(, $more:expr)*)) => {
        match $systems.place($path)? {
            Place::Other(storage, path) => return storage.$call(&path $(, $more)*),
            Place::Hdfs(hdfs, path) => (hdfs, path),
        }
    };
}

impl FileSystems {
    /// A path with no scheme is local.
    pub fn local_first() -> Self {
        Self { config: None, clusters: Mutex::default(), s3: S3::default() }
    }

    /// A path with no scheme is on `fs.defaultFS`.
    pub fn hadoop_first(config: Config) -> Self {
        Self { config: Some(config), ..Self::local_first() }
    }

    /// As a Spark application sees them, whose Hadoop configuration is these `settings`.
    pub fn of_application(settings: HashMap<String, String>) -> Self {
        let mut config = Config::default();
        settings.iter().for_each(|(key, value)| config.set(key, value));
        Self { s3: S3::with_settings(settings), ..Self::hadoop_first(config) }
    }

    /// The path with its scheme, as Hadoop would take it.
    pub fn qualify(config: &Config, path: &str) -> io::Result<String> {
        let default = config.default_file_system();
        let (root, rest) = split_root(path);
        match (scheme(path), scheme(&default)) {
            (Some("file"), _) | (None, Some("file") | None) => {
                Ok(format!("file:{}", std::path::absolute(rest)?.display()))
            }
            (Some("hdfs"), Some("hdfs")) if authority(root).is_empty() => {
                Ok(format!("{}{rest}", split_root(&default).0))
            }
            // Hadoop knows S3 only by its other name.
            (Some("s3"), _) => Ok(path.replacen("s3", "s3a", 1)),
            (Some(_), _) => Ok(path.into()),
            (None, _) if path.starts_with('/') => Ok(format!("{}{path}", split_root(&default).0)),
            (None, _) => {
                Ok(format!("{}{}/{path}", split_root(&default).0, config.home_directory()?))
            }
        }
    }

    fn place(&self, path: &str) -> io::Result<Place<'_>> {
        let qualified = self
            .config
            .as_ref()
            .filter(|_| !path.is_empty())
            .map(|it| Self::qualify(it, path))
            .transpose()?;
        let (typed, path) = (path, qualified.as_deref().unwrap_or(path));
        let (root, rest) = split_root(path);
        match scheme(path) {
            None | Some("file") => Ok(Place::Other(&LocalStorage, typed.into())),
            _ if S3::serves(path) => Ok(Place::Other(&self.s3, path.into())),
            Some("hdfs") => Ok(Place::Hdfs(self.cluster(authority(root))?, normal(rest))),
            Some(other) => Err(io::Error::new(
                ErrorKind::Unsupported,
                format!(
                    "the executable reaches only local files, hdfs:// and s3://; for {other}:// use `hadoop jar gridwright.jar`"
                ),
            )),
        }
    }

    /// The path `to`, as the storage of `from` takes it.
    fn beside(&self, from: &str, to: &str) -> io::Result<String> {
        match (self.place(from)?, self.place(to)?) {
            (Place::Other(_, from), Place::Other(_, to))
                if S3::serves(&from) == S3::serves(&to) =>
            {
                Ok(to)
            }
            (Place::Hdfs(own, _), Place::Hdfs(other, to)) if own.url == other.url => Ok(to),
            _ => {
                Err(io::Error::new(ErrorKind::CrossesDevices, "they are on different file systems"))
            }
        }
    }

    fn cluster(&self, named: &str) -> io::Result<Arc<Cluster>> {
        let mut clusters = lock(&self.clusters);
        if let Some(cluster) = clusters.get(named) {
            return Ok(cluster.clone());
        }
        let config = self.config.clone().map_or_else(|| Config::load(None), Ok)?;
        let default = config.default_file_system();
        let authority = match named {
            "" if scheme(&default) == Some("hdfs") => authority(split_root(&default).0),
            "" => {
                return Err(io::Error::other(
                    "the path has no NameNode, and fs.defaultFS is not HDFS; set HADOOP_CONF_DIR",
                ));
            }
            named => named,
        };
        let cluster = Cluster::connect(authority, &config)?;
        clusters.insert(named.into(), cluster.clone());
        Ok(cluster)
    }
}

fn authority(root: &str) -> &str {
    root.split_once("://").map_or("", |(_, authority)| authority)
}

/// The NameNode refuses `.`, `..` and doubled slashes, which Hadoop's client removes.
fn normal(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop(),
            name => parts.push(name),
        }
    }
    format!("/{}", parts.join("/"))
}

fn entry(status: FileStatus) -> Entry {
    Entry {
        name: split_name(&status.path).1.into(),
        size: status.length as u64,
        is_dir: status.isdir,
    }
}

impl Storage for FileSystems {
    fn status(&self, path: &str) -> io::Result<Option<Entry>> {
        let (hdfs, path) = on_hdfs!(self.status(path));
        match hdfs.call(hdfs.client.get_file_info(&path)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            status => Ok(Some(entry(status?))),
        }
    }

    fn list(&self, dir: &str) -> io::Result<Vec<Entry>> {
        let (hdfs, dir) = on_hdfs!(self.list(dir));
        Ok(hdfs.call(hdfs.client.list_status(&dir, false))?.into_iter().map(entry).collect())
    }

    fn resolve(&self, path: &str) -> io::Result<String> {
        let (hdfs, path) = on_hdfs!(self.resolve(path));
        Ok(join(&hdfs.url, &path[1..]))
    }

    fn stamp(&self, path: &str) -> io::Result<Stamp> {
        let (hdfs, path) = on_hdfs!(self.stamp(path));
        let status = hdfs.call(hdfs.client.get_file_info(&path))?;
        Ok(Stamp { size: status.length as u64, tag: status.modification_time.to_string() })
    }

    fn is_closed(&self, path: &str) -> io::Result<bool> {
        let (hdfs, path) = on_hdfs!(self.is_closed(path));
        files::is_closed(&hdfs, &path)
    }

    fn open(&self, path: &str) -> io::Result<Box<dyn FileReader>> {
        let (hdfs, path) = on_hdfs!(self.open(path));
        Ok(Box::new(files::open(hdfs, &path)?))
    }

    fn read(&self, path: &str, limit: Option<u64>) -> io::Result<Vec<u8>> {
        if let Place::Other(storage, path) = self.place(path)? {
            return storage.read(&path, limit);
        }
        read_start(self.open(path)?, limit)
    }

    fn create(&self, path: &str, durability: Durability) -> io::Result<Box<dyn FileWriter>> {
        let (hdfs, path) = on_hdfs!(self.create(path, durability));
        Ok(Box::new(Writer::create(&hdfs, &path, hdfs.replication, false)?))
    }

    fn put(&self, path: &str, durability: Durability, fill: Fill) -> io::Result<()> {
        let (hdfs, path) = on_hdfs!(self.put(path, durability, fill));
        files::put(&hdfs, &path, fill)
    }

    fn put_if_absent(&self, path: &str, fill: Fill) -> io::Result<bool> {
        on_hdfs!(self.put_if_absent(path, fill));
        Err(ErrorKind::Unsupported.into())
    }

    fn make_private_dir(&self, path: &str) -> io::Result<()> {
        let (hdfs, path) = on_hdfs!(self.make_private_dir(path));
        hdfs.call(hdfs.client.mkdirs(&path, 0o700, true))
    }

    fn access(&self, path: &str) -> io::Result<Option<Access>> {
        let (hdfs, path) = on_hdfs!(self.access(path));
        access::of(&hdfs, &path).map(Some)
    }

    fn change_access(&self, path: &str, change: AccessChange, to: &Access) -> io::Result<()> {
        let (hdfs, path) = on_hdfs!(self.change_access(path, change, to));
        access::change(&hdfs, &path, change, to)
    }

    fn make_dir(&self, path: &str) -> io::Result<()> {
        let (hdfs, path) = on_hdfs!(self.make_dir(path));
        hdfs.call(hdfs.client.mkdirs(&path, 0o777 & !hdfs.umask_in(split_name(&path).0)?, true))
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        let to = self.beside(from, to)?;
        let (hdfs, from) = on_hdfs!(self.rename(from, &to));
        hdfs.call(hdfs.client.rename(&from, &to, true))
    }

    fn kind(&self, path: &str) -> io::Result<StorageKind> {
        on_hdfs!(self.kind(path));
        Ok(StorageKind::FileSystem)
    }

    fn rename_if_absent(&self, from: &str, to: &str) -> io::Result<bool> {
        let to = self.beside(from, to)?;
        let (hdfs, from) = on_hdfs!(self.rename_if_absent(from, &to));
        match hdfs.call(hdfs.client.rename(&from, &to, false)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            renamed => renamed.map(|()| true),
        }
    }

    /// The NameNode syncs its own changes, and the client asks the DataNodes to sync every block
    /// with its last packet.
    fn sync(&self, path: &str) -> io::Result<()> {
        on_hdfs!(self.sync(path));
        Ok(())
    }

    fn remove(&self, path: &str) -> io::Result<()> {
        let (hdfs, path) = on_hdfs!(self.remove(path));
        hdfs.call(hdfs.client.delete(&path, true)).map(drop)
    }

    /// Files bound for HDFS wait on local disk, so that each can be written again.
    fn open_limit(&self, dir: &str) -> usize {
        if let Ok(Place::Other(storage, dir)) = self.place(dir) {
            storage.open_limit(&dir)
        } else {
            0
        }
    }

    fn spill_dir(&self, dir: &str) -> PathBuf {
        match self.place(dir) {
            Ok(Place::Other(storage, dir)) => storage.spill_dir(&dir),
            _ => std::env::temp_dir(),
        }
    }
}
