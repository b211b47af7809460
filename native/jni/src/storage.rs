//! The engine's storage over Hadoop's `FileSystem`, by way of `HadoopStorage`.

use std::io::{self, Write};
use std::path::PathBuf;

use gridwright_core::frontend::{
    Access, AccessChange, Durability, Entry, FileReader, FileWriter, Fill, LocalStorage, Stamp,
    Storage, StorageKind, read_start,
};
use gridwright_core::{Error, Store};
use gridwright_s3::S3;
use jni::objects::{JObject, JString};
use jni::signature::MethodSignature;
use jni::strings::JNIStr;
use jni::{Env, JValue, JValueOwned, jni_sig, jni_str};

use crate::boundary::Result;
use crate::java::{Object, Strings, call, lend, lend_mut, strings};

/// An open HDFS file holds a socket, two threads and megabytes of heap.
const OPEN_FILES: usize = 8;
/// A local one holds two descriptors, and buffers.
const OPEN_LOCAL_FILES: usize = 128;

struct HadoopStorage {
    java: Object,
    spill_dir: PathBuf,
}

pub fn store(env: &mut Env, storage: &JObject) -> Result<Store> {
    HadoopStorage::of(env, storage).map(Store::new)
}

pub fn is_local(env: &mut Env, storage: &JObject, path: &str) -> Result<bool> {
    Ok(HadoopStorage::of(env, storage)?.is_local(path))
}

/// Fails now, and not after the job, if the commit will need our own S3 client and that cannot reach the bucket.
pub fn check_can_commit(env: &mut Env, storage: &JObject, dir: &str) -> Result<()> {
    let reach = |(client, path): (S3, String)| client.status(&path).map(drop);
    let own =
        HadoopStorage::of(env, storage)?.own_s3_client(dir).map_err(Error::io("look up", dir))?;
    own.map_or(Ok(()), reach).map_err(|cause| {
        let remedy = "set fs.s3a.endpoint and fs.s3a.endpoint.region, or use Hadoop 3.4.2 or later";
        let problem =
            "this S3A cannot create a file only if it is absent, and gridwright's own client fails";
        Error::input(dir, format!("{problem}: {cause}; {remedy}")).into()
    })
}

/// The store through which a client changes the index, and its path on every node.
pub fn index_to_change(env: &mut Env, storage: &JObject, index: &str) -> Result<(Store, String)> {
    check_can_commit(env, storage, index)?;
    let hadoop = HadoopStorage::of(env, storage)?;
    let (is_local, store) = (hadoop.is_local(index), Store::new(hadoop));
    let dir = store.resolve(index)?;
    // Hadoop's local file system has no hard links, and copies a file where a rename fails.
    Ok((if is_local { Store::local() } else { store }, dir))
}

impl HadoopStorage {
    fn of(env: &mut Env, storage: &JObject) -> Result<Self> {
        let dir = env
            .call_method(
                storage,
                jni_str!("spillDirectory"),
                jni_sig!("()Ljava/lang/String;"),
                &[],
            )?
            .l()?;
        let spill_dir = env.cast_local::<JString>(dir)?.try_to_string(env)?.into();
        Ok(Self { java: env.new_global_ref(storage)?, spill_dir })
    }

    fn test(&self, method: &JNIStr, path: &str) -> io::Result<bool> {
        self.invoke((method, jni_sig!("(Ljava/lang/String;)Z")), &[path], |_, result| result.z())
    }

    /// For a path on an S3A that has no conditional create. It also gives the path as that client takes it.
    fn own_s3_client(&self, path: &str) -> io::Result<Option<(S3, String)>> {
        let settings = self.fields(jni_str!("settingsForOwnS3Client"), path)?;
        let pairs = settings.as_chunks().0.iter().map(|[key, value]| (key.clone(), value.clone()));
        let client = || Ok((S3::with_settings(pairs.collect()), self.resolve(path)?));
        (!settings.is_empty()).then(client).transpose()
    }

