//! What is decided before any record is paired: the columns, the test, and what to keep of each side.

use gridwright_runtime::error::{Error, Result, listed};
use gridwright_runtime::message;
use gridwright_runtime::progress::Progress;
use gridwright_runtime::setting::Setting;
use gridwright_runtime::side::Side;
use gridwright_tables::results::decoder::Decoder;
use gridwright_tables::results::projection::{Projection, TextValues};
use gridwright_tables::results::sink::SinkFormat;
use gridwright_tables::rows::result_schema::ResultSchema;
use gridwright_text::column_options::ColumnOptions;
use serde::{Deserialize, Serialize};

use super::common_crs;
use super::condition::Predicate;
use super::settings::Join;
use crate::dataset::{Dataset, all_column_types};
use crate::first_records::{FIRST_RECORDS, column_types};
use crate::matching::Matching;
use crate::result::reproject::{ResultCrs, ResultReprojection};
use crate::result::select::{Catalogue, Choice, ColumnOrigin};
use crate::writer::options::RecordSettings;

/// What the result is made of.
pub(crate) enum Wanted {
    Count,
    CountBy(String),
    /// With the format of their file, if they go to one.
    Rows(TextValues, Option<&'static SinkFormat>),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct JoinInput {
    pub data: Dataset,
    pub projection: Projection,
    pub matching: Matching,
}

impl JoinInput {
    pub fn gives_columns(&self) -> bool {
        !self.projection.columns.is_empty()
    }

    pub fn decoder(&self) -> Result<Decoder<'_>> {
        Decoder::new(&self.data.name, &self.data.schema, &self.projection)
    }
}

fn open_side(
    join: &Join,
    side: Side,
    wanted: &Wanted,
    progress: &Progress,
) -> Result<(Dataset, Projection)> {
    let (store, columns) = (&join.store, join.columns[side].clone());
    let settings = RecordSettings { columns, policy: join.policy, ..RecordSettings::default() };
    let mut data = Dataset::open(store, &join.paths[side], &settings, join.threads, progress)?
        .in_crs_if_empty(store, join.target.crs.as_ref())?;
    let values = if let Wanted::Rows(values, _) = wanted { *values } else { TextValues::Verbatim };
    if !matches!(wanted, Wanted::Count) {
        data.schema = data.schema.read_for(values);
    }
    let types = match !matches!(wanted, Wanted::Count) && data.schema.needs_types_for(values) {
        true => all_column_types(store, &data, join.threads, progress)?,
        false => column_types(store, &data.name, &data.splits, data.read_options(), FIRST_RECORDS)?,
    };
    let projection = Projection::new(&data.schema, data.schema.as_stored_table(&types)?, values);
    Ok((data, projection))
}

/// The key of `--count-by`, which may be a number too, and the distance, which tells a pair.
fn key_and_distance(catalogue: &Catalogue, name: &str) -> Result<Vec<Choice>> {
    let columns =
        Vec::from_iter(catalogue.choices().iter().filter(|it| it.origin != ColumnOrigin::Distance));
    let names = Vec::from_iter(columns.iter().map(|it| it.name.clone()));
    let options = ColumnOptions { chosen: vec![name.into()], ..ColumnOptions::default() };
    let Some(&key) = options.chosen_numbers(&names).and_then(|it| columns.get(it[0])) else {
        let names = listed(names.iter().map(|name| format!("{name:?}")));
        return Err(Error::Usage(message![
            Setting::CountBy,
            format!(" {name:?} is none of the columns: {names}")
        ]));
    };
    Ok(vec![key.clone(), Choice { origin: ColumnOrigin::Distance, name: "distance".into() }])
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct JoinPlan {
    pub inputs: [JoinInput; 2],
    pub test: Predicate,
    pub keeps_unmatched: bool,
    /// Whether a record that cannot be reprojected is left out, even in an index.
    pub skips_bad: bool,
    pub memory: usize,
    /// It has no columns if the rows are only counted.
    pub schema: ResultSchema,
    pub origins: Vec<ColumnOrigin>,
    pub reprojection: ResultReprojection,
}

impl JoinPlan {
    pub fn new(
        join: &Join,
        wanted: Wanted,
        usual_memory: usize,
        progress: &Progress,
    ) -> Result<Self> {
        if join.paths.iter().all(|path| path == "-") {
            return Err(Error::usage("only one side can be standard input"));
        }
        let open =
            |side: Side| open_side(join, side, &wanted, progress).map_err(|it| it.on_side(side));
        let ((left, of_left), (right, of_right)) = (open(Side::Left)?, open(Side::Right)?);
        let (test, [left_matching, right_matching]) = common_crs::settle(join, [&left, &right])?;

        let mut projections = [of_left, of_right];
        if let Wanted::Rows(..) = wanted {
            let [own, other] = [&left, &right].map(|it| it.schema.known_crs());
            projections[Side::Left].is_reprojected = join.target.crs.is_some();
            projections[Side::Right].is_reprojected = join.target.crs.is_some()
                || !own.is_unknown() && !other.is_unknown() && !own.is_same_as(&other);
        }
        let catalogue = Catalogue::new(&mut projections, test.has_distance());
        let chosen = match &wanted {
            Wanted::Count => Vec::new(),
            Wanted::CountBy(name) => key_and_distance(&catalogue, name)?,
            Wanted::Rows(..) => catalogue.select(join.select.as_deref())?,
        };
        let ((mut schema, origins), [of_left, mut of_right]) =
            (catalogue.into_result(chosen), projections);
        let reprojection = match wanted {
            Wanted::Rows(_, format) => ResultReprojection::new(
                (&mut schema, &origins),
                &[(&left.name, &of_left), (&right.name, &of_right)],
                &ResultCrs::new(&join.target, format)?,
                join.policy.skip_bad,
                |error, input| error.on_side(Side::BOTH[input]),
            )?,
            _ => ResultReprojection::default(),
        };
        of_right.has_whole_rows = test.is_nearest();
        let inputs = [(left, of_left, left_matching), (right, of_right, right_matching)].map(
            |(mut data, projection, matching)| {
                data.schema = projection.narrowed(&data.schema);
                JoinInput { data, projection, matching }
            },
        );
        let (keeps_unmatched, memory) = (join.keeps_unmatched, join.memory.unwrap_or(usual_memory));
        Ok(Self {
            inputs,
            test,
            keeps_unmatched,
            memory,
            schema,
            origins,
            reprojection,
            skips_bad: join.policy.skip_bad,
        })
    }

    pub fn only_counts(&self) -> bool {
        self.origins.is_empty()
    }

    pub fn breaks_ties_by(&self, side: Side) -> bool {
        side == Side::Right && self.test.is_nearest()
    }

    pub fn keeps_unmatched_of(&self, side: Side) -> bool {
        side == Side::Left && self.keeps_unmatched
    }

    /// Whether a left record's rows depend on all the right records together.
    pub fn is_one_sided(&self) -> bool {
        self.keeps_unmatched || self.test.is_nearest()
    }

    pub fn smaller_side_first(&self) -> [Side; 2] {
        let mut sides = [Side::Right, Side::Left];
        sides.sort_by_key(|&side| self.inputs[side].data.size());
        sides
    }
}
