//! `GridInputFormat`, and the client of the jar's `query` job.

use clap::{CommandFactory, FromArgMatches, Parser};
use gridwright_core::frontend::{
    FilterOptions, HadoopSettings, PINNED_SETTINGS, ScanTask, Scanner, SourceOptions, Staging,
    SyncOptions, scan_tasks, typed_options,
};
use gridwright_core::{Error, Index, Query, Search};
use jni::objects::{JObject, JString};
use jni::sys::{jfloat, jint, jlong};

use crate::boundary::native;
use crate::handles::Held;
use crate::java::{Strings, add_split, deliver, put_setting, strings};
use crate::settings::{JobConfiguration, OUTPUT_DIRECTORY, Settings, parse_command};
use crate::storage::store;

/// Writes the records that pass a filter, with a MapReduce job.
#[derive(Parser)]
#[command(
    name = "hadoop jar gridwright.jar query [generic options]",
    after_help = "Example:\n  hadoop jar gridwright.jar query /indexes/roads /results/nyc --rect -74.3,40.5,-73.7,40.9"
)]
struct Arguments {
    /// The index's directory
    index: String,
    /// A new directory for the matching records
    output: String,
    #[command(flatten)]
    filter: FilterOptions,
    #[command(flatten)]
    sync: SyncOptions,
    #[command(flatten)]
    columns: SourceOptions,
}

struct Client {
    staging: Staging,
    output: String,
}

impl Held for Client {
    const NAME: &str = "job";
}

native! {
    fn planQuery<'local>(env, storage: JObject<'local>, args: Strings<'local>, settings: JObject<'local>) -> jlong {
        let matches = parse_command(Arguments::command(), "query", strings(env, &args)?)?;
        let Arguments { index, output, sync, .. } = Arguments::from_arg_matches(&matches).map_err(|error| Error::Bug(error.to_string()))?;
        let staging = Staging::of_results(&store(env, &storage)?.limited_to(sync.durability()), &output)?;
        put_setting(&settings, "gridwright.internal.index", &index)?;
        put_setting(&settings, OUTPUT_DIRECTORY, &staging.resolved_dir()?)?;
        for (name, value) in typed_options::<Arguments>(&matches) {
            put_setting(&settings, &format!("gridwright.{name}"), value.as_deref().unwrap_or("true"))?;
        }
        PINNED_SETTINGS.into_iter().try_for_each(|(key, value)| put_setting(&settings, key, value))?;
        Ok(Client { staging, output }.into_handle())
    }
}

native! {
    fn finishQuery<'local>(env, client: jlong, tasks: jint) -> JString<'local> {
        let Client { staging, output } = Client::take(client)?;
        staging.publish_parts(tasks as usize)?;
        Ok(env.new_string(format!("wrote {output}"))?)
    }
}

native! {
    fn planScans<'local>(env, storage: JObject<'local>, dir: JString<'local>, settings: Strings<'local>, splits: JObject<'local>) -> () {
        let settings = Settings::read(env, &settings)?;
        let filter: FilterOptions = settings.options()?;
        // With no filter, our own job gives what the command gives, and a user's only what is in the cells.
        let search = filter.search(if settings.get("internal.index").is_some() { Search::everything() } else { Query::all().into() });
        let index = Index::open_with(&store(env, &storage)?, &dir.try_to_string(env)?, &settings.options::<SourceOptions>()?)?;
        // In a user's job the column settings may be meant for its writer.
        if settings.get("internal.index").is_some() && index.snapshot().is_under_other_columns() {
            return Err(Error::input(index.snapshot().dir(), "it has its own columns; to query by others, index it again").into());
        }
        let scans = scan_tasks(index.snapshot(), search, JobConfiguration(&storage).split_size()?)?;
        Ok(scans.iter().try_for_each(|scan| add_split(&splits, &scan.to_json(), scan.splits()))?)
    }
}

struct RunningScan {
    scanner: Scanner,
    /// Each match as a big-endian i32 length and its bytes.
    matches: Vec<u8>,
}

impl Held for RunningScan {
    const NAME: &str = "reader";
}

native! {
    fn openScan<'local>(env, storage: JObject<'local>, scan: JString<'local>) -> jlong {
        let scanner = ScanTask::from_json(&scan.try_to_string(env)?)?.start(&store(env, &storage)?)?;
        Ok(RunningScan { scanner, matches: Vec::new() }.into_handle())
    }
}

native! {
    fn nextMatches<'local>(_, scan: jlong, sink: JObject<'local>) -> jfloat {
        RunningScan::with(scan, |RunningScan { scanner, matches }| {
            matches.clear();
            let has_more = scanner.read(|record| {
                matches.extend((record.len() as i32).to_be_bytes());
                matches.extend_from_slice(record);
            })?;
            if !matches.is_empty() {
                deliver(&sink, 0, matches)?;
            }
            Ok(if has_more { scanner.progress() } else { -1.0 })
        })
    }
}
