//! The executable, as a user runs it.

mod advice;
mod appends;
mod clauses;
mod commands;
mod corrections;
mod deletes;
mod deleting;
mod every_record;
mod exports;
mod folders;
mod joins;
mod leftovers;
mod machine;
mod manual;
mod text_values;
mod truncated;

mod new_columns;
mod pipelines;
mod privacy;
mod real_files;
mod receipts;
mod released;
mod repeats;
mod select;
mod support;
mod toolchain;
