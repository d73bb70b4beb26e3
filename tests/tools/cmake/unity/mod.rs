//! `-unity` builds what builds without it, and the same program.

mod planted;

use planted::{DIR, HIDDEN_CLASH, Planted, TRAPS};

use crate::support::{git, write};

const NEEDS_WIDE: &str = "int Value() { return WIDE; }";
const HAS_WIDE: &str = "#include \"planted/wide.h\"\nint Value() { return WIDE; }";

fn batched(sources: usize, flags: &str) -> Planted {
    let tree = Planted::new(sources);
    tree.commit();
    tree.configure(&format!("-unity {flags}"));
    tree
}

/// Each round plants traps in both trees and commits them, or makes an edit.
fn gives_the_plain_verdict(seed: u64, flags: &str, rounds: usize) {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut trees = [Planted::new(12), batched(12, flags)];
    trees[0].configure(flags);
    let mut traps: Vec<[&str; 2]> = Vec::new();
    let mut verdicts = Vec::new();
    for round in 0..rounds {
        let mut texts = Vec::new();
        let mut names: Vec<usize> = (0..12).collect();
        random.shuffle(&mut names);
        if round % 2 == 0 {
            for (number, pair) in names.chunks_mut(2).enumerate() {
                if traps.is_empty() {
                    traps = TRAPS.to_vec();
                    random.shuffle(&mut traps);
                }
                pair.sort_unstable();
                let trap = traps
                    .pop()
                    .unwrap()
                    .map(|it| it.replace('@', &number.to_string()));
                texts.extend(pair.iter().copied().zip(trap));
            }
        } else {
            let edits = [
                NEEDS_WIDE,
                "int Value() { return 9; }",
                "int Value() { return }",
                "int Lost();\nint Value() { return Lost(); }",
            ];
            texts.push((
                names[0],
                edits[(round / 2 + seed as usize) % edits.len()].to_owned(),
            ));
        }
        let [plain, unity] = trees.each_mut().map(|tree| {
            for (number, text) in &texts {
                tree.plant(&format!("s{number:02}"), text);
            }
            if round % 2 == 0 {
                tree.commit();
            }
            tree.verdict()
        });
        assert_eq!(unity, plain, "round {round} of seed {seed}: {texts:#?}");
        assert!(
            trees[1].batches().concat().len() > 4,
            "{:?}",
            trees[1].batches()
        );
        verdicts.push(plain.is_some());
    }
    assert!(verdicts.contains(&true) && verdicts.contains(&false));
}

#[test]
fn planted_traps_and_edits_give_the_plain_verdict() {
    gives_the_plain_verdict(0, "", 2);
}

#[test]
#[ignore = "slow"]
fn planted_traps_and_edits_give_the_plain_verdict_in_other_builds() {
    gives_the_plain_verdict(1, "-ninja -release", 8);
    gives_the_plain_verdict(2, "-so -asan", 4);
}

#[test]
fn each_trap_is_kept_out_of_its_neighbours_batch() {
    let mut tree = Planted::new(0);
    for (number, trap) in TRAPS.iter().enumerate() {
        for (text, side) in trap.iter().zip(["a", "b"]) {
            tree.plant(
                &format!("t{number:02}{side}"),
                &text.replace('@', &number.to_string()),
            );
        }
    }
    tree.commit();
    tree.configure("");
    let plain = tree.verdict().unwrap();
    tree.configure("-unity");
    // Reading the sources finds all traps but the hidden one.
    let hidden = format!("compiled alone: t{:02}", TRAPS.len() - 1);
    let output = tree.buildall("build planted").succeeds().all();
    assert_eq!(
        output.matches("compiled alone").count(),
        output.matches(&hidden).count(),
        "{output}"
    );
    assert_eq!(tree.verdict().unwrap(), plain);
    assert!(tree.batches().concat().len() > TRAPS.len());
    let first = tree.batches();
    tree.buildall("build planted --force").succeeds();
    assert_eq!(tree.batches(), first);
    assert!(tree.is_batched("one") && !tree.is_batched("unused") && !tree.is_batched("own-flags"));
    assert_eq!(git(&tree.root, &["status", "--short"]), "");
}

