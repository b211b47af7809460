//! `GridInputFormat`.

use gridwright_core::frontend::{
    FilterOptions, HadoopSettings, ScanTask, Scanner, SourceOptions, scan_tasks,
};
use gridwright_core::{Index, Query};
use jni::objects::{JObject, JString};
use jni::sys::{jfloat, jlong};

use crate::boundary::native;
use crate::handles::Held;
use crate::java::{Strings, add_split, deliver};
use crate::settings::{JobConfiguration, Settings};
use crate::storage::store;

native! {
    fn planScans<'local>(env, storage: JObject<'local>, dir: JString<'local>, settings: Strings<'local>, splits: JObject<'local>) -> () {
        let settings = Settings::read(env, &settings)?;
        let filter: FilterOptions = settings.options()?;
        let search = filter.search(Query::all().into());
        let index = Index::open_with(&store(env, &storage)?, &dir.try_to_string(env)?, &settings.options::<SourceOptions>()?)?;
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
