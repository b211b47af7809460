//! What a layout is decided from.

use gridwright_records::dialect::Quoting;

/// The first records of a file, without their line ends.
pub struct Head<'a> {
    pub path: &'a str,
    pub lines: Vec<&'a [u8]>,
    pub is_json: bool,
    pub quoting: Quoting,
}
