//! The executable, as a user runs it.

mod advice;
mod appends;
mod commands;
mod deleting;
mod every_record;
mod exports;
mod joins;
mod leftovers;
mod machine;

mod pipelines;
mod privacy;
mod real_files;
mod receipts;
mod released;
mod repeats;
mod select;
mod support;
mod toolchain;
