//! A temporary home for running the real binary, cut off from the user's settings and cache.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

/// What a test inherits: how to find programs, and how to reach the package registries.
const INHERITED: [&str; 13] = [
    "PATH",
    "USER",
    "JAVA_HOME",
    "PYENV_ROOT",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
    "PIP_INDEX_URL",
    "http_proxy",
    "https_proxy",
    "no_proxy",
    "TMPDIR",
];

pub struct Sandbox {
    dir: tempfile::TempDir,
    /// The whole environment of each run.
    pub env: BTreeMap<OsString, OsString>,
    /// Where each run starts.
    pub cwd: PathBuf,
}

impl Sandbox {
    pub fn new() -> Sandbox {
        let dir = tempfile::Builder::new()
            .prefix("buildall-")
            .tempdir()
            .unwrap();
        // PostgreSQL runs as another user when the tests run as root.
        std::fs::set_permissions(dir.path(), PermissionsExt::from_mode(0o755)).unwrap();
        let inherited = INHERITED
            .iter()
            .filter_map(|name| Some((name.into(), std::env::var_os(name)?)));
        let mut sandbox = Sandbox {
            env: inherited.collect(),
            cwd: dir.path().to_owned(),
            dir,
        };
        let home = sandbox.path("home");
        std::fs::create_dir(&home).unwrap();
        sandbox
            .set("HOME", home)
            .set("LANG", "C.UTF-8")
            .set("PYTHONDONTWRITEBYTECODE", "1");
        sandbox
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        self.dir.path().join(relative)
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Sandbox {
        self.env.insert(name.into(), value.as_ref().to_owned());
        self
    }

    pub fn prepend_path(&mut self, dir: &Path) {
        let mut path = dir.as_os_str().to_owned();
        path.push(":");
        path.push(&self.env[OsStr::new("PATH")]);
        self.set("PATH", path);
    }

    /// Writes the user's settings file.
    pub fn configure(&self, toml: &str) {
        write(self.path("home/.config/buildall/config.toml"), toml);
    }

    /// The binary with `args`, split at blanks.
    pub fn buildall(&self, args: &str) -> Run {
        self.program(env!("CARGO_BIN_EXE_buildall"))
            .args(args.split_whitespace())
    }

    /// Any other program, in the same environment.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Run {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).stdin(Stdio::null());
        Run(command).dir(&self.cwd)
    }
}

pub struct Run(pub Command);

impl Run {
    pub fn arg(self, arg: impl AsRef<OsStr>) -> Run {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Run {
        self.0.args(args);
        self
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Run {
        self.0.env(name, value);
        self
    }

    pub fn dir(mut self, dir: impl AsRef<Path>) -> Run {
        self.0.current_dir(&dir).env("PWD", dir.as_ref());
        self
    }

    /// Starts it with its output piped; `Outcome::from(child.wait_with_output().unwrap())` collects that.
    pub fn spawn(mut self) -> std::process::Child {
        self.0
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    }

    pub fn run(mut self) -> Outcome {
        self.0.output().unwrap().into()
    }

    #[track_caller]
    pub fn succeeds(self) -> Outcome {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Outcome {
        let command = format!(
            "{:?} {:?}",
            self.0.get_program(),
            self.0.get_args().collect::<Vec<_>>()
        );
        let outcome = self.run();
        assert_eq!(outcome.status, Some(status), "{command}\n{}", outcome.all());
        outcome
    }
}

pub struct Outcome {
    /// `None` if a signal killed it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Outcome {
        Outcome {
            status: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl Outcome {
    pub fn all(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    /// Asserts that `text` is on either stream.
    #[track_caller]
    pub fn says(&self, text: impl AsRef<str>) -> &Outcome {
        assert!(
            self.all().contains(text.as_ref()),
            "no {:?} in:\n{}",
            text.as_ref(),
            self.all()
        );
        self
    }

    #[track_caller]
    pub fn never_says(&self, text: impl AsRef<str>) -> &Outcome {
        assert!(
            !self.all().contains(text.as_ref()),
            "{:?} in:\n{}",
            text.as_ref(),
            self.all()
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}:\n{}", self.all()))
    }
}

/// Writes a file, creating its directories.
pub fn write(path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
    std::fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    std::fs::write(path, content).unwrap();
}

/// Writes an executable bash script.
pub fn write_script(path: impl AsRef<Path>, body: impl AsRef<str>) {
    let path = path.as_ref();
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    // A child writes it: were it ever open here, another test's fork could keep it busy.
    let write = r#"rm -f "$1" && printf '#!/bin/bash\n%s\n' "$2" > "$1" && chmod 755 "$1""#;
    let status = Command::new("sh")
        .args(["-c", write, "sh"])
        .arg(path)
        .arg(body.as_ref())
        .status();
    assert!(status.unwrap().success());
}

/// Runs git in `dir` and returns what it prints.
#[track_caller]
pub fn git(dir: &Path, args: &[&str]) -> String {
    let mut command = Command::new("git");
    command.args(["-c", "user.name=test", "-c", "user.email=test@localhost"]);
    Run(command).args(args).dir(dir).succeeds().stdout
}

/// Waits for something that must happen. The limit is generous: it is there only to end a hang.
#[track_caller]
pub fn wait_until(what: &str, mut happened: impl FnMut() -> bool) {
    let start = Instant::now();
    while !happened() {
        assert!(
            start.elapsed() < Duration::from_secs(120),
            "gave up waiting until {what}"
        );
        std::thread::sleep(Duration::from_millis(25));
    }
}
