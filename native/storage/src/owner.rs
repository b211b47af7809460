//! Names the process that owns a scratch directory, so that another can prove it dead.
//!
//! An owner is `MACHINE-BOOT-NAMESPACE-PID-START`. Whatever cannot be read is 0, and proves nothing.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::ErrorKind;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Liveness {
    Alive,
    Dead,
    /// On another machine, or in another container.
    Unknown,
}

fn digest(text: Option<String>) -> u64 {
    text.filter(|text| !text.trim().is_empty()).map_or(0, |text| {
        let mut hasher = DefaultHasher::new();
        text.hash(&mut hasher);
        hasher.finish() >> 24
    })
}

/// The machine, its boot and this process's PID namespace.
fn surroundings() -> [u64; 3] {
    let read = |path| fs::read_to_string(path).ok().filter(|text| !text.trim().is_empty());
    let machine =
        read("/etc/machine-id").zip(read("/proc/sys/kernel/hostname")).map(|(id, name)| id + &name);
    let namespace = fs::read_link("/proc/self/ns/pid").ok().map(|link| link.display().to_string());
    [machine, read("/proc/sys/kernel/random/boot_id"), namespace].map(digest)
}

/// When a running process started, which tells it from a later one with its id.
fn start_of(pid: u64) -> std::io::Result<Option<u64>> {
    let status = fs::read_to_string(format!("/proc/{pid}/stat"))?;
    let fields: Vec<&str> =
        status.rsplit(')').next().unwrap_or_default().split_whitespace().collect();
    Ok(fields.get(19).filter(|_| fields[0] != "Z").and_then(|start| start.parse().ok()))
}

pub fn this_process() -> String {
    let ([machine, boot, namespace], pid) = (surroundings(), u64::from(std::process::id()));
    format!(
        "{machine:x}-{boot:x}-{namespace:x}-{pid:x}-{:x}",
        start_of(pid).ok().flatten().unwrap_or(0)
    )
}

pub fn liveness(owner: &str) -> Liveness {
    let fields: Vec<u64> =
        owner.split('-').map_while(|field| u64::from_str_radix(field, 16).ok()).collect();
    let [machine, boot, namespace, pid, start, ..] = fields[..] else { return Liveness::Unknown };
    let here = surroundings();
    if boot == 0 || here[1] == 0 {
        return Liveness::Unknown;
    }
    if boot != here[1] {
        return if machine != 0 && machine == here[0] { Liveness::Dead } else { Liveness::Unknown };
    }
    if namespace == 0 || namespace != here[2] || start == 0 {
        return Liveness::Unknown;
    }
    match start_of(pid) {
        Ok(found) if found == Some(start) => Liveness::Alive,
        Ok(_) => Liveness::Dead,
        // Where /proc hides other users' processes, it hides the first process too.
        Err(error) if error.kind() == ErrorKind::NotFound && start_of(1).is_ok() => Liveness::Dead,
        Err(_) => Liveness::Unknown,
    }
}
