//! What can happen to a process on one machine.

use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::support::Shell;

fn await_scratch(shell: &Shell) {
    while !shell.names().iter().any(|name| name.starts_with(".out")) {
        sleep(Duration::from_millis(1));
    }
}

#[test]
fn a_kill_at_any_moment_leaves_the_old_index_or_the_new() {
    let shell = Shell::with_points(20_000);
    shell.ok("echo 1,1 > old");
    let replace = "gridwright index in out --overwrite --cells 200";
    let started = Instant::now();
    shell.ok(replace);
    let whole_run = started.elapsed();
    for step in 0..30 {
        shell.ok("gridwright index old out --overwrite");
        assert_eq!(shell.names(), ["in", "old", "out"], "the killed run's scratch is cleared");
        let mut run = shell.start(replace);
        sleep(whole_run * step / 25);
        run.kill().unwrap();
        run.wait().unwrap();
        let is_old = shell.ok("gridwright query out --rect -999,-999,999,999 --count").out == "1\n";
        shell.holds("out", if is_old { "old" } else { "in" });
    }
}

#[test]
fn the_scratch_of_a_live_run_stays_until_it_is_dead() {
    let shell = Shell::with_points(10);
    let mut waiting = shell.start("gridwright index - out");
    await_scratch(&shell);
    shell.ok("gridwright index in out");
    assert_eq!(shell.names().len(), 3);
    waiting.kill().unwrap();
    waiting.wait().unwrap();
    shell.ok("gridwright index in out --overwrite");
    assert_eq!(shell.names(), ["in", "out"]);
}

#[test]
fn ctrl_c_leaves_nothing() {
    let shell = Shell::new();
    let mut run = shell.start("gridwright index - out < <(yes 1,2)");
    await_scratch(&shell);
    shell.ok(&format!("kill -INT {}", run.id()));
    assert_eq!(run.wait().unwrap().code(), Some(130));
    assert!(shell.names().is_empty());
}

#[test]
fn a_disk_that_takes_no_more_keeps_the_old_index() {
    let shell = Shell::with_points(50_000);
    shell.ok("echo 1,1 > old; gridwright index old out");
    for kind in ["str", "rtree"] {
        shell.fails(
            &format!(
                "trap '' XFSZ; ulimit -f 100; gridwright index in out --overwrite --sindex {kind}"
            ),
            1,
            "File too large",
        );
        assert_eq!(shell.names(), ["in", "old", "out"]);
        shell.holds("out", "old");
    }
    shell.fails("gridwright query out --rect 0,0,9,9 > /dev/full", 1, "No space left");
}

#[test]
fn an_unreadable_input_fails_the_run() {
    let shell = Shell::with_points(10);
    shell.fails(
        "mkdir dir; cp in dir; ln -s gone dir/link; gridwright index dir out",
        1,
        "dir/link",
    );
    shell.fails("mkfifo pipe; gridwright index in pipe out", 1, "not a regular file");
    assert_eq!(shell.names(), ["dir", "in", "pipe"]);
}

#[test]
fn of_two_runs_to_one_output_one_wins_whole() {
    let shell = Shell::with_points(20_000);
    shell.ok("gridwright generate point 20001 --seed 1 > other");
    for flag in ["", "", "", "--overwrite", "--overwrite", "--overwrite"] {
        shell.ok(if flag.is_empty() { "rm -rf out" } else { "true" });
        let runs = ["in", "other"]
            .map(|input| shell.start(&format!("gridwright index {input} out --cells 9 {flag}")));
        let won = runs.map(|mut run| run.wait().unwrap().success());
        let is_first =
            shell.ok("gridwright query out --rect -999,-999,999,999 --count").out == "20000\n";
        assert!(won[usize::from(!is_first)] && (won != [true, true] || !flag.is_empty()));
        shell.holds("out", if is_first { "in" } else { "other" });
        assert_eq!(shell.names(), ["in", "other", "out"]);
    }
}

#[test]
fn ten_thousand_cells_need_few_descriptors() {
    let shell = Shell::with_points(100_000);
    for words in ["", "--sindex rtree --compress gzip"] {
        assert!(
            shell
                .ok(&format!(
                    "ulimit -n 64; gridwright index in out --overwrite --cells 10000 {words}"
                ))
                .err
                .contains("10000 cells")
        );
        shell.holds("out", "in");
    }
}

#[test]
#[ignore = "scripts/test slow runs it"]
fn a_hundred_thousand_cells_build() {
    let shell = Shell::with_points(400_000);
    assert!(shell.ok("gridwright index in out --cells 100000").err.contains("100000 cells"));
    shell.holds("out", "in");
}

#[test]
fn ten_gigabytes_with_no_newline_are_refused_in_little_memory() {
    let shell = Shell::new();
    shell.fails(
        "ulimit -v 524288; head -c 10G /dev/zero | tr '\\0' 7 | gridwright index - out",
        1,
        "--max-record",
    );
    shell.fails("ulimit -v 524288; truncate -s 10G in; gridwright index in out", 1, "--max-record");
    assert_eq!(shell.names(), ["in"]);
}

/// The query stalls on its full pipe, with most of its files still to open.
#[test]
fn a_query_never_prints_a_new_index_after_the_old() {
    let shell = Shell::with_points(100_000);
    shell.ok("sed s/$/,old/ in > old; sed s/$/,new/ in > new; gridwright index old out --cells 16");
    let replace =
        "{ read -r first; gridwright index new out --cells 16 --overwrite; cat > printed; }";
    let query = "set -o pipefail; gridwright query out --rect -999,-999,999,999 --threads 2";
    shell.fails(&format!("{query} | {replace}"), 1, "the index changed");
    assert_eq!(shell.ok("cut -d, -f3 printed | uniq").out, "old\n");
}
