//! The rules of docs/architecture.md, held against the source.

mod imports;
mod names;
mod steps;

use std::path::Path;

/// From the bottom up. A layer may use those before it.
const LAYERS: [&str; 12] = [
    "base", "engine", "fetch", "services", "tools", "impala", "driver", "ui", "report", "mirror",
    "demo", "cli",
];

struct Source {
    /// From `src/`, such as `engine/task/mod.rs`.
    path: String,
    text: String,
}

impl Source {
    /// Such as `["engine", "task"]`.
    fn module(&self) -> Vec<&str> {
        let parts = self.path.trim_end_matches(".rs").split('/');
        parts.filter(|part| *part != "mod").collect()
    }

    fn is_below(&self, layer: &str) -> bool {
        let mut lower = LAYERS.iter().take_while(|name| **name != layer);
        lower.any(|name| self.path.starts_with(&format!("{name}/")))
    }

    /// Without its comments and its unit tests.
    fn code(&self) -> String {
        if self.path.ends_with("/tests.rs") && self.text.contains("#[test]") {
            return String::new();
        }
        let lines = self.text.lines().take_while(|line| *line != "#[cfg(test)]");
        let code = lines.filter(|line| !line.trim_start().starts_with("//"));
        code.collect::<Vec<_>>().join("\n")
    }
}

/// Every file under `src/` whose name ends in `suffix`.
fn sources(suffix: &str) -> Vec<Source> {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = walkdir::WalkDir::new(&top).into_iter().map(Result::unwrap);
    let read = |file: walkdir::DirEntry| Source {
        path: file
            .path()
            .strip_prefix(&top)
            .unwrap()
            .display()
            .to_string(),
        text: std::fs::read_to_string(file.path()).unwrap(),
    };
    let sources = files.filter(|file| file.file_type().is_file()).map(read);
    sources.filter(|it| it.path.ends_with(suffix)).collect()
}

#[track_caller]
fn assert_none(problems: impl IntoIterator<Item = String>) {
    let problems: Vec<String> = problems.into_iter().collect();
    assert!(problems.is_empty(), "\n{}", problems.join("\n"));
}

#[test]
fn every_file_is_in_a_layer() {
    let strays = sources("").into_iter().map(|source| source.path);
    assert_none(
        strays
            .filter(|path| path != "main.rs" && !LAYERS.contains(&path.split('/').next().unwrap())),
    );
}
