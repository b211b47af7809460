//! A change whose steps a cluster runs does what threads do.

use std::cell::RefCell;

use gridwright_core::frontend::{
    Append, AppendPlan, Attempt, Cluster, ClusterStep, MapOutput, Mapper, ReduceTask, compact,
    delete, load_shared_plan, run_change_task,
};
use gridwright_core::{
    AppendOptions, CompactOptions, DeleteOptions, Progress, Result, Store, Update,
};

use crate::support::{Scratch, assert_mentions};

/// It runs each task twice, in reverse order, and gives the answers to `after`.
struct Carrier<'a> {
    task_size: u64,
    steps: RefCell<Vec<(&'static str, usize)>>,
    before: &'a dyn Fn(usize),
    after: fn(&mut Vec<String>),
}

fn carrier<'a>() -> Carrier<'a> {
    Carrier { task_size: 0, steps: RefCell::default(), before: &|_| {}, after: |_| {} }
}

impl Cluster for Carrier<'_> {
    fn task_size(&self) -> Result<u64> {
        Ok(self.task_size)
    }

    fn run(&self, ClusterStep { name, plan, tasks, .. }: ClusterStep) -> Result<Vec<String>> {
        (self.before)(self.steps.borrow().len());
        self.steps.borrow_mut().push((name, tasks.len()));
        let run = |task| run_change_task(&Store::local(), &plan, task, &Progress::new());
        let twice = tasks.iter().rev().map(|it| run(it).and_then(|_| run(it)));
        let mut answers = twice.collect::<Result<_>>()?;
        (self.after)(&mut answers);
        Ok(answers)
    }
}

impl Scratch {
    fn compact_on(&self, cluster: Option<&dyn Cluster>, words: &[&str]) -> Result<Update> {
        let settings = CompactOptions::parse(words.to_vec())?.settings();
        compact(&Store::local(), &self.path("out"), &settings, cluster, &Progress::new())
    }

    fn delete_on(&self, cluster: Option<&dyn Cluster>, words: &[&str]) -> Result<Update> {
        let settings = DeleteOptions::parse(words.to_vec())?.settings();
        delete(&Store::local(), &self.path("out"), &settings, cluster, &Progress::new())
    }

    fn append_on(
        &self,
        cluster: Option<&dyn Cluster>,
        rows: &str,
        words: &[&str],
    ) -> Result<Update> {
        self.write("more", rows);
        let (store, progress, inputs) = (&Store::local(), &Progress::new(), &[self.path("more")]);
        let mut append = Append::open(
            store,
            &self.path("out"),
            AppendOptions::parse(words.to_vec())?.settings(),
        )?;
        let Some(cluster) = cluster else { return append.run_here(store, inputs, progress) };
        let AppendPlan::ToRun(mut build) = append.plan(store, inputs, progress)? else { panic!() };
        let plan = build.save_plan()?;
        let mut reducer = Attempt::begin(store, &plan, ReduceTask { number: 0, count: 1 })?;
        let mut send = |sent: MapOutput| {
            let (head, rest) = sent.encode();
            reducer.receive(&[&head, rest].concat())
        };
        let mut mapper = Mapper::new(store, load_shared_plan(store, &plan)?.into())?;
        mapper.add_task(build.planned.tasks(store, u64::MAX)?.remove(0));
        while mapper.step(&mut send)?.is_some() {}
        mapper.finish(&mut send)?;
        build.adopt(&[reducer.finish()?])?;
        Ok(append.finish(&mut build, cluster, progress)?.unwrap())
    }

    fn is_clean(&self) -> bool {
        self.problems().is_empty() && self.names("out/_staging").is_empty()
    }
}

/// Boxes that often cross the edges of cells.
fn boxes(ids: impl Iterator<Item = u64>, seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let row = |id| {
        let (x, y) = (random.u32(..80), random.u32(..80));
        format!("{id},{seed},{x},{y},{},{}\n", x + random.u32(1..4), y + random.u32(1..4))
    };
    ids.map(row).fold("id,seed,xmin,ymin,xmax,ymax\n".into(), |all, it| all + &it)
}

fn built(words: &str) -> Scratch {
    let scratch = Scratch::with(boxes(0..2_000, 1) + "2000,1,,,,\n");
    scratch.index(&format!("--cells 4 --no-sync {words}"));
    scratch
}

