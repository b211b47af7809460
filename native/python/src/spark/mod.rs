//! What `gridwright.spark` carries: plans and commits on the driver, and tasks on the executors.

mod application;
mod builds;
mod joins;
mod scratch;
mod shared;
mod steps;
mod tasks;

pub use application::Application;
pub use builds::ClusterBuild;
pub use joins::ClusterJoin;
pub use scratch::Scratch;
pub use tasks::MapperTask;
