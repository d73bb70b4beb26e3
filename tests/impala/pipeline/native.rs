//! A toolchain built from source, and aarch64.

use std::fs::read_to_string;

use crate::support::stub::Stub;
use crate::support::{git, write, write_script};

fn on_aarch64(buildall_sh: Option<&str>) -> Stub {
    let mut stub = Stub::new();
    buildall_sh
        .into_iter()
        .for_each(|text| write(stub.file("buildall.sh"), text));
    stub.set("ARCH_NAME", "aarch64")
        .set("IMPALA_HADOOP_CLIENT_VERSION", "3.3");
    write(
        stub.file("toolchain/packages/hadoop-client-3.3/lib/libhadoop.so"),
        "arm",
    );
    write(
        stub.file("toolchain/components/hadoop/lib/native/libhadoop.so"),
        "x86",
    );
    stub
}

#[test]
fn aarch64_gets_a_cache_line_size_and_hadoops_libraries_linked() {
    let stub = on_aarch64(None);
    write(
        stub.file("bin/impala-config-local.sh"),
        "CACHELINESIZE_AARCH64=128",
    );
    for _ in 0..2 {
        stub.buildall("-cmake_only").succeeds();
        assert!(
            stub.calls()
                .last()
                .unwrap()
                .ends_with(" -DCACHELINESIZE_AARCH64=128")
        );
        let lib = stub.file("toolchain/components/hadoop/lib");
        assert!(lib.is_symlink());
        assert_eq!(read_to_string(lib.join("libhadoop.so")).unwrap(), "arm");
    }
}

#[test]
fn older_checkouts_have_the_libraries_copied() {
    let library = "toolchain/components/hadoop/lib/native/libhadoop.so";
    let stub = on_aarch64(Some("cp hadoop-client-$VERSION/lib/*"));
    stub.buildall("-cmake_only").succeeds();
    assert_eq!(read_to_string(stub.file(library)).unwrap(), "arm");

    let modified = || stub.file(library).metadata().unwrap().modified().unwrap();
    let first = modified();
    stub.buildall("-cmake_only").succeeds();
    assert_eq!(modified(), first, "a newer library would relink everything");

    let stub = on_aarch64(Some(
        "git clone https://git.invalid/hadoopAarch64NativeLibs",
    ));
    stub.buildall("plan")
        .succeeds()
        .says("$ git clone https://git.invalid/hadoopAarch64NativeLibs");
    write(stub.path("hadoopAarch64NativeLibs/libhadoop.so"), "cloned");
    stub.buildall("-cmake_only").succeeds();
    assert_eq!(read_to_string(stub.file(library)).unwrap(), "cloned");
}

#[test]
fn a_native_toolchain_is_cloned_once_and_built() {
    let mut stub = Stub::new();
    let (origin, home) = (stub.path("origin"), stub.path("native"));
    write_script(origin.join("buildall.sh"), "echo built >> log");
    git(&origin, &["init", "-q", "-b", "main"]);
    git(&origin, &["add", "-A"]);
    git(&origin, &["commit", "-qm", "toolchain"]);
    stub.set("SKIP_TOOLCHAIN_BOOTSTRAP", "true")
        .set("NATIVE_TOOLCHAIN_HOME", &home);
    stub.set("IMPALA_TOOLCHAIN_REPO", &origin)
        .set("IMPALA_TOOLCHAIN_BRANCH", "main");
    stub.set(
        "IMPALA_TOOLCHAIN_COMMIT_HASH",
        git(&origin, &["rev-parse", "HEAD"]).trim(),
    );

    stub.buildall("-cmake_only")
        .env("IMPALA_TOOLCHAIN_BRANCH", "gone")
        .exits(1);
    assert!(
        !home.exists(),
        "a failed clone is not left for the next run to build"
    );
    stub.buildall("-cmake_only").succeeds();
    stub.buildall("-cmake_only").succeeds();
    assert_eq!(read_to_string(home.join("log")).unwrap(), "built\nbuilt\n");
}