#[test]
fn every_change_gives_the_rows_and_the_counts_of_threads() {
    for words in
        ["--sindex r+tree", "--sindex hilbert --format csv", "--sindex grid --format parquet"]
    {
        let carrier = carrier();
        let outcomes = [None, Some(&carrier as &dyn Cluster)].map(|cluster| {
            let index = built(words);
            // So many keys need several buckets.
            let corrected = boxes((1_000..25_000).filter(|it| it % 7 > 0), 2);
            let updates = [
                index.append_on(cluster, &corrected, &["--key=id", "--memory=1m", "--no-sync"]),
                index.delete_on(cluster, &["--rect=10,10,40.5,30", "--count"]),
                index.delete_on(cluster, &["--rect=10,10,40.5,30"]),
                index.compact_on(cluster, &["--block-size=64k", "--no-sync"]),
                index.delete_on(cluster, &["--where=id % 5 = 0", "--no-sync"]),
                index.append_on(
                    cluster,
                    "id,xmin,ymin,xmax,ymax,note\n7,1,1,2,2,new\n",
                    &["--add-columns", "--no-sync"],
                ),
            ];
            let counts =
                updates.map(|it| it.map(|it| (it.version, it.deleted, it.replaced)).unwrap());
            assert!(index.is_clean() && index.open().files().len() > 5, "{words}");
            assert!(counts[0].2 > 800 && counts[2].1 > 1_000 && counts[1].1 == counts[2].1);
            (counts, index.records())
        });
        assert!(outcomes[0] == outcomes[1], "{words}");
        assert!(carrier.steps.borrow().contains(&("compact cells", 4)));
    }
}

#[test]
fn an_index_that_loses_every_row_keeps_its_columns() {
    let index = built("--format parquet");
    assert_eq!(index.delete_on(Some(&carrier()), &["--where=true"]).unwrap().deleted, 2_001);
    assert!(index.is_clean() && index.records().is_empty());
    assert_eq!(
        index.append_on(Some(&carrier()), &boxes(0..5, 3), &["--key=id"]).unwrap().indexed,
        5
    );
}

#[test]
fn small_cells_share_a_task() {
    let (index, carrier) = (built(""), Carrier { task_size: 1 << 20, ..carrier() });
    index.delete_on(Some(&carrier), &["--where=id % 2 = 0"]).unwrap();
    assert_eq!(*carrier.steps.borrow(), [("find the rows to delete", 1), ("rewrite files", 1)]);
}

#[test]
fn a_job_that_lacks_an_answer_or_has_one_twice_changes_nothing() {
    let index = built("");
    let faults: [fn(&mut Vec<String>); 2] = [|it| _ = it.pop(), |it| it[0] = it[1].clone()];
    for after in faults {
        let refusal = index.delete_on(Some(&Carrier { after, ..carrier() }), &["--where=id < 900"]);
        assert_mentions(&refusal.unwrap_err().to_string(), &["not changed", "answers"]);
        assert!(index.is_clean() && index.records().len() == 2_000);
    }
}

#[test]
fn a_tasks_refusal_reads_as_that_of_a_thread() {
    let (index, carrier) = (built("--format parquet"), carrier());
    let refusals = [None, Some(&carrier as &dyn Cluster)].map(|cluster| {
        let twice = index.append_on(cluster, &boxes([4, 9, 4].into_iter(), 2), &["--key=id"]);
        let overflow = index.delete_on(cluster, &["--where=id * 9223372036854775807 > 5"]);
        [twice, overflow].map(|it| it.unwrap_err().to_string())
    });
    assert_eq!(refusals[0], refusals[1]);
    assert_mentions(&refusals[1][0], &["more", "id = \"4\""]);
    assert!(index.is_clean());
}

#[test]
fn what_lands_before_any_step_is_taken_in() {
    for (step, compacts) in [(0, false), (1, false), (0, true), (1, true)] {
        let index = built("--sindex str+");
        let before = &|number| {
            if number == step {
                index.append_on(None, &boxes(3_000..3_100, 2), &[]).unwrap();
                compacts.then(|| index.compact_on(None, &[]).unwrap());
            }
        };
        let carrier = Carrier { before, ..carrier() };
        assert_eq!(
            index.delete_on(Some(&carrier), &["--where=id % 2 = 1"]).unwrap().deleted,
            1_050
        );
        assert!(index.is_clean() && index.records().len() == 1_050);
        // The client itself revises the few files that an append has brought.
        assert!(compacts || carrier.steps.borrow().len() == 2);
    }
}
