//! What the causes of a failed command look like in Impala's build, and what helps.

use std::sync::LazyLock;

use crate::base::error::Kind;
use crate::engine::task::{Cause, Causes, Weight};

pub static CAUSES: LazyLock<Causes> = LazyLock::new(|| Causes::new(KNOWN, FILLER));

/// Maven's summary and its advice, the last words of Impala's wrappers, and what CMake's makefiles
/// say of other targets. mvn-quiet.sh always reports 0 as Maven's exit code.
const FILLER: &str = r"^([\d:]+ )?\[(INFO\]|ERROR\] *($|(-> )?\[Help|To see the full|Re-run Maven|For more information|After correcting|mvn <args>))|^Generated: \S+\.xml$|^mvn .* exited with code 0$|^(Built|(Scanning|Consolidate compiler generated) dependencies of) target \S+$";

const NO_NETWORK: &str = "a download failed; `buildall mirror test` shows which mirrors answer";

const fn fatal(pattern: &'static str) -> Cause {
    Cause {
        pattern,
        weight: Weight::Fatal,
        kind: Kind::Failed,
        message: None,
        hint: None,
        context: None,
        continues: true,
    }
}

const fn overriding(pattern: &'static str, hint: &'static str) -> Cause {
    Cause {
        weight: Weight::Overriding,
        hint: Some(hint),
        ..fatal(pattern)
    }
}

const fn network(pattern: &'static str, hint: &'static str) -> Cause {
    Cause {
        kind: Kind::Network,
        hint: Some(hint),
        ..fatal(pattern)
    }
}

/// `make: *** Error 2` and `BUILD FAILURE` are not here: they only repeat that there was a cause.
/// Maven's lines may start with the time, which bin/mvn-quiet.sh asks for.
const KNOWN: &[Cause] = &[
    Cause {
        message: Some("$1 timed out, and Impala's watchdog ended it"),
        ..overriding(
            r"^\*+ (\S*run-all-tests\S*) TIMED OUT",
            "TIMEOUT_FOR_RUN_ALL_TESTS_MINS sets the limit; the daemons' stacks are in \
             $IMPALA_TIMEOUT_LOGS_DIR (logs/timeout_stacktrace)",
        )
    },
    Cause {
        message: Some("$1 timed out, and Impala's watchdog ended it"),
        ..overriding(
            r"^\*+ (\S+) TIMED OUT",
            "TIMEOUT_FOR_CREATE_LOAD_DATA_MINS sets the limit of the data load; the daemons' stacks \
             are in $IMPALA_TIMEOUT_LOGS_DIR (logs/timeout_stacktrace)",
        )
    },
    overriding(
        r"terminated with signal 9|(Killed|已杀死|Getötet) ?(signal terminated program|信号终止|\(program)|signal 9 \[|以信号 9|unable to execute command: Killed|virtual memory exhausted|cc1plus: out of memory|Cannot allocate memory",
        "probably out of memory: lower IMPALA_BUILD_THREADS (with -ninja on recent checkouts, \
         IMPALA_LINK_THREADS), link with -so, or set IMPALA_MINIMAL_DEBUG_INFO=true",
    ),
    overriding(
        r"No space left on device|设备上没有空间",
        "the disk is full; `buildall cache prune` frees space in the download cache",
    ),
    network(
        r"^([\d:]+ )?\[(ERROR|FATAL)\].*(Could not transfer (artifact|metadata)|failed to transfer from)|^wget: unable to resolve",
        NO_NETWORK,
    ),
    network(
        r"^([\d:]+ )?\[(ERROR|FATAL)\].*in offline mode",
        "Maven lacks an artifact; run `buildall deps maven` once with a network or a mirror",
    ),
    Cause {
        hint: Some(
            "no repository has that artifact: check its version in the pom, and whether the Maven \
             mirror stands for more repositories than it holds",
        ),
        ..fatal(
            r"^([\d:]+ )?\[(ERROR|FATAL)\].*(Could not find artifact|was not found in|Failure to find)",
        )
    },
    // javac goes on to say of each package that it cannot access it.
    Cause {
        weight: Weight::Root,
        message: Some("$jar is damaged, or is not a jar"),
        hint: Some(
            "delete it and build again; if it is a web page, a mirror or a proxy sent that in its \
             place, and `buildall mirror test` tries the mirrors",
        ),
        continues: false,
        ..fatal(r"^([\d:]+ )?\[ERROR\] +(error: )?error reading (?<jar>\S+\.jar); ")
    },
    // CUP, which Maven runs up to Impala 4.5. The grammar may have no conflict.
    Cause {
        weight: Weight::Root,
        ..fatal(
            r"^(Error|Fatal): .* @ Symbol: |^Error : (java_cup|Syntax Error|\*\*\* )|^Warning : \*\*\* \S+ conflict found",
        )
    },
    fatal(
        r"^([\d:]+ )?\[ERROR\] +(Failed to execute goal|\S+\.(java|xml):|Non-resolvable|Some problems)",
    ),
    // pip gives up. Its traceback may not name the address, but the line before it does.
    Cause {
        context: Some(r"^\s*(Downloading|Looking in indexes:) "),
        ..network(
            r"^\s*(pip\._vendor\.|urllib3\.|requests\.)[\w.]*(Timeout|Protocol|Connection|MaxRetry|Retry|Proxy|SSL)Error: |^\s*ERROR: .*(HTTP error 5\d\d|Max retries exceeded|Connection broken|Read timed out)",
            NO_NETWORK,
        )
    },
    // After its last retry pip may yet find the package on another index.
    Cause {
        kind: Kind::Network,
        hint: Some(NO_NETWORK),
        ..fatal(r"Retry\(total=0.*connection broken")
    },
    fatal(r"error while loading shared libraries|: version \S+ not found"),
    fatal(
        r"undefined reference to|: undefined symbol|multiple definition of|duplicate symbol|cannot find -l|terminated with signal|^(\S*/)?(collect2|mold|ld(\.\w+)?): (fatal )?(error|fatal)|linker command failed",
    ),
    // GCC and Clang, also as GCC's translations word it. pip indents their lines.
    fatal(
        r"^\s*[^\s(]+: (fatal error|error|错误|致命错误|錯誤|Fehler|erreur|エラー|ошибка) ?[:：]|internal compiler error",
    ),
    // Thrift's compiler.
    Cause {
        context: Some(r"^\[WARNING:\S+\] Could not find include file"),
        ..fatal(r#"^\[(ERROR|FAILURE):\S+\]|^Type "\S+" not defined"#)
    },
    // protoc and flatc. protoc marks only its warnings.
    fatal(r"^\S+\.proto:\d+:\d+: [^w]|^\s*\S+\.fbs:\d+: ?\d+: error: "),
    fatal(r"^CMake Error|^ninja: error: |No rule to make target"),
    fatal(r"ERROR: \w+Sanitizer|: runtime error: "),
    Cause {
        weight: Weight::Possible,
        ..fatal(r"^ERROR: |^\w+(\.\w+)*(Error|Exception): |: command not found$")
    },
];
