//! Has each step of a change run as a MapReduce job of maps alone.

use gridwright_core::frontend::{Cluster, ClusterStep, HadoopSettings, join, settings_for_reading};
use gridwright_core::{Error, Result, Store};
use jni::objects::JObject;
use jni::{Env, jni_sig, jni_str};

use crate::java::{call, new_strings};
use crate::settings::{JobConfiguration, OUTPUT_DIRECTORY};

pub struct MapJobs<'a> {
    pub store: Store,
    pub hadoop: JobConfiguration<'a>,
    /// A `Native.StepRunner`.
    pub runner: &'a JObject<'a>,
}

impl Cluster for MapJobs<'_> {
    fn task_size(&self) -> Result<u64> {
        self.hadoop.split_size()
    }

    fn run(&self, ClusterStep { name, plan, tasks, splits }: ClusterStep) -> Result<Vec<String>> {
        let (store, [list, answers]) =
            (&self.store, ["tasks", "answers"].map(|it| format!("{plan}-{it}")));
        store.without_sync().write(&list, (tasks.join("\n") + "\n").as_bytes())?;
        let own = [
            ("gridwright.internal.plan", &*plan),
            ("gridwright.internal.tasks", &list),
            ("gridwright.internal.extension", "json"),
            ("gridwright.no-sync", "true"),
            (OUTPUT_DIRECTORY, &answers),
        ];
        let mut settings = settings_for_reading(splits.iter(), &self.hadoop)?;
        settings.extend(own.map(|(key, value)| (key.into(), value.into())));
        let settings = Vec::from_iter(settings.into_iter().flat_map(<[String; 2]>::from));
        let run = |env: &mut Env| {
            let (name, settings) = (env.new_string(name)?, new_strings(env, &settings)?);
            let signature = jni_sig!("(Ljava/lang/String;[Ljava/lang/String;)V");
            let arguments = [(&name).into(), (&settings).into()];
            env.call_method(self.runner, jni_str!("run"), signature, &arguments).map(drop)
        };
        call(run).map_err(Error::io("run the job to", name))?;
        let parts = store.list(&answers)?.into_iter().filter(|it| it.name.starts_with("part-"));
        let read = |path: String| {
            String::from_utf8(store.read(&path)?).map_err(|cause| Error::damaged(&path, cause))
        };
        parts.map(|it| read(join(&answers, &it.name))).collect()
    }
}
