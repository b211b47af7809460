//! `GridRecordWriter`, its grids and its committer.

use gridwright_core::frontend::{
    Destination, HadoopSettings, SyncOptions, abort, commit, saved_cells,
};
use gridwright_core::{Cell, Error, GridRecordWriter, Rect};
use jni::objects::{JByteBuffer, JObject, JString};
use jni::sys::{jint, jlong};

use crate::batch::{Batch, Target};
use crate::boundary::{Result, native, with_properties};
use crate::handles::Held;
use crate::java::{Strings, bytes, new_strings, report};
use crate::settings::{JobConfiguration, Settings, cell_as_text};
use crate::storage::store;

impl Held for GridRecordWriter {
    const NAME: &str = "writer";
}

native! {
    fn openWriter<'local>(env, storage: JObject<'local>, dir: JString<'local>, settings: Strings<'local>) -> jlong {
        let settings = Settings::read(env, &settings)?;
        let options = settings.writer_options()?.prefix(settings.get("internal.prefix").unwrap_or_default());
        let options = match settings.get("internal.opened-by") {
            Some(opener) => options.in_job(opener == "format"),
            None => options,
        };
        let options = JobConfiguration(&storage).with_job_codec(options)?;
        with_properties(|| Ok(GridRecordWriter::create(&store(env, &storage)?, &dir.try_to_string(env)?, options)?.into_handle()))
    }
}

native! {
    fn write<'local>(env, writer: jlong, batch: JByteBuffer<'local>, length: jint) -> () {
        let batch = Batch(bytes(env, &batch, length)?);
        with_properties(|| GridRecordWriter::with(writer, |writer| write_batch(writer, batch)))
    }
}

fn write_batch(writer: &mut GridRecordWriter, mut batch: Batch) -> Result<()> {
    /// So few stay in the processor's cache.
    const TOGETHER: usize = 256;
    writer.preview(batch.clone().map(|(_, shape)| shape))?;
    // Keyed and routed writes may share a file, where they keep their order.
    let mut routed = Vec::with_capacity(TOGETHER);
    for (target, shape) in &mut batch {
        if routed.len() == TOGETHER || !routed.is_empty() && !matches!(target, Target::Routed) {
            writer.write_many(&routed)?;
            routed.clear();
        }
        match target {
            Target::Routed => routed.push(shape),
            Target::Cell(id) => writer.write_to(id, shape)?,
            Target::Region(region) => writer.write_in(region, shape)?,
        }
    }
    writer.write_many(&routed)?;
    if batch.0.is_empty() { Ok(()) } else { Err(Error::Bug("a batch is damaged".into()).into()) }
}

native! {
    fn closeCell<'local>(_, writer: jlong, cell: jint, progress: JObject<'local>) -> () {
        GridRecordWriter::with(writer, |writer| Ok(writer.close_cell_reporting(Destination::Cell(cell as u32), || report(&progress))?))
    }
}

native! {
    fn closeWriter<'local>(_, writer: jlong, progress: JObject<'local>) -> () {
        let writer = GridRecordWriter::take(writer)?;
        let stored = writer.stored();
        with_properties(|| Ok(writer.close(|| report(&progress))?))?;
        log::info!("stored {stored} records");
        Ok(())
    }
}

native! {
    fn checkSettings<'local>(env, storage: JObject<'local>, settings: Strings<'local>) -> () {
        let options = Settings::read(env, &settings)?.writer_options()?;
        with_properties(|| Ok(JobConfiguration(&storage).with_job_codec(options)?.check()?))
    }
}

native! {
    fn commitJob<'local>(env, storage: JObject<'local>, dir: JString<'local>, settings: Strings<'local>) -> () {
        let settings = Settings::read(env, &settings)?;
        let (store, dir) = (store(env, &storage)?, dir.try_to_string(env)?);
        // The fragments of our own job say everything, and there must be some.
        let summary = match settings.get("internal.plan") {
            Some(_) => commit(&store.limited_to(settings.options::<SyncOptions>()?.durability()), &dir)?,
            None => settings.writer_options()?.commit(&store, &dir)?,
        };
        log::info!("committed: {}", summary.to_string().replace('\n', "; "));
        Ok(())
    }
}

native! {
    fn abortJob<'local>(env, storage: JObject<'local>, dir: JString<'local>) -> () {
        Ok(abort(&store(env, &storage)?, &dir.try_to_string(env)?)?)
    }
}

fn parse_extent(text: String) -> Result<Rect> {
    Ok(text.parse().map_err(Error::usage)?)
}

native! {
    fn gridCells<'local>(env, extent: JString<'local>, columns: jint, rows: jint) -> Strings<'local> {
        let cells = Cell::grid(parse_extent(extent.try_to_string(env)?)?, columns.max(0) as usize, rows.max(0) as usize)?;
        Ok(new_strings(env, &Vec::from_iter(cells.iter().map(cell_as_text)))?)
    }
}

native! {
    fn gridShape<'local>(env, extent: JString<'local>, cells: jint) -> JString<'local> {
        let extent = parse_extent(extent.try_to_string(env)?)?;
        let (columns, rows) = Cell::grid_shape(extent, cells.max(1) as usize);
        Ok(env.new_string(format!("{columns},{rows},{extent}"))?)
    }
}

native! {
    fn savedCells<'local>(env, storage: JObject<'local>, path: JString<'local>) -> Strings<'local> {
        let saved = saved_cells(&store(env, &storage)?, &path.try_to_string(env)?)?;
        let json = serde_json::to_string(&saved).map_err(|cause| Error::Bug(cause.to_string()))?;
        let texts = [saved.sindex.to_string(), json].into_iter().chain(saved.cells.iter().map(cell_as_text));
        Ok(new_strings(env, &Vec::from_iter(texts))?)
    }
}
