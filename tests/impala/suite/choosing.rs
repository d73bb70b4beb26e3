//! Which tests a path or a change stands for, and what they need built.

use serde_json::json;

use super::lab::Lab;
use crate::support::data::checkout;
use crate::support::sample::Sample;
use crate::support::stub::Stub;
use crate::support::write;

fn with_sources() -> Stub {
    let stub = checkout();
    let python = "class TestLimit(Base):\n  def test_top(self):\n    self.run('QueryTest/top-n')\n\
        \n  def test_kinds(self):\n    self.run('QueryTest/kind-' + kind)\n";
    let java = "package org.planner;\npublic class PlannerTest {\n  @Test\n  public void testJoins() {\n    \
        runPlannerTestFile(\"joins\");\n  }\n}\n";
    for (file, text) in [
        (
            "be/src/exec/parquet/CMakeLists.txt",
            "ADD_UNIFIED_BE_LSAN_TEST(\n  plain-test P.*)\n\
            # ADD_BE_TEST(old-test)\nADD_TEST(NAME flag-test COMMAND x)\nadd_executable(parquet-reader r.cc)",
        ),
        (
            "be/src/exec/parquet/plain-test.cc",
            "#include \"exec/parquet/plain.h\"",
        ),
        ("be/src/exec/parquet/plain.h", ""),
        ("fe/src/test/java/org/planner/PlannerTest.java", java),
        (
            "fe/src/test/java/org/planner/BaseTest.java",
            "abstract class BaseTest { @Test }",
        ),
        ("fe/src/test/java/org/JdbcTest.java", "package org;\n@Test"),
        ("tests/query_test/test_limit.py", python),
        (
            "tests/authorization/test_grants.py",
            "'util/parquet-reader'",
        ),
        ("tests/common/test_vector.py", ""),
        (
            "testdata/workloads/functional-query/queries/QueryTest/top-n.test",
            "",
        ),
        (
            "testdata/workloads/functional-query/queries/QueryTest/kind-a.test",
            "",
        ),
        (
            "testdata/workloads/functional-query/queries/QueryTest/unused.test",
            "",
        ),
        (
            "testdata/workloads/functional-planner/queries/PlannerTest/joins.test",
            "",
        ),
    ] {
        write(stub.file(file), text);
    }
    stub.commit();
    stub
}

#[test]
fn list_needs_only_the_sources_and_changes_nothing() {
    let stub = with_sources();
    write(stub.file("bin/impala-config.sh"), "exit 1");
    let list = |args: &str| {
        stub.buildall(&format!("test --list {args}"))
            .succeeds()
            .stdout
    };
    assert_eq!(
        list(""),
        "be     plain-test\nbe     flag-test\nfe     org.planner.PlannerTest\n\
         ee     query_test/test_limit.py\njdbc   org.JdbcTest\ncustom authorization/test_grants.py\n"
    );
    let queries = "testdata/workloads/functional-query/queries/QueryTest";
    for (args, expected) in [
        (
            "be/src/exec/parquet/plain-test.cc".into(),
            "be     plain-test",
        ),
        (
            "./tests/authorization/".into(),
            "custom authorization/test_grants.py",
        ),
        (
            "query_test/test_limit.py::A".into(),
            "ee     query_test/test_limit.py::A",
        ),
        ("jdbc testSelect".into(), "jdbc   JdbcTest#testSelect"),
        (
            format!("{queries}/top-n.test"),
            "ee     query_test/test_limit.py::TestLimit::test_top",
        ),
        (
            format!("{queries}/kind-a.test"),
            "ee     query_test/test_limit.py::TestLimit::test_kinds",
        ),
        (
            "testdata/workloads/functional-planner/queries/PlannerTest/joins.test".into(),
            "fe     org.planner.PlannerTest#testJoins",
        ),
    ] {
        assert_eq!(list(&args).trim_end(), expected);
    }
    let from_below = stub.buildall("test --list --json plain-test.cc");
    assert_eq!(
        from_below
            .dir(stub.file("be/src/exec/parquet"))
            .succeeds()
            .json(),
        json!([{"suite": "be", "name": "plain-test", "file": "be/src/exec/parquet/plain-test.cc", "services": "none"}])
    );
    for (args, message) in [
        ("jbdc", "did you mean the suite jdbc?"),
        ("be plian-test", "did you mean `plain-test`?"),
        ("be/src/exec/parquet/plain.h", "--changed"),
        ("..", "outside the checkout"),
        (&format!("{queries}/unused.test"), "no test names"),
    ] {
        stub.buildall(&format!("test --list {args}"))
            .exits(2)
            .says(message);
    }
    assert!(!stub.file(".buildall").exists());
}

