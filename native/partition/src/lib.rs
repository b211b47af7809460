//! The techniques that cut space into cells, and the router that finds a box's cells. Nothing here
//! knows a byte.

#![forbid(unsafe_code)]

pub mod cell;
pub mod curve;
mod curve_keys;
pub mod cut_tree;
pub mod partitioning;
pub mod router;
pub mod sample;
pub mod sindex;
mod splitting;
mod technique;
