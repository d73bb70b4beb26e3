//! Random sequences of runs, each ending in another way, against a model of what must follow.

use std::collections::BTreeSet;

use rustix::process::Signal;

use super::lab::Lab;

/// "old" is a crash when the last report is of a pass; "exit" leaves no report and has status 0.
const ENDINGS: [&str; 9] = [
    "pass", "fail", "crash", "hang", "kill", "exit", "old", "half", "ctrl-c",
];

struct Runner {
    suite: &'static str,
    /// Two programs, classes or files, each with the selector and the own name of its cases.
    units: [(&'static str, Vec<(String, String)>); 2],
    limit: &'static str,
}

impl Runner {
    fn cases_in(&self, name: &str) -> impl Iterator<Item = String> {
        let all = self.units.iter().flat_map(|(_, cases)| cases);
        let within = all.filter(move |(selector, _)| selector.starts_with(name));
        within.map(|(_, case)| case.clone())
    }

    fn listed(&self, lab: &Lab) -> BTreeSet<String> {
        lab.failed()
            .iter()
            .flat_map(|name| self.cases_in(name))
            .collect()
    }
}

fn check(lab: &Lab, runner: &Runner, seed: u64, repetitions: usize) {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut endings = ENDINGS.repeat(repetitions);
    random.shuffle(&mut endings);
    // What must be on the list, and what may be, because its runner did not get to report it.
    let (mut owed, mut doubtful) = (BTreeSet::new(), BTreeSet::new());
    for (number, ending) in endings.into_iter().enumerate() {
        let units = [&runner.units[..1], &runner.units[1..], &runner.units[..]][random.usize(..3)];
        let names: Vec<&str> = units.iter().map(|(name, _)| *name).collect();
        let asked: Vec<String> = names.iter().flat_map(|it| runner.cases_in(it)).collect();
        let victim = &asked[random.usize(..asked.len())];
        let test = || lab.test(&format!("{} {}", runner.suite, names.join(" ")));
        if ending == "old" {
            test().succeeds();
            lab.take_passed();
        }
        let switch = if ending == "half" { "half" } else { victim };
        lab.set(
            switch,
            &ending.replace("old", "crash").replace("ctrl-c", "hang"),
        );
        let (outcome, status) = match ending {
            "ctrl-c" => (lab.stop_when_hanging(test(), Signal::INT), 130),
            "hang" => (test().args(["--test-timeout", runner.limit]).run(), 1),
            _ => (test().run(), i32::from(ending != "pass")),
        };
        std::fs::remove_file(lab.path("endings").join(switch)).unwrap();
        let context = format!(
            "seed {seed}, run {number}: {ending} in {victim}\n{}",
            outcome.all()
        );
        assert_eq!(outcome.status, Some(status), "{context}");

        let passed = lab.take_passed();
        for case in &asked {
            owed.remove(case);
            doubtful.remove(case);
            if !passed.contains(case) {
                owed.insert(case.clone());
            } else if !matches!(ending, "pass" | "fail") {
                doubtful.insert(case.clone());
            }
        }
        let listed = runner.listed(lab);
        assert!(
            listed.is_superset(&owed),
            "{listed:?} lacks some of {owed:?}; {context}"
        );
        assert!(
            listed.is_subset(&(&owed | &doubtful)),
            "{listed:?} is too long; {context}"
        );
        assert!(ending == "pass" || !listed.is_empty(), "{context}");

        if random.usize(..3) == 0 || number + 1 == ENDINGS.len() * repetitions {
            lab.test("--failed").succeeds();
            assert!(lab.take_passed().is_superset(&owed), "{context}");
            assert_eq!(lab.failed(), [""; 0], "{context}");
            (owed, doubtful) = Default::default();
        }
    }
}

fn googletest() -> Runner {
    let unit = |program: &'static str, cases: &[&str]| {
        let case = |case: &&str| (format!("{program}:{case}"), (*case).to_owned());
        (program, cases.iter().map(case).collect())
    };
    Runner {
        suite: "be",
        units: [
            unit("rle-test", &["Rle.One", "Rle.Two", "Rle.Three"]),
            unit("other-test", &["Other.One"]),
        ],
        limit: "2s",
    }
}

#[test]
fn googletest_ends_in_every_way() {
    check(&Lab::new().with_backend(), &googletest(), 1, 1);
}

#[test]
#[ignore = "takes a minute"]
fn googletest_and_pytest_end_in_every_way_many_times() {
    check(&Lab::new().with_backend(), &googletest(), 2, 4);
    let unit = |file: &'static str, module: &str| {
        let case = |test| {
            (
                format!("{file}::TestIt::{test}"),
                format!("{module}.{test}"),
            )
        };
        (file, ["test_one", "test_two"].map(case).into())
    };
    let runner = Runner {
        suite: "ee",
        units: [
            unit("query_test/test_a.py", "test_a"),
            unit("query_test/test_b.py", "test_b"),
        ],
        limit: "3s",
    };
    check(&Lab::new().with_pytest(), &runner, 3, 2);
}

#[test]
#[ignore = "runs Maven some fifteen times"]
fn surefire_ends_in_every_way() {
    let unit = |class: &'static str| {
        let case = |test| (format!("{class}#{test}"), format!("{}.{test}", &class[4..]));
        (class, ["one", "two"].map(case).into())
    };
    let runner = Runner {
        suite: "fe",
        units: [unit("lab.ATest"), unit("lab.BTest")],
        limit: "10s",
    };
    check(&Lab::new().with_maven(), &runner, 4, 1);
}
