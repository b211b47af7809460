//! Fields of CSV.

use arrow_schema::Fields;

/// Adds a CSV field, in quotes if a reader could take it for anything else.
pub fn write_field(out: &mut Vec<u8>, text: &[u8]) {
    let is_plain = !text.is_empty()
        && text.trim_ascii().len() == text.len()
        && !text
            .iter()
            .fold(false, |found, byte| found | matches!(byte, b',' | b'"' | b'\n' | b'\r' | b'('));
    if is_plain {
        return out.extend_from_slice(text);
    }
    out.push(b'"');
    for part in text.split_inclusive(|&byte| byte == b'"') {
        out.extend_from_slice(part);
        out.extend(part.last().filter(|&&last| last == b'"'));
    }
    out.push(b'"');
}

/// The names as one line of CSV, without its end.
pub(crate) fn header_line(fields: &Fields) -> Vec<u8> {
    let mut line = Vec::new();
    for field in fields {
        write_field(&mut line, field.name().as_bytes());
        line.push(b',');
    }
    line.pop();
    line
}
