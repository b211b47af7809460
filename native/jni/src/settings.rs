//! A job's `gridwright.*` settings, which Java passes as they are.

use std::collections::HashMap;

use clap::{Args, Parser};
use gridwright_core::frontend::{
    FilterOptions, HadoopSettings, from_settings, respell, usage_error,
};
use gridwright_core::{Cell, Error, RecordOptions, WriterOptions};
use jni::objects::{JObject, JString};
use jni::strings::JNIStr;
use jni::{Env, JValue, jni_sig, jni_str};

use crate::boundary::Result;
use crate::java::{Strings, call, optional_string, strings};

pub const OUTPUT_DIRECTORY: &str = "mapreduce.output.fileoutputformat.outputdir";

/// Hadoop's own settings, which a `HadoopStorage` looks up.
pub struct JobConfiguration<'a>(pub &'a JObject<'a>);

impl JobConfiguration<'_> {
    fn look_up(&self, method: &JNIStr, key: &str) -> gridwright_core::Result<Option<String>> {
        let look_up = |env: &mut Env| {
            let (key, signature) =
                (env.new_string(key)?, jni_sig!("(Ljava/lang/String;)Ljava/lang/String;"));
            let value = env.call_method(self.0, method, signature, &[JValue::Object(&key)])?.l()?;
            let value = env.cast_local::<JString>(value)?;
            optional_string(env, &value)
        };
        call(look_up).map_err(Error::io("read the setting", key))
    }
}

impl HadoopSettings for JobConfiguration<'_> {
    fn setting(&self, key: &str) -> gridwright_core::Result<Option<String>> {
        self.look_up(jni_str!("setting"), key)
    }

    fn chosen_setting(&self, key: &str) -> gridwright_core::Result<Option<String>> {
        self.look_up(jni_str!("chosenSetting"), key)
    }

    fn storage_codec_extension(&self) -> gridwright_core::Result<Option<String>> {
        let look_up = |env: &mut Env| {
            let signature = jni_sig!("()Ljava/lang/String;");
            let value = env.call_method(self.0, jni_str!("extension"), signature, &[])?.l()?;
            let value = env.cast_local::<JString>(value)?;
            optional_string(env, &value)
        };
        call(look_up).map_err(Error::io("load", "the job's output codec"))
    }
}

pub struct Settings(HashMap<String, String>);

impl Settings {
    /// From names, without their prefix, and values in turn.
    pub fn read(env: &mut Env, pairs: &Strings) -> Result<Self> {
        Ok(Self(
            strings(env, pairs)?
                .as_chunks()
                .0
                .iter()
                .map(|[name, value]| (name.clone(), value.clone()))
                .collect(),
        ))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn options<T: Args>(&self) -> Result<T> {
        Ok(from_settings(|name| self.get(name))?)
    }

    pub fn writer_options(&self) -> Result<WriterOptions> {
        self.check_known_to_writer()?;
        let cells =
            self.get("internal.cells").unwrap_or_default().split_terminator(';').map(parse_cell);
        let cells = cells.collect::<Result<_>>()?;
        let options = match self.get("sindex") {
            Some(kind) => WriterOptions::new(kind.parse()?, cells),
            None => WriterOptions::of_default_kind(cells),
        };
        let options = match self.get("internal.partitioning") {
            Some(json) => options.with_planned_cells(json)?,
            None => options,
        };
        Ok(options.records(self.options::<RecordOptions>()?))
    }

    /// The job may also read an index, so a reader's settings pass.
    fn check_known_to_writer(&self) -> Result<()> {
        let options =
            FilterOptions::augment_args(RecordOptions::augment_args(clap::Command::new("")));
        let is_known = |(name, value): &(&String, &String)| {
            ["sindex", "library", "hdfs.timeout"].contains(&name.as_str())
                || name.starts_with("internal.")
                || *name == "format" && value.trim().eq_ignore_ascii_case("text")
                || options.get_arguments().any(|option| option.get_long() == Some(name))
        };
        let Some((name, value)) = self.0.iter().filter(|it| !is_known(it)).min() else {
            return Ok(());
        };
        let remedy = "unset it, or build the index with the jar's `index`";
        Err(Error::usage(format!("a writer cannot honour gridwright.{name}={value}; {remedy}"))
            .into())
    }
}

/// That of a `CellInfo`: `id,x1,y1,x2,y2`.
pub fn cell_as_text(cell: &Cell) -> String {
    format!("{},{}", cell.id, cell.bounds)
}

fn parse_cell(text: &str) -> Result<Cell> {
    let cell = text
        .split_once(',')
        .and_then(|(id, bounds)| Some(Cell::new(id.parse().ok()?, bounds.parse().ok()?)));
    let problem = || {
        Error::usage(format!(
            "the cell {text:?} needs an id of 1 or more, and finite edges with x1 < x2 and y1 < y2"
        ))
    };
    Ok(cell.ok_or_else(problem)?)
}

/// Parses the arguments that follow one of the jar's commands.
pub fn parse_arguments<T: Parser>(name: &str, args: Vec<String>) -> Result<T> {
    let words = respell(std::iter::once(name.into()).chain(args));
    let matches = T::command().no_binary_name(true).try_get_matches_from(&words[1..]);
    Ok(matches.and_then(|it| T::from_arg_matches(&it)).map_err(usage_error)?)
}
