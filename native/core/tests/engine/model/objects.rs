//! An object store in memory: keys without directories, each of which appears whole.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Read, Write};
use std::sync::{Arc, Mutex};

use gridwright_core::frontend::{
    Durability, Entry, FileReader, FileWriter, Storage, StorageKind, split_name,
};

#[derive(Clone, Default)]
pub struct Objects(Arc<Mutex<BTreeMap<String, Vec<u8>>>>);

struct Object(Objects, String, Vec<u8>);

impl Storage for Objects {
    fn status(&self, path: &str) -> io::Result<Option<Entry>> {
        let (dir, name) = split_name(path);
        Ok(self.list(dir)?.into_iter().find(|entry| entry.name == name))
    }
    fn list(&self, dir: &str) -> io::Result<Vec<Entry>> {
        let (prefix, mut entries) = (format!("{}/", dir.trim_end_matches('/')), BTreeMap::new());
        for (key, bytes) in &*self.0.lock().unwrap() {
            let Some(rest) = key.strip_prefix(&prefix) else { continue };
            let name = rest.split('/').next().unwrap().to_owned();
            entries.insert(
                name.clone(),
                Entry { is_dir: name != rest, name, size: bytes.len() as u64 },
            );
        }
        Ok(entries.into_values().collect())
    }
    fn resolve(&self, path: &str) -> io::Result<String> {
        Ok(path.into())
    }
    fn open(&self, path: &str) -> io::Result<Box<dyn FileReader>> {
        let bytes = self.0.lock().unwrap().get(path).cloned().ok_or(ErrorKind::NotFound)?;
        Ok(Box::new(Object(self.clone(), path.into(), bytes)))
    }
    fn create(&self, path: &str, _: Durability) -> io::Result<Box<dyn FileWriter>> {
        Ok(Box::new(Object(self.clone(), path.into(), Vec::new())))
    }
    fn make_dir(&self, _: &str) -> io::Result<()> {
        Ok(())
    }
    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        let mut objects = self.0.lock().unwrap();
        let bytes = objects.remove(from).ok_or(ErrorKind::NotFound)?;
        objects.insert(to.into(), bytes);
        Ok(())
    }
    fn kind(&self, _: &str) -> io::Result<StorageKind> {
        Ok(StorageKind::ObjectStore)
    }
    fn rename_if_absent(&self, from: &str, to: &str) -> io::Result<bool> {
        let is_absent = !self.0.lock().unwrap().contains_key(to);
        if is_absent { self.rename(from, to).map(|()| true) } else { Ok(false) }
    }
    fn remove(&self, path: &str) -> io::Result<()> {
        self.0
            .lock()
            .unwrap()
            .retain(|key, _| key != path && !key.starts_with(&format!("{path}/")));
        Ok(())
    }
    fn open_limit(&self, _: &str) -> usize {
        usize::MAX
    }
}

impl FileReader for Object {
    fn read_at(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<usize> {
        self.2.get(offset as usize..).unwrap_or_default().read(buffer)
    }
}

impl Write for Object {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.2.write(bytes)
    }
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl FileWriter for Object {
    fn finish(self: Box<Self>) -> io::Result<()> {
        self.0.0.lock().unwrap().insert(self.1, self.2);
        Ok(())
    }
}
