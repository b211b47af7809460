//! Strings, buffers and callbacks, across the boundary.

use std::cell::OnceCell;
use std::io;
use std::ptr::null_mut;

use gridwright_core::Error;
use gridwright_core::frontend::Split;
use jni::errors::jni_error_code_to_result;
use jni::objects::{JByteBuffer, JObject, JObjectArray, JString};
use jni::refs::{Global, Reference};
use jni::sys::{jint, jlong};
use jni::{Env, JValue, JavaVM, jni_sig, jni_str};

use crate::boundary::{Result, to_io};

pub type Strings<'local> = JObjectArray<'local, JString<'local>>;
pub type Object = Global<JObject<'static>>;
type JniResult<T> = jni::errors::Result<T>;

thread_local! {
    static DAEMON: OnceCell<Daemon> = const { OnceCell::new() };
}

/// One of our threads, attached until it ends. The `jni` crate would attach it as an ordinary
/// thread, which the JVM waits for: for ever, if its writer is never closed.
struct Daemon(JavaVM);

impl Daemon {
    fn attach(vm: &JavaVM) -> JniResult<Self> {
        let (raw, mut env) = (vm.get_raw(), null_mut());
        // SAFETY: the pointer is the running JVM's, and the call takes null for no arguments.
        let code = unsafe { ((**raw).v1_4.AttachCurrentThreadAsDaemon)(raw, &mut env, null_mut()) };
        jni_error_code_to_result(code).map(|()| Self(vm.clone()))
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let raw = self.0.get_raw();
        // SAFETY: the thread is ending, so it has no Java frames and makes no further call.
        unsafe { ((**raw).v1_1.DetachCurrentThread)(raw) };
    }
}

/// Calls Java from any thread, attaching it if it is one of ours.
pub fn call<T>(work: impl FnOnce(&mut Env) -> JniResult<T>) -> io::Result<T> {
    let attached = || {
        let vm = JavaVM::singleton()?;
        if !vm.is_thread_attached()? {
            let daemon = Daemon::attach(&vm)?;
            DAEMON.with(|slot| _ = slot.set(daemon));
        }
        vm.attach_current_thread(work)
    };
    attached().map_err(to_io)
}

pub fn optional_string(env: &Env, text: &JString) -> JniResult<Option<String>> {
    (!text.is_null()).then(|| text.try_to_string(env)).transpose()
}

pub fn strings(env: &mut Env, array: &Strings) -> JniResult<Vec<String>> {
    let element =
        |at| env.with_local_frame(1, |env| array.get_element(env, at)?.try_to_string(env));
    (0..array.len(env)?).map(element).collect()
}

pub fn new_strings<'local>(env: &mut Env<'local>, texts: &[String]) -> JniResult<Strings<'local>> {
    let array = Strings::new(env, texts.len(), JString::null())?;
    for (at, text) in texts.iter().enumerate() {
        env.with_local_frame(1, |env| {
            env.new_string(text).and_then(|text| array.set_element(env, at, text))
        })?;
    }
    Ok(array)
}

/// The first `length` bytes of one of Java's direct buffers.
pub fn bytes<'a>(env: &Env, buffer: &'a JByteBuffer, length: jint) -> Result<&'a [u8]> {
    let (start, capacity) =
        (env.get_direct_buffer_address(buffer)?, env.get_direct_buffer_capacity(buffer)?);
    let length = usize::try_from(length).ok().filter(|&length| length <= capacity);
    let length = length.ok_or_else(|| Error::Bug("a batch is longer than its buffer".into()))?;
    // SAFETY: the range lies in the buffer, which its reference keeps alive for 'a, and which the
    // calling Java thread owns and leaves alone until we return.
    Ok(unsafe { std::slice::from_raw_parts(start, length) })
}

/// Lends `bytes` to a callback that only reads them.
pub fn lend<T>(
    env: &mut Env,
    bytes: &[u8],
    callback: impl FnOnce(&mut Env, &JByteBuffer) -> JniResult<T>,
) -> JniResult<T> {
    // SAFETY: the callbacks are ours; they neither write to the view nor keep it.
    let view = unsafe { env.new_direct_byte_buffer(bytes.as_ptr().cast_mut(), bytes.len()) }?;
    callback(env, &view)
}

