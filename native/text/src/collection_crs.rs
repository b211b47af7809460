//! Finds the `crs` member that follows a collection's features, where GeoServer puts it.

use std::io::{self, Read};

use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::units::KIB;
use gridwright_storage::store::Store;
use memchr::memchr_iter;

use crate::features::{CrsMember, Features, crs_among};
use crate::sniff::form::Stream;

/// Of a plain file it reads only the end.
pub(crate) fn at_end_of_file(store: &Store, path: &str, size: u64) -> Result<Option<String>> {
    const TAIL: u64 = 16 * KIB as u64;
    let (mut file, mut tail) = (store.open(path)?, Vec::new());
    file.offset = size.saturating_sub(TAIL);
    file.take(TAIL).read_to_end(&mut tail).map_err(Error::io("read", path))?;
    // Only what follows an array of the outermost object makes an object that ends with the file.
    Ok(memchr_iter(b']', &tail).find_map(|at| crs_among(&tail[at + 1..])))
}

pub(crate) fn at_end_of_stream(
    text: Stream,
    path: &str,
    max_record: usize,
) -> Result<Option<String>> {
    let member = CrsMember::default();
    let mut features = Features::new(text, max_record).noting_crs_in(&member);
    io::copy(&mut features, &mut io::sink()).map_err(Error::io("read", path))?;
    Ok(member.get().cloned())
}
