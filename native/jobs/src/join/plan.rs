//! What is decided before any record is paired: the columns, the test, and what to keep of each side.

use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::progress::Progress;
use gridwright_runtime::side::Side;
use gridwright_storage::store::Store;
use gridwright_tables::results::decoder::Decoder;
use gridwright_tables::results::projection::Projection;
use serde::{Deserialize, Serialize};

use super::common_crs;
use super::condition::Predicate;
use super::settings::Join;
use crate::dataset::Dataset;
use crate::first_records::TypeFinder;
use crate::matching::Matching;
use crate::result::plan::{GatheredInput, ResultPlan};
use crate::result::planning::{PlannedInput, PlannedResult, Planner, RightTest, Wanted};
use crate::result::reproject::ResultCrs;
use crate::writer::options::RecordSettings;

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

fn open_side(join: &Join, side: Side, progress: &Progress) -> Result<Dataset> {
    let (store, columns) = (&join.store, join.columns[side].clone());
    let settings = RecordSettings { columns, policy: join.policy, ..RecordSettings::default() };
    Dataset::open(store, &join.paths[side], &settings, join.threads, progress)?
        .in_crs_if_empty(store, join.target.crs.as_ref())
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct JoinPlan {
    pub inputs: [JoinInput; 2],
    pub test: Predicate,
    pub keeps_unmatched: bool,
    /// Whether a record that cannot be reprojected is left out, even in an index.
    pub skips_bad: bool,
    pub memory: usize,
    pub result: ResultPlan,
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
        let clauses = &join.clauses.parse()?;
        let open = |side: Side| open_side(join, side, progress).map_err(|it| it.on_side(side));
        let mut sides = [open(Side::Left)?, open(Side::Right)?];
        if !matches!(wanted, Wanted::Count) {
            sides
                .iter_mut()
                .for_each(|it| it.schema = it.schema.clone().read_for(wanted.text_values(clauses)));
        }
        let (test, matchings) = common_crs::settle(join, sides.each_ref())?;
        let inputs = Side::BOTH.map(|side| {
            let Dataset { name, schema, .. } = &sides[side];
            let differs = || {
                let [own, other] = sides.each_ref().map(|it| it.schema.known_crs());
                !own.is_unknown() && !other.is_unknown() && !own.is_same_as(&other)
            };
            PlannedInput {
                name,
                schema,
                is_reprojected: wanted.has_rows()
                    && (join.target.crs.is_some() || side == Side::Right && differs()),
            }
        });
        let find_types = &mut |at: usize, of_all| {
            let finder = TypeFinder {
                input: sides[at].reread(&join.store),
                has_condition: clauses.condition.is_some(),
                threads: join.threads,
                progress,
            };
            finder.find(of_all).map_err(|it| it.on_side(Side::BOTH[at]))
        };
        let (keeps_unmatched, skips_bad) = (join.keeps_unmatched, join.policy.skip_bad);
        // Without the right records that fail, more left ones would count as unmatched.
        let right = RightTest {
            on_records: test.is_nearest() || !keeps_unmatched,
            on_pairs: keeps_unmatched,
        };
        let crs =
            wanted.has_rows().then(|| ResultCrs::new(&join.target, wanted.format())).transpose()?;
        let PlannedResult { plan: result, mut projections, filters } =
            Planner::new(&inputs, test.has_distance(), clauses, &wanted, find_types)?.finish(
                right,
                crs.as_ref(),
                skips_bad,
            )?;
        projections[1].has_whole_rows = test.is_nearest();
        let inputs = Side::BOTH.map(|side| {
            let (mut data, projection) = (sides[side].clone(), projections[side as usize].clone());
            (data.schema, data.filter) =
                (projection.narrowed(&data.schema), filters[side as usize].clone());
            JoinInput { data, projection, matching: matchings[side].clone() }
        });
        Ok(Self {
            inputs,
            test,
            keeps_unmatched,
            memory: join.memory.unwrap_or(usual_memory),
            result,
            skips_bad,
        })
    }

    pub fn only_counts(&self) -> bool {
        self.result.only_counts()
    }

    pub fn gathered_inputs<'a>(&'a self, store: &'a Store) -> [GatheredInput<'a>; 2] {
        self.inputs
            .each_ref()
            .map(|it| GatheredInput { reread: it.data.reread(store), projection: &it.projection })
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
