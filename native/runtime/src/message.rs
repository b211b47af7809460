//! The words of an error, with the settings that they name kept apart.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::setting::{NamedSetting, Setting, Spelling};
use crate::side::Side;

/// Text, and settings within it. It has no `Display`, which would flatten them by accident.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message(Vec<Part>);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
enum Part {
    Text(String),
    Setting(NamedSetting),
}

/// Joins text, settings and messages into one message.
#[macro_export]
macro_rules! message {
    ($($part:expr),* $(,)?) => {
        <$crate::message::Message as FromIterator<_>>::from_iter([$($crate::message::Message::from($part)),*])
    };
}

impl<T: fmt::Display> From<T> for Message {
    fn from(text: T) -> Self {
        Self(vec![Part::Text(text.to_string())])
    }
}

impl From<NamedSetting> for Message {
    fn from(setting: NamedSetting) -> Self {
        Self(vec![Part::Setting(setting)])
    }
}

impl From<Setting> for Message {
    fn from(setting: Setting) -> Self {
        NamedSetting::from(setting).into()
    }
}

impl FromIterator<Self> for Message {
    fn from_iter<I: IntoIterator<Item = Self>>(messages: I) -> Self {
        Self(messages.into_iter().flat_map(|message| message.0).collect())
    }
}

impl Message {
    /// The messages, with `separator` between them.
    pub fn join(messages: impl IntoIterator<Item = Self>, separator: &str) -> Self {
        messages.into_iter().flat_map(|message| [separator.into(), message]).skip(1).collect()
    }

    /// Those that it names, in their order.
    pub fn settings(&self) -> impl Iterator<Item = &NamedSetting> {
        self.0.iter().filter_map(|part| if let Part::Setting(it) = part { Some(it) } else { None })
    }

    /// Its text, with each setting as `spelling` writes it.
    pub fn spelled(&self, spelling: Spelling) -> String {
        let text = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            Part::Setting(setting) => spelling(setting),
        };
        self.0.iter().map(text).collect()
    }

    pub(crate) fn on_side(mut self, side: Option<Side>) -> Self {
        for part in &mut self.0 {
            if let Part::Setting(named) = part
                && named.setting.is_of_columns()
            {
                named.side = side;
            }
        }
        self
    }

    /// For a reader, whose errors can only be those of I/O.
    pub fn into_invalid_data(self) -> std::io::Error {
        std::io::Error::new(std::io::ErrorKind::InvalidData, InIoError(self))
    }
}

#[derive(Debug)]
pub(crate) struct InIoError(pub Message);

impl fmt::Display for InIoError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.spelled(NamedSetting::as_option))
    }
}

impl std::error::Error for InIoError {}
