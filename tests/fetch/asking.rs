//! The list of downloads: asking the script, remembering its answer, the platform and the key.

use std::fs;

use super::project::{INSTALL, LLVM, Project, assert_says};
use super::tarball::simple;
use crate::support::write;

const SCRIPT: &str = "bin/bootstrap_toolchain.py";

fn edit_script(project: &Project, from: &str, to: &str) {
    let text = fs::read_to_string(project.root.join(SCRIPT)).unwrap();
    assert!(text.contains(from));
    project.write_script(SCRIPT, &text.replace(from, to));
}

#[test]
fn the_list_has_everything_and_changes_nothing() {
    let project = Project::stocked();
    let list = project.json(&["deps", "list"]);
    assert_eq!(list[0]["url"], format!("https://toolchain.invalid{LLVM}"));
    assert_eq!(
        list[0]["dir"],
        project.installed("packages/llvm-1").to_str().unwrap()
    );
    assert_eq!(list[0]["marker"], "llvm-1-linux-one");
    assert_eq!(list[1]["installed"], false);
    assert!(!project.installed("").exists());

    project.run(INSTALL);
    assert_eq!(
        project.json(&["deps", "list", "--force"])[1]["installed"],
        true
    );
    assert_says(
        &project.run(&["deps", "list"]),
        &["llvm", "hadoop", "installed"],
    );
}

#[test]
fn python_2_syntax_and_chatter_do_no_harm() {
    let project = Project::stocked();
    let python2 =
        "def main():\n    try:\n        print('hello')\n    except OSError, e:\n        pass";
    edit_script(&project, "def main():", python2);
    project.run(INSTALL);
    assert_eq!(project.llvm(), b"llvm");
}

#[test]
fn the_script_is_asked_again_only_when_its_inputs_change() {
    let mut project = Project::stocked();
    let tally = project.path("tally");
    write(project.root.join("bin/helper.py"), "");
    let counting = format!("def main():\n    import helper\n    open({tally:?}, 'a').write('x')");
    edit_script(&project, "def main():", &counting);
    let asked = |project: &Project, flags: &[&str]| {
        project.run(&[INSTALL, flags].concat());
        fs::read(&tally).unwrap().len()
    };
    assert_eq!(asked(&project, &[]), 1);
    project.set("UNRELATED", "1");
    assert_eq!(asked(&project, &[]), 1);
    assert_eq!(asked(&project, &["--force"]), 2);
    project.set("COMPONENTS", "");
    assert_eq!(asked(&project, &[]), 3);
    write(project.root.join("bin/helper.py"), "# changed");
    assert_eq!(asked(&project, &[]), 4);
    edit_script(&project, "import helper", "pass");
    assert_eq!(asked(&project, &[]), 5);

    // What is remembered is the list, never that it was installed.
    fs::remove_dir_all(project.installed("packages/llvm-1")).unwrap();
    assert_eq!(asked(&project, &[]), 5);
    assert_eq!(project.llvm(), b"llvm");
    assert_eq!(project.mirror.requests().len(), 2);
}

#[test]
fn an_unknown_platform_is_never_guessed() {
    let mut project = Project::stocked();
    project.set("BUILDALL_PLATFORM", "linux-twoo");
    assert_says(
        &project.fail(2, INSTALL),
        &["linux-one", "buildall config set platform linux-two"],
    );

    project.env.retain(|(name, _)| *name != "BUILDALL_PLATFORM");
    let id = super::tarball::shell(&project.root, ". /etc/os-release; printf %s $ID");
    let id = String::from_utf8(id).unwrap().to_lowercase();
    write(
        project.root.join("toolchain.toml"),
        format!("[platforms]\n{id} = ['gone', 'linux-two']"),
    );
    let text = project.fail(2, INSTALL);
    assert_says(
        &text,
        &[&id, "linux-one", "buildall config set platform linux-two"],
    );
    assert_eq!(project.mirror.requests().len(), 0);

    // Components need no platform.
    project.set("PACKAGES", "");
    project.run(INSTALL);
}

#[test]
fn a_script_that_cannot_be_asked_is_run_as_it_is() {
    let project = Project::stocked();
    let fork = "#!/usr/bin/env python3\nif __name__ == '__main__':\n    open('ran', 'w')\n";
    project.write_script(SCRIPT, fork);
    project.fail(1, &["deps", "list"]);
    project.fail(1, &["deps", "toolchain", "--offline"]);
    assert!(!project.root.join("ran").exists());
    assert_says(&project.run(INSTALL), &["cannot be asked", "as it is"]);
    assert!(project.root.join("ran").exists());
}

#[test]
fn a_script_that_is_run_as_it_is_gets_the_variables_of_the_run() {
    let project = Project::stocked();
    let fork = "#!/usr/bin/env python3\nimport os\nif __name__ == '__main__':\n    \
                open('ran', 'w').write(os.environ['MAKE_CMD'])\n";
    project.write_script(SCRIPT, fork);
    project.run(&["-noclean", "-notests", "-ninja", "--until", "deps"]);
    assert_eq!(fs::read(project.root.join("ran")).unwrap(), b"ninja");
}

#[test]
fn a_checkouts_manifest_adds_packages() {
    let project = Project::stocked();
    write(
        project.root.join("toolchain.toml"),
        "[[packages]]\nname = 'extra'\nversion = '7'",
    );
    project.mirror.put(
        "/build/1/extra-7-linux-one.tar.gz",
        simple("extra-7", b"extra"),
    );
    project.run(INSTALL);
    assert!(project.installed("packages/extra-7/data").exists());
}

#[test]
fn the_key_changes_exactly_when_the_downloads_do() {
    let mut project = Project::stocked();
    let key = |project: &Project| project.run(&["deps", "key"]);
    let first = key(&project);
    project.run(INSTALL);
    project.switch_to("second");
    project.configure(&["file:///elsewhere"], "");
    edit_script(&project, "def main():", "def main():  # a comment");
    assert_eq!(key(&project), first);

    let mut keys = std::collections::BTreeSet::from([first]);
    for (name, value) in [
        ("PACKAGES", "llvm-2"),
        ("COMPONENTS", ""),
        ("IMPALA_TOOLCHAIN_BUILD_ID", "2"),
        ("BUILDALL_PLATFORM", "linux-two"),
    ] {
        project.set(name, value);
        assert!(keys.insert(key(&project)), "{name}");
    }
}
