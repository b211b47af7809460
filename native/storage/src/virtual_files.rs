//! Inputs that a caller has named, and that are on no storage.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::reader::FileReader;

/// Bytes that are made as they are read. They never change.
pub trait VirtualFile: Send + Sync {
    fn size(&self) -> u64;

    fn open(self: Arc<Self>) -> Box<dyn FileReader>;
}

#[derive(Clone, Default)]
pub(crate) struct NamedInputs {
    /// By their names, and by the identities that they come with.
    pub files: BTreeMap<String, (String, Arc<dyn VirtualFile>)>,
    pub lists: BTreeMap<String, Vec<String>>,
}

impl NamedInputs {
    /// Its identity is new, since the same name may stand for other rows in the next call.
    pub fn add_file(&mut self, name: &str, file: Arc<dyn VirtualFile>) {
        let identity = format!("{name} {:016x}", fastrand::u64(..));
        self.files.extend(
            [name.into(), identity.clone()].map(|key| (key, (identity.clone(), file.clone()))),
        );
    }
}
