//! What a user can do about a record that cannot be read.

use gridwright_geometry::malformed::Malformed;

use crate::message;
use crate::message::Message;
use crate::setting::Setting;

/// The ways to say where the geometry is.
pub fn geometry_settings() -> Message {
    message![Setting::X, " and ", Setting::Y, ", ", Setting::Box, " or ", Setting::Geometry]
}

pub fn remedy_for(cause: Malformed) -> Message {
    use Malformed::*;
    match cause {
        OpenQuote => {
            message!["Close the quote, or pass ", Setting::Multiline, " if fields may span lines"]
        }
        UnclosedQuote => message!["Close the quote, or raise ", Setting::MaxRecord],
        BackslashQuote => message![
            "Pass ",
            Setting::Escape.to("backslash"),
            " if it does, or else ",
            Setting::Escape.to("quote")
        ],
        QuotedLineBreak => {
            message!["A text index holds one record a line: use ", Setting::Format.to("csv")]
        }
        SeveralFeatures => message!["Pass ", Setting::Multiline],
        Curve(_) => message![
            "Turn curves into lines with GDAL: ogr2ogr -nlt CONVERT_TO_LINEAR -f CSV -lco \
             GEOMETRY=AS_WKT converted.csv INPUT"
        ],
        LineBreak => message!["An index holds one record a line: remove or escape the break"],
        SphericalEdges => message!["Use ", Setting::Format.to("parquet")],
        OtherSrid(..) => {
            message!["A column has one CRS: put the records of each SRID in a file of their own"]
        }
        LateSrid(srid) => {
            message!["If it is that of all the records, pass ", Setting::Crs.to(srid)]
        }
        Ballpark => message![
            "Pass ",
            Setting::AllowBallpark,
            " to ignore their difference, which can be hundreds of metres"
        ],
        Torn => message![
            "Cut it at that edge, or pass ",
            Setting::SkipBad,
            " to leave such records out"
        ],
        Untransformable => message![
            "Check the input's ",
            Setting::Crs,
            ", or pass ",
            Setting::SkipBad,
            " to set such records aside"
        ],
        ValueWithLineBreak => message![
            "Use ",
            Setting::Format.to("parquet"),
            ", or ",
            Setting::Format.to("csv"),
            " with ",
            Setting::Multiline
        ],
        Encoding => message!["Name the file's own, as in ", Setting::Encoding.to("windows-1252")],
        ThousandsComma => message![
            "Pass ",
            Setting::Thousands.to("comma"),
            " if it groups them, or else ",
            Setting::Thousands.to("none")
        ],
        LatitudeFirst([x, y]) | EitherOrder([x, y]) => message![
            "Pass ",
            Setting::X.to(y),
            " ",
            Setting::Y.to(x),
            " if the latitude is first, or else ",
            Setting::X.to(x),
            " ",
            Setting::Y.to(y)
        ],
        Totals => message![
            "Pass ",
            Setting::SkipBad,
            " to set it aside, or ",
            Setting::Valid,
            " to say where records may lie"
        ],
        BeyondDegrees => message![
            "Pass ",
            Setting::SkipBad,
            " or ",
            Setting::Valid,
            " to set such records aside, or name the true ",
            Setting::Crs
        ],
        TooWide(_) => message!["Use ", Setting::Format.to("text"), " or csv"],
        CarriageReturn => message!["Leave out ", Setting::Text],
        TooLong(_) => message!["Check that lines end in LF or CRLF, or raise ", Setting::MaxRecord],
        _ => message![
            "Correct it, or pass ",
            Setting::SkipBad,
            " to set such records aside in _skipped"
        ],
    }
}
