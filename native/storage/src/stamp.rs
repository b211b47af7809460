//! Shows whether a file has changed between two moments.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub size: u64,
    /// Its time of change, or an object's entity tag.
    pub tag: String,
}
