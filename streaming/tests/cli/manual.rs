//! The manual's commands print what it says.

use std::fs;
use std::path::Path;

use crate::support::Shell;

/// Each command of a page's `console` blocks, with the lines that follow it.
fn transcript(page: &str) -> Vec<(String, String)> {
    let mut steps = Vec::<(String, String)>::new();
    let blocks = page.split("```console\n").skip(1).filter_map(|it| it.split("```").next());
    for line in blocks.flat_map(str::lines) {
        match (line.strip_prefix("$ "), steps.last_mut()) {
            (Some(command), _) => steps.push((command.into(), String::new())),
            (_, Some((command, _))) if command.ends_with(['\\', '|']) => {
                *command += &format!("\n{line}")
            }
            (_, last) => last.unwrap().1 += &format!("{line}\n"),
        }
    }
    steps
}

/// Its words, without the seconds that a command took and the times of day in a history.
fn without_times(text: &str) -> Vec<&str> {
    let words = Vec::from_iter(text.split_inclusive([' ', '\n']));
    let is_time = |at: usize| {
        words[at].ends_with("Z ")
            || words.get(at + 1).is_some_and(|it| it.trim_end_matches([':', ',', ' ', '\n']) == "s")
    };
    (0..words.len()).filter(|&at| !is_time(at)).map(|at| words[at]).collect()
}

#[test]
fn the_commands_of_these_pages_print_what_follows_them() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    for page in ["README.md", "docs/jobs.md", "docs/sql.md", "docs/keeping.md"] {
        let shell = Shell::new();
        shell.ok(&format!("cp '{}'/docs/examples/* .", root.display()));
        let steps = transcript(&fs::read_to_string(root.join(page)).unwrap());
        assert!(!steps.is_empty(), "{page}");
        for (command, shown) in steps.into_iter().filter(|it| it.0 != "cd docs/examples") {
            let printed = shell.run(&format!("exec 2>&1; {command}")).out;
            assert_eq!(without_times(&printed), without_times(&shown), "{page}: {command}");
        }
    }
}
