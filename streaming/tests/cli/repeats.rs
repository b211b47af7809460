//! An append that is repeated adds nothing, or stops and names `--id`.

use std::io::Write;

use crate::support::Shell;

/// `out` holds the 10 points of `in`, and the 5 of `more` are still to come.
fn indexed() -> Shell {
    let shell = Shell::with_points(10);
    shell.ok("gridwright index in out; gridwright generate point 5 --seed 1 > more");
    shell
}

impl Shell {
    #[track_caller]
    fn counts(&self, records: u32) {
        let counted = self.ok("gridwright verify out >&2; gridwright query out --count");
        assert_eq!(counted.out, format!("{records}\n"));
    }

    #[track_caller]
    fn passes_over(&self, arguments: &str) {
        let said = self.ok(&format!("gridwright append {arguments} out")).err;
        assert!(said.contains("nothing to do") && said.contains("passed over"), "{said}");
    }
}

#[test]
fn a_known_file_is_passed_over_until_the_index_is_replaced() {
    let shell = indexed();
    shell.passes_over("in");
    shell.ok("gridwright append more out; gridwright compact out; ln -s more link; touch more");
    for again in ["more", "./more in", "$PWD/link", "more --skip-bad --clear-skipped"] {
        shell.passes_over(again);
    }
    shell.counts(15);
    shell.ok("gridwright index more out --overwrite; gridwright append in more out");
    shell.counts(15);
}

#[test]
fn a_glob_over_a_growing_folder_adds_only_the_new_files() {
    let shell = indexed();
    for day in 1..=3 {
        shell.ok(&format!(
            "mkdir -p days; gridwright generate point 7 --seed 1{day} | gzip > days/{day}.gz"
        ));
        let said = shell.ok("gridwright append 'days/*' out").err;
        assert!(
            said.contains("7 records read") && said.contains("days/1.gz") == (day > 1),
            "{said}"
        );
    }
    shell.counts(31);
}

#[test]
fn large_files_are_known_however_their_tasks_were_cut() {
    let shell = Shell::new();
    shell.ok("{ echo x,y; gridwright generate point 150000; } > in; gzip -1 < in > in.gz");
    shell.ok(
        "gridwright index in rows --format parquet --compress none; cp rows/*.parquet in.parquet",
    );
    for input in ["in", "in.gz", "in.parquet"] {
        shell.ok(&format!("gridwright index {input} out --overwrite --cells 3"));
        shell.passes_over(input);
    }
    shell.ok("gridwright plan in plan --splits tasks --split-size 700k; rm -r out");
    shell.ok(
        "gridwright map --plan plan --splits < tasks | gridwright reduce --plan plan --output out",
    );
    shell.passes_over("in");
    // Two lines change places, so only the digest differs.
    shell.ok("sed -i '99998{h;d}; 99999G' in; gridwright append in out");
    shell.counts(300_000);
}

#[test]
fn other_bytes_at_a_known_path_are_added_unless_the_file_has_only_grown() {
    let shell = indexed();
    shell.ok("cp more in; gridwright append in out");
    shell.fails("echo 1,2 >> in; gridwright append in out", 1, "only grown");
    shell.fails("gridwright append in out", 1, "--id");
    shell.ok("gridwright generate point 10 > in");
    shell.passes_over("in");
    shell.counts(15);
}

#[test]
fn known_bytes_that_come_another_way_need_a_new_id() {
    let shell = indexed();
    shell.ok("cp in copy; gridwright append - out < more");
    let ways = [
        "copy out",
        "- out < in",
        "- out < more",
        "more out",
        "in out --valid 0,0,9,9",
        "in out --header --x 0 --y 1",
    ];
    for (number, way) in ways.into_iter().enumerate() {
        shell.fails(&format!("gridwright append {way}"), 1, "--id");
        shell.counts(15);
        shell.ok(&format!(
            "cp -R out before; gridwright append {way} --id new-{number} 2>&1 | grep 'files added'"
        ));
        shell.ok("rm -r out; mv before out");
    }
}

#[test]
fn a_known_id_does_nothing_and_refuses_other_bytes() {
    let shell = indexed();
    shell.ok(
        "touch none; gridwright append none out --id day; gridwright append more none out --id day",
    );
    for again in ["more none out", "- out < more", "- out < none", "gone 'gone*' out"] {
        assert!(
            shell.ok(&format!("gridwright append {again} --id day")).err.contains("nothing to do")
        );
    }
    for other in ["in out", "more in out", "- out < in"] {
        shell.fails(&format!("gridwright append {other} --id day"), 1, "had other bytes");
    }
    shell.passes_over("more");
    shell.counts(15);
}

#[test]
fn an_index_brings_its_inputs_along() {
    let shell = indexed();
    shell.ok("gridwright index more other; gridwright append other out");
    shell.passes_over("other more");
    shell.fails("echo 1,2 | gridwright append - other; gridwright append other out", 1, "--id");
    shell.fails("gridwright index in third; gridwright append third out", 1, "--id");
    shell.ok("mv out old; gridwright index old out --cells 2");
    shell.passes_over("in more");
    shell.counts(15);
}

#[test]
fn an_append_sees_what_lands_while_it_runs() {
    let shell = indexed();
    let mut slow = shell.start("gridwright append - out");
    shell.await_path(&mut slow, "out/_staging -name owner");
    shell.ok("gridwright append more out");
    slow.stdin.take().unwrap().write_all(&std::fs::read(shell.path("more")).unwrap()).unwrap();
    assert_eq!(slow.wait().unwrap().code(), Some(1));
    shell.ok("echo 1,2 > raced; for _ in 1 2 3 4 5 6; do gridwright append raced out & done; for pid in $(jobs -p); do wait $pid; done");
    shell.counts(16);
}

#[test]
fn readers_need_no_list_of_inputs_and_an_append_without_one_needs_an_id() {
    for damage in ["rm out/_inputs.json", "sed -i 's/\"size\":/&1/' out/_inputs.json"] {
        let shell = indexed();
        shell.ok(&format!("{damage}; gridwright join out more --count"));
        shell.fails("gridwright append more out", 1, "_inputs.json");
        shell.ok("gridwright append more out --id day");
        shell.counts(15);
    }
}

#[test]
fn a_failed_producer_clears_no_skipped_records() {
    let shell = Shell::with_points(10);
    shell.ok("echo bad,1 >> in; gridwright index in out --skip-bad; touch none");
    shell.fails("false | gridwright append - out --clear-skipped", 1, "no records are cleared");
    assert!(
        shell
            .ok("gridwright append none out --clear-skipped")
            .err
            .contains("1 records that had been set aside")
    );
}
