//! The reports against the compiler's own account.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use serde_json::{Value, json};

use crate::support::sample::Sample;
use crate::support::stub::Stub;
use crate::support::{Sandbox, write};

/// For each compile in the build: its source, and the headers that `-H` lists.
fn asked_of_the_compiler(sandbox: &Sandbox, root: &Path) -> Vec<(String, BTreeSet<String>)> {
    let name = |dir: &str, path: &str| {
        let mut plain = PathBuf::new();
        for part in Path::new(dir).join(path).components() {
            if part == Component::ParentDir {
                plain.pop();
            } else {
                plain.push(part);
            }
        }
        plain
            .strip_prefix(root)
            .unwrap_or(&plain)
            .to_str()
            .unwrap()
            .to_owned()
    };
    let database = std::fs::read(root.join("compile_commands.json")).unwrap();
    let entries: Vec<BTreeMap<String, String>> = serde_json::from_slice(&database).unwrap();
    let ask = |entry: &BTreeMap<String, String>| {
        let (dir, mut argv) = (
            &entry["directory"],
            shlex::split(&entry["command"]).unwrap(),
        );
        let output = argv.iter().position(|word| word == "-o").unwrap() + 1;
        let object = std::mem::replace(
            &mut argv[output],
            sandbox.path("expanded").display().to_string(),
        );
        Path::new(dir).join(object).exists().then(|| {
            let listing = sandbox
                .program(&argv[0])
                .args(&argv[1..])
                .args(["-H", "-E"])
                .dir(dir)
                .succeeds()
                .stderr;
            let headers = listing.lines().filter(|line| line.starts_with('.'));
            let headers = headers.map(|line| name(dir, line.split_once(' ').unwrap().1));
            (name(dir, &entry["file"]), headers.collect())
        })
    };
    entries.iter().filter_map(ask).collect()
}

#[track_caller]
fn assert_agrees(sandbox: &Sandbox, root: &Path) -> Value {
    let truth = asked_of_the_compiler(sandbox, root);
    assert!(truth.len() > 1);
    let report = sandbox.buildall("report headers --json").succeeds().json()["headers"].take();
    let pairs = |table: &str, count: &str| {
        let rows = report[table].as_array().unwrap().iter();
        let mut pairs: Vec<_> = rows
            .map(|row| {
                (
                    row["file"].as_str().unwrap(),
                    row[count].as_u64().unwrap() as usize,
                )
            })
            .collect();
        pairs.sort();
        pairs
    };

    let mut counts: Vec<_> = truth
        .iter()
        .map(|(source, headers)| (source.as_str(), headers.len()))
        .collect();
    counts.sort();
    assert_eq!(pairs("sources", "headers"), counts);
    let mut includers = BTreeMap::new();
    for header in truth.iter().flat_map(|(_, headers)| headers) {
        *includers.entry(header.as_str()).or_insert(0) += 1;
    }
    assert_eq!(pairs("headers", "sources"), Vec::from_iter(includers));

    let (source, headers) = &truth[0];
    let one = sandbox
        .buildall("report headers --json")
        .arg(source)
        .succeeds()
        .json();
    assert_eq!(one["headers"]["file"]["includes"], json!(headers));
    report
}

fn sample_agrees(flag: &str) {
    let sample = Sample::build_only();
    sample
        .buildall(&format!("-skiptests -cmake_only {flag}"))
        .env("SKIP_PYTHON_DOWNLOAD", "true")
        .succeeds();
    sample.buildall("build be").succeeds();
    let report = assert_agrees(&sample, &sample.root);
    assert_eq!(report["timed_sources"] == 0, flag == "-make");
}

#[test]
#[ignore = "slow"]
fn the_sample_agrees_under_make() {
    sample_agrees("-make");
}

#[test]
#[ignore = "slow"]
fn the_sample_agrees_under_ninja() {
    sample_agrees("-ninja");
}

/// Two sources with awkward includes, built by the real tools.
fn built(options: &[&str]) -> (Sandbox, PathBuf) {
    let mut sandbox = Sandbox::new();
    let root = sandbox.path("tiny");
    let project = "cmake_minimum_required(VERSION 3.14)\nproject(tiny CXX)\n\
                   set(CMAKE_EXPORT_COMPILE_COMMANDS ON)\nadd_subdirectory(src)\n";
    let files = [
        ("buildall.sh", ""),
        ("bin/impala-config.sh", ""),
        ("CMakeLists.txt", project),
        (
            "src/CMakeLists.txt",
            "add_executable(tiny main.cc other.cc)",
        ),
        (
            "src/main.cc",
            "#include \"in c/头文件.h\"\n#include \"../src/shared.h\"\n#include <stdio.h>\n\nint main() {}\n",
        ),
        ("src/other.cc", "#include \"shared.h\"\n"),
        ("src/in c/头文件.h", "#include \"../shared.h\"\n"),
        ("src/shared.h", "#pragma once\nint one();\nint two();\n"),
    ];
    for (path, text) in files {
        write(root.join(path), text);
    }
    sandbox.cwd = root.clone();
    sandbox.program("cmake").args(options).arg(".").succeeds();
    sandbox.program("cmake").args(["--build", "."]).succeeds();
    (sandbox, root)
}

