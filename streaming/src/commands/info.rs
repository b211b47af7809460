use gridwright_core::frontend::{HistoryEntry, needs_compaction, report_skipped, split_name};
use gridwright_core::{DataFile, Index, LayoutOptions, Rect, Result, Sindex, Statistics, Store};
use indicatif::HumanBytes;
use serde_json::{Value, json};

use crate::console;

/// From here on, the largest cell holds up every job that reads the index.
const BADLY_SKEWED: f64 = 3.0;

/// Show what an index holds, and how well it is balanced
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  gridwright info airports --files\n  gridwright info hdfs://nn/indexes/roads --json"
)]
pub struct Args {
    /// The index's directory
    index: String,
    /// Print JSON, with every file
    #[arg(long)]
    json: bool,
    /// List the files too
    #[arg(long)]
    files: bool,
    /// Print the files' boxes as GeoJSON, for a map
    #[arg(long, conflicts_with_all = ["json", "files", "skipped"])]
    geojson: bool,
    /// Print each record that was set aside, after its cause and a tab
    #[arg(long, conflicts_with_all = ["json", "files"])]
    skipped: bool,
    /// List the versions: their time, kind, the rows added and removed, and their id or inputs
    #[arg(long, conflicts_with_all = ["files", "geojson", "skipped"])]
    history: bool,
    #[command(flatten)]
    layout: LayoutOptions,
}

pub(crate) fn run(store: &Store, args: &Args) -> anyhow::Result<()> {
    Ok(describe(store, args, &|bytes| console::print(bytes))?)
}

pub fn describe(
    store: &Store,
    args: &Args,
    print: &(dyn Fn(&[u8]) -> Result<()> + Sync),
) -> Result<()> {
    let index = Index::open_with(store, &args.index, &args.layout)?;
    if args.skipped {
        return report_skipped(index.snapshot(), print);
    }
    if args.history {
        let history = index.snapshot().history()?;
        let text = if args.json { format!("{:#}\n", json!(history)) } else { table_of(&history) };
        return print(text.as_bytes());
    }
    if args.geojson {
        let features: Vec<_> = index.files().iter().map(feature).collect();
        let collection = json!({ "type": "FeatureCollection", "features": features });
        return print(format!("{collection}\n").as_bytes());
    }
    let statistics = index.statistics();
    if args.json {
        let mut json = json!(statistics);
        json["layout"] = index.snapshot().describe_layout().into();
        json["format"] = index.snapshot().format_name().into();
        json["version"] = index.version().into();
        json["master"] = json!(index.files());
        return print(format!("{json:#}\n").as_bytes());
    }
    let mut text = report(&index, &statistics);
    if args.files {
        text += &format!("\n{:>6} {:>12} {:>11}  {:<43}  file\n", "cell", "records", "size", "box");
        text.extend(index.files().iter().map(row));
    }
    print(text.as_bytes())
}

fn table_of(history: &[HistoryEntry]) -> String {
    let line = |[version, time, kind, added, removed, source]: [String; 6]| {
        let line =
            format!("{version:>7}  {time:<20}  {kind:<10} {added:>11} {removed:>11}  {source}");
        console::defused(line.trim_end()).replace('\n', " ") + "\n"
    };
    let row = |HistoryEntry { version, time, kind, id, inputs, added, removed }: &HistoryEntry| {
        let inputs = inputs
            .iter()
            .map(|it| it.as_deref().map_or("standard input", |it| split_name(it).1).into());
        let source =
            Vec::from_iter(id.iter().map(|it| format!("id {it}")).chain(inputs)).join(", ");
        let (time, added) = (
            time.clone().unwrap_or("unknown".into()),
            added.map_or("unknown".into(), |it| it.to_string()),
        );
        line([
            version.to_string(),
            time,
            format!("{kind:?}").to_lowercase(),
            added,
            removed.to_string(),
            source,
        ])
    };
    line(["version", "time", "kind", "added", "removed", "from"].map(String::from))
        + &String::from_iter(history.iter().map(row))
}

fn feature(DataFile { cell, bounds, records, size, name, .. }: &DataFile) -> Value {
    let Rect { x1, y1, x2, y2 } = *bounds;
    let ring = [[x1, y1], [x2, y1], [x2, y2], [x1, y2], [x1, y1]];
    json!({
        "type": "Feature",
        "properties": { "cell": cell, "records": records, "size": size, "file": name },
        "geometry": { "type": "Polygon", "coordinates": [ring] },
    })
}

fn report(index: &Index, statistics: &Statistics) -> String {
    let Statistics {
        sindex,
        extent,
        cells,
        files,
        records,
        stored,
        replication,
        skipped,
        bytes,
        ..
    } = *statistics;
    let unknown = || "unknown".to_owned();
    let mut rows = vec![
        ("kind", sindex.to_string()),
        ("format", index.snapshot().format_name().into()),
        ("version", index.version().to_string()),
        ("columns", index.snapshot().describe_layout().unwrap_or_else(unknown)),
        ("extent", extent.map_or("none".into(), |extent| extent.to_string())),
        ("cells", format!("{cells}, in {files} files")),
        ("records", records.map_or_else(unknown, |records| records.to_string())),
        ("skipped", skipped.to_string()),
        (
            "replication",
            format!(
                "{} ({stored} stored)",
                replication.map_or_else(unknown, |it| format!("{it:.3}x"))
            ),
        ),
        ("size", HumanBytes(bytes).to_string()),
        ("largest/mean", format!("{:.2}x", statistics.largest_to_mean)),
        ("total area", format!("{:.6}", statistics.area)),
        ("overlap", format!("{:.6}", statistics.overlap)),
        ("margin", format!("{:.6}", statistics.margin)),
    ];
    if needs_compaction(index.snapshot()) {
        rows.push((
            "hint",
            "`gridwright compact` would merge files or split cells, and speed up queries".into(),
        ));
    } else if statistics.largest_to_mean >= BADLY_SKEWED {
        let remedy = match sindex {
            Sindex::Grid | Sindex::QuadTree | Sindex::Heap => {
                "--sindex str or rsgrove follows the data"
            }
            _ => "many records may share one place, or the plan was made for other data",
        };
        rows.push(("hint", format!("the cells are badly skewed; {remedy}")));
    }
    rows.iter().map(|(name, value)| format!("{name:<13} {value}\n")).collect()
}

fn row(DataFile { cell, bounds, records, size, name, .. }: &DataFile) -> String {
    let edges = <[f64; 4]>::from(*bounds).map(|edge| format!("{edge:>10.4}")).join(" ");
    format!(
        "{cell:>6} {records:>12} {:>11}  {edges}  {}\n",
        HumanBytes(*size).to_string(),
        console::defused(name)
    )
}
