//! Boxes, the scanners of numbers, WKT, WKB and GeoJSON, predicates and distances. Nothing here
//! knows a file.

#![forbid(unsafe_code)]

mod antimeridian;
pub mod box_tree;
mod contains;
pub mod curved_edges;
pub mod distance;
mod edge;
pub mod flat;
pub mod geojson;
mod great_circle;
mod intersects;
pub mod locate;
pub mod malformed;
pub mod number;
pub mod number_pair;
pub mod occupancy;
pub mod outline;
pub mod rect;
pub mod region;
pub mod sphere;
pub mod tree;
pub mod wkb;
pub mod wkt;
pub mod write;

#[cfg(test)]
mod oracle_tests;
