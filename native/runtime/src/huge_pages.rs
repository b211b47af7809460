//! Large buffers that are used at random, where small pages would overflow the processor's table of them.

use std::io;

use memmap2::MmapMut;

/// Zeroed memory, which costs nothing until it is touched.
pub fn allocate(size: usize) -> io::Result<MmapMut> {
    let memory = MmapMut::map_anon(size)?;
    #[cfg(target_os = "linux")]
    if let Err(refusal) = memory.advise(memmap2::Advice::HugePage) {
        log::debug!("a buffer has no huge pages: {refusal}");
    }
    Ok(memory)
}
