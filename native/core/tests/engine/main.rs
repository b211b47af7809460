//! The engine, through its public interface, on real files.

mod appends;
mod cluster_changes;
mod csv;
mod damage;
mod durability;
mod errors;
mod faults;
mod forms;
mod invariant;
mod joins;
mod legacy;
mod model;
mod parquet;
mod quoting;
mod released_format;
mod released_interface;
mod results;
mod searches;
mod shapes;
mod spreadsheets;
mod support;
mod verify;
mod versions;
