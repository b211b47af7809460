//! One value that is not null. Its expression's type says what it means.

use std::borrow::Cow;
use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(into = "Vec<u8>", try_from = "Vec<u8>")]
pub enum Value<'a> {
    /// A boolean, an integer, the digits of a decimal, or the ticks of a date or a time.
    Exact(i128),
    Real(f64),
    /// Text too.
    Bytes(Cow<'a, [u8]>),
}

/// The value of one row, or why there is none.
pub(crate) type Computed<'a> = Result<Value<'a>, String>;

/// NaN equals itself and follows every number, and the two zeros are equal.
#[inline(always)]
pub(crate) fn compare_reals(a: f64, b: f64) -> Ordering {
    a.partial_cmp(&b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()))
}

impl Value<'_> {
    pub(crate) fn of_text(text: String) -> Self {
        Self::Bytes(text.into_bytes().into())
    }

    #[inline(always)]
    pub(crate) fn exact(&self) -> i128 {
        if let Self::Exact(it) = self { *it } else { 0 }
    }

    #[inline(always)]
    pub(crate) fn real(&self) -> f64 {
        if let Self::Real(it) = self { *it } else { 0.0 }
    }

    #[inline(always)]
    pub(crate) fn bytes(&self) -> &[u8] {
        if let Self::Bytes(it) = self { it } else { &[] }
    }

    pub(crate) fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes())
    }

    pub(crate) fn into_owned(self) -> Value<'static> {
        match self {
            Self::Exact(it) => Value::Exact(it),
            Self::Real(it) => Value::Real(it),
            Self::Bytes(it) => Value::Bytes(it.into_owned().into()),
        }
    }

    #[inline(always)]
    pub(crate) fn compare(&self, other: &Value) -> Ordering {
        match self {
            Self::Exact(own) => own.cmp(&other.exact()),
            Self::Real(own) => compare_reals(*own, other.real()),
            Self::Bytes(own) => own[..].cmp(other.bytes()),
        }
    }

    pub(crate) fn save(&self, out: &mut Vec<u8>) {
        match self {
            Self::Exact(it) => out.extend([0].into_iter().chain(it.to_le_bytes())),
            Self::Real(it) => out.extend([1].into_iter().chain(it.to_le_bytes())),
            Self::Bytes(it) => out.extend([2].iter().chain(&it[..])),
        }
    }

    pub(crate) fn load(saved: &[u8]) -> Option<Self> {
        Some(match saved.split_first()? {
            (0, bytes) => Self::Exact(i128::from_le_bytes(bytes.try_into().ok()?)),
            (1, bytes) => Self::Real(f64::from_le_bytes(bytes.try_into().ok()?)),
            (_, bytes) => Self::Bytes(bytes.to_vec().into()),
        })
    }
}

impl PartialEq for Value<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other) && self.compare(other).is_eq()
    }
}

impl From<bool> for Value<'_> {
    fn from(truth: bool) -> Self {
        Self::Exact(truth.into())
    }
}

/// JSON has no room for NaN, or for the longest integers.
impl From<Value<'_>> for Vec<u8> {
    fn from(value: Value) -> Self {
        let mut saved = Self::new();
        value.save(&mut saved);
        saved
    }
}

impl TryFrom<Vec<u8>> for Value<'_> {
    type Error = &'static str;

    fn try_from(saved: Vec<u8>) -> Result<Self, Self::Error> {
        Self::load(&saved).ok_or("a constant is damaged")
    }
}
