//! A build as a Hadoop job: all that the jar and `submit` decide alike.

use std::collections::BTreeSet;

use gridwright_catalog::split::Split;
use gridwright_jobs::build::Build;
use gridwright_jobs::build::map_task::MapTask;
use gridwright_runtime::error::Result;
use gridwright_runtime::progress::Progress;
use gridwright_storage::path::{join, scheme, split_root};

use crate::hadoop_settings::{HadoopSettings, PINNED_SETTINGS};
use crate::shuffle_settings::shuffle_settings;

pub struct ClusterBuild {
    pub build: Build,
    pub split_size: u64,
    pub tasks: Vec<MapTask>,
    /// What the job's configuration must hold, and what makes it faster where the user has not chosen.
    pub required_settings: Vec<(String, String)>,
}

impl ClusterBuild {
    pub fn new(build: Build, reducers: Option<u32>, hadoop: &impl HadoopSettings) -> Result<Self> {
        let (plan, split_size) = (&build.planned.plan, hadoop.split_size()?);
        // Here, and not in every reducer after all the maps.
        hadoop.compression(plan.compress)?;
        let tasks = build.planned.tasks(&build.store, split_size)?;
        let reducers = reducers.or(hadoop.reducers()?).unwrap_or(plan.usual_reducers()).max(1);
        let mut required_settings =
            settings_for_reading(tasks.iter().flat_map(|task| &task.splits), hadoop)?;
        required_settings.push(("mapreduce.job.reduces".into(), reducers.to_string()));
        let largest = tasks.iter().map(|task| Split::total_size(&task.splits)).max().unwrap_or(0);
        required_settings.extend(shuffle_settings(
            hadoop,
            build.planned.record_bytes_in(largest),
            reducers,
        )?);
        Ok(Self { build, split_size, tasks, required_settings })
    }

    /// After the job has failed. If true, the plan and the tasks are new, and it is to run again.
    pub fn start_again(&mut self, progress: &Progress) -> Result<bool> {
        let is_new = self.build.start_again(progress)?;
        is_new.then(|| self.renew_tasks()).transpose().map(|_| is_new)
    }

    /// Once the build has a new plan.
    pub fn renew_tasks(&mut self) -> Result<()> {
        self.build.planned.tasks(&self.build.store, self.split_size).map(|tasks| self.tasks = tasks)
    }

    /// A file of the job's own, which goes when the job ends.
    pub fn scratch_file(&self, name: &str) -> String {
        join(self.build.staging.scratch(), name)
    }

    pub fn tasks_path(&self) -> String {
        self.scratch_file("splits.json")
    }

    pub fn save_tasks(&self) -> Result<()> {
        self.build.store.without_sync().write(&self.tasks_path(), &MapTask::to_lines(&self.tasks))
    }
}

/// What a job's configuration must hold so that its tasks read all of these splits, or it fails.
pub fn settings_for_reading<'a>(
    splits: impl Iterator<Item = &'a Split>,
    hadoop: &impl HadoopSettings,
) -> Result<Vec<(String, String)>> {
    const NAME_NODES: &str = "mapreduce.job.hdfs-servers";
    let mut settings = PINNED_SETTINGS.map(|(key, value)| (key.into(), value.into())).to_vec();
    // Hadoop sees only the list of tasks as the job's input, so it must be told where to get tokens.
    let on_hdfs = splits.map(|split| &split.file.path).filter(|path| scheme(path) == Some("hdfs"));
    let name_nodes: BTreeSet<&str> = on_hdfs.map(|path| split_root(path).0).collect();
    if !name_nodes.is_empty() {
        let usual = hadoop.setting(NAME_NODES)?.unwrap_or_else(|| "${fs.defaultFS}".into());
        let all: Vec<&str> = std::iter::once(&*usual).chain(name_nodes).collect();
        settings.push((NAME_NODES.into(), all.join(",")));
    }
    Ok(settings)
}

/// The counter of the records that a reducer puts in cells, replicas included.
pub const STORED_COUNTER: &str = "RECORDS_STORED";
