//! The cause and the exit status that a failed command's output leads to.

use crate::support::stub::Stub;
use crate::support::{Outcome, write};

const MAKE_GIVES_UP: &str = "make[2]: *** [be/CMakeFiles/x.dir/build.make:70: be/x] Error 1";

fn failing(program: &str, lines: &[&str], status: i32) -> Outcome {
    let stub = Stub::new();
    write(stub.path("output"), lines.join("\n") + "\n");
    stub.recorder(program, "cat ../output; exit 2");
    stub.buildall("-testdata").exits(status)
}

/// The first line of evidence.
fn cause(outcome: &Outcome) -> &str {
    let first = outcome
        .stderr
        .lines()
        .find_map(|it| it.strip_prefix("  | "));
    first.unwrap_or_else(|| panic!("no evidence in:\n{}", outcome.all()))
}

fn others_go_on() -> String {
    "[ 61%] Building CXX object be/other.cc.o\n".repeat(150)
}

#[test]
fn mavens_lines_are_understood_with_the_time_before_them() {
    let goal = "10:02:41 [ERROR] Failed to execute goal on project impala-frontend: Could not \
                resolve dependencies for project org.apache.impala:impala-frontend:jar:4.5.0:";
    let missing = format!("{goal} Could not find artifact org.x:y:jar:1.0 in central");
    let down = format!("{goal} Could not transfer artifact org.x:y:pom:1.0: Connection refused");
    let cached = format!("{goal} org.x:y:pom:1.0 failed to transfer from http://127.0.0.1/ before");
    for (line, status) in [
        ("10:02:41 [ERROR] /x/A.java:[3,9] cannot find symbol", 1),
        (&missing, 1),
        (&down, 3),
        (&cached, 3),
    ] {
        let advice = "10:02:41 [ERROR] Re-run Maven using the -X switch\n".repeat(12);
        let lines = [
            "10:02:41 [INFO] BUILD FAILURE",
            line,
            &advice,
            MAKE_GIVES_UP,
        ];
        let outcome = failing("make", &lines, status);
        assert_eq!(cause(outcome.never_says("Re-run Maven")), line);
    }
}

#[test]
fn a_parallel_make_shows_the_cause_of_the_target_that_failed() {
    for line in [
        "/t/protoc: error while loading shared libraries: libz.so.1: cannot open shared object file",
        "/t/thrift: /lib/libstdc++.so.6: version `GLIBCXX_3.4.29' not found (required by /t/thrift)",
        "/usr/bin/ld: cannot find -lsasl2: No such file or directory",
        "/usr/bin/ld: b.cc:(.text+0x0): multiple definition of `f()'; a.cc:(.text+0x0): first here",
        "[ERROR:/x/Types.thrift:31] (last token was ';')",
        "    g++: fatal error: pip indents what the compiler says",
        "/x/a.cc:7:3: error: 'y' was not declared in this scope",
    ] {
        let lines = [
            "/x/gen.sh: line 3: lsb_release: command not found",
            "probe.c:1:1: error: a test that a Python package's set-up expects to fail",
            &others_go_on(),
            line,
            "[ 62%] Built target other",
            MAKE_GIVES_UP,
            &others_go_on(),
            "ValueError: from a target that failed later",
            "make: *** [Makefile:156: all] Error 2",
        ];
        assert_eq!(cause(&failing("make", &lines, 1)), line);
    }
}

#[test]
fn without_a_known_cause_the_failed_targets_last_words_are_shown() {
    let lines = ["the generator is unhappy", MAKE_GIVES_UP, &others_go_on()];
    assert_eq!(cause(&failing("make", &lines, 1)), lines[0]);
}

#[test]
fn a_code_generators_own_words_are_shown_and_no_other_targets_progress() {
    let summary = "  0 productions never reduced.\n".repeat(9);
    // As Thrift 0.17, CUP 0.11a, protoc 3.21 and flatc 2.0 print them.
    for line in [
        "Type \"strin\" not defined",
        "Error: Syntax error @ Symbol: COLON (unknown:718/5 - unknown:718/6)",
        "Error : java_cup.runtime.Symbol \"nosuch\" has not been declared",
        "Warning : *** Shift/Reduce conflict found in state #5",
        "a.proto:3:22: \"strin\" is not defined.",
        "  /x/a.fbs:1: 14: error: illegal type syntax",
    ] {
        let built =
            "[  3%] Built target fb-deps\nConsolidate compiler generated dependencies of target a";
        let outcome = failing("make", &[built, line, built, &summary, MAKE_GIVES_UP], 1);
        let outcome = outcome.never_says("Built target").never_says("Consolidate");
        assert_eq!(cause(outcome), line);
    }
}

#[test]
fn makes_complaint_counts_after_output_that_ends_without_a_newline() {
    let line = format!("[FAILURE:/x/A.thrift:2] Enum E.A is already defined!{MAKE_GIVES_UP}");
    let lines = [&line, "/x/a.cc:7:3: error: from a target that failed later"];
    assert_eq!(cause(&failing("make", &lines, 1)), line);
}

