//! Turns any run of GeoJSON texts into one feature a line, holding one feature at a time.
//!
//! ```text
//! texts      = (RS? (collection | array | object) ","?)*
//! collection = an object with the member "features": array
//! array      = "[" (value ("," value)*)? "]"
//! ```
//!
//! Only brackets and strings are followed here; the record parser checks each line in full. A
//! feature keeps its bytes, except for line breaks and the blanks around them.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::{Arc, OnceLock};

use gridwright_geometry::geojson::{WGS84_SRID, crs_name, srid_of, without_python_constants};
use gridwright_geometry::malformed::Malformed;
use gridwright_runtime::message;
use gridwright_runtime::message::Message;
use gridwright_runtime::setting::Setting;
use gridwright_runtime::units::KIB;

use crate::json_keys;

pub(crate) const RECORD_SEPARATOR: u8 = 0x1e;

#[derive(Clone, Copy)]
enum Position {
    BetweenTexts,
    InArray { in_collection: bool, is_first: bool },
}

/// What the `crs` member of the first collection says, once the reading has come to it.
pub type CrsMember = Arc<OnceLock<String>>;

/// What the `crs` among some members of a collection says. They start at its brace or at a comma,
/// and end at its brace or at the colon of its features.
pub(crate) fn crs_among(members: &[u8]) -> Option<String> {
    let members = members.trim_ascii();
    let start: &[u8] = if members.starts_with(b"{") { b"" } else { b"{\"\":0" };
    let end: &[u8] = if members.ends_with(b":") { b"0}" } else { b"" };
    let object = [start, &without_python_constants(members), end].concat();
    crs_name(json_keys::members(&object)?.iter().find(|it| it.0 == "crs")?.1)
}

pub struct Features<R> {
    source: BufReader<R>,
    position: Position,
    line: Vec<u8>,
    served: usize,
    count: u64,
    max_record: usize,
    /// What the `crs` member of the collection that is being read says.
    crs: Option<String>,
    has_ended_a_collection: bool,
    first_crs: CrsMember,
}

impl<R: Read> Features<R> {
    pub fn new(source: R, max_record: usize) -> Self {
        let source = BufReader::with_capacity(256 * KIB, source);
        Self {
            source,
            position: Position::BetweenTexts,
            line: Vec::new(),
            served: 0,
            count: 0,
            max_record,
            crs: None,
            has_ended_a_collection: false,
            first_crs: CrsMember::default(),
        }
    }

    /// It tells the CRS there, so that it can itself be given away.
    pub(crate) fn noting_crs_in(self, first_crs: &CrsMember) -> Self {
        Self { first_crs: first_crs.clone(), ..self }
    }

    /// Looks at the members that `line` holds.
    fn note_crs(&mut self, ends_collection: bool) -> io::Result<()> {
        self.crs = self.crs.take().or_else(|| crs_among(&self.line));
        if let Some(name) = self.crs.as_ref().filter(|_| !self.has_ended_a_collection) {
            self.first_crs.get_or_init(|| name.clone());
        }
        self.has_ended_a_collection |= ends_collection;
        let meaning =
            |name: Option<&String>| name.map_or(Ok(WGS84_SRID), |it| srid_of(it).ok_or(it.clone()));
        if ends_collection && meaning(self.crs.take().as_ref()) != meaning(self.first_crs.get()) {
            return Err(self.fail("a collection ends whose crs differs from the first's; put each in a file of its own"));
        }
        Ok(())
    }

    fn fail(&self, problem: impl Into<Message>) -> io::Error {
        message![format!("at feature {}, ", self.count + 1), problem.into()].into_invalid_data()
    }

    #[inline]
    fn peek(&mut self) -> io::Result<Option<u8>> {
        Ok(self.source.fill_buf()?.first().copied())
    }

    #[inline]
    fn take(&mut self) -> io::Result<u8> {
        let cut_off = "the JSON ends early: the file is truncated, or lacks a closing bracket";
        let byte = self.peek()?.ok_or_else(|| self.fail(cut_off))?;
        self.source.consume(1);
        Ok(byte)
    }

    fn skip_blanks(&mut self) -> io::Result<Option<u8>> {
        while self
            .peek()?
            .is_some_and(|byte| byte.is_ascii_whitespace() || byte == RECORD_SEPARATOR)
        {
            self.source.consume(1);
        }
        self.peek()
    }

