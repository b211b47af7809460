//! Our JSON files. Each says under `format` which releases can read it.
//!
//! Those of an index end in a seal: the member `crc32`, which is that of all the bytes before it.

use gridwright_runtime::error::{Error, Result};
use gridwright_storage::checksum::damage;
use gridwright_storage::store::Store;
use gridwright_tables::formats::FORMATS;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub fn read_json<T: DeserializeOwned>(store: &Store, path: &str, what: &str) -> Result<T> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    let bytes = store.read(path)?;
    let damaged = |cause| Error::damaged(path, format!("damaged, or not {what}: {cause}"));
    let Versioned { format } = serde_json::from_slice(&bytes).map_err(damaged)?;
    if FORMATS.iter().all(|known| known.format_version() < format) {
        let problem = format!("it has format version {format}; upgrade gridwright to read it");
        return Err(Error::damaged(path, problem));
    }
    if is_seal_broken(&bytes) {
        return Err(Error::io("read", path)(damage("it differs from its checksum")));
    }
    serde_json::from_slice(&bytes).map_err(damaged)
}

const SEAL: &str = r#","crc32":""#;

fn seal_of(body: &[u8]) -> String {
    format!("{SEAL}{:08x}\"}}\n", crc32fast::hash(body))
}

/// Earlier releases wrote no seal.
fn is_seal_broken(bytes: &[u8]) -> bool {
    let (body, seal) = bytes.split_at(bytes.len().saturating_sub(seal_of(b"").len()));
    seal.starts_with(SEAL.as_bytes()) && seal != seal_of(body).as_bytes()
}

/// For a file that a user may edit.
pub fn unsealed_json(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec(value).map_err(|cause| Error::Bug(cause.to_string()))?;
    bytes.push(b'\n');
    Ok(bytes)
}

pub(crate) fn sealed_json(object: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = unsealed_json(object)?;
    bytes.truncate(bytes.len() - "}\n".len());
    bytes.extend(seal_of(&bytes).into_bytes());
    Ok(bytes)
}

pub fn write_json(store: &Store, path: &str, object: &impl Serialize) -> Result<()> {
    store.write(path, &sealed_json(object)?)
}
