//! The one owner of what a column is, and of when two are the same.
//!
//! | Question | Answered by |
//! |---|---|
//! | Which type is kept for the one that a file declares? | `carried` |
//! | Which table holds the rows of several files? | `unify`, with the `facts` of each |
//! | How does a column become that table's, with no value changed? | `convert`, and `parse` for text |
//! | What of the files' metadata still holds? | `metadata`, `pandas` and `categories` |

pub(crate) mod carried;
pub(crate) mod categories;
mod common_type;
pub(crate) mod convert;
pub mod facts;
pub(crate) mod metadata;
pub(crate) mod pandas;
pub(crate) mod parse;
pub(crate) mod unify;
pub(crate) mod value_types;
pub(crate) mod walk;
