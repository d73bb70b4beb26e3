//! Only `impala/` and the layers above it know Impala, and they write each of its names once.

use crate::{assert_none, sources};

#[test]
fn nothing_below_impala_names_it() {
    let mut problems = Vec::new();
    for source in sources("").iter().filter(|it| it.is_below("impala")) {
        let lines = source.text.lines().zip(1..);
        let naming = lines.filter(|(line, _)| line.to_lowercase().contains("impala"));
        problems.extend(naming.map(|(line, number)| format!("{}:{number}: {line}", source.path)));
    }
    assert_none(problems);
}
