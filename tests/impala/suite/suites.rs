//! `buildall test`: what it builds and calls, and what it makes of the reports.

use crate::support::data::{checkout, read};
use crate::support::stub::Stub;
use crate::support::{write, write_script};

pub const PASSING: &str = "<testcase classname='c' name='fine' time='0.5'/>";

fn failing(class: &str, name: &str) -> String {
    format!(
        "<testcase classname='{class}' name='{name}' time='2'><failure message='{name} broke'/></testcase>"
    )
}

/// Shell code that writes a report of `cases` to `file`.
pub fn report(file: &str, cases: &str) -> String {
    format!(
        "mkdir -p \"$(dirname \"{file}\")\"; echo \"<testsuite>{cases}</testsuite>\" > \"{file}\"\n"
    )
}

/// Gives the real CTest a test, whose program is `body`.
fn add_backend_test(stub: &Stub, name: &str, body: &str) {
    write_script(
        stub.file(name),
        format!(
            "[[ $* != *--gtest_list_tests* ]] || {{ printf 'Rle.\\n  Overflow\\n'; exit; }}
            echo \"{name} $* $LEAKS\t$PWD\" >> \"$RECORDED_CALLS\"\n{body}"
        ),
    );
    let path = stub.file(name);
    let list = std::fs::read_to_string(stub.file("CTestTestfile.cmake")).unwrap_or_default();
    let test = format!(
        "add_test({name} {} -log_dir=x)\nset_tests_properties({name} PROPERTIES ENVIRONMENT LEAKS=1)\n",
        path.display()
    );
    write(stub.file("CTestTestfile.cmake"), list + &test);
}

fn last_call(stub: &Stub) -> String {
    stub.calls().pop().unwrap()
}

#[test]
fn the_pipeline_ends_with_this_runs_failures_and_failed_repeats_them() {
    let stub = checkout();
    write(stub.file("tests/query_test/test_limit.py"), "");
    write(
        stub.file("logs/fe_tests/TEST-old.xml"),
        format!("<testsuite>{}</testsuite>", failing("Old", "stale")),
    );
    let python = "tests.query_test.test_limit.TestLimit";
    let script = [
        report("logs/be_tests/rle-test_1.xml", &(failing("Rle", "Overflow") + PASSING)),
        report("logs/fe_tests/TEST-a.xml", &failing("org.ParserTest", "select[0]")),
        report("logs/fe_tests/TEST-b.xml", &failing("org.JdbcTest", "org.JdbcTest")),
        report("logs/ee_tests/results/a.xml", &(failing(python, "test_a[x.y]") + &failing(python, "test_a[z]"))),
        report("logs/custom_cluster_tests/results/a.xml", PASSING),
        "mkdir -p Testing/Temporary; printf '1:rle-test\\n2:crash-test\\n' > Testing/Temporary/LastTestsFailed.log; exit 1".into(),
    ];
    stub.recorder("bin/run-all-tests.sh", script.concat());
    stub.buildall("-noclean -testexhaustive")
        .exits(1)
        .says("Tests: 2 passed, 6 failed, 0 skipped")
        .says("Overflow broke")
        .says("repeat: buildall test be rle-test:Rle.Overflow --strategy exhaustive")
        .says("repeat: buildall test be crash-test ")
        .says("repeat: buildall test fe 'org.ParserTest#select[*]'")
        .says("repeat: buildall test jdbc org.JdbcTest ")
        .says("repeat: buildall test ee query_test/test_limit.py::TestLimit::test_a ")
        .says("Slowest:")
        .never_says("stale");
    assert_eq!(last_call(&stub), "bin/run-all-tests.sh -e exhaustive");

    // One suite's failures are mended; the others stay on the list.
    let mended =
        ["x.y", "z"].map(|it| format!("<testcase classname='{python}' name='test_a[{it}]'/>"));
    stub.recorder(
        "bin/impala-py.test",
        report("../logs/ee_tests/results/b.xml", &mended.concat()),
    );
    write(
        stub.file("bin/run-all-tests.sh"),
        "\"functional-query:${EXPLORATION_STRATEGY},\"`\n`\"stress:${EXPLORATION_STRATEGY}\"",
    );
    stub.buildall("test ee --failed")
        .succeeds()
        .says("have not run again: 4");
    assert_eq!(
        last_call(&stub),
        "bin/impala-py.test query_test/test_limit.py::TestLimit::test_a \
         --junitxml=$IMPALA_HOME/logs/ee_tests/results/TEST-impala-buildall.xml \
         --workload_exploration_strategy=functional-query:exhaustive,stress:exhaustive"
    );

    for name in ["rle-test", "crash-test"] {
        let case = "<testcase classname='Rle' name='Overflow'/>";
        add_backend_test(
            &stub,
            name,
            &report(&format!("${{GTEST_OUTPUT#xml:}}{name}.xml"), case),
        );
    }
    let java = "<testcase classname='org.ParserTest' name='select[0]'/><testcase classname='org.JdbcTest' name='a'/>";
    stub.recorder(
        "bin/mvn-quiet.sh",
        report("../logs/fe_tests/TEST-$$.xml", java),
    );
    stub.buildall("test --failed --no-build")
        .succeeds()
        .never_says("not run again");
    let expected = [
        "crash-test -log_dir=x 1",
        "rle-test -log_dir=x 1",
        "bin/mvn-quiet.sh -fae test -Dtest=org.ParserTest#select[*]",
        "bin/mvn-quiet.sh -fae test -Dtest=org.JdbcTest",
    ];
    assert_eq!(stub.calls(), expected);
    stub.buildall("test --failed").succeeds().says("no failure");
    assert_eq!(stub.calls(), [""; 0]);
}

