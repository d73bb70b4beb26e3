//! C++ is compiled again when its content has changed, whatever the file times say.

use crate::support::sample::Sample;
use crate::support::{write, write_script};

const SOURCE: &str = "be/src/udf/udf.cc";

fn build(sample: &Sample, more: &str) -> String {
    let run = sample.buildall(&format!("build ImpalaUdf gen-deps -v {more}"));
    run.succeeds().all()
}

#[track_caller]
fn has_symbol(sample: &Sample, name: &str) {
    let symbols = sample.shell("nm be/build/latest/udf/libImpalaUdf.a");
    symbols.succeeds().says(name);
}

/// Puts an old file with one more line in the place of `file`, as `rsync -a` or an archive would.
fn replace_with_older(sample: &Sample, file: &str, line: &str) {
    let script = format!(
        "f=$(echo {file}); (cat $f; echo '{line}') > new; touch -d 2001-01-01 new; mv -f new $f"
    );
    sample.shell(&script).succeeds();
}

fn content_decides(generator: &str) {
    let sample = Sample::build_only();
    sample.configure(&format!("[build]\nflags = ['{generator}']"));
    // Where a file is there for it, this saves the source after the compiler has read it.
    let save = sample.path("save");
    write_script(
        sample.file("bin/junitxml_command_wrapper.sh"),
        format!(
            r#""$@" || exit
            [[ $* == *udf.cc && -e {save} ]] || exit 0
            cat {save} >> $IMPALA_HOME/{SOURCE}; rm {save}
            find $IMPALA_HOME/be -name udf.cc.o -exec touch {{}} +"#,
            save = save.display()
        ),
    );
    build(&sample, "");

    let files = [
        SOURCE,
        "be/src/udf/udf.h",
        "$(find toolchain -name tinycrc.h)",
    ];
    for (index, file) in files.into_iter().enumerate() {
        replace_with_older(&sample, file, &format!("int older{index};"));
        build(&sample, "");
        has_symbol(&sample, &format!("older{index}"));
    }
    replace_with_older(&sample, "common/index.txt", "an older page");
    build(&sample, "");
    let page = sample.shell("cat be/generated-sources/index-page.h");
    page.succeeds().says("an older page");

    write(&save, "int saved_meanwhile;\n");
    replace_with_older(&sample, SOURCE, "int first;");
    build(&sample, "");
    build(&sample, "");
    has_symbol(&sample, "saved_meanwhile");
    assert!(!build(&sample, "").contains("Building CXX"));

    // What someone has built by hand is not built twice.
    sample.replace(SOURCE, "int first;", "int by_hand;");
    sample
        .buildall("exec -- cmake --build . --target ImpalaUdf")
        .succeeds();
    assert!(!build(&sample, "").contains("Building CXX"));

    // Nor does it stay when the source is put back as it was.
    sample
        .shell(&format!(
            "cp -p {SOURCE} kept; echo 'int trial;' >> {SOURCE}"
        ))
        .succeeds();
    (sample.buildall("exec -- cmake --build . --target ImpalaUdf")).succeeds();
    sample.shell(&format!("mv kept {SOURCE}")).succeeds();
    assert!(build(&sample, "").contains("Building CXX"));

    // No rule says that one Thrift file includes the other.
    sample
        .shell("echo 'const i32 TAKEN = 1' >> common/thrift/Metrics.thrift")
        .succeeds();
    build(&sample, "");
    let header = sample.shell("cat be/generated-sources/gen-cpp/MetricDefs_constants.h");
    header.succeeds().says("TAKEN");

    // A tree with no record is taken as it is, until --force.
    replace_with_older(&sample, SOURCE, "int unrecorded;");
    std::fs::remove_dir_all(sample.file(".buildall/stamps")).unwrap();
    assert!(!build(&sample, "").contains("Building CXX"));
    build(&sample, "--force");
    has_symbol(&sample, "unrecorded");
}

#[test]
fn under_ninja() {
    content_decides("-ninja");
}

#[test]
#[ignore = "slow"]
fn under_make() {
    content_decides("-make");
}

/// As Impala's build patches GCC's `<variant>`.
#[test]
fn a_rule_that_patches_the_toolchain_runs_once() {
    let sample = Sample::build_only();
    sample.replace(
        "be/src/udf/CMakeLists.txt",
        "add_library(ImpalaUdf udf.cc)",
        r#"add_library(ImpalaUdf udf.cc)
set(HEADER ${TINYCRC_HOME}/include/tinycrc.h)
add_custom_command(OUTPUT ${HEADER}.patched DEPENDS ${HEADER} VERBATIM
  COMMAND sed -i "1i // patched" ${HEADER} && touch ${HEADER}.patched)
add_custom_target(patch-header DEPENDS ${HEADER}.patched)
add_dependencies(ImpalaUdf patch-header)"#,
    );
    sample.buildall("build gen-deps").succeeds();
    assert!(build(&sample, "").contains("Building CXX"));
    assert!(!build(&sample, "").contains("Building CXX"));
    replace_with_older(&sample, "$(find toolchain -name tinycrc.h)", "int more;");
    build(&sample, "");
    has_symbol(&sample, "more");
    build(&sample, "--force");
    let patches = sample.shell("grep -c patched $(find toolchain -name tinycrc.h)");
    assert_eq!(patches.succeeds().stdout, "1\n");
}
