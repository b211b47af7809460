//! Nothing that is written is more open than what it replaces or joins.

use crate::support::Shell;

/// The distinct modes of the directories, and of the files.
fn modes(shell: &Shell, path: &str) -> String {
    shell.ok(&format!("find {path} -printf '%y%m\\n' | sort -u | xargs")).out
}

#[test]
fn an_index_keeps_its_modes_through_every_change() {
    for (dirs, files) in [(700, 600), (775, 664), (2750, 640)] {
        let shell = Shell::with_points(9000);
        shell.ok("echo ,, >> in; echo 1,2 > a; echo 3,4 > b; gridwright index in out --cells 2");
        shell.ok(&format!("chmod {dirs} out; chmod {files} out/*"));
        for change in [
            "append a out",
            "append b out",
            "compact out --keep-for 1h",
            "index in out --overwrite",
        ] {
            shell.ok(&format!("umask 022; gridwright {change}"));
            assert_eq!(modes(&shell, "out"), format!("d{dirs} f{files}\n"), "{change}");
        }
    }
}

#[test]
fn private_records_stay_private_beside_an_open_master() {
    let shell = Shell::with_points(10);
    shell.ok("umask 022; gridwright index in out; chmod 600 out/data_*; printf '1,2\\n,\\n' > a");
    shell.ok("umask 022; gridwright append a out; gridwright compact out");
    assert_eq!(modes(&shell, "out/*data_* out/_skipped*"), "f600\n");
    assert_eq!(modes(&shell, "out/_master.str"), "f644\n");
}

#[test]
fn a_named_file_keeps_its_mode_and_a_link_its_place() {
    let shell = Shell::with_points(10);
    shell.ok("gridwright index in out; umask 077; touch o.csv j.parquet o.svg plan; ln -s o.csv link.csv");
    shell.ok("umask 022; gridwright query out --output link.csv; gridwright query out --output o.csv --overwrite");
    shell.ok("umask 022; gridwright join in out --output j.parquet; gridwright plot out o.svg; gridwright plan in plan");
    assert_eq!(modes(&shell, "o.csv j.parquet o.svg plan -size +0"), "f600\n");
    shell.ok("test -L link.csv");
}

#[test]
fn scratch_is_private() {
    let shell = Shell::with_points(60_000);
    shell.ok("mkdir tmp; gridwright index in out");
    for (command, scratch) in [
        ("index - new", ". -name '.new.*'"),
        ("append - out", "out/_staging -mindepth 1"),
        ("join - in --output o.csv", ". -name '.o.csv.*'"),
        ("join in in --memory 1m", "tmp -mindepth 1"),
    ] {
        let mut run = shell.start(&format!("env TMPDIR=tmp gridwright {command}"));
        shell.await_path(&mut run, scratch);
        assert_eq!(modes(&shell, &format!("{scratch} -prune")), "d700\n", "{command}");
        run.kill().unwrap();
        run.wait().unwrap();
        shell.ok("TMPDIR=tmp gridwright query out --count; test -z \"$(ls tmp)\"");
    }
}