    fn invoke<T>(
        &self,
        (name, signature): (&JNIStr, MethodSignature),
        paths: &[&str],
        convert: impl for<'local> FnOnce(
            &mut Env<'local>,
            JValueOwned<'local>,
        ) -> jni::errors::Result<T>,
    ) -> io::Result<T> {
        #[cfg(feature = "panic-on-request")]
        assert!(
            !paths[0].contains(&format!("panic-in-{name}-")) || !paths[0].contains("data_"),
            "a panic on request"
        );
        call(|env| {
            let paths = paths
                .iter()
                .map(|path| env.new_string(path))
                .collect::<jni::errors::Result<Vec<_>>>()?;
            let args: Vec<JValue> = paths.iter().map(|path| JValue::Object(path)).collect();
            let result = env.call_method(&self.java, name, signature, &args)?;
            convert(env, result)
        })
    }

    fn fields(&self, method: &JNIStr, path: &str) -> io::Result<Vec<String>> {
        let signature = jni_sig!("(Ljava/lang/String;)[Ljava/lang/String;");
        self.invoke((method, signature), &[path], |env, result| {
            let array = env.cast_local::<Strings>(result.l()?)?;
            strings(env, &array)
        })
    }

    /// The path as the engine's own storage takes it, if it is local.
    fn local(&self, path: &str) -> io::Result<Option<String>> {
        Ok(self.fields(jni_str!("localPath"), path)?.pop())
    }

    /// Java gives each entry as two strings: its name, and its size or else `/` for a directory.
    fn entries(&self, method: &JNIStr, path: &str) -> io::Result<Vec<Entry>> {
        let fields = self.fields(method, path)?;
        let entry = |[name, size]: &[String; 2]| Entry {
            name: name.clone(),
            size: size.parse().unwrap_or(0),
            is_dir: size == "/",
        };
        Ok(fields.as_chunks().0.iter().map(entry).collect())
    }

    /// If the directory cannot be reached, the next call says so.
    fn is_local(&self, dir: &str) -> bool {
        self.local(dir).is_ok_and(|path| path.is_some())
    }

    fn output(
        &self,
        path: &str,
        durability: Durability,
        compresses: bool,
    ) -> io::Result<Box<Stream>> {
        let method = match (durability, compresses) {
            (Durability::Synced, false) => jni_str!("create"),
            (Durability::Synced, true) => jni_str!("createCompressed"),
            (Durability::Unsynced, false) => jni_str!("createUnsynced"),
            (Durability::Unsynced, true) => jni_str!("createCompressedUnsynced"),
        };
        self.stream(method, path)
    }

    fn stream(&self, method: &JNIStr, path: &str) -> io::Result<Box<Stream>> {
        let signature = jni_sig!("(Ljava/lang/String;)Ljava/io/Closeable;");
        let java = self
            .invoke((method, signature), &[path], |env, result| env.new_global_ref(result.l()?))?;
        Ok(Box::new(Stream { java, is_open: true }))
    }
}

impl Storage for HadoopStorage {
    fn status(&self, path: &str) -> io::Result<Option<Entry>> {
        Ok(self.entries(jni_str!("status"), path)?.pop())
    }

    fn list(&self, dir: &str) -> io::Result<Vec<Entry>> {
        self.entries(jni_str!("list"), dir)
    }

    fn resolve(&self, path: &str) -> io::Result<String> {
        self.invoke(
            (jni_str!("resolve"), jni_sig!("(Ljava/lang/String;)Ljava/lang/String;")),
            &[path],
            |env, result| env.cast_local::<JString>(result.l()?)?.try_to_string(env),
        )
    }

    fn stamp(&self, path: &str) -> io::Result<Stamp> {
        let [size, tag] = &self.fields(jni_str!("stamp"), path)?[..] else {
            return Err(io::ErrorKind::NotFound.into());
        };
        Ok(Stamp { size: size.parse().map_err(io::Error::other)?, tag: tag.clone() })
    }

    fn is_closed(&self, path: &str) -> io::Result<bool> {
        self.test(jni_str!("isClosed"), path)
    }

    fn open(&self, path: &str) -> io::Result<Box<dyn FileReader>> {
        Ok(self.stream(jni_str!("open"), path)?)
    }

    /// S3A looks an object up before it reads, and fails if another has taken its place in between.
    fn read(&self, path: &str, limit: Option<u64>) -> io::Result<Vec<u8>> {
        const TRIES: usize = 20;
        let read = || read_start(self.open(path)?, limit);
        let is_final = |read: &io::Result<_>| !matches!(read, Err(it) if it.kind() == io::ErrorKind::StaleNetworkFileHandle);
        std::iter::repeat_with(read).take(TRIES - 1).find(is_final).unwrap_or_else(read)
    }

    fn create(&self, path: &str, durability: Durability) -> io::Result<Box<dyn FileWriter>> {
        Ok(self.output(path, durability, false)?)
    }

    fn create_compressed(
        &self,
        path: &str,
        durability: Durability,
    ) -> io::Result<Box<dyn FileWriter>> {
        Ok(self.output(path, durability, true)?)
    }

    fn make_dir(&self, path: &str) -> io::Result<()> {
        self.invoke(
            (jni_str!("makeDirectory"), jni_sig!("(Ljava/lang/String;)V")),
            &[path],
            |_, _| Ok(()),
        )
    }

    fn make_private_dir(&self, path: &str) -> io::Result<()> {
        if let Some(path) = self.local(path)? {
            return LocalStorage.make_private_dir(&path);
        }
        self.invoke(
            (jni_str!("makePrivateDirectory"), jni_sig!("(Ljava/lang/String;)V")),
            &[path],
            |_, _| Ok(()),
        )
    }

    fn access(&self, path: &str) -> io::Result<Option<Access>> {
        if let Some(path) = self.local(path)? {
            return LocalStorage.access(&path);
        }
        let fields = self.fields(jni_str!("access"), path)?;
        let [mode, owner, group, acl @ ..] = &fields[..] else { return Ok(None) };
        let mode = mode.parse().map_err(io::Error::other)?;
        Ok(Some(Access { mode, owner: owner.clone(), group: group.clone(), acl: acl.into() }))
    }

