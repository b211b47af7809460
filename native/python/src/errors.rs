//! From the engine's errors to Python's exceptions, with settings spelt as keywords.

use std::io::ErrorKind;

use gridwright_core::{Error, Message, NamedSetting, Place};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;

pub fn keyword(option: &str) -> String {
    option.replace('-', "_")
}

fn as_keyword(named: &NamedSetting) -> String {
    let value = match &named.value {
        Some(value) => format!("{value:?}"),
        None if named.setting.is_flag() => "True".into(),
        None => String::new(),
    };
    format!("{}={value}", keyword(&named.name()))
}

pub fn spelled(message: &Message) -> String {
    message.spelled(as_keyword)
}

/// That of `gridwright._errors`.
fn class_of(error: &Error) -> &'static str {
    match error {
        Error::Usage(_) => "UsageError",
        Error::Exists(_) => "ExistsError",
        Error::Changed(_) => "ChangedError",
        Error::Bug(_) => "InternalError",
        _ if error.is_not_found() => "NotFoundError",
        _ if error.is_damage() => "DamagedError",
        Error::Io { source, .. } if source.kind() == ErrorKind::PermissionDenied => "DeniedError",
        Error::Io { .. } => "StorageError",
        _ => "InputError",
    }
}

/// The file, and the attribute that says where in it, with its number.
fn place_of(error: &Error) -> (Option<&String>, Option<(&'static str, i128)>) {
    match error {
        Error::Record { place, .. } | Error::Value { place, .. } => match place {
            Place::Line(path, line) => (Some(path), Some(("line", (*line).into()))),
            Place::Byte(path, offset) => (Some(path), Some(("offset", (*offset).into()))),
            Place::Feature(path, row) | Place::Row(path, row) => {
                (Some(path), Some(("row", (*row).into())))
            }
            Place::Key(path, key) => (Some(path), Some(("row", (*key).into()))),
            _ => (None, None),
        },
        Error::Io { path, .. } | Error::Input { path, .. } | Error::Damaged { path, .. } => {
            (Some(path), None)
        }
        Error::Exists(path) | Error::Changed(path) => (Some(path), None),
        _ => (None, None),
    }
}

pub fn exception(py: Python, error: Error) -> PyErr {
    if matches!(error, Error::Interrupted) {
        return PyKeyboardInterrupt::new_err(());
    }
    let make = || {
        let class = py.import("gridwright._errors")?.getattr(class_of(&error))?;
        let (made, (path, place)) = (class.call1((spelled(&error.message()),))?, place_of(&error));
        made.setattr("path", path)?;
        place.map_or(Ok(()), |(name, number)| made.setattr(name, number))?;
        Ok(PyErr::from_value(made))
    };
    make().unwrap_or_else(|failure| failure)
}
