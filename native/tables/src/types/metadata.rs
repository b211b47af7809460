//! What of the inputs' metadata a table keeps. What describes their columns or rows would be wrong
//! for ours, and readers such as Spark trust it over the real schema.

use arrow_schema::{Fields, Metadata, Schema};

use super::pandas;

fn describes_input(key: &str) -> bool {
    const KEYS: [&str; 4] = ["geo", pandas::KEY, "r", "huggingface"];
    const STARTS: [&str; 8] = [
        "org.apache.spark.sql.",
        "gdal:",
        "parquet.",
        "thrift.",
        "writer.model",
        "hoodie",
        "org.apache.hudi",
        "ARROW:",
    ];
    KEYS.contains(&key) || STARTS.iter().any(|it| key.starts_with(it)) || key.ends_with(".schema")
}

/// The entries on which all that have them agree.
pub(crate) fn agreed<'a>(all: impl Iterator<Item = &'a Metadata> + Clone) -> Metadata {
    let (mut kept, mut disputed) = (Metadata::default(), Vec::new());
    for (key, value) in all.flat_map(Metadata::iter) {
        match kept.get(key) {
            Some(known) if known != value => disputed.push(key),
            Some(_) => {}
            None => _ = kept.insert(key, value),
        }
    }
    kept.retain(|key, _| !disputed.contains(&key));
    kept
}

/// The schema of these `fields`, for the rows of these tables.
pub(crate) fn schema_for(fields: Fields, tables: &[&Schema]) -> Schema {
    let mut metadata = agreed(tables.iter().map(|it| it.metadata()));
    metadata.retain(|key, _| !describes_input(key));
    let described = Vec::from_iter(tables.iter().map(|it| (it.metadata(), it.fields())));
    if let Some(notes) = pandas::rewritten(&described, &fields) {
        metadata.insert(pandas::KEY, notes);
    }
    Schema::new_with_metadata(fields, metadata)
}
