//! What a run reports.

use std::fmt;

use gridwright_tables::schema::Schema;

use crate::manifest::Manifest;
use crate::master::DataFile;
use crate::statistics::Statistics;

/// What an index holds. The records read are those `indexed`, `skipped` and `filtered`.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Summary {
    /// The records in cells, each counted once.
    pub indexed: u64,
    /// The records set aside, in `_skipped` or `unplaced`.
    pub skipped: u64,
    /// Those of them that are in `_skipped`.
    hidden: u64,
    /// The records that failed the condition.
    pub filtered: u64,
    schema: Option<Schema>,
    statistics: Statistics,
}

impl Summary {
    #[doc(hidden)]
    pub fn new(files: &[DataFile], manifest: &Manifest) -> Self {
        Self {
            indexed: manifest.indexed,
            skipped: manifest.skipped,
            filtered: manifest.filtered,
            hidden: manifest.hidden_records(),
            schema: manifest.schema.clone(),
            statistics: Statistics::of_sizes(manifest.partitioning.sindex, files, Some(manifest)),
        }
    }
}

pub(crate) fn counts_line(indexed: u64, skipped: u64, filtered: u64) -> String {
    let read = indexed + skipped + filtered;
    let filtered = if filtered > 0 { format!("{filtered} filtered out, ") } else { String::new() };
    format!("{read} records read: {indexed} indexed, {filtered}{skipped} set aside")
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { indexed, skipped, hidden, filtered, schema, statistics } = self;
        if let Some(schema) = schema {
            writeln!(f, "{schema}")?;
        }
        if let Some(Schema::Text(layout)) =
            schema.as_ref().filter(|it| it.as_text().is_ok_and(|it| !it.omitted_keys.is_empty()))
        {
            writeln!(
                f,
                "the folders' keys {:?} are no columns here; --format parquet keeps them",
                layout.omitted_keys
            )?;
        }
        f.write_str(&counts_line(*indexed, *skipped, *filtered))?;
        match (skipped - hidden, hidden) {
            (0, 0) => writeln!(f)?,
            (0, _) => writeln!(f, " in _skipped")?,
            (_, 0) => writeln!(f, " in unplaced")?,
            (unplaced, _) => writeln!(f, " ({unplaced} in unplaced, {hidden} in _skipped)")?,
        }
        let Statistics { sindex, cells, files, stored, largest_to_mean, .. } = statistics;
        write!(
            f,
            "{sindex} index: {cells} cells in {files} files, the largest {largest_to_mean:.2}x the mean"
        )?;
        if stored > indexed {
            write!(f, ", {stored} records with replicas")?;
        }
        Ok(())
    }
}