#[test]
fn a_clash_is_found_once_and_a_real_error_is_the_sources_own() {
    let mut tree = batched(5, "");
    for (name, text) in ["s01", "s02"].iter().zip(HIDDEN_CLASH) {
        tree.plant(name, &text.replace('@', ""));
    }
    tree.commit();
    let build = || tree.buildall("build planted");
    build().succeeds().says("these are compiled alone: s02.cc");
    assert_eq!(
        tree.batches(),
        [vec!["one", "two"], vec!["s00", "s01"], vec!["s03", "s04"]]
    );
    let reports = std::fs::read_dir(tree.file("logs/extra_junit_xml_logs"));
    assert_eq!(reports.map_or(0, Iterator::count), 0);

    std::fs::remove_dir_all(tree.file(".buildall")).unwrap();
    build().succeeds().never_says("compiled alone");
    assert!(tree.is_batched("s01") && !tree.is_batched("s02"));

    tree.plant("s03", "int Value() { return missing; }");
    tree.commit();
    let failed = tree.buildall("build planted").exits(1);
    failed
        .says("s03.cc:1:")
        .says("missing")
        .never_says(".batch.cc");
    assert!(tree.is_batched("s03"));
}

/// cmake runs again after the failed batch, and touches each header that it configures.
#[test]
fn a_clash_does_not_make_the_next_build_compile() {
    let mut tree = batched(4, "");
    for (name, text) in ["s01", "s02"].iter().zip(HIDDEN_CLASH) {
        tree.plant(name, &text.replace('@', ""));
    }
    tree.plant(
        "s03",
        "#include \"planted/config.h\"\nint Value() { return WIDE; }",
    );
    let lists = std::fs::read_to_string(tree.file(DIR).join("CMakeLists.txt")).unwrap();
    tree.write(
        "CMakeLists.txt",
        &(lists + "configure_file(wide.h config.h)\n"),
    );
    tree.commit();
    tree.buildall("build planted")
        .succeeds()
        .says("compiled alone");
    tree.buildall("build planted").succeeds();
    assert!(tree.compiled().is_empty(), "{:?}", tree.compiled());
}

#[test]
fn a_source_that_clashes_with_many_fails_one_batch() {
    let mut tree = batched(5, "");
    // The compiler reads the header once, so it blames only the first source that includes it.
    let header = "#pragma once\n#include \"planted/pick.h\"\nCOUNTER(hits)\n";
    tree.write("hits.h", header);
    tree.plant("s00", &HIDDEN_CLASH[0].replace('@', ""));
    for name in ["s01", "s02", "s03", "s04"] {
        let text = "#include \"planted/hits.h\"\nint Value() { return 1; }";
        tree.plant(name, text);
    }
    tree.commit();
    let output = tree.buildall("build planted").succeeds().all();
    assert_eq!(output.matches("compiled alone").count(), 1, "{output}");
    assert!(tree.is_batched("s04"));
}

#[test]
fn a_source_that_a_batch_brings_along_cannot_break_the_link() {
    let mut tree = batched(3, "");
    // The mention of `Spare` looks like a use, and is none.
    tree.plant(
        "s00",
        "int Spare();\nint Value() { return sizeof(Spare()); }",
    );
    tree.write("unused.cc", "int Lost();\nint Spare() { return Lost(); }\n");
    tree.commit();
    tree.buildall("build planted")
        .succeeds()
        .says("compiled alone: unused.cc");
    assert!(tree.is_batched("s01") && !tree.is_batched("unused"));
}

#[test]
#[ignore = "slow"]
fn a_library_loses_its_batches_only_for_a_source_that_should_not_be_linked() {
    let mut tree = batched(3, "");
    tree.write(
        "own-flags.cc",
        "int Gone();\nint Own() { return Gone(); }\n",
    );
    tree.commit();
    let failed = tree.buildall("build planted").exits(1);
    failed.says("Gone()").never_says("compiled alone");

    tree.write("own-flags.cc", "int Own() { return OWN; }\n");
    tree.plant(
        "s00",
        "int Spare();\nint Value() { return sizeof(Spare()); }",
    );
    let far = "#define FAR(how) Far##how\nint FAR(Away)();\nint Spare() { return FAR(Away)(); }\n";
    tree.write("unused.cc", far);
    tree.commit();
    tree.buildall("build planted").succeeds();
    assert!(!tree.is_batched("s01") && tree.is_batched("one"));
}