#[test]
fn a_run_without_a_test_that_passed_is_a_failure() {
    let stub = checkout();
    stub.buildall("test --failed")
        .exits(2)
        .says("no tests have run");
    let verifier = "<testcase classname='verifiers.test_logs.TestLogs' name='a'/>";
    for (script, reason) in [
        (String::new(), "no test ran"),
        (
            report(
                "logs/be_tests/a.xml",
                "<testcase name='a'><skipped message='only in exhaustive'/></testcase>",
            ),
            "was skipped: only in exhaustive",
        ),
        (report("logs/verifiers/a.xml", verifier), "no test ran"),
        (
            report("logs/ee_tests/results/a.xml", verifier),
            "no test ran",
        ),
        (
            report("logs/be_tests/a.xml", PASSING) + "exit 3",
            "no test failed, but the run did",
        ),
        (
            report("logs/be_tests/a.xml", PASSING) + "echo '<a>' > logs/be_tests/b.xml",
            "cut short",
        ),
        (
            report("logs/be_tests/a.xml", &failing("c", "a")),
            "1 test failed",
        ),
    ] {
        write_script(stub.file("bin/run-all-tests.sh"), script);
        stub.buildall("test --no-build").exits(1).says(reason);
    }
    let stored = read(stub.file(".buildall/tests.json"));
    write_script(stub.file("bin/run-all-tests.sh"), "exit 1");
    stub.buildall("test --no-build").exits(1);
    assert_eq!(
        read(stub.file(".buildall/tests.json")),
        stored,
        "an empty run keeps the failures"
    );
}

#[test]
fn a_backend_test_builds_only_itself_and_a_crash_is_its_failure() {
    let stub = checkout();
    add_backend_test(
        &stub,
        "rle-test",
        "echo 'ERROR: AddressSanitizer: heap-use-after-free'; kill -ABRT $$",
    );
    let run = stub
        .buildall("test be be/src/util/rle-test.cc -- --gtest_repeat=2")
        .exits(1);
    run.says("heap-use-after-free")
        .says("repeat: buildall test be rle-test -- --gtest_repeat=2");
    assert!(stub.calls().contains(&"make -j8 java rle-test".into()));
    stub.buildall("test --failed").exits(1);
    let calls = stub.calls();
    assert_eq!(
        calls[calls.len() - 2..],
        [
            "make -j8 java rle-test",
            "rle-test -log_dir=x --gtest_repeat=2 1"
        ]
    );
    stub.buildall("test be rel-test")
        .exits(2)
        .says("no built test named rel-test");
}

#[test]
fn a_java_test_runs_in_its_module_with_the_suites_jvm_options() {
    let mut stub = checkout();
    let jdk = stub.path("jdk");
    write(jdk.join("lib/modules"), "");
    stub.set("JAVA_HOME", jdk);
    write(
        stub.file("java/calcite/src/test/java/org/RuleTest.java"),
        "",
    );
    write(stub.file("fe/target/dependency/jamm-0.4.jar"), "");
    write(
        stub.file("bin/run-all-tests.sh"),
        "-javaagent:$JAR\nOPTS+=\" --add-opens=java.base/java.io=ALL-UNNAMED\"",
    );
    let show = "echo \"$JAVA_TOOL_OPTIONS\" > \"$IMPALA_HOME/options\"\n";
    stub.recorder(
        "bin/mvn-quiet.sh",
        show.to_owned() + &report("$IMPALA_FE_TEST_LOGS_DIR/a.xml", PASSING),
    );

    stub.buildall("test fe RuleTest#a --no-build -- -o")
        .succeeds();
    let call = stub.take_calls().pop().unwrap();
    assert_eq!(
        call.line,
        "bin/mvn-quiet.sh -fae test -Dtest=RuleTest#a+a[*] -o"
    );
    assert_eq!(call.dir, "$IMPALA_HOME/java/calcite");
    assert!(
        read(stub.file("options"))
            .ends_with("jamm-0.4.jar --add-opens=java.base/java.io=ALL-UNNAMED\n")
    );
    stub.buildall("test jdbc testSelect --no-build").succeeds();
    assert_eq!(
        last_call(&stub),
        "bin/mvn-quiet.sh -fae test -Dtest=JdbcTest#testSelect+testSelect[*]"
    );
}

