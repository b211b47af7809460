//! The mapper and the reducer of the jar's `index` job.

use std::sync::Arc;

use gridwright_core::GridRecordWriter;
use gridwright_core::frontend::{
    HadoopSettings, MapOutput, MapTask, Mapper, Plan, ReduceTask, STORED_COUNTER, Shuffle,
};
use jni::objects::{JByteBuffer, JObject, JString};
use jni::sys::{jfloat, jint, jlong};

use crate::boundary::native;
use crate::handles::Held;
use crate::java::{bytes, count, deliver, report};
use crate::settings::JobConfiguration;
use crate::storage::store;

struct RunningMapper {
    mapper: Mapper,
    sender: Sender,
    is_read: bool,
}

impl Held for RunningMapper {
    const NAME: &str = "mapper";
}

struct Sender {
    shuffle: Shuffle,
    encoded: Vec<u8>,
}

impl Sender {
    /// Hands a value to Java under the key `reducer << 32 | destination`.
    fn send(&mut self, sink: &JObject, sent: MapOutput) -> gridwright_core::Result<()> {
        let ((head, rest), destination) = (sent.encode(), sent.destination());
        self.encoded.clear();
        self.encoded.extend(head);
        self.encoded.extend_from_slice(rest);
        self.shuffle.receivers(&sent).try_for_each(|reducer| {
            let key = jlong::from(reducer) << 32 | jlong::from(u32::from(destination));
            deliver(sink, key, &self.encoded)
        })
    }
}

native! {
    fn openMapper<'local>(env, storage: JObject<'local>, plan: JString<'local>, task: JString<'local>, reducers: jint) -> jlong {
        let store = store(env, &storage)?;
        let plan = Arc::new(Plan::load(&store, &plan.try_to_string(env)?)?);
        let sender = Sender { shuffle: Shuffle::new(&plan, reducers as u32), encoded: Vec::new() };
        let mut mapper = Mapper::new(&store, plan)?;
        mapper.add_task(MapTask::from_json(task.try_to_string(env)?.as_bytes())?);
        Ok(RunningMapper { mapper, sender, is_read: false }.into_handle())
    }
}

native! {
    fn mapperProgress<'local>(_, mapper: jlong) -> jfloat {
        RunningMapper::with(mapper, |it| Ok(if it.is_read { -1.0 } else { it.mapper.progress() }))
    }
}

native! {
    fn stepMapper<'local>(_, mapper: jlong, sink: JObject<'local>) -> () {
        RunningMapper::with(mapper, |RunningMapper { mapper, sender, is_read }| {
            *is_read = mapper.step(&mut |sent| sender.send(&sink, sent))?.is_none();
            Ok(())
        })
    }
}

native! {
    fn finishMapper<'local>(_, mapper: jlong, sink: JObject<'local>, counters: JObject<'local>) -> () {
        let RunningMapper { mapper, mut sender, .. } = RunningMapper::take(mapper)?;
        let tally = mapper.finish(&mut |sent| sender.send(&sink, sent))?;
        Ok(tally.map_counters().into_iter().try_for_each(|(name, amount)| count(&counters, name, amount))?)
    }
}

native! {
    fn openReducer<'local>(env, storage: JObject<'local>, plan: JString<'local>, dir: JString<'local>, number: jint, count: jint) -> jlong {
        let store = store(env, &storage)?;
        let plan = Plan::load(&store, &plan.try_to_string(env)?)?;
        let task = ReduceTask { number: number as u32, count: count as u32 };
        let options = JobConfiguration(&storage).with_job_codec(plan.reducer(task))?;
        Ok(GridRecordWriter::create(&store, &dir.try_to_string(env)?, options)?.into_handle())
    }
}

native! {
    fn appendBlock<'local>(env, writer: jlong, block: JByteBuffer<'local>, length: jint) -> () {
        let sent = MapOutput::decode(bytes(env, &block, length)?)?;
        GridRecordWriter::with(writer, |writer| Ok(writer.receive(sent)?))
    }
}

native! {
    fn closeDestination<'local>(_, writer: jlong, key: jlong, progress: JObject<'local>) -> () {
        let destination = (key as u32).into();
        GridRecordWriter::with(writer, |writer| Ok(writer.close_cell_reporting(destination, || report(&progress))?))
    }
}

native! {
    fn finishReducer<'local>(_, writer: jlong, progress: JObject<'local>, counters: JObject<'local>) -> () {
        let writer = GridRecordWriter::take(writer)?;
        let stored = writer.stored();
        writer.close(|| report(&progress))?;
        Ok(count(&counters, STORED_COUNTER, stored)?)
    }
}
