//! The values of a line, as a row's record holds them.

pub(crate) const NULL: u8 = 0xff;

pub(crate) const LONG: u8 = 0xfe;

#[inline]
pub(crate) fn write_value(out: &mut Vec<u8>, value: Option<&[u8]>) {
    let Some(value) = value else { return out.push(NULL) };
    match u8::try_from(value.len()) {
        Ok(length @ ..LONG) => out.push(length),
        _ => out.extend([LONG].into_iter().chain((value.len() as u32).to_le_bytes())),
    }
    out.extend_from_slice(value);
}

/// Past the last value, all are null.
#[inline]
pub(crate) fn next_value<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = match *rest.split_off_first()? {
        NULL => return None,
        LONG => u32::from_le_bytes(*rest.split_off(..4)?.first_chunk()?) as usize,
        length => length.into(),
    };
    rest.split_off(..length)
}