#[test]
fn a_java_name_runs_in_every_module_that_has_it() {
    let stub = checkout();
    for (module, package, method) in [("fe", "org", "joins"), ("java/calcite", "calcite", "rules")]
    {
        write(
            stub.file(format!("{module}/src/test/java/{package}/PlannerTest.java")),
            format!("package {package};\nclass PlannerTest {{ @Test void {method}() {{}} }}"),
        );
    }
    // These modules leave their reports where Surefire does by default.
    let report = report("target/surefire-reports/a.xml", PASSING);
    stub.recorder("bin/mvn-quiet.sh", report);
    let (fe, calcite) = ("$IMPALA_HOME/fe", "$IMPALA_HOME/java/calcite");
    for (name, expected) in [
        ("PlannerTest", &[fe, calcite][..]),
        ("Plan*", &[fe, calcite]),
        ("PlannerTest#rules", &[calcite]),
        ("PlannerTest#ru*", &[calcite]),
        (
            "java/calcite/src/test/java/calcite/PlannerTest.java",
            &[calcite],
        ),
    ] {
        stub.buildall("test --no-build fe").arg(name).succeeds();
        let dirs: Vec<String> = stub.take_calls().into_iter().map(|it| it.dir).collect();
        assert_eq!(dirs, expected, "{name}");
    }
}

#[test]
fn a_python_test_gets_its_arguments_as_text() {
    let stub = checkout();
    write(stub.file("tests/custom_cluster/test_flags.py"), "");
    write(stub.file("bin/set-classpath.sh"), "export CLASSPATH=jars");
    let show = "printf '<%s>' \"$CLASSPATH\" \"$1\" \"${@:3}\" > \"$IMPALA_HOME/seen\"\n";
    write_script(
        stub.file("bin/impala-py.test"),
        show.to_owned() + &report("${2#*=}", PASSING),
    );
    let run = stub
        .buildall("test custom tests/custom_cluster/test_flags.py::A --no-build --shard 1/2 -- -k");
    run.arg("a or $(b)").succeeds();
    let seen = "<jars><custom_cluster/test_flags.py::A><--shard_tests=1/2><-k><a or $(b)>";
    assert_eq!(read(stub.file("seen")), seen);

    stub.buildall("test ee query_test/test_typo.py")
        .exits(2)
        .says("there is no");
    stub.buildall("test ee --services hfds")
        .exits(2)
        .says("no service");
    assert_eq!(stub.calls(), [""; 0]);
}

#[test]
fn shards_split_the_python_suites_and_the_first_runs_the_rest() {
    let stub = checkout();
    let show = "echo ${BE_TEST-unset} ${EE_TEST-unset} ${CLUSTER_TEST-unset} $EE_TEST_SHARDS \
        $RUN_TESTS_ARGS, $RUN_CUSTOM_CLUSTER_TESTS_ARGS > seen";
    stub.recorder("bin/run-all-tests.sh", show);
    let seen = |args: &str| {
        stub.buildall(args)
            .arg("--no-build")
            .env("RUN_TESTS_ARGS", "-v")
            .env("EE_TEST_SHARDS", "6")
            .succeeds();
        read(stub.file("seen"))
    };
    assert_eq!(
        seen("test --shard 1/3"),
        "unset unset unset 1 -v --shard_tests=1/3, --shard_tests=1/3\n"
    );
    assert_eq!(
        seen("test --shard 3/3"),
        "false unset unset 1 -v --shard_tests=3/3, --shard_tests=3/3\n"
    );
    assert_eq!(
        seen("test ee --shard 2/3"),
        "false true false 1 -v --shard_tests=2/3, --shard_tests=2/3\n"
    );
    assert_eq!(seen("test custom"), "false false true 6 -v,\n");
    for bad in ["0/3", "4/3", "1/0", "2", "a/b"] {
        stub.buildall("test --shard")
            .arg(bad)
            .exits(2)
            .says("I from 1 to N");
    }
    stub.buildall("test be --shard 1/2")
        .exits(2)
        .says("cannot be sharded");
}