#[test]
fn ninja_gives_times_and_headers_are_weighed_by_them() {
    let (sandbox, root) = built(&["-GNinja"]);
    // A second build appends to both logs.
    write(
        root.join("src/other.cc"),
        "#include \"shared.h\"\n#include <stddef.h>\n",
    );
    sandbox.program("ninja").succeeds();
    let headers = assert_agrees(&sandbox, &root);

    let compile = sandbox.buildall("report compile --json").succeeds().json()["compile"].take();
    assert_eq!(compile["links"][0]["file"], "src/tiny");
    let times: Vec<_> = compile["sources"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row["seconds"].as_f64().unwrap())
        .collect();
    assert!(times.len() == 2 && times[0] >= times[1]);
    let shared = headers["headers"]
        .as_array()
        .unwrap()
        .iter()
        .find(|row| row["file"] == "src/shared.h")
        .unwrap();
    assert!((shared["seconds"].as_f64().unwrap() - times[0] - times[1]).abs() < 0.001);

    // A build that was killed may leave its log cut anywhere.
    let log = std::fs::read(root.join(".ninja_deps")).unwrap();
    for length in (0..log.len()).step_by(97) {
        write(root.join(".ninja_deps"), &log[..length]);
        assert!(matches!(
            sandbox.buildall("report headers").run().status,
            Some(0 | 1)
        ));
    }
    write(root.join(".ninja_deps"), "something else altogether");
    sandbox
        .buildall("report headers")
        .exits(1)
        .says("not a ninja deps log");
}

#[test]
fn make_gives_headers_from_either_kind_of_file_and_times_when_measured() {
    let (sandbox, root) = built(&[]);
    assert_agrees(&sandbox, &root);
    sandbox.program("make").succeeds();
    let objects = root.join("src/CMakeFiles/tiny.dir");
    std::fs::remove_file(objects.join("main.cc.o.d")).unwrap();
    assert_agrees(&sandbox, &root);

    sandbox
        .buildall("report compile")
        .exits(1)
        .says("--measure");
    sandbox
        .buildall("report compile --measure src/mian.cc")
        .exits(2)
        .says("did you mean `src/main.cc`");
    let modified = || {
        objects
            .join("other.cc.o")
            .metadata()
            .unwrap()
            .modified()
            .unwrap()
    };
    let before = modified();
    let measure = sandbox
        .buildall("report compile --json --save-temps --measure other.cc")
        .dir(root.join("src"));
    let row = measure.succeeds().json()["compile"]["measured"][0].take();
    assert_eq!(
        (&row["file"], &row["lines"], &row["expanded_lines"]),
        (&json!("src/other.cc"), &json!(1), &json!(2))
    );
    assert!(
        root.join(row["temps"].as_str().unwrap())
            .join("other.ii")
            .exists()
    );
    assert_eq!(modified(), before);

    sandbox
        .buildall("report headers")
        .succeeds()
        .says("Only 1 of the sources");
    write(root.join("src/other.cc"), "// changed\n");
    sandbox
        .buildall("report headers")
        .succeeds()
        .says("No compile times");
}

#[test]
fn the_scanner_of_an_older_cmake_is_read_too() {
    let (sandbox, _) = built(&["-DCMAKE_DEPENDS_USE_COMPILER=OFF"]);
    let report = sandbox
        .buildall("report headers src/shared.h --json")
        .succeeds()
        .json();
    assert_eq!(
        report["headers"]["file"]["included_by"],
        json!(["src/main.cc", "src/other.cc"])
    );
    sandbox
        .buildall("report headers src/none.h")
        .exits(2)
        .says("src/none.h");
}

#[test]
fn a_report_without_data_says_how_to_get_some() {
    let stub = Stub::new();
    for which in ["", "run", "compile", "headers", "tests"] {
        stub.buildall(&format!("report {which}"))
            .exits(1)
            .says("hint:");
    }
    write(stub.file("compile_commands.json"), "[{\"directory\":");
    stub.buildall("report headers")
        .exits(1)
        .says("compile_commands.json is damaged");
}
