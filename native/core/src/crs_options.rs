//! The options that name a CRS, or ask for another.

use clap::Args;
use gridwright_crs::Crs;
use gridwright_crs::reprojection::TargetCrs;
use gridwright_text::column_options::ColumnOptions;

use crate::layout_options::LayoutOptions;

#[derive(Debug, Clone, Default, Args)]
#[command(about = None, long_about = None)]
pub(crate) struct ReprojectionOptions {
    /// Reproject to this CRS: a code such as EPSG:3857, WKT, PROJJSON or a PROJ string
    #[arg(long, value_name = "CRS")]
    pub to_crs: Option<Crs>,
    /// Accept a transformation that ignores a difference of datums
    #[arg(long)]
    pub allow_ballpark: bool,
}

impl ReprojectionOptions {
    pub fn target(&self) -> TargetCrs {
        TargetCrs { crs: self.to_crs.clone(), allows_ballpark: self.allow_ballpark }
    }
}

/// How the source of a query, or one side of a join, is read.
#[derive(Debug, Args)]
#[command(about = None, long_about = None)]
pub struct SourceOptions {
    /// The CRS that the coordinates are in, in place of what the input says
    #[arg(long, value_name = "CRS")]
    crs: Option<Crs>,
    #[command(flatten)]
    layout: LayoutOptions,
}

impl From<&SourceOptions> for ColumnOptions {
    fn from(options: &SourceOptions) -> Self {
        Self { crs: options.crs.clone(), ..options.layout.columns() }
    }
}
