//! The one way into the tasks of a compaction, a delete or a correction, on a cluster's node.

use gridwright_runtime::error::{Error, Result};
use gridwright_runtime::progress::Progress;
use gridwright_storage::store::Store;
use serde::de::IgnoredAny;

use crate::attempt_dir::explain_missing_plan;
use crate::compact::pieces::SampleBoxes;
use crate::compact::rewrite::Rewrite;
use crate::revision::categories::FindCategories;
use crate::revision::editor::Editor;
use crate::revision::key_steps::{CheckKeys, GatherMarks, HashNewKeys, HashOldKeys, JoinKeys};
use crate::revision::matches::MarkMatches;
use crate::steps::attempt::{StepPlan, attempt, from_json};
use crate::steps::step::Step;

/// Runs one task of a `ClusterStep`, and gives its answer.
pub fn run_change_task(
    store: &Store,
    plan_path: &str,
    task: &str,
    progress: &Progress,
) -> Result<String> {
    let plan = store.read(plan_path).map_err(|error| explain_missing_plan(plan_path, error))?;
    let run = match from_json::<StepPlan<IgnoredAny>>(&plan)?.name.as_str() {
        SampleBoxes::NAME => attempt::<SampleBoxes>,
        Rewrite::NAME => attempt::<Rewrite>,
        MarkMatches::NAME => attempt::<MarkMatches>,
        HashNewKeys::NAME => attempt::<HashNewKeys>,
        CheckKeys::NAME => attempt::<CheckKeys>,
        HashOldKeys::NAME => attempt::<HashOldKeys>,
        JoinKeys::NAME => attempt::<JoinKeys>,
        GatherMarks::NAME => attempt::<GatherMarks>,
        FindCategories::NAME => attempt::<FindCategories>,
        Editor::NAME => attempt::<Editor>,
        other => {
            return Err(Error::damaged(plan_path, format!("it has the unknown step {other:?}")));
        }
    };
    run(store, &plan, task, progress)
}