    fn change_access(&self, path: &str, change: AccessChange, to: &Access) -> io::Result<()> {
        if let Some(path) = self.local(path)? {
            return LocalStorage.change_access(&path, change, to);
        }
        let (method, value) = match change {
            AccessChange::Mode => (jni_str!("setMode"), to.mode.to_string()),
            AccessChange::Owner => (jni_str!("setOwner"), to.owner.clone()),
            AccessChange::Group => (jni_str!("setGroup"), to.group.clone()),
            AccessChange::Acl => (jni_str!("setAcl"), to.whole_hdfs_acl().join(",")),
        };
        let signature = jni_sig!("(Ljava/lang/String;Ljava/lang/String;)Z");
        let is_allowed =
            self.invoke((method, signature), &[path, &value], |_, result| result.z())?;
        if is_allowed { Ok(()) } else { Err(io::ErrorKind::PermissionDenied.into()) }
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.invoke(
            (jni_str!("rename"), jni_sig!("(Ljava/lang/String;Ljava/lang/String;)V")),
            &[from, to],
            |_, _| Ok(()),
        )
    }

    fn kind(&self, path: &str) -> io::Result<StorageKind> {
        if self.test(jni_str!("isHdfs"), path)? {
            return Ok(StorageKind::FileSystem);
        }
        let is_s3a = self.test(jni_str!("isS3a"), path)?;
        Ok(if is_s3a { StorageKind::ObjectStore } else { StorageKind::Unknown })
    }

    fn put_if_absent(&self, path: &str, fill: Fill) -> io::Result<bool> {
        if let Some((client, path)) = self.own_s3_client(path)? {
            return client.put_if_absent(&path, fill);
        }
        match fill(self.stream(jni_str!("createIfAbsent"), path)?) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            put => put.map(|()| true),
        }
    }

    fn rename_if_absent(&self, from: &str, to: &str) -> io::Result<bool> {
        if self.kind(to)? == StorageKind::ObjectStore {
            let bytes = self.read(from, None)?;
            return self.put_if_absent(to, &mut |mut file| {
                file.write_all(&bytes).and_then(|()| file.finish())
            });
        }
        self.invoke(
            (jni_str!("renameIfAbsent"), jni_sig!("(Ljava/lang/String;Ljava/lang/String;)Z")),
            &[from, to],
            |_, result| result.z(),
        )
    }

    fn sync(&self, path: &str) -> io::Result<()> {
        self.local(path)?.map_or(Ok(()), |path| LocalStorage.sync(&path))
    }

    fn remove(&self, path: &str) -> io::Result<()> {
        self.invoke((jni_str!("remove"), jni_sig!("(Ljava/lang/String;)V")), &[path], |_, _| Ok(()))
    }

    fn open_limit(&self, dir: &str) -> usize {
        if self.is_local(dir) { OPEN_LOCAL_FILES } else { OPEN_FILES }
    }

    /// Each thread that writes adds a counter, and Hadoop sums them all for every record of its JVM.
    fn closes_at_once(&self, dir: &str) -> bool {
        self.is_local(dir)
    }

    fn spill_dir(&self, _dir: &str) -> PathBuf {
        self.spill_dir.clone()
    }
}

/// A `FileInput` or a `FileOutput`.
struct Stream {
    java: Object,
    is_open: bool,
}

impl Stream {
    fn end(&mut self, method: &JNIStr) -> io::Result<()> {
        self.is_open = false;
        call(|env| env.call_method(&self.java, method, jni_sig!("()V"), &[]).map(drop))
    }
}

impl FileReader for Stream {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let count = call(|env| {
            lend_mut(env, buffer, |env, view| {
                let args = [JValue::Long(offset as i64), JValue::Object(view)];
                env.call_method(
                    &self.java,
                    jni_str!("read"),
                    jni_sig!("(JLjava/nio/ByteBuffer;)I"),
                    &args,
                )?
                .i()
            })
        })?;
        Ok(count as usize)
    }

    /// An HDFS stream asks for further blocks by its file's path.
    fn may_follow_path(&self) -> bool {
        true
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        call(|env| {
            lend(env, bytes, |env, view| {
                env.call_method(
                    &self.java,
                    jni_str!("write"),
                    jni_sig!("(Ljava/nio/ByteBuffer;)V"),
                    &[JValue::Object(view)],
                )
                .map(drop)
            })
        })?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl FileWriter for Stream {
    fn finish(mut self: Box<Self>) -> io::Result<()> {
        self.end(jni_str!("close"))
    }
}

impl Drop for Stream {
    /// This is a reader, or the file of a run that has failed already.
    fn drop(&mut self) {
        if self.is_open
            && let Err(error) = self.end(jni_str!("abandon"))
        {
            log::warn!("closing a file that is no longer needed failed: {error}");
        }
    }
}
