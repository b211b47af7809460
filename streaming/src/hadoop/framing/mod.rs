//! The two ways in which `map` and `reduce` talk through Streaming's pipes.

pub mod rawbytes;
pub mod text;

use gridwright_core::Error;

/// The key that a failed mapper emits.
const POISON: &[u8] = b"!map-failed";

fn bad_input(problem: impl std::fmt::Display) -> Error {
    Error::input("the reducer's input", problem)
}

fn unknown_key(key: &[u8], expected: &str) -> Error {
    if key == POISON {
        return bad_input(
            "the mapper failed, so no index is written; its own message gives the cause",
        );
    }
    bad_input(format!(
        "unknown key {:?}; {expected}",
        String::from_utf8_lossy(&key[..key.len().min(40)])
    ))
}