#[test]
fn an_edit_is_judged_alone_and_the_second_one_compiles_nothing_else() {
    let mut tree = batched(4, "");
    tree.plant("s00", HAS_WIDE);
    for name in ["s01", "s02"] {
        tree.plant(name, &HAS_WIDE.replace("wide.h", "base.h"));
    }
    tree.commit();
    tree.buildall("build planted").succeeds();
    assert!(tree.batches().iter().any(|batch| batch.len() == 4));

    tree.plant("s03", NEEDS_WIDE);
    tree.buildall("build planted").exits(1).says("s03.cc:1:");
    tree.plant("s03", "int Value() { return 1; }");
    tree.buildall("build planted").succeeds();
    tree.plant("s03", "int Value() { return 2; }");
    tree.buildall("build planted -v")
        .succeeds()
        .never_says("$ cmake")
        .says("no edit bears on the batches");
    assert_eq!(tree.compiled(), ["s03.cc"]);
    tree.plant("s03", HAS_WIDE);
    tree.buildall("build planted")
        .succeeds()
        .says("sources are in");
    assert_eq!(tree.compiled(), ["s03.cc"]);

    // A commit that no remote has is still the user's own work.
    git(
        &tree.root,
        &["update-ref", "refs/remotes/origin/master", "HEAD"],
    );
    tree.commit();
    tree.buildall("build planted").succeeds();
    assert!(tree.compiled().is_empty() && !tree.is_batched("s03"));

    tree.write("base.h", "#pragma once\n");
    tree.buildall("build planted").exits(1).says("WIDE");
    assert!(!tree.is_batched("s01") && !tree.is_batched("s02"));
}

#[test]
#[ignore = "slow"]
fn a_new_source_disturbs_one_batch_and_a_second_worktree_gets_the_same() {
    let mut tree = batched(100, "-ninja");
    tree.buildall("build planted").succeeds();
    let before = tree.batches();
    assert!(before.len() > 3);
    tree.plant("s10new", "int Value() { return 1; }");
    tree.buildall("build planted").succeeds();
    assert_eq!(tree.batches(), before);
    tree.commit();
    tree.buildall("build planted").succeeds();
    assert_eq!(
        before
            .iter()
            .filter(|it| !tree.batches().contains(it))
            .count(),
        1
    );

    let second = tree.path("second");
    git(
        &tree.root,
        &["worktree", "add", "-q", second.to_str().unwrap()],
    );
    let local = "bin/impala-config-local.sh";
    std::fs::copy(tree.file(local), second.join(local)).unwrap();
    (*tree).configure("[build]\nflags = ['-unity', '-ninja']");
    let build = tree.buildall("build planted").dir(&second);
    build
        .env("CCACHE_BASEDIR", &second)
        .succeeds()
        .says("(100%)");
    let rows =
        |root: &std::path::Path| std::fs::read(root.join(".buildall/unity/batches.tsv")).unwrap();
    assert_eq!(rows(&second), rows(&tree.root));
}

#[test]
#[ignore = "slow"]
fn editors_reports_and_a_plain_build_still_find_each_source() {
    let tree = batched(3, "");
    let batched = tree.verdict().unwrap();
    let commands = std::fs::read_to_string(tree.file("compile_commands.json")).unwrap();
    assert!(commands.contains(&format!("-c {}", tree.file(DIR).join("s01.cc").display())));
    assert!(!commands.contains(".batch.cc"));

    tree.buildall(&format!("build {DIR}/s01.cc -v"))
        .succeeds()
        .says("planted/s01.cc -c");
    tree.buildall(&format!("build {DIR}")).succeeds();
    tree.buildall("report headers").succeeds().says(".batch.cc");
    tree.buildall(&format!("report compile --measure {DIR}/s01.cc"))
        .succeeds()
        .says("s01.cc");

    // As buildall.sh does it.
    let plain = "rm CMakeCache.txt && cmake . && make planted && be/build/latest/udf/planted";
    tree.shell(plain).succeeds().says("s01.cc.o").says(&batched);
    tree.buildall("plan build planted")
        .succeeds()
        .never_says("batches");
}

#[test]
#[ignore = "slow"]
fn the_samples_own_tests_pass_in_batches() {
    let tree = batched(2, "");
    tree.buildall("test be thrift-test aggregate-test")
        .succeeds();
    let rows = std::fs::read_to_string(tree.file(".buildall/unity/batches.tsv")).unwrap();
    assert!(rows.contains("unifiedbetests\t"), "{rows}");

    (*tree).configure("[build]\nflags = ['-unity']");
    tree.buildall("plan -noclean -notests")
        .succeeds()
        .says("batches");
    tree.buildall("plan -noclean -notests -no_unity")
        .succeeds()
        .never_says("batches");

    let local = tree.file("bin/impala-config-local.sh");
    let text = std::fs::read_to_string(&local).unwrap();
    write(local, text + "export IMPALA_CMAKE_VERSION=3.14.3\n");
    tree.buildall("-notests")
        .exits(2)
        .says("-unity needs CMake 3.19, and this checkout has 3.14.3");
}