#[test]
fn a_damaged_jar_or_grammar_is_shown_and_not_what_maven_makes_of_it() {
    let goal = "10:02:41 [ERROR] Failed to execute goal a:b:1:c on project impala-frontend";
    let jar = "10:02:41 [ERROR] error reading /m2/b-1.jar; zip END header not found";
    let packages = "10:02:41 [ERROR] /x/p1/A.java:[1,1] cannot access p1\n".repeat(300);
    let lines = [jar, &packages, goal, jar, &packages, MAKE_GIVES_UP];
    let outcome = failing("make", &lines, 1);
    outcome.says("/m2/b-1.jar is damaged").says("delete it");
    assert_eq!(cause(outcome.never_says("cannot access")), jar);

    // Up to Impala 4.5, Maven runs CUP.
    let grammar = "Error : java_cup.runtime.Symbol \"nosuch\" has not been declared";
    let outcome = failing("make", &[grammar, goal, MAKE_GIVES_UP], 1);
    assert_eq!(cause(&outcome), grammar);
}

#[test]
fn ninja_shows_the_output_under_failed_and_not_another_targets() {
    let lines = [
        "[1/9] Generating",
        "probe.c:1:1: error: harmless",
        "FAILED: be/x",
        "the generator is unhappy",
        "[3/9] Building",
        "ValueError: harmless too",
        "ninja: build stopped: subcommand failed.",
    ];
    let outcome = failing("make", &lines, 1);
    outcome.says("  | FAILED: be/x\n  | the generator is unhappy\n  log:");
}

#[test]
fn a_long_command_still_shows_the_file_that_it_failed_on() {
    let command = format!("thrift {} Types.thrift", "-I /a/long/路径 ".repeat(40));
    let lines = ["FAILED: Types.h", &command, "the generator is unhappy"];
    failing("make", &lines, 1).says(" Types.thrift\n  | the generator");
}

#[test]
fn a_download_that_pip_loses_is_the_networks_failure() {
    let address = "  Downloading http://127.0.0.1:1/packages/thrift-0.16.0.tar.gz (59 kB)";
    let traceback = "  File \"pip/_vendor/urllib3/response.py\", line 443, in read\n".repeat(20);
    for last in [
        "pip._vendor.urllib3.exceptions.ReadTimeoutError: HTTPConnectionPool(host='127.0.0.1', port=1): Read timed out.",
        "pip._vendor.urllib3.exceptions.ProtocolError: ('Connection broken: IncompleteRead(1 bytes read)')",
        "ERROR: Could not install requirement thrift because of HTTP error 502 Server Error",
        "ERROR: Could not install packages due to an OSError: Max retries exceeded with url: /thrift",
    ] {
        let lines = [
            address,
            "ERROR: Exception:",
            "TimeoutError: The read operation timed out",
            &traceback,
            last,
            "Exception: Command returned non-zero status",
            MAKE_GIVES_UP,
        ];
        failing("make", &lines, 3).says(format!("  | {address}\n  | {last}"));
    }
}

#[test]
fn a_package_that_pip_cannot_compile_is_shown_with_the_compilers_error() {
    let cause = "  src/gss.h:17:10: fatal error: gssapi/gssapi.h: No such file or directory";
    let lines = [
        cause,
        "  error: subprocess-exited-with-error",
        "  ╰─> See above for output.",
        &"  adding 'another/package.py'\n".repeat(500),
        "ERROR: Could not build wheels for kerberos",
        MAKE_GIVES_UP,
    ];
    failing("make", &lines, 1).says(format!("  | {cause}"));
}

#[test]
fn the_watchdogs_end_is_a_timeout_with_its_limit_and_its_stacks() {
    for (script, limit) in [
        ("testdata/bin/create-load-data.sh", "CREATE_LOAD_DATA"),
        ("bin/run-all-tests.sh", "RUN_ALL_TESTS"),
    ] {
        let name = script.rsplit('/').next().unwrap();
        let timed_out = format!("**** {name} TIMED OUT! ****");
        let lines = ["ERROR: some query failed", &timed_out, &others_go_on()];
        failing(script, &lines, 1)
            .says(format!("{name} timed out"))
            .says(format!("TIMEOUT_FOR_{limit}_MINS"))
            .says("logs/timeout_stacktrace");
    }
}

#[test]
fn a_child_that_writes_to_dev_stdout_loses_no_output() {
    let stub = Stub::new();
    stub.recorder(
        "make",
        "echo 'a.cc:1:1: error: the cause'; echo out >/dev/stdout; echo err >/dev/stderr; exit 1",
    );
    let outcome = stub.buildall("-notests").exits(1);
    outcome.says("  | a.cc:1:1: error: the cause\n  | out\n  | err\n");

    let config = "echo 'no JDK here' >&2; echo 'giving up' >/dev/stderr; exit 1";
    write(stub.file("bin/impala-config.sh"), config);
    stub.buildall("env").exits(2).says("no JDK here");
}
