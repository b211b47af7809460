//! Which of a file's tables is read.

use gridwright_runtime::error::{Error, Result, listed};
use gridwright_runtime::message;
use gridwright_runtime::setting::Setting;

fn list(names: &[&str]) -> String {
    listed(names.iter().map(|name| format!("{name:?}")))
}

/// The place among the `names` of the one that the user chose. Letter case counts only where it tells two apart.
pub(crate) fn chosen_layer(path: &str, names: &[&str], chosen: &str) -> Result<usize> {
    let found = names
        .iter()
        .position(|it| *it == chosen)
        .or_else(|| names.iter().position(|it| it.eq_ignore_ascii_case(chosen)));
    found.ok_or_else(|| {
        Error::input(
            path,
            message![
                format!("it has no layer {chosen:?}; choose one of {} with ", list(names)),
                Setting::Layer
            ],
        )
    })
}

/// The error for a file that has these layers, of which the user chose none.
pub(crate) fn several_layers(path: &str, names: &[&str]) -> Error {
    let all = Vec::from_iter(names.iter().map(|name| format!("{name:?}"))).join(", ");
    Error::input(
        path,
        message![format!("it has several layers; choose one of {all} with "), Setting::Layer],
    )
}
