//! Coordinates as people write them: with their digits in groups, or both in one field.

use std::borrow::Cow;

use gridwright_geometry::number;

pub const THOUSANDS_MARKS: [(&str, u8); 4] =
    [("comma", b','), ("point", b'.'), ("space", b' '), ("apostrophe", b'\'')];

/// The number without the marks between its thousands. Anything else stays as it is.
pub fn ungrouped(text: &[u8], mark: u8) -> Cow<'_, [u8]> {
    if mark == b' ' && !text.is_ascii() {
        // Spreadsheets write no-break spaces, in UTF-8 or in Latin-1.
        let spaced = String::from_utf8_lossy(text).replace(['\u{a0}', '\u{202f}', '\u{fffd}'], " ");
        return if spaced.is_ascii() {
            ungrouped(spaced.as_bytes(), mark).into_owned().into()
        } else {
            text.into()
        };
    }
    let sign = usize::from(matches!(text.first(), Some(b'-' | b'+')));
    let length = text[sign..].iter().take_while(|&&it| it.is_ascii_digit() || it == mark).count();
    let (whole, rest) = text.split_at(sign + length);
    let mut groups = whole[sign..].split(|&byte| byte == mark);
    let starts_rightly = matches!(groups.next(), Some([b'1'..=b'9', more @ ..]) if more.len() < 3);
    match starts_rightly && whole.contains(&mark) && groups.all(|group| group.len() == 3) {
        true => whole.iter().filter(|&&byte| byte != mark).chain(rest).copied().collect(),
        false => text.into(),
    }
}

/// Whether it is a number if its commas stand between thousands.
pub(crate) fn may_group_thousands(text: &[u8]) -> bool {
    text.contains(&b',') && number::whole(&ungrouped(text, b',')).is_some()
}

/// NumPy's and pandas's missing value.
pub fn is_nan(text: &[u8]) -> bool {
    text.eq_ignore_ascii_case(b"nan")
}

/// The two halves of `(a, b)`, `[a,b]`, `a; b` or `a b`.
pub(crate) fn halves(text: &[u8]) -> Option<[&[u8]; 2]> {
    let inner = match text {
        [b'(', inner @ .., b')'] | [b'[', inner @ .., b']'] => inner.trim_ascii(),
        _ => text,
    };
    // With decimal commas, something else must stand between the two.
    let between = [&b";"[..], b", ", b",", b" "].into_iter().find_map(|mark| {
        let at = memchr::memmem::find(inner, mark)?;
        let halves = [&inner[..at], &inner[at + mark.len()..]].map(<[u8]>::trim_ascii);
        halves.iter().all(|half| !half.contains(&b' ')).then_some(halves)
    });
    between.filter(|halves| {
        halves.iter().filter(|half| half.contains(&b',')).count() != 1
            || inner.contains(&b' ')
            || inner.contains(&b';')
    })
}

pub(crate) fn any_number(text: &[u8]) -> Option<f64> {
    number::whole(text).or_else(|| number::with_decimal_comma(text))
}
