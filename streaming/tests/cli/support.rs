use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::Instant;
use std::{env, fs};

use tempfile::TempDir;

pub const GRIDWRIGHT: &str = env!("CARGO_BIN_EXE_gridwright");

/// A directory in which shell commands run, with `gridwright` on the path.
pub struct Shell(TempDir);

pub struct Ran {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Shell {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn command(&self, script: &str) -> Command {
        let path = format!(
            "{}:{}",
            Path::new(GRIDWRIGHT).parent().unwrap().display(),
            env::var("PATH").unwrap()
        );
        let mut command = Command::new("bash");
        command
            .args(["-ec", script])
            .current_dir(self.0.path())
            .env_clear()
            .env("PATH", path)
            // Without these, an S3 path would make the client ask a cloud's metadata address.
            .env("AWS_ACCESS_KEY_ID", "unused-key")
            .env("AWS_SECRET_ACCESS_KEY", "unused-secret")
            .env("AWS_ENDPOINT_URL", "http://127.0.0.1:1")
            .env("HADOOP_CONF_DIR", self.0.path());
        command
    }

    pub fn run(&self, script: &str) -> Ran {
        let Output { status, stdout, stderr } = self.command(script).output().unwrap();
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        Ran { code: status.code(), out: text(stdout), err: text(stderr) }
    }

    #[track_caller]
    pub fn ok(&self, script: &str) -> Ran {
        let ran = self.run(script);
        assert_eq!(ran.code, Some(0), "{script}: {}{}", ran.out, ran.err);
        ran
    }

    #[track_caller]
    pub fn fails(&self, script: &str, code: i32, cause: &str) {
        let ran = self.run(script);
        assert!(
            ran.code == Some(code) && ran.err.contains(cause),
            "{script}: {:?} {}",
            ran.code,
            ran.err
        );
    }

    /// Holds an index to its input, record by record.
    #[track_caller]
    pub fn holds(&self, index: &str, input: &str) {
        self.ok(&format!("gridwright verify {index}; cmp <(gridwright query {index} --rect -999,-999,999,999 | sort) <(sort {input})"));
    }

    /// The rows of an index that `verify` passes, without their header, in the order of their bytes.
    #[track_caller]
    pub fn rows(&self, index: &str, columns: &str) -> String {
        self.ok(&format!("gridwright verify {index} >/dev/null; gridwright query {index} --select '{columns}' | tail -n +2 | LC_ALL=C sort")).out
    }

    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<_> = fs::read_dir(self.0.path())
            .unwrap()
            .map(|it| it.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }
}

/// The points of most files in `tests/inputs`.
pub const TWO: [[f64; 2]; 2] = [[10.5, 50.25], [11.5, 51.25]];

impl Shell {
    /// With a copy of `tests/inputs`.
    pub fn with_inputs() -> Self {
        let shell = Self::new();
        let inputs = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/inputs");
        for file in fs::read_dir(inputs).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), shell.0.path().join(file.file_name())).unwrap();
        }
        shell
    }

    /// Indexes into `out`, which must then hold just these points. Gives what was said.
    #[track_caller]
    pub fn gives(&self, arguments: &str, points: &[[f64; 2]]) -> String {
        let said = self.ok(&format!("gridwright index --overwrite {arguments} out")).err;
        assert!(said.contains(&format!(": {} indexed", points.len())), "{arguments}: {said}");
        self.ok("gridwright verify out");
        for [x, y] in points {
            let count =
                self.ok(&format!("gridwright query out --count --intersects 'POINT({x} {y})'"));
            assert_eq!(count.out, "1\n", "{arguments} at {x},{y}: {said}");
        }
        said
    }
}

impl Shell {
    /// With so many points in the file `in`.
    pub fn with_points(count: u32) -> Self {
        let shell = Self::new();
        shell.ok(&format!("gridwright generate point {count} > in"));
        shell
    }

    /// Its standard input stays open and silent, and nothing reads what it prints.
    pub fn start(&self, script: &str) -> Child {
        let mut command = self.command(&format!("exec {script}"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap()
    }

    /// Waits until a running command has made what `find` finds with these arguments.
    pub fn await_path(&self, run: &mut Child, arguments: &str) {
        let began = Instant::now();
        while self.run(&format!("find {arguments}")).out.is_empty() {
            if began.elapsed().as_secs() > 60 {
                run.kill().unwrap();
            }
            assert!(run.try_wait().unwrap().is_none(), "it ended before {arguments}");
        }
    }
}