    #[inline]
    fn keep(&mut self, byte: u8) -> io::Result<()> {
        if self.line.len() >= self.max_record {
            let cause = Malformed::TooLong(self.max_record);
            return Err(self.fail(message![cause, "; raise ", Setting::MaxRecord]));
        }
        self.line.push(byte);
        Ok(())
    }

    fn copy_string(&mut self) -> io::Result<()> {
        let mut escaped = false;
        loop {
            let byte = self.take()?;
            if byte == b'\n' {
                return Err(self.fail("a JSON string has a line break; write it as \\n"));
            }
            self.keep(byte)?;
            if byte == b'"' && !escaped {
                return Ok(());
            }
            escaped = byte == b'\\' && !escaped;
        }
    }

    /// Copies until `depth` brackets have closed. In a top-level object it stops early, and
    /// returns true, at the start of the `features` array.
    fn copy_nested(&mut self, mut depth: usize, is_top: bool) -> io::Result<bool> {
        while depth > 0 {
            let byte = self.take()?;
            match byte {
                b'\n' | b'\r' => {
                    self.line.truncate(self.line.trim_ascii_end().len());
                    let next = self.skip_blanks()?;
                    // Joining `1` and `2` would turn broken JSON into a wrong number.
                    let is_word = |byte: &u8| !b"{}[],:\"".contains(byte);
                    if self.line.last().is_some_and(is_word) && next.as_ref().is_some_and(is_word) {
                        self.keep(b' ')?;
                    }
                    continue;
                }
                b'[' if is_top && depth == 1 && self.follows_features_key() => return Ok(true),
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth -= 1,
                _ => {}
            }
            self.keep(byte)?;
            if byte == b'"' {
                self.copy_string()?;
            }
        }
        Ok(false)
    }

    fn follows_features_key(&self) -> bool {
        let key = self.line.trim_ascii_end().strip_suffix(b":").map(<[u8]>::trim_ascii_end);
        let before = key.and_then(|key| key.strip_suffix(b"\"features\""));
        before.is_some_and(|before| !before.ends_with(b"\\"))
    }

    /// Copies the object that comes next; false if it turns out to be a collection.
    fn copy_object(&mut self, is_top: bool) -> io::Result<bool> {
        match self.take()? {
            b'{' => self.keep(b'{')?,
            other => {
                return Err(self
                    .fail(format!("{:?} stands where a JSON object belongs", char::from(other))));
            }
        }
        Ok(!self.copy_nested(1, is_top)?)
    }

    fn next_feature(&mut self) -> io::Result<bool> {
        let array = |in_collection, is_first| Position::InArray { in_collection, is_first };
        loop {
            self.line.clear();
            match (self.position, self.skip_blanks()?) {
                (Position::BetweenTexts, None) => return Ok(false),
                (Position::BetweenTexts, Some(b',')) => _ = self.take()?,
                (Position::BetweenTexts, Some(b'[')) => {
                    self.take()?;
                    self.position = array(false, true);
                }
                (Position::BetweenTexts, _) if self.copy_object(true)? => return Ok(true),
                (Position::BetweenTexts, _) => {
                    self.note_crs(false)?;
                    self.position = array(true, true);
                }
                (Position::InArray { in_collection, .. }, Some(b']')) => {
                    self.take()?;
                    let has_more = in_collection && self.copy_nested(1, true)?;
                    if in_collection {
                        self.note_crs(!has_more)?;
                    }
                    self.position =
                        if has_more { array(true, true) } else { Position::BetweenTexts };
                }
                (Position::InArray { in_collection, is_first }, _) => {
                    if !is_first && self.take()? != b',' {
                        return Err(self.fail("a comma is missing between two features"));
                    }
                    self.skip_blanks()?;
                    self.position = array(in_collection, false);
                    return self.copy_object(false);
                }
            }
        }
    }
}

impl<R: Read> Read for Features<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.served == self.line.len() {
            self.served = 0;
            if self.next_feature()? {
                self.line.push(b'\n');
                self.count += 1;
            }
        }
        let count = (&self.line[self.served..]).read(buffer)?;
        self.served += count;
        Ok(count)
    }
}
