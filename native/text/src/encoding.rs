//! The encodings of text, by the names that users and Shapefiles give them.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};
use gridwright_records::file_split::ByteOrder;
use oem_cp::code_table::{DECODING_TABLE_CP_MAP, ENCODING_TABLE_CP_MAP};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct TextEncoding(Kind);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    Standard(&'static Encoding),
    /// A code page of DOS, by its number.
    Dos(u16),
}

impl TextEncoding {
    pub fn utf8() -> Self {
        Self(Kind::Standard(UTF_8))
    }

    /// By the number that Windows has for it.
    pub fn of_code_page(number: u16) -> Option<Self> {
        let label = match number {
            65001 => "utf-8".into(),
            932 => "shift_jis".into(),
            936 => "gbk".into(),
            950 => "big5".into(),
            10000 => "macintosh".into(),
            10007 => "x-mac-cyrillic".into(),
            20866 => "koi8-r".into(),
            21866 => "koi8-u".into(),
            54936 => "gb18030".into(),
            28591..=28606 => format!("iso-8859-{}", number - 28590),
            _ => format!("windows-{number}"),
        };
        let dos = DECODING_TABLE_CP_MAP.contains_key(&number).then_some(Self(Kind::Dos(number)));
        Self::of_label(&label).or(dos)
    }

    fn of_label(label: &str) -> Option<Self> {
        let found = Encoding::for_label_no_replacement(label.as_bytes());
        let is_usable =
            |it: &&'static Encoding| it.is_ascii_compatible() || [UTF_16LE, UTF_16BE].contains(it);
        found.filter(is_usable).map(|it| Self(Kind::Standard(it)))
    }

    pub fn utf16(self) -> Option<ByteOrder> {
        match self.0 {
            Kind::Standard(it) if it == UTF_16LE => Some(ByteOrder::LittleEndian),
            Kind::Standard(it) if it == UTF_16BE => Some(ByteOrder::BigEndian),
            _ => None,
        }
    }

    /// Whether this byte can be the second half of a character, and so is no sure separator.
    pub(crate) fn hides(self, byte: u8) -> bool {
        byte >= b'@' && matches!(self.0, Kind::Standard(it) if !it.is_single_byte() && it != UTF_8)
    }

    /// `None` if the bytes are not in it.
    #[inline]
    pub fn decode(self, bytes: &[u8]) -> Option<Cow<'_, str>> {
        match self.0 {
            Kind::Standard(it) => it.decode_without_bom_handling_and_without_replacement(bytes),
            Kind::Dos(page) => {
                DECODING_TABLE_CP_MAP[&page].decode_string_checked(bytes).map(Cow::Owned)
            }
        }
    }

    /// For a field of fixed width, whose last character may have been cut. That one is dropped.
    pub fn decode_cut(self, bytes: &[u8]) -> Option<Cow<'_, str>> {
        self.decode(bytes).or_else(|| {
            let Kind::Standard(encoding) = self.0 else { return None };
            let mut decoder = encoding.new_decoder_without_bom_handling();
            let mut text = String::with_capacity(decoder.max_utf8_buffer_length(bytes.len())?);
            let (outcome, _) =
                decoder.decode_to_string_without_replacement(bytes, &mut text, false);
            (outcome == DecoderResult::InputEmpty).then_some(text.into())
        })
    }

    /// `None` if it lacks one of the characters.
    pub(crate) fn encode(self, text: &str) -> Option<Vec<u8>> {
        match self.0 {
            Kind::Standard(it) => Some(it.encode(text)).filter(|it| !it.2).map(|it| it.0.into()),
            Kind::Dos(page) => {
                oem_cp::encode_string_checked(text, ENCODING_TABLE_CP_MAP.get(&page)?)
            }
        }
    }
}

impl FromStr for TextEncoding {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let mut bare = name.to_ascii_lowercase();
        bare.retain(|it| it.is_ascii_alphanumeric());
        let by_number = || {
            let vendors = ["ansi", "oem", "cp", "ibm", "windows", "win", "dos", "ms", "iso"];
            let number =
                vendors.iter().fold(&*bare, |rest, it| rest.strip_prefix(it).unwrap_or(rest));
            match number.strip_prefix("8859") {
                Some(part) => Self::of_label(&format!("iso-8859-{part}")),
                None => Self::of_code_page(number.parse().ok()?),
            }
        };
        let found = Self::of_label(name).or_else(|| Self::of_label(&bare)).or_else(by_number);
        found.ok_or_else(|| {
            format!("{name:?} is no known encoding, such as utf-8, windows-1252 or cp850")
        })
    }
}

impl fmt::Display for TextEncoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Kind::Standard(encoding) => f.write_str(encoding.name()),
            Kind::Dos(page) => write!(f, "cp{page}"),
        }
    }
}

impl TryFrom<String> for TextEncoding {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        name.parse()
    }
}

impl From<TextEncoding> for String {
    fn from(encoding: TextEncoding) -> Self {
        encoding.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_name_is_known() {
        let spellings: [(&str, &[&str]); 6] = [
            ("UTF-8", &["utf8", "UTF 8", "65001"]),
            ("windows-1252", &["1252", "ANSI 1252", "cp1252", "latin1", "ISO 88591", "8859-1"]),
            ("ISO-8859-15", &["885915", "iso_8859-15", "28605"]),
            ("cp850", &["850", "OEM 850", "IBM850"]),
            ("Big5", &["Big-5", "950"]),
            ("Shift_JIS", &["SJIS", "cp932"]),
        ];
        for (name, others) in spellings {
            for other in others.iter().chain([&name]) {
                assert_eq!(other.parse::<TextEncoding>().unwrap().to_string(), name, "{other}");
            }
        }
        for unknown in ["ANSI", "System", "", "iso-2022-jp", "99999"] {
            assert!(unknown.parse::<TextEncoding>().is_err(), "{unknown}");
        }
    }

    #[test]
    fn only_the_last_character_may_be_cut() {
        let bytes = "東京".as_bytes();
        assert_eq!(TextEncoding::utf8().decode_cut(&bytes[..5]).as_deref(), Some("東"));
        assert_eq!(TextEncoding::utf8().decode_cut(&[&bytes[..5], b"a"].concat()), None);
    }
}
