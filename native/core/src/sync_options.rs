//! The option that every command which writes has.

use clap::Args;
use gridwright_storage::Durability;

#[derive(Debug, Clone, Default, Args)]
#[command(about = None, long_about = None)]
pub struct SyncOptions {
    /// Report success only once the result would outlast a power cut; this is the default
    #[arg(long, overrides_with = "no_sync")]
    sync: bool,
    /// Do not wait for the disk; a power cut may then lose the result and what it replaced
    #[arg(long, overrides_with = "sync")]
    no_sync: bool,
}

impl SyncOptions {
    pub fn durability(&self) -> Durability {
        if self.no_sync { Durability::Unsynced } else { Durability::Synced }
    }
}
