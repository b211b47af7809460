//! Names the record of the input whose key is null, or is there twice.

use gridwright_runtime::error::{Error, excerpt};
use gridwright_runtime::progress::Progress;
use gridwright_storage::store::Store;

use crate::build::planning::Planned;

/// Keys are read from the files that the append has written, so the input is searched for these `values`.
pub(super) fn refusal(
    store: &Store,
    planned: &Planned,
    names: &[String],
    values: Vec<Option<String>>,
    progress: &Progress,
) -> Error {
    let (quoted, pairs) =
        (|name: &str| format!("\"{}\"", name.replace('"', "\"\"")), || names.iter().zip(&values));
    let (condition, problem) = match pairs().find(|it| it.1.is_none()) {
        Some((name, _)) => (
            format!("{} IS NULL", quoted(name)),
            format!("its key {name:?} is null; give the record a key, or remove it"),
        ),
        None => {
            let given = || pairs().filter_map(|(name, value)| Some((name, value.as_ref()?)));
            let tests = given()
                .map(|(name, value)| format!("{} = '{}'", quoted(name), value.replace('\'', "''")));
            let key =
                given().map(|(name, value)| format!("{name} = {:?}", excerpt(value.as_bytes())));
            let key = Vec::from_iter(key).join(", ");
            (
                Vec::from_iter(tests).join(" AND "),
                format!("its key, {key}, is that of another record too; keep only one of them"),
            )
        }
    };
    planned
        .refusal_where(store, &condition, problem.clone(), progress)
        .unwrap_or_else(|| Error::input("a record of the input", problem))
}
