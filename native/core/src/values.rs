//! The words for the values of options.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use gridwright_partition::sindex::{KINDS, Sindex};
use gridwright_records::codec::Codec;
use gridwright_records::dialect::Escape;
use gridwright_tables::formats::{FORMATS, Format};
use gridwright_text::column_options::RecordShape;

/// A type whose values an option names.
pub(crate) trait Words: Clone + Send + Sync + 'static {
    fn words() -> Vec<(Self, PossibleValue)>;
}

/// For an option that ignores letter case.
pub(crate) fn one_of<T: Words>() -> impl TypedValueParser<Value = T> {
    let value_of = |word: String| {
        let found = T::words().into_iter().find(|(_, it)| it.matches(&word, true));
        found.map(|(value, _)| value).ok_or("it is none of the possible values")
    };
    PossibleValuesParser::new(T::words().into_iter().map(|(_, word)| word)).try_map(value_of)
}

impl Words for Sindex {
    fn words() -> Vec<(Self, PossibleValue)> {
        KINDS.map(|(kind, name, help)| (kind, PossibleValue::new(name).help(help))).into()
    }
}

impl Words for Format {
    fn words() -> Vec<(Self, PossibleValue)> {
        FORMATS.map(|it| (it, PossibleValue::new(it.name()).help(it.description()))).into()
    }
}

/// Gives each variant its word, and any others that mean the same.
macro_rules! words {
    ($type:ty { $($variant:ident => $word:literal $(| $alias:literal)*,)+ }) => {
        impl Words for $type {
            fn words() -> Vec<(Self, PossibleValue)> {
                vec![$((Self::$variant, PossibleValue::new($word)$(.alias($alias))*)),+]
            }
        }
    };
}

words!(Codec {
    None => "none",
    Gzip => "gzip" | "gz",
    Bzip2 => "bzip2" | "bz2",
    Zstd => "zstd" | "zst",
    Deflate => "deflate",
    Snappy => "snappy",
    Lz4 => "lz4",
});

words!(Escape {
    Quote => "quote",
    Backslash => "backslash",
});

words!(RecordShape {
    Point => "point",
    Rect => "rect" | "rectangle",
    Wkt => "wkt" | "ogc" | "tiger" | "csv",
    Osm => "osm" | "osmpoly",
    OsmPoint => "osmpoint",
    Polygon => "polygon",
    GeoJson => "geojson",
});
