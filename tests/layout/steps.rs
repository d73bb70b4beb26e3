//! No decision outside the engine reads a step's name. A plan asks for a milestone instead.

use regex::Regex;

use crate::{assert_none, sources};

/// The first has only names to go by in an old record. The second lines up two runs for the eye.
const EXEMPT: [&str; 2] = ["driver/upgrade.rs", "report/run.rs"];

/// Matches code that compares the name of a step, or one of these `names`, with anything.
fn comparison(names: &[String]) -> Regex {
    let name = format!(r"(?:\bsteps?\w*\.(?:id|name)\b|{})", names.join("|"));
    let method = "(?:contains|eq|starts_with|ends_with|strip_prefix|strip_suffix)";
    let forms = [
        format!(r"{name}(?:\.as_str\(\))?\s*(?:[=!]=|=>|\.{method}\()"),
        format!(r"(?:[=!]=|\.{method}\(|\bmatch|matches!\()\s*[&*]*{name}"),
    ];
    Regex::new(&forms.join("|")).unwrap()
}

/// The literals that name steps, but for plain words, which have other meanings too.
fn step_names() -> Vec<String> {
    let made = Regex::new(r#"(?:Step::new|step)\(\s*("\w+-[\w-]+")"#).unwrap();
    let mut names = Vec::new();
    for source in sources(".rs") {
        let code = source.code();
        for found in made.captures_iter(&code) {
            names.push(found[1].to_owned());
        }
    }
    names
}

#[test]
fn only_the_engine_compares_the_name_of_a_step() {
    let comparison = comparison(&step_names());
    for code in [
        r#"finished.iter().any(|it| it == "load-data")"#,
        r#""cluster-format" => true,"#,
        "steps.find(|step| step.id == wanted)",
        "done.contains(&step.name)",
    ] {
        assert!(comparison.is_match(code), "{code} would pass");
    }
    let mut problems = Vec::new();
    for source in sources(".rs") {
        if source.path.starts_with("engine/") || EXEMPT.contains(&source.path.as_str()) {
            continue;
        }
        let code = source.code();
        let found = comparison.find_iter(&code);
        problems.extend(found.map(|it| format!("{}: {}", source.path, it.as_str())));
    }
    assert_none(problems);
}

#[test]
fn a_planned_step_keeps_its_name_from_other_layers() {
    let step = &sources("engine/step.rs")[0];
    assert!(step.code().contains("pub(super) name: String"));
}