#[test]
fn changed_runs_the_best_few_and_says_what_it_left_out() {
    let lab = Lab::new().with_backend();
    write(lab.file("be/src/util/deep/rle.cc"), "");
    write(lab.file(".gitignore"), "logs/\nTesting/\n");
    lab.commit();
    lab.test("--changed").exits(1).says("nothing differs");
    write(lab.file("be/src/util/deep/rle.cc"), "int edited;");
    let list = lab
        .buildall("test --changed --list --json")
        .succeeds()
        .json();
    assert_eq!(
        (&list[0]["name"], &list[0]["selected"]),
        (&json!("rle-test"), &json!(true))
    );
    assert!(list[0]["reason"].is_string());
    lab.commit();
    lab.test("--changed HEAD~1")
        .succeeds()
        .says("first check")
        .says("6 passed");
    lab.test("--changed no-such-rev").exits(2);
}

#[test]
fn a_helper_program_is_built_for_the_tests_that_run_it() {
    let stub = with_sources();
    for (args, expected) in [
        ("ee", true),
        ("tests/authorization", true),
        ("tests/query_test/test_limit.py", false),
    ] {
        let plan = stub.buildall(&format!("plan test {args}")).succeeds();
        assert_eq!(plan.stdout.contains(" parquet-reader"), expected, "{args}");
        plan.never_says("kudu-array-inserter");
    }
}

#[test]
fn a_downloaded_jar_is_no_built_frontend() {
    let stub = with_sources();
    let builds_java = || {
        let plan = stub.buildall("plan test be plain-test").succeeds().stdout;
        plan.contains(" java")
    };
    write(stub.file("fe/target/dependency/postgresql.jar"), "");
    assert!(builds_java());
    write(
        stub.file("bin/set-classpath.sh"),
        "LIST=\"$IMPALA_HOME/java/p/target/p-classpath.txt\"",
    );
    write(stub.file("fe/target/frontend.jar"), "");
    assert!(builds_java());
    write(stub.file("java/p/target/p-classpath.txt"), "a.jar");
    assert!(!builds_java());
    write(stub.file("be/src/exec/parquet/plain.h"), "#include <jni.h>");
    assert!(builds_java(), "it calls Java");
}

#[test]
#[ignore = "builds the sample's tests"]
fn each_kind_of_backend_test_runs_the_code_that_is_in_the_tree() {
    let sample = Sample::build_only();
    write(sample.file("fe/target/frontend.jar"), "");
    let test = |name: &str| sample.buildall(&format!("test be {name} --services none"));
    // The tree has never been configured, and no target has this name.
    test("shuffled-thrift-test").succeeds().says("2 passed");
    test("parquet-magic-test").succeeds().says("1 passed");
    let header = sample.file("be/src/exec/parquet/parquet-magic.h");
    write(
        &header,
        crate::support::data::read(&header).replace("\"PAR1\"", "\"PAR2\""),
    );
    test("parquet-magic-test")
        .exits(1)
        .says("FAILED be ParquetMagicTest.NeedsBothEnds");

    let program = sample.file("be/build/latest/service/unifiedbetests");
    std::fs::remove_file(&program).unwrap();
    sample.buildall("build parquet-magic-test").succeeds();
    assert!(program.exists());
}
