//! The options of a join, as the executable and the jar spell them.

use std::collections::HashMap;

use clap::builder::RangedU64ValueParser;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, ValueEnum};
use gridwright_jobs::join::condition::Condition;
use gridwright_jobs::join::settings::Join;
use gridwright_jobs::measure::Distance;
use gridwright_runtime::side::Side;
use gridwright_storage::store::Store;
use gridwright_text::column_options::ColumnOptions;

use crate::arguments::words_for;
use crate::crs_options::{ReprojectionOptions, SourceOptions};
use crate::options::{memory_size, record_size};
use crate::result_options::ResultOptions;
use crate::sync_options::SyncOptions;

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Predicate {
    Intersects,
    Within,
    Contains,
}

/// The options that give a condition a distance.
#[derive(Debug, Args)]
#[command(about = None, long_about = None, group = clap::ArgGroup::new("measure"))]
pub(crate) struct MeasureOptions {
    /// At most so far apart: in the coordinates' units, or with m, km or mi on the ground
    #[arg(long, value_name = "D", group = "measure", allow_hyphen_values = true)]
    distance: Option<Distance>,
    /// Only the K nearest: on the ground if the CRS is known, and otherwise in the plane
    #[arg(long, value_name = "K", group = "measure", value_parser = RangedU64ValueParser::<usize>::new().range(1..))]
    nearest: Option<usize>,
    /// Measure on the ground, in metres; an unknown CRS is taken for longitude and latitude
    #[arg(long, requires = "measure")]
    sphere: bool,
    /// Measure in the plane, in the coordinates' units
    #[arg(long, requires = "measure", conflicts_with = "sphere")]
    plane: bool,
}

impl MeasureOptions {
    pub fn condition(&self) -> Option<Condition> {
        Some(match (self.distance, self.nearest, self.sphere) {
            (Some(Distance::Units(metres)), _, true) => {
                Condition::Distance(Distance::Metres(metres))
            }
            (Some(Distance::Metres(metres)), ..) if self.plane => {
                Condition::Distance(Distance::MetresInPlane(metres))
            }
            (Some(distance), ..) => Condition::Distance(distance),
            (_, count, true) => Condition::NearestOnSphere(count?),
            (_, count, false) if self.plane => Condition::NearestInPlane(count?),
            (_, count, false) => Condition::Nearest(count?),
        })
    }
}

#[derive(Debug, Args)]
#[command(about = None, long_about = None)]
pub struct JoinOptions {
    /// A file, a directory, a glob or an index
    left: String,
    /// A file, a directory, a glob or an index
    right: String,
    /// How a left record must stand to a right one [default: intersects]
    #[arg(long, value_name = "NAME", ignore_case = true, conflicts_with = "measure")]
    predicate: Option<Predicate>,
    #[command(flatten)]
    measure: MeasureOptions,
    #[command(flatten)]
    pub result: ResultOptions,
    #[command(flatten)]
    reprojection: ReprojectionOptions,
    /// Also give the left records that have no partner
    #[arg(long)]
    keep_unmatched: bool,
    /// Count malformed records and leave them out, where they would be an error
    #[arg(long)]
    skip_bad: bool,
    /// The longest record, up to 1g [default: 64m]
    #[arg(long, value_name = "SIZE", value_parser = record_size)]
    max_record: Option<usize>,
    /// The memory for records [default: 256m; in each task of a job, 128m]
    #[arg(long, value_name = "SIZE", value_parser = memory_size)]
    memory: Option<usize>,
    #[command(flatten)]
    sync: SyncOptions,
    #[command(flatten)]
    columns: SideColumns,
}

impl JoinOptions {
    pub fn join(&self, store: &Store) -> Join {
        let condition = match self.predicate {
            Some(Predicate::Within) => Condition::Within,
            Some(Predicate::Contains) => Condition::Contains,
            _ => self.measure.condition().unwrap_or(Condition::Intersects),
        };
        let store = &store.limited_to(self.sync.durability());
        let join = (Join::new(store, &self.left, &self.right).on(condition))
            .keep_unmatched(self.keep_unmatched)
            .skip_bad(self.skip_bad)
            .allow_ballpark(self.reprojection.allow_ballpark);
        let join = self.reprojection.to_crs.iter().cloned().fold(join, Join::to_crs);
        let [left, right] = self.columns.0.clone();
        let join = self
            .max_record
            .into_iter()
            .fold(join.left_columns(left).right_columns(right), Join::max_record);
        let join = join
            .clauses(self.result.clauses())
            .index_options(self.result.index_settings(self.memory))
            .overwrite(self.result.overwrite);
        self.result
            .limit
            .into_iter()
            .fold(self.memory.into_iter().fold(join, Join::memory), Join::limit)
    }
}

/// The column options twice, after `--left-` and after `--right-`.
#[derive(Debug)]
struct SideColumns([ColumnOptions; 2]);

fn prefixed(side: Side, option: &str) -> String {
    format!("{}-{option}", side.name())
}

impl Args for SideColumns {
    fn augment_args(command: Command) -> Command {
        let plain = SourceOptions::augment_args(Command::new(""));
        let with_prefix = |side: Side, arg: &Arg| {
            let name = prefixed(side, arg.get_long()?);
            let own = Arg::new(&name).long(name).help(arg.get_help()?.clone());
            let own = own.help_heading("Columns (COL is a header name or a 0-based number)");
            Some(match arg.get_action() {
                ArgAction::SetTrue => {
                    own.action(ArgAction::Set).num_args(0).default_missing_value("true")
                }
                action => own.action(action.clone()).value_names(arg.get_value_names()?),
            })
        };
        let of_side = |side| plain.get_arguments().filter_map(move |arg| with_prefix(side, arg));
        command.args(Side::BOTH.into_iter().flat_map(of_side))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for SideColumns {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let of_side = |side: Side| {
            // The options keep their ids, which their conflicts go by, and only their names gain the side.
            let renamed = |arg: Arg| match arg.get_long().map(|it| prefixed(side, it)) {
                Some(name) => arg.long(name),
                None => arg,
            };
            let command = SourceOptions::augment_args(Command::new("join"))
                .mut_args(renamed)
                .no_binary_name(true)
                .disable_help_flag(true);
            let list = |name: &str| {
                Some((
                    name.to_owned(),
                    Vec::from_iter(matches.get_many::<String>(name)?.cloned()).join(","),
                ))
            };
            let typed: HashMap<_, _> =
                command.get_arguments().filter_map(|it| list(it.get_long()?)).collect();
            let words = words_for(&command, |name| typed.get(name).map(String::as_str));
            let options = SourceOptions::from_arg_matches(&command.try_get_matches_from(words)?)?;
            Ok::<_, clap::Error>(ColumnOptions::from(&options))
        };
        Ok(Self([of_side(Side::Left)?, of_side(Side::Right)?]))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}
