//! Sizes and times.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::error::Result;

pub const KIB: usize = 1024;
pub const MIB: usize = 1024 * KIB;
pub const GIB: usize = 1024 * MIB;

/// Bytes, from `65536`, `64k`, `1.5 GiB` or SpatialHadoop's `64.mb`. The units are binary.
pub fn parse_size(text: &str) -> Result<usize, String> {
    let text = text.trim().to_ascii_lowercase();
    let (number, unit) =
        text.split_at(text.find(|c: char| c.is_alphabetic()).unwrap_or(text.len()));
    let power = ["", "k", "m", "g", "t"]
        .iter()
        .position(|name| ["", "b", "ib"].iter().any(|end| unit == format!("{name}{end}")));
    let bytes = power
        .zip(number.trim().parse::<f64>().ok())
        .map(|(power, number)| number * 1024_f64.powi(power as i32));
    let bytes = bytes.filter(|bytes| (1.0..=1e18).contains(bytes));
    bytes
        .map(|bytes| bytes as usize)
        .ok_or_else(|| "expected a size above zero, such as 64m or 1g".into())
}

/// Takes `90s`, `15m`, `2h` or `7d`.
pub fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let units = [("s", 1), ("m", 60), ("h", 60 * 60), ("d", 24 * 60 * 60)];
    let seconds = |(unit, size): (&str, u64)| {
        Some(u64::from(text.trim().strip_suffix(unit)?.trim().parse::<u32>().ok()?) * size)
    };
    units
        .into_iter()
        .find_map(seconds)
        .map(Duration::from_secs)
        .ok_or("expected a whole number and s, m, h or d")
}

pub fn seconds_since_epoch() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |it| it.as_secs())
}
