//! `buildall build PATH` builds what uses the path, or refuses.

use crate::support::sample::Sample;
use crate::support::{Outcome, write};

fn configured(generator: &str) -> Sample {
    let sample = Sample::build_only();
    let flags = format!("-noclean -cmake_only -notests {generator}");
    sample.buildall(&flags).succeeds();
    sample
}

/// Builds `path` while `file` ends with `flaw`.
#[track_caller]
fn fails(sample: &Sample, path: &str, file: &str, flaw: &str) -> Outcome {
    let sound = std::fs::read_to_string(sample.file(file)).unwrap();
    write(sample.file(file), format!("{sound}{flaw}\n"));
    let outcome = sample.buildall("build").arg(path).exits(1);
    write(sample.file(file), sound);
    outcome
}

fn a_flaw_in_the_path_fails_its_build(generator: &str) {
    let sample = configured(generator);
    let (source, header) = ("be/src/udf/udf.cc", "be/src/udf/udf.h");
    (sample.buildall("build").arg(header).exits(2)).says("nothing is known to be built from");
    fails(&sample, "be/src/udf", source, "#error flaw").says("udf.cc:");
    let from_inside = sample.buildall("build . -v").dir(sample.file("be/src/udf"));
    (from_inside.succeeds().says("libImpalaUdf")).never_says("text.cc");
    fails(&sample, header, header, "#error flaw").says("udf.h:");

    let thrift = "common/thrift/Metrics.thrift";
    for path in [thrift, "common/thrift/"] {
        fails(&sample, path, thrift, "const strin A = 1").says("\"strin\" not defined");
    }
    for path in ["README.md", "testdata", "be/CMakeLists.txt", "/etc"] {
        sample.buildall("build").arg(path).exits(2);
    }

    let plan = |path: &str| sample.buildall("plan build").arg(path).succeeds().stdout;
    for (path, target) in [
        ("fe/src/main/java/sample/TableName.java", "fe"),
        ("java/tools", "fe"),
        ("shell/impala_shell.py", "tarballs"),
        ("be/build/latest/udf/libImpalaUdf.a", "ImpalaUdf"),
        (".", "all"),
    ] {
        assert_eq!(plan(path), plan(target), "{path}");
    }
    // A target's name wins over a directory's.
    write(sample.file("cscope/notes"), "");
    assert!(plan("cscope").contains(" cscope\n"));
}

#[test]
fn under_make() {
    a_flaw_in_the_path_fails_its_build("-make");
}

#[test]
fn under_ninja() {
    a_flaw_in_the_path_fails_its_build("-ninja");
}

#[test]
fn a_generator_that_fails_is_shown_with_the_file_that_it_was_given() {
    for generator in ["-make", "-ninja"] {
        let thrift = "common/thrift/MetricDefs.thrift";
        fails(
            &configured(generator),
            "gen-deps",
            thrift,
            "const strin A = 1",
        )
        .says(format!("cannot generate code from {thrift}"))
        .says("  | Type \"strin\" not defined")
        .never_says("| [");
    }
}
