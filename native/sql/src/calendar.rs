//! The parts of dates and times.

use chrono::{Datelike, NaiveDate};

use crate::operation::DatePart;
use crate::types::Type;
use crate::value::{Computed, Value};

pub(crate) const SECOND: i64 = 1_000_000_000;
pub(crate) const DAY: i64 = 86_400 * SECOND;

/// A date, and the nanoseconds since its midnight.
#[inline]
pub(crate) fn split(ticks: i128, own: Type) -> Result<(NaiveDate, i64), String> {
    // Each divisor is a constant, which makes the division quick.
    let ticks = i64::try_from(ticks).unwrap_or(i64::MAX);
    let (days, time) = match own {
        Type::Date => (ticks, 0),
        Type::Time => (0, ticks),
        Type::Timestamp { has_nanoseconds: true, .. } => {
            (ticks.div_euclid(DAY), ticks.rem_euclid(DAY))
        }
        _ => (ticks.div_euclid(DAY / 1_000), ticks.rem_euclid(DAY / 1_000) * 1_000),
    };
    let date = i32::try_from(days).ok().and_then(NaiveDate::from_epoch_days);
    Ok((date.ok_or("a date lies beyond the year 262,000")?, time))
}

/// The nanoseconds of a part of a day.
fn length(part: DatePart) -> i64 {
    match part {
        DatePart::Microsecond => 1_000,
        DatePart::Millisecond => 1_000_000,
        DatePart::Second => SECOND,
        DatePart::Minute => 60 * SECOND,
        DatePart::Hour => 3_600 * SECOND,
        _ => DAY,
    }
}

/// It gives microseconds.
#[inline]
pub(crate) fn truncate(part: DatePart, ticks: i128, own: Type) -> Computed<'static> {
    let (date, time) = split(ticks, own)?;
    let first_of = |year, month| {
        NaiveDate::from_ymd_opt(year, month, 1).unwrap_or(NaiveDate::MIN).to_epoch_days()
    };
    let days = match part {
        DatePart::Decade => first_of(date.year() / 10 * 10, 1),
        DatePart::Year => first_of(date.year(), 1),
        DatePart::Quarter => first_of(date.year(), date.month0() / 3 * 3 + 1),
        DatePart::Month => date.to_epoch_days() - date.day0() as i32,
        DatePart::Week => date.to_epoch_days() - date.weekday().num_days_from_monday() as i32,
        _ => date.to_epoch_days(),
    };
    let time = if part < DatePart::Day { time - time % length(part) } else { 0 };
    Ok(Value::Exact((i64::from(days) * (DAY / 1_000) + time / 1_000).into()))
}

pub(crate) fn extract(part: DatePart, ticks: i128, own: Type) -> Computed<'static> {
    let (date, time) = split(ticks, own)?;
    let number: i64 = match part {
        DatePart::Epoch => return Ok(Value::Real((ticks * own.tick() / 1_000) as f64 / 1e6)),
        DatePart::Microsecond | DatePart::Millisecond | DatePart::Second => {
            time % (60 * SECOND) / length(part)
        }
        DatePart::Minute => time / length(part) % 60,
        DatePart::Hour => time / length(part),
        DatePart::Day => date.day().into(),
        DatePart::Week => date.iso_week().week().into(),
        DatePart::Month => date.month().into(),
        DatePart::Quarter => date.quarter().into(),
        DatePart::Year => date.year().into(),
        DatePart::Decade => (date.year() / 10).into(),
        DatePart::DayOfWeek => date.weekday().num_days_from_sunday().into(),
        DatePart::IsoDayOfWeek => date.weekday().number_from_monday().into(),
        DatePart::DayOfYear => date.ordinal().into(),
        DatePart::IsoYear => date.iso_week().year().into(),
    };
    Ok(Value::Exact(number.into()))
}
