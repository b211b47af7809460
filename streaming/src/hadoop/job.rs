//! The arguments of the Streaming job that `submit` runs.

use std::fmt::Display;

use gridwright_core::frontend::split_name;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::locality::READER_OF_NOTHING;
use super::task::MARK_SUCCESS;

/// The executable and the plan are local, since the local runner cannot ship a file from HDFS.
/// The output is qualified.
pub struct StreamingJob {
    pub executable: String,
    pub plan: String,
    pub output: String,
    pub text: bool,
}

/// How each mapper learns its tasks.
pub enum MapInput {
    /// It is given a line of the list at this qualified path, wherever it runs.
    Listed(String),
    /// It is placed near its data, as `locality` describes.
    Placed {
        /// The list, as a local file.
        tasks: String,
        /// Streaming insists on one `-input`.
        first_file: String,
        /// A local file of settings, with the rest of the input.
        configuration: String,
        count: usize,
        split_size: u64,
    },
}

impl StreamingJob {
    /// What follows the Streaming jar. Of the `settings` a later one wins, and none can undo those
    /// that Streaming needs here.
    pub fn arguments(&self, input: &MapInput, settings: &[(String, String)]) -> Vec<String> {
        let (program, plan) = (unique_name("gridwright"), split_name(&self.plan).1);
        let (transport, flag) = if self.text { ("text", " --text") } else { ("rawbytes", "") };
        let set = |key: &str, value: &dyn Display| ("-D", format!("{key}={value}"));
        let mut options = vec![set("mapreduce.job.name", &"gridwright index")];
        options.extend(settings.iter().map(|(key, value)| set(key, value)));
        options.extend([
            set("stream.map.output", &transport),
            set("stream.reduce.input", &transport),
            set(MARK_SUCCESS, &false),
        ]);
        // Through `-files` a path would be decoded twice, so it could hold no space.
        let files = format!("file:{}#{program},file:{}", uri(&self.executable), uri(&self.plan));
        let mapper = format!("./{program} map --plan {plan}{flag}");
        match input {
            MapInput::Listed(tasks) => options.extend([
                set("tmpfiles", &files),
                set("mapreduce.input.lineinputformat.linespermap", &1),
                ("-inputformat", "org.apache.hadoop.mapred.lib.NLineInputFormat".into()),
                ("-input", glob(tasks)),
                ("-mapper", format!("{mapper} --splits")),
            ]),
            MapInput::Placed { tasks, first_file, configuration, count, split_size } => options
                .extend([
                    set("tmpfiles", &format!("{files},file:{}", uri(tasks))),
                    // Together these make Hadoop cut a file where its tasks end.
                    set("mapreduce.input.fileinputformat.split.minsize", split_size),
                    set("mapreduce.job.maps", count),
                    ("-conf", configuration.clone()),
                    ("-inputreader", READER_OF_NOTHING.into()),
                    ("-input", first_file.clone()),
                    ("-mapper", format!("{mapper} --anchored-tasks {}", split_name(tasks).1)),
                ]),
        }
        options.push(("-output", self.output.clone()));
        options.push(("-reducer", format!("./{program} reduce --plan {plan}{flag}")));
        let words = options.into_iter().flat_map(|(option, value)| [option.into(), value]);
        words.chain(["-lazyOutput".into()]).collect()
    }
}

/// The local runner links shipped files into its working directory, which jobs may share.
pub fn unique_name(stem: &str) -> String {
    format!("{stem}-{:x}", fastrand::u64(..))
}

/// `tmpfiles` is a comma-separated list of URIs.
fn uri(path: &str) -> String {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b':').remove(b'.').remove(b'-').remove(b'_');
    utf8_percent_encode(path, ESCAPED).to_string()
}

/// `-input` is a comma-separated list of globs, with no escape for a comma. The scratch directory's
/// random name keeps a wildcard from matching anything else.
fn glob(path: &str) -> String {
    path.replace([',', '*', '[', ']', '{', '}', '\\'], "?")
}
