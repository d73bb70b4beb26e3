//! What Maven could not get, told briefly: it repeats each artifact for every module that needs it.

use std::collections::BTreeSet;

use regex::Regex;

use crate::base::error::Result;

/// The first of Maven's `errors` as it is, and then each artifact that only the others name.
/// `modules` are the checkout's own, as `group:artifact`.
pub fn digest(errors: &[String], modules: &[String]) -> Result<Vec<String>> {
    let [first, others @ ..] = errors else {
        return Ok(Vec::new());
    };
    let artifact = Regex::new(r"(?-u)[\w.-]+:[\w.-]+:(?:jar|pom)(?::[\w.-]*\w){1,2}")?;
    // A module that could not be built is missing to the next, but no mirror could have it.
    let is_module = |name: &str| modules.iter().any(|it| name.starts_with(&format!("{it}:")));
    let mut lines = vec![first.clone()];
    let mut missing = BTreeSet::new();
    for error in others {
        let named: Vec<&str> = artifact.find_iter(error).map(|it| it.as_str()).collect();
        if named.is_empty() && !lines.contains(error) {
            lines.push(error.clone());
        }
        missing.extend(named);
    }
    missing.retain(|name| !first.contains(name) && !is_module(name));
    lines.extend(missing.iter().map(|name| format!("also missing: {name}")));
    Ok(lines)
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_artifact_is_named_once_and_modules_never() {
        let error = |module: &str, missing: &str| {
            format!(
                "Could not resolve dependencies for project org.x:{module}:jar:5.0-SNAPSHOT: {missing}"
            )
        };
        let errors = [
            error(
                "runtime",
                "Could not find artifact a:api:jar:1.2 in central",
            ),
            error(
                "fe",
                "org.x:runtime:jar:5.0-SNAPSHOT, a:api:jar:1.2, b:cup:jar:tests:0.11-a: failed",
            ),
            error(
                "planner",
                "org.x:fe:jar:5.0-SNAPSHOT, b:cup:jar:tests:0.11-a.",
            ),
            "No plugin found for prefix 'dependency'".into(),
        ];
        assert_eq!(
            super::digest(
                &errors,
                &["runtime", "fe", "planner"].map(|it| format!("org.x:{it}"))
            )
            .unwrap(),
            [
                &errors[0],
                &errors[3],
                "also missing: b:cup:jar:tests:0.11-a"
            ]
        );
    }
}
