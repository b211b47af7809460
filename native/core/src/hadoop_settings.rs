//! What Hadoop's settings mean for our jobs, on every way in.

use gridwright_jobs::output::Compression;
use gridwright_jobs::writer::options::WriterOptions;
use gridwright_records::codec::Codec;
use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::units::{MIB, parse_size};

/// Each of these can let a job succeed without all its work, unless it has this value. A site can
/// make its own final, so the commit proves the work whatever they are.
pub const PINNED_SETTINGS: [(&str, &str); 7] = [
    ("mapreduce.map.failures.maxpercent", "0"),
    ("mapreduce.reduce.failures.maxpercent", "0"),
    ("stream.non.zero.exit.is.failure", "true"),
    ("stream.joindelay.milli", "0"),
    ("mapreduce.reduce.skip.maxgroups", "0"),
    DROPS_INPUT[0],
    DROPS_INPUT[1],
];

/// Under these Hadoop leaves lines out before a mapper sees them, so no receipt could tell.
const DROPS_INPUT: [(&str, &str); 2] = [
    ("mapreduce.map.skip.maxrecords", "0"),
    ("mapreduce.input.linerecordreader.line.maxlength", "2147483647"),
];

/// A job's configuration.
pub trait HadoopSettings {
    /// The value, if it is set. Hadoop's default of one reducer does not count.
    fn setting(&self, key: &str) -> Result<Option<String>>;

    /// The value, unless it is only Hadoop's default.
    fn chosen_setting(&self, key: &str) -> Result<Option<String>> {
        self.setting(key)
    }

    fn parsed_setting<T>(&self, key: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
        let refuse = |value| Error::usage(format!("Hadoop's setting {key} cannot be {value:?}"));
        self.setting(key)?.map(|value| parse(value.trim()).ok_or_else(|| refuse(value))).transpose()
    }

    /// How many bytes a map task reads, by the formula of Hadoop's `FileInputFormat`.
    fn split_size(&self) -> Result<u64> {
        const BLOCK_SIZE: u64 = 128 * MIB as u64;
        let bytes = |key| {
            self.parsed_setting(key, |text| {
                let plain = text.parse::<i64>().ok().map(|bytes| bytes.max(0) as u64);
                plain.or(parse_size(text).ok().map(|bytes| bytes as u64))
            })
        };
        let block = bytes("dfs.blocksize")?.unwrap_or(BLOCK_SIZE);
        let most = bytes("mapreduce.input.fileinputformat.split.maxsize")?.filter(|&most| most > 0);
        let least = bytes("mapreduce.input.fileinputformat.split.minsize")?;
        Ok(block.min(most.unwrap_or(block)).max(least.unwrap_or(0)).max(1))
    }

    /// The number of reducers, if one was chosen. Hive's -1 leaves the choice to us.
    fn reducers(&self) -> Result<Option<u32>> {
        let chosen =
            self.parsed_setting("mapreduce.job.reduces", |text| text.parse::<i32>().ok())?;
        Ok(chosen.and_then(|count| count.try_into().ok()))
    }

    /// The extension of the job's output codec, if the storage itself can compress with that.
    fn storage_codec_extension(&self) -> Result<Option<String>> {
        Ok(None)
    }

    /// The codec that the user `named`, or else the job's output codec.
    fn compression(&self, named: Option<Codec>) -> Result<Compression> {
        let is_on = |value: String| value.trim().eq_ignore_ascii_case("true");
        if named.is_some()
            || !self.setting("mapreduce.output.fileoutputformat.compress")?.is_some_and(is_on)
        {
            return Ok(Compression::Ours(named.unwrap_or(Codec::None)));
        }
        let refuse = |codec: &str| {
            Err(Error::usage(format!(
                "gridwright cannot read what the job's output codec writes ({codec}); choose gzip, \
                 bzip2, zstd, deflate, snappy, lz4 or none with --compress or gridwright.compress"
            )))
        };
        match self.storage_codec_extension()? {
            Some(extension) if Codec::reads(&extension) => {
                return Ok(Compression::Storage(extension));
            }
            Some(extension) => return refuse(&extension),
            None => {}
        }
        let class = self.setting("mapreduce.output.fileoutputformat.compress.codec")?;
        let class = class.as_deref().map_or("DefaultCodec", str::trim);
        Ok(Compression::Ours(match class.trim_start_matches("org.apache.hadoop.io.compress.") {
            "DefaultCodec" | "DeflateCodec" => Codec::Deflate,
            "GzipCodec" => Codec::Gzip,
            "BZip2Codec" => Codec::Bzip2,
            "ZStandardCodec" => Codec::Zstd,
            "SnappyCodec" => Codec::Snappy,
            "Lz4Codec" => Codec::Lz4,
            _ => return refuse(class),
        }))
    }

    /// Unless a codec was named, the writer compresses as the job's output settings say.
    fn with_job_codec(&self, mut options: WriterOptions) -> Result<WriterOptions> {
        options.output.compression = self.compression(options.records.compress)?;
        Ok(options)
    }

    /// Whether Hadoop may call the job a success without all its work.
    fn tolerates_loss(&self) -> Result<bool> {
        Ok(first_changed(self, &PINNED_SETTINGS)?.is_some())
    }

    /// For a mapper that is given lines, and not files.
    fn check_every_line_arrives(&self) -> Result<()> {
        let Some((key, safe)) = first_changed(self, &DROPS_INPUT)? else { return Ok(()) };
        Err(Error::usage(format!(
            "under {key} Hadoop leaves out lines; pass -D {key}={safe}, or use `gridwright submit`"
        )))
    }
}

fn first_changed<'a>(
    settings: &(impl HadoopSettings + ?Sized),
    pins: &[(&'a str, &'a str)],
) -> Result<Option<(&'a str, &'a str)>> {
    for &(key, safe) in pins {
        if settings.setting(key)?.is_some_and(|value| !value.trim().eq_ignore_ascii_case(safe)) {
            return Ok(Some((key, safe)));
        }
    }
    Ok(None)
}
