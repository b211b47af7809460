//! Coordinate reference systems, and transformations between them. PROJ decides, and starts only
//! when a CRS must be looked up, compared or transformed.

#![deny(unsafe_code, clippy::undocumented_unsafe_blocks)]

mod geotiff_grid;
mod grid_files;
mod lookup;
mod operations;
#[expect(unsafe_code, reason = "it calls PROJ")]
mod proj;
#[expect(unsafe_code, reason = "PROJ calls it")]
mod proj_files;
pub mod reprojection;
mod system;
pub mod transformer;
pub mod unit;

pub use system::Crs;
