//! The separators that have names.

/// In the order in which they are tried.
pub const SEPARATORS: [(&str, u8); 5] =
    [("tab", b'\t'), ("semicolon", b';'), ("pipe", b'|'), ("comma", b','), ("space", b' ')];

pub(crate) fn separator_name(separator: u8) -> String {
    let named = SEPARATORS.iter().find(|(_, byte)| *byte == separator);
    named.map_or_else(|| format!("{:?}", char::from(separator)), |(name, _)| (*name).into())
}
