//! A result as one file, whose extension gives its format.

use std::io;
use std::sync::Mutex;

use gridwright_catalog::output_file::OutputFile;
use gridwright_runtime::error::{Error, Result, listed};
use gridwright_runtime::message;
use gridwright_runtime::parallel::lock;
use gridwright_runtime::progress::Progress;
use gridwright_runtime::setting::Setting;
use gridwright_runtime::units::KIB;
use gridwright_storage::Entry;
use gridwright_storage::path::join;
use gridwright_storage::store::Store;
use gridwright_tables::formats::{SINKS, sink_for};
use gridwright_tables::results::sink::{Output, SinkFormat, refusal};
use gridwright_tables::rows::result_schema::ResultSchema;

use super::{Deliver, Print, Producer};
use crate::build::inputs::Inputs;

pub(crate) struct Export<'a> {
    pub format: &'static SinkFormat,
    path: &'a str,
    file: OutputFile<'a>,
}

fn check_is_no_input(store: &Store, path: &str, inputs: &[String]) -> Result<()> {
    let target = join(&store.resolve(path)?, "");
    for input in Inputs::find(store, inputs)?.found() {
        if target.starts_with(&join(&store.resolve(input.path())?, "")) {
            return Err(Error::input(
                path,
                "it is an input, so it is not replaced; choose another name",
            ));
        }
    }
    Ok(())
}

/// Writes the rows that `produce` delivers to a file, which messages call by the name beside it.
pub(crate) fn encode<T>(
    format: &SinkFormat,
    schema: &ResultSchema,
    (file, name): (Output, &str),
    memory: usize,
    produce: impl FnOnce(Deliver) -> Result<T>,
) -> Result<T> {
    let failed = || Error::io("write", name);
    let sink = (format.open)(schema, file, memory).map_err(failed())?;
    let summary = produce(&|batch| sink.write(&batch).map_err(failed()))?;
    sink.finish().map_err(failed()).map(|()| summary)
}

impl<'a> Export<'a> {
    /// If it `overwrites`, it replaces a file of its format that is none of the `inputs`.
    pub fn begin(
        store: &'a Store,
        path: &'a str,
        overwrites: bool,
        inputs: &'a [String],
    ) -> Result<Self> {
        let format = path.rsplit_once('.').and_then(|(_, it)| sink_for(it)).ok_or_else(|| {
            let all = listed(SINKS.iter().map(|it| format!(".{}", it.extension)));
            Error::usage(format!(
                "{path} must end in one of {all}; or, for an index, in no extension or a slash"
            ))
        })?;
        let check = move |found: &Entry| {
            if !overwrites {
                return Err(Error::input(
                    path,
                    message![
                        "it already exists; choose another name, or pass ",
                        Setting::Overwrite
                    ],
                ));
            }
            if found.is_dir || !(format.recognises)(&store.read_start(path, Some(KIB as u64))?) {
                return Err(Error::input(
                    path,
                    message![
                        "it is no file of that format, so ",
                        Setting::Overwrite,
                        " does not replace it"
                    ],
                ));
            }
            check_is_no_input(store, path, inputs)
        };
        Ok(Self { format, path, file: OutputFile::begin(store, path, Box::new(check))? })
    }

    /// For a new file of a job, whatever its name.
    pub fn of_format(store: &'a Store, path: &'a str, format: &'static SinkFormat) -> Result<Self> {
        Ok(Self {
            format,
            path,
            file: OutputFile::begin(store, path, Box::new(|_| Err(Error::Exists(path.into()))))?,
        })
    }

    /// Each thread's buffers may take so much `memory`.
    pub fn write<P: Producer>(
        self,
        producer: &P,
        memory: usize,
        progress: &Progress,
    ) -> Result<P::Summary> {
        self.write_rows(producer.schema(), memory, progress, |deliver| {
            producer.produce(progress, deliver)
        })
    }

    pub fn write_rows<T>(
        self,
        schema: &ResultSchema,
        memory: usize,
        progress: &Progress,
        produce: impl Fn(Deliver) -> Result<T>,
    ) -> Result<T> {
        let (format, path) = (self.format, self.path);
        self.fill(progress, |file| encode(format, schema, (file, path), memory, &produce))
    }

    /// For records that are lines of the format as they are.
    pub fn write_lines<T>(
        self,
        progress: &Progress,
        print: impl Fn(Print) -> Result<T>,
    ) -> Result<T> {
        let path = self.path;
        self.fill(progress, |file| {
            let file = Mutex::new(file);
            print(&|lines| lock(&file).write_all(lines).map_err(Error::io("write", path)))
        })
    }

    /// The storage may have `content` run again after a failed write, but after no other error.
    fn fill<T>(self, progress: &Progress, content: impl Fn(Output) -> Result<T>) -> Result<T> {
        let (target, mut outcome) = (self.path, None);
        let written = self.file.write_with(progress, |file| match content(file) {
            Err(Error::Io { action: "write", path, source }) if path == target => Err(source),
            other => outcome
                .insert(other)
                .as_ref()
                .map(drop)
                .map_err(|it| refusal(io::Error::other(it.to_string()))),
        });
        match (written, outcome) {
            (_, Some(Err(error))) | (Err(error), _) => Err(error),
            (Ok(()), outcome) => {
                outcome.unwrap_or_else(|| Err(Error::Bug("nothing was written".into())))
            }
        }
    }
}
