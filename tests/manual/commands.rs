//! docs/commands.md is the help of every command.

use crate::support::Sandbox;

/// Headings whose options are shown once, for `buildall` itself.
const SHARED: [&str; 3] = [
    "Options of every command",
    "Flags of buildall.sh",
    "Stages:",
];

fn describe(sandbox: &Sandbox, command: &str, page: &mut String) {
    let help = sandbox
        .buildall(&format!("{command} -h"))
        .env("COLUMNS", "100")
        .succeeds()
        .stdout;
    let is_own =
        |section: &&str| command.is_empty() || !SHARED.iter().any(|name| section.starts_with(name));
    let sections: Vec<&str> = help.trim_end().split("\n\n").filter(is_own).collect();
    let lines = sections.join("\n\n");
    let lines: Vec<&str> = lines
        .lines()
        .filter(|line| !line.contains("-h, --help"))
        .map(str::trim_end)
        .collect();
    let text = lines.join("\n").replace("\n\nOptions:\n\n", "\n\n");
    let level = if command.matches(' ').count() > 1 {
        "###"
    } else {
        "##"
    };
    *page += &format!(
        "\n{level} buildall{command}\n\n```text\n{}\n```\n",
        text.trim_end_matches("\n\nOptions:")
    );

    let list = sections
        .iter()
        .find(|section| section.starts_with("Commands:"))
        .unwrap_or(&"");
    let rows = list
        .lines()
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    for name in rows.filter(|name| !name.is_empty() && *name != "help") {
        describe(sandbox, &format!("{command} {name}"), page);
    }
}

#[test]
fn the_reference_is_the_help() {
    let mut page = String::new();
    describe(&Sandbox::new(), "", &mut page);
    assert!(page.contains("### buildall cluster start"));
    super::assert_generated("docs/commands.md", &page);
}
