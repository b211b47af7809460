//! The small SQL of `--select`, `--where` and `--group-by`, which gives DuckDB's answers.
//!
//! `parse` makes `Syntax` of text, and refuses all that is not in the language. `bind` gives that its
//! columns and types, which makes an `Expression`. That is plain data, and is evaluated for many rows at once.

#![forbid(unsafe_code)]

mod arithmetic;
pub mod bind;
pub mod bounds;
mod calendar;
mod cast;
mod coercion;
pub mod evaluate;
pub mod expression;
pub mod grouping;
pub mod operation;
pub mod parse;
mod spelling;
mod strings;
pub mod syntax;
mod types;
mod value;
mod vector;
