//! `buildall test` finds its scripts, options and modules in each real checkout.

use std::path::Path;

use crate::support::{trees, write};

const REPORT: &str =
    "echo '<testsuite><testcase name=\"t\"/></testsuite>' > \"$IMPALA_FE_TEST_LOGS_DIR/$$.xml\"";

fn text(source: &Path, file: &str) -> String {
    std::fs::read_to_string(source.join(file)).unwrap()
}

#[test]
fn each_checkout_has_what_the_test_commands_rely_on() {
    for source in trees::sources() {
        for (file, words) in [
            (
                "tests/conftest.py",
                &[
                    "\"--shard_tests\"",
                    "1-indexed",
                    "\"--workload_exploration_strategy\"",
                ][..],
            ),
            (
                "bin/run-all-tests.sh",
                &["BE_TEST", "FE_TEST", "EE_TEST", "JDBC_TEST", "CLUSTER_TEST"],
            ),
            (
                "bin/run-all-tests.sh",
                &[
                    "RUN_TESTS_ARGS",
                    "RUN_CUSTOM_CLUSTER_TESTS_ARGS",
                    "-Dtest=JdbcTest",
                ],
            ),
            ("bin/run-backend-tests.sh", &["GTEST_OUTPUT", "MAKE_CMD"]),
            ("bin/set-classpath.sh", &["export CLASSPATH"]),
            (
                "be/CMakeLists.txt",
                &["add_custom_target(be-test", "bin/run-jvm-binary.sh"],
            ),
            ("be/src/service/CMakeLists.txt", &["add_library(fesupport"]),
            ("tests/run-tests.py", &["'results'"]),
            ("tests/run-custom-cluster-tests.sh", &["/results"]),
            (
                "testdata/bin/load-test-warehouse-snapshot.sh",
                &["githash.txt", "hdfs-staging-tmp"],
            ),
            (
                "testdata/bin/check-schema-diff.sh",
                &["testdata/datasets", "testdata/avro_schema_resolution"],
            ),
        ] {
            let text = text(&source, file);
            for word in words {
                assert!(
                    text.contains(word),
                    "{}/{file} lacks {word}",
                    source.display()
                );
            }
        }
    }
}

#[test]
fn single_tests_get_the_options_of_each_checkouts_full_run() {
    for source in trees::sources() {
        let tree = trees::copy(&source);
        // The real text, in a file that cannot be run.
        let script = text(&source, "bin/run-all-tests.sh");
        std::fs::remove_file(tree.file("bin/run-all-tests.sh")).unwrap();
        write(tree.file("bin/run-all-tests.sh"), &script);
        write(tree.file("fe/target/dependency/jamm-0.4.0.jar"), "");
        let run = |args: &str| {
            tree.buildall(&format!("test --no-build --services none {args}"))
                .succeeds();
            tree.take_calls().pop().unwrap()
        };

        tree.recorder("bin/impala-py.test", REPORT);
        let call = run("ee query_test/test_limit.py --strategy exhaustive");
        let workloads = "--workload_exploration_strategy=functional-query:exhaustive,targeted-stress:exhaustive";
        assert!(call.line.contains(workloads), "{}", call.line);
        assert_eq!(
            call.line.contains("tpcds-insert:exhaustive"),
            script.contains("tpcds-insert")
        );

        let show = "echo \"$JAVA_TOOL_OPTIONS\" > \"$IMPALA_HOME/options\"";
        tree.recorder("bin/mvn-quiet.sh", format!("{show}; {REPORT}"));
        assert_eq!(run("fe ParserTest#TestSelect").dir, "$IMPALA_HOME/fe");
        let options = text(&tree.root, "options");
        assert_eq!(
            options.contains("jamm-0.4.0.jar"),
            script.contains("JAMM_JAR"),
            "{options}"
        );
        assert_eq!(
            options.contains("java.base/java.lang=ALL-UNNAMED"),
            script.contains("JAMM_JAR"),
            "{options}"
        );
    }
}
