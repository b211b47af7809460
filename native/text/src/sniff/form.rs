//! A user's file as UTF-8, and what its first bytes say about its form.

use std::io::{self, Read};

use encoding_rs::{UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use gridwright_geometry::geojson;
use gridwright_geometry::malformed::Malformed;
use gridwright_records::file_split::ByteOrder;
use gridwright_records::other_formats;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::units::KIB;
use memchr::{memchr, memmem};

use crate::features::RECORD_SEPARATOR;

pub(crate) type Stream<'a> = Box<dyn Read + Send + 'a>;

/// Drops a byte-order mark and turns UTF-16 into UTF-8. Other bytes pass unchanged.
pub(crate) fn without_mark<'a>(
    bytes: impl Read + Send + 'a,
    utf16: Option<ByteOrder>,
) -> Stream<'a> {
    let mut builder = DecodeReaderBytesBuilder::new();
    let named = utf16.map(|it| if it == ByteOrder::BigEndian { UTF_16BE } else { UTF_16LE });
    builder.encoding(named).bom_override(true);
    let decoder =
        builder.utf8_passthru(true).strip_bom(true).build_with_buffer(bytes, vec![0; 64 * KIB]);
    Box::new(decoder.expect("the buffer holds more than one character"))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Delimited,
    JsonLines,
    /// A collection, a sequence, or features that span lines.
    JsonDocument,
}

pub(crate) struct Sniffed<'a> {
    pub form: Form,
    /// Whether its lines end in a lone CR, as on classic Mac OS.
    pub ends_in_return: bool,
    /// All of it, from its start.
    pub text: Stream<'a>,
}

pub(crate) fn sniff<'a>(
    name: &str,
    mut text: Stream<'a>,
    allows_json: bool,
) -> Result<Sniffed<'a>> {
    const PEEK: usize = 256 * KIB;
    let mut start = Vec::with_capacity(PEEK);
    text.by_ref().take(PEEK as u64).read_to_end(&mut start).map_err(Error::io("read", name))?;
    other_formats::check_start(name, &start)?;
    let form = match allows_json {
        true => form_of(start.trim_ascii_start(), start.len() < PEEK),
        false => Form::Delimited,
    };
    let ends_in_return = form == Form::Delimited && !start.contains(&0) && ends_in_return(&start);
    Ok(Sniffed { form, ends_in_return, text: Box::new(io::Cursor::new(start).chain(text)) })
}

/// By the breaks outside quotes, since a spreadsheet puts LF inside its cells.
fn ends_in_return(start: &[u8]) -> bool {
    let start = start.trim_ascii_end();
    let has_more_returns = |has_escapes: bool| {
        let (mut bytes, mut is_quoted, mut lead) = (start.iter().peekable(), false, 0_isize);
        while let Some(byte) = bytes.next() {
            match byte {
                b'"' => is_quoted = !is_quoted,
                b'\\' if is_quoted && has_escapes => _ = bytes.next(),
                b'\r' if !is_quoted && !matches!(bytes.peek(), Some(b'\n' | b'\r')) => lead += 1,
                b'\n' if !is_quoted => lead -= 1,
                _ => {}
            }
        }
        lead > 0
    };
    start.contains(&b'\r')
        && (!start.contains(&b'\n') || [false, true].into_iter().any(has_more_returns))
}

fn form_of(start: &[u8], is_whole: bool) -> Form {
    let mut marks = start.iter().filter(|byte| !byte.is_ascii_whitespace());
    match (marks.next(), marks.next()) {
        (Some(b'{'), Some(b'"')) => {}
        (Some(&RECORD_SEPARATOR), _) | (Some(b'['), Some(b'{')) => return Form::JsonDocument,
        _ => return Form::Delimited,
    }
    let Some(end) = memchr(b'\n', start).or(is_whole.then_some(start.len())) else {
        return Form::JsonDocument;
    };
    let line = start[..end].trim_ascii_end();
    let marks: [&[u8]; 3] = [b"\"features\"", b"\"FeatureCollection\"", b"\r"];
    let holds_several = marks.iter().any(|mark| memmem::find(line, mark).is_some());
    let holds_several =
        holds_several || geojson::cause_of_failure(line) == Malformed::SeveralFeatures;
    let is_complete = line.ends_with(b"}") || start[end..].starts_with(b"\n{");
    if is_complete && !holds_several { Form::JsonLines } else { Form::JsonDocument }
}