/// Lends `buffer` to a callback that fills it.
pub fn lend_mut<T>(
    env: &mut Env,
    buffer: &mut [u8],
    callback: impl FnOnce(&mut Env, &JByteBuffer) -> JniResult<T>,
) -> JniResult<T> {
    // SAFETY: the borrow is exclusive, and the callbacks are ours and do not keep the view.
    let view = unsafe { env.new_direct_byte_buffer(buffer.as_mut_ptr(), buffer.len()) }?;
    callback(env, &view)
}

/// Gives bytes to a `Native.Sink`.
pub fn deliver(sink: &JObject, tag: jlong, bytes: &[u8]) -> gridwright_core::Result<()> {
    let accept = |env: &mut Env, view: &JByteBuffer| {
        env.call_method(
            sink,
            jni_str!("accept"),
            jni_sig!("(JLjava/nio/ByteBuffer;)V"),
            &[JValue::Long(tag), JValue::Object(view)],
        )
        .map(drop)
    };
    call(|env| lend(env, bytes, accept)).map_err(Error::io("hand records to", "Hadoop"))
}

/// Tells a `Progressable`, if there is one, that the task is alive.
pub fn report(progress: &JObject) -> gridwright_core::Result<()> {
    if progress.is_null() {
        return Ok(());
    }
    call(|env| env.call_method(progress, jni_str!("progress"), jni_sig!("()V"), &[]).map(drop))
        .map_err(Error::io("report progress to", "Hadoop"))
}

/// Gives a setting to a `Native.SettingSink`.
pub fn put_setting(sink: &JObject, key: &str, value: &str) -> gridwright_core::Result<()> {
    let put = |env: &mut Env| {
        let (key, value) = (env.new_string(key)?, env.new_string(value)?);
        let signature = jni_sig!("(Ljava/lang/String;Ljava/lang/String;)V");
        env.call_method(sink, jni_str!("put"), signature, &[(&key).into(), (&value).into()])
            .map(drop)
    };
    call(put).map_err(Error::io("set", key))
}

/// Adds to a counter through a `Native.CounterSink`.
pub fn count(sink: &JObject, name: &str, amount: u64) -> gridwright_core::Result<()> {
    let add = |env: &mut Env| {
        let name = env.new_string(name)?;
        let args = [(&name).into(), JValue::Long(amount as jlong)];
        env.call_method(sink, jni_str!("add"), jni_sig!("(Ljava/lang/String;J)V"), &args).map(drop)
    };
    call(add).map_err(Error::io("add to the counter", name))
}

/// Reads a counter through a `Native.CounterSource`.
pub fn read_counter(source: &JObject, name: &str) -> gridwright_core::Result<u64> {
    let get = |env: &mut Env| {
        let (name, signature) = (env.new_string(name)?, jni_sig!("(Ljava/lang/String;)J"));
        env.call_method(source, jni_str!("get"), signature, &[(&name).into()])?.j()
    };
    call(get).map(|amount| amount as u64).map_err(Error::io("read the counter", name))
}

/// Describes a task, which reads these splits, to a `Native.SplitSink`.
pub fn add_split(sink: &JObject, task: &str, splits: &[Split]) -> gridwright_core::Result<()> {
    let (path, start) = Split::anchor(splits).unwrap_or_default();
    let add = |env: &mut Env| {
        let (task, path) = (env.new_string(task)?, env.new_string(path)?);
        let [start, length] =
            [start, Split::total_size(splits)].map(|it| JValue::Long(it as jlong));
        let signature = jni_sig!("(Ljava/lang/String;Ljava/lang/String;JJ)V");
        env.call_method(
            sink,
            jni_str!("add"),
            signature,
            &[(&task).into(), (&path).into(), start, length],
        )
        .map(drop)
    };
    call(add).map_err(Error::io("locate", path))
}
