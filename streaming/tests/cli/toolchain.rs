//! The Rust version that we state is one that builds us.

use std::fs;
use std::process::Command;

use serde_json::Value;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
const STATED: &str = env!("CARGO_PKG_RUST_VERSION");

fn numbers(version: &str) -> [u32; 3] {
    [0, 1, 2].map(|at| version.split('.').nth(at).map_or(0, |number| number.parse().unwrap()))
}

#[test]
fn no_locked_dependency_needs_a_later_rust() {
    let words = ["metadata", "--locked", "--format-version=1"];
    let ran = Command::new(env!("CARGO")).args(words).current_dir(ROOT).output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    let metadata: Value = serde_json::from_slice(&ran.stdout).unwrap();
    let packages = metadata["packages"].as_array().unwrap().iter();
    let needs = packages
        .filter_map(|it| Some((numbers(it["rust_version"].as_str()?), it["name"].as_str()?)));
    let (needed, name) = needs.max().unwrap();
    assert!(needed <= numbers(STATED), "{name} needs Rust {needed:?}, but we state {STATED}");
}

#[test]
fn the_readme_and_the_scripts_state_that_version() {
    for name in ["README.md", "scripts/lib/common.sh"] {
        let text = fs::read_to_string(format!("{ROOT}/{name}")).unwrap();
        assert!(text.contains(&format!("Rust {STATED} or later")), "{name}");
    }
}
