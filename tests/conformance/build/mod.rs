//! The checkout's own CMake files, through the real cmake, make, ninja, ccache and `ar`, with
//! buildall's default settings. The compiler is a recorder, and the toolchain's packages are empty.

use std::ffi::OsStr;
use std::path::Path;

use crate::support::stub::Stub;
use crate::support::{trees, write, write_script};

const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/conformance/build");

/// The system's may be too old for the checkout. `series` is such as `3.31`.
fn install_cmake(tree: &Stub, series: &str) -> String {
    let dir = format!("{}/cmake-{series}", env!("CARGO_TARGET_TMPDIR"));
    let cmake = format!("{dir}/cmake/data/bin/cmake");
    if !Path::new(&cmake).exists() {
        let pip = tree.program("python3").args(["-m", "pip", "install", "-q"]);
        let wanted = format!("cmake=={series}.*");
        pip.args(["--only-binary=:all:", "--target", &dir, &wanted])
            .succeeds();
    }
    cmake
}

fn prepare(source: &Path) -> Stub {
    let mut tree = trees::copy(source);
    for tool in ["cmake", "make", "ninja"] {
        std::fs::remove_file(tree.path("tools").join(tool)).unwrap();
    }
    tree.env.remove(OsStr::new("DISABLE_CCACHE"));
    tree.set("SKIP_PYTHON_DOWNLOAD", "true");
    tree.recorder("bin/bootstrap_toolchain.py", "");
    let ask = |script: &str| {
        let run = tree.buildall("exec -- bash -c").arg(script);
        run.succeeds().stdout.trim().to_owned()
    };
    let cmake = install_cmake(&tree, &ask("echo ${IMPALA_CMAKE_VERSION%.*}"));
    let packages = ask("echo $IMPALA_TOOLCHAIN_PACKAGES_HOME");
    let gcc = format!("{packages}/gcc-{}/bin", ask("echo $IMPALA_GCC_VERSION"));
    for name in ["gcc", "g++"] {
        let real = ask(&format!("command -v {name}"));
        let script = format!("exec bash {HERE}/compiler.sh {real} \"$@\"");
        write_script(format!("{gcc}/{name}"), script);
    }
    let stand_ins = format!("-DCMAKE_PROJECT_Impala_INCLUDE={HERE}/packages.cmake");
    write_script(
        tree.path("tools/cmake"),
        format!("[[ $1 != . ]] || set -- \"$@\" {stand_ins}\nexec {cmake} \"$@\""),
    );
    write(tree.path("empty.c"), "");
    tree
}

fn paths_lead_to_their_targets(tree: &Stub) {
    for (path, under_make, under_ninja) in [
        ("be/src/gutil", " gutil\n", " gutil\n"),
        (
            "common/thrift/Frontend.thrift",
            "thrift-cpp",
            "Frontend_types",
        ),
        ("common/thrift/metrics.json", "files-metrics", "MetricDefs"),
    ] {
        let plan = tree.buildall("plan build").arg(path).succeeds();
        let is_ninja = plan.stdout.contains("$ ninja ");
        plan.says(if is_ninja { under_ninja } else { under_make });
    }
}

#[test]
fn a_static_library_is_compiled_and_archived_through_ccache() {
    for source in trees::sources() {
        let tree = prepare(&source);
        let library = tree.file("be/build/latest/gutil/libgutil.a");
        for generator in ["", "-ninja"] {
            let flags = format!("-noclean -cmake_only -notests {generator}");
            tree.buildall(&flags).succeeds();
            tree.buildall("build gutil").succeeds().says("ccache: ");
            let members = tree.program("ar").arg("t").arg(&library).succeeds();
            members.says("walltime.cc.o");
            std::fs::remove_file(&library).unwrap();
            paths_lead_to_their_targets(&tree);
        }
        // Only buildall's prefix adds this flag, so ccache did run its commands through that.
        let compiles = std::fs::read_to_string(tree.path("compiles")).unwrap();
        let is_shared = |it: &str| it.contains("gutil.dir") && it.contains("-fdebug-prefix-map");
        assert!(compiles.lines().any(is_shared), "{compiles}");
    }
}
