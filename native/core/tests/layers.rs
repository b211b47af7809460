//! The crates stand in layers, and the files of each form no cycle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// From the bottom up.
const LAYERS: [&str; 20] = [
    "simd",
    "sys",
    "sqlite",
    "geometry",
    "runtime",
    "sql",
    "crs",
    "partition",
    "storage",
    "s3",
    "hdfs",
    "records",
    "text",
    "tables",
    "catalog",
    "jobs",
    "core",
    "jni",
    "../streaming",
    "python",
];

type Module = Vec<String>;

fn folder(layer: &str) -> PathBuf {
    Path::new(ROOT).join("native").join(layer)
}

/// The code of each file under `dir`, without its comments and its tests.
fn modules(dir: &Path, parent: &[String]) -> BTreeMap<Module, String> {
    let read = |path: PathBuf| {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let own = if ["mod", "lib", "main"].contains(&&*name) { vec![] } else { vec![name] };
        let module = [parent, &own].concat();
        if path.is_dir() {
            return modules(&path, &module);
        }
        let text = fs::read_to_string(path).unwrap();
        let lines = text.split("#[cfg(test)]\nmod tests").next().unwrap().lines();
        let code = Vec::from_iter(lines.filter(|line| !line.trim_start().starts_with("//")));
        BTreeMap::from([(module, code.join("\n"))])
    };
    fs::read_dir(dir).unwrap().flat_map(|entry| read(entry.unwrap().path())).collect()
}

fn modules_of(layer: &str) -> BTreeMap<Module, String> {
    modules(&folder(layer).join("src"), &[])
}

/// The other modules that a module's code names.
fn imports(module: &Module, all: &BTreeMap<Module, String>) -> BTreeSet<Module> {
    let paths = Regex::new(r"(?:^|[^\w:])((?:\w+::)+)(\w+|\{[^;]*\})").unwrap();
    let resolve = |path: String| {
        let mut found = module.clone();
        for name in path.split("::").map(str::trim) {
            match name {
                "crate" => found.clear(),
                "super" => _ = found.pop(),
                "self" => {}
                _ if all.contains_key(&[&found[..], &[name.into()]].concat()) => {
                    found.push(name.into())
                }
                _ => break,
            }
        }
        found
    };
    let mut named = BTreeSet::new();
    for path in paths.captures_iter(&all[module]) {
        let last_names =
            path[2].trim_matches(['{', '}']).split(',').filter(|it| !it.trim().is_empty());
        named.extend(last_names.map(|last| resolve(format!("{}{last}", &path[1]))));
    }
    named.remove(module);
    named
}

/// Those that are in a cycle, or that import one which is.
fn tangled(all: &BTreeMap<Module, String>) -> Vec<Module> {
    let mut graph = BTreeMap::from_iter(all.keys().map(|it| (it.clone(), imports(it, all))));
    while let Some(lowest) =
        graph.keys().find(|it| graph[*it].iter().all(|it| !graph.contains_key(it)))
    {
        graph.remove(&lowest.clone());
    }
    graph.into_keys().collect()
}

#[test]
fn a_cycle_is_seen_however_its_imports_are_written() {
    for (child, is_cycle) in
        [("use super::{b, X};", true), ("crate::a::X::new()", true), ("use super::b::Y;", false)]
    {
        let files = [("a", "use self::c::Z;"), ("a/b", ""), ("a/c", child)];
        let all =
            files.map(|(path, code)| (path.split('/').map(Into::into).collect(), code.into()));
        assert_eq!(!tangled(&all.into()).is_empty(), is_cycle, "{child}");
    }
}

#[test]
fn no_crate_has_a_cycle_among_its_files() {
    for layer in LAYERS {
        assert_eq!(tangled(&modules_of(layer)), Vec::<Module>::new(), "{layer}");
    }
}

#[test]
fn a_crate_depends_only_on_those_below_it() {
    assert_eq!(fs::read_dir(folder("")).unwrap().count() + 1, LAYERS.len());
    for (height, layer) in LAYERS.into_iter().enumerate() {
        let manifest = fs::read_to_string(folder(layer).join("Cargo.toml")).unwrap();
        let needs = |name: &str| {
            manifest.split("[dev-dependencies]").next().unwrap().contains(&format!("\n{name}"))
        };
        let above = LAYERS[height..].iter().find(|it| needs(&format!("gridwright-{it}.")));
        assert_eq!(above, None, "{layer}");
        assert_eq!(needs("clap"), LAYERS[..=height].contains(&"core"), "{layer}");
        assert!(!needs("arrow") || layer != "text");
    }
}

#[test]
fn no_crate_has_a_third_of_the_code() {
    let lines =
        LAYERS.map(|it| modules_of(it).values().map(|code| code.lines().count()).sum::<usize>());
    assert!(lines.iter().all(|own| 3 * own < lines.iter().sum()), "{lines:?}");
}

#[test]
fn only_the_list_names_a_format_that_no_job_needs() {
    for (module, code) in LAYERS.into_iter().flat_map(modules_of) {
        let is_its_own = module == ["formats"] || module.contains(&"csv".into());
        assert!(is_its_own || !code.contains("csv::"), "{module:?} names the csv format");
    }
}
