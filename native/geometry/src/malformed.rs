//! Why a record cannot be read.

/// Deeper collections are refused, which keeps recursion within a JVM thread's stack.
pub(crate) const MAX_NESTING: usize = 64;

/// Why a record cannot be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Malformed {
    #[error("a coordinate is not a finite number")]
    Number,
    #[error("a coordinate's decimal mark differs from that of the first rows")]
    DecimalMark,
    #[error("the row ends before its coordinates")]
    TooFewColumns,
    #[error("the row has more columns than the header, as if a value held an unquoted separator")]
    TooManyColumns,
    #[error("the box has x1 > x2 or y1 > y2")]
    ReversedBox,
    #[error("the geometry is not valid WKT or hex WKB")]
    Geometry,
    #[error("the line is not one valid GeoJSON feature or geometry")]
    GeoJson,
    #[error("collections are nested more than {MAX_NESTING} deep")]
    TooDeep,
    #[error("a quoted field has a line break or no closing quote")]
    OpenQuote,
    #[error("the record holds a line break")]
    LineBreak,
    #[error("the record holds a carriage return, which Streaming's text mode takes for a line end")]
    CarriageReturn,
    #[error("the record is longer than the limit of {0} bytes")]
    TooLong(usize),
    #[error("the geometry is not valid WKB")]
    Binary,
    #[error("the geometry has spherical edges, which an index of text would take for straight")]
    SphericalEdges,
    #[error("a value holds a line break")]
    ValueWithLineBreak,
    #[error("the records have more than {0} different columns")]
    TooWide(usize),
    #[error("a quote opens here and is not closed, within the limit for a record")]
    UnclosedQuote,
    #[error("a quote follows a backslash, which may or may not escape it")]
    BackslashQuote,
    #[error("a quoted field holds a line break")]
    QuotedLineBreak,
    #[error("the line holds more than one JSON object, or ends in a comma")]
    SeveralFeatures,
    #[error("the field is not a pair of finite numbers")]
    Pair,
    #[error("the geometry is a {0}, a curved type, which gridwright does not read")]
    Curve(&'static str),
    #[error("a vertex has four numbers among vertices of two, as if a comma were missing")]
    MissingComma,
    #[error("the geometry is not within the valid box")]
    OutsideValid,
    #[error("the text is not in the expected encoding, which is UTF-8 unless another is named")]
    Encoding,
    #[error("a comma stands before three digits, so it may be a decimal mark or group thousands")]
    ThousandsComma,
    /// It has the columns that were taken for x and y.
    #[error(
        "nothing names the order of the coordinates, and y is beyond 90, as only a longitude is"
    )]
    LatitudeFirst([usize; 2]),
    /// It has the columns that were taken for x and y.
    #[error("nothing names the order of the coordinates, and they fit either as degrees")]
    EitherOrder([usize; 2]),
    #[error("the row looks like one of totals, whose sums are no coordinates")]
    Totals,
    #[error("the CRS or the columns' names say degrees, and x is beyond 360 or y beyond 90")]
    BeyondDegrees,
    #[error("the geometry has the SRID {0}, and the input has {1}")]
    OtherSrid(u32, u32),
    #[error("the geometry has the SRID {0}, and the first records have none")]
    LateSrid(u32),
    #[error("a vertex cannot be transformed to the other CRS")]
    Untransformable,
    #[error("the geometry crosses the edge of the other CRS's map, and so has no shape there")]
    Torn,
    #[error("PROJ knows no transformation between the two datums at this place")]
    Ballpark,
    #[error("a spherical edge joins opposite points, so any great circle could be meant")]
    OppositeEnds,
}

impl Malformed {
    /// For a geometry that names the SRID `found`. Zero is `expected` if the input has none.
    #[doc(hidden)]
    pub fn of_srid(found: u32, expected: u32) -> Self {
        if expected == 0 { Self::LateSrid(found) } else { Self::OtherSrid(found, expected) }
    }

    /// Whether the line is a whole record, and casts no doubt on how the others are read.
    #[doc(hidden)]
    pub fn can_be_skipped(self) -> bool {
        use Malformed::*;
        !matches!(
            self,
            OpenQuote
                | LineBreak
                | CarriageReturn
                | TooLong(_)
                | SphericalEdges
                | ValueWithLineBreak
                | TooWide(_)
                | UnclosedQuote
                | BackslashQuote
                | QuotedLineBreak
                | SeveralFeatures
                | Encoding
                | ThousandsComma
                | LatitudeFirst(_)
                | EitherOrder(_)
                | OtherSrid(..)
                | LateSrid(_)
                | Ballpark
        )
    }
}
