//! Completions, in the real shells, and the man pages.

use crate::support::{Sandbox, write};

fn with_script(shell: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    write(
        sandbox.path("_buildall"),
        sandbox.buildall("completions").arg(shell).succeeds().stdout,
    );
    sandbox
}

#[test]
fn bash_completes_one_dash_and_two() {
    let sandbox = with_script("bash");
    let complete = |words: &str| {
        let script = format!(
            ". ./_buildall; COMP_WORDS=(buildall {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _buildall buildall \"${{COMP_WORDS[-1]}}\" \"${{COMP_WORDS[-2]}}\"; echo \"${{COMPREPLY[@]}}\""
        );
        sandbox
            .program("bash")
            .args(["-c", &script])
            .succeeds()
            .stdout
    };
    assert_eq!(complete("-noc"), "-noclean\n");
    assert_eq!(complete("plan -notests --noc"), "--noclean\n");
    assert_eq!(complete("-snapshot_file _b"), "_buildall\n");
    assert_eq!(complete("--only pack"), "package\n");
}

#[test]
fn fish_completes_one_dash() {
    let sandbox = with_script("fish");
    let script = "source _buildall; complete -C 'buildall -noc'; complete -C 'buildall plan -fe'";
    sandbox
        .program("fish")
        .args(["-c", script])
        .succeeds()
        .says("-noclean\t")
        .says("-fe_only\t");
}

#[test]
fn zsh_completes_one_dash() {
    let sandbox = with_script("zsh");
    // zsh completes only in its line editor, so a second zsh is typed into.
    let script = r#"zmodload zsh/zpty; zpty shell zsh -f -i
        zpty -w shell 'fpath=($PWD $fpath); autoload compinit; compinit -u -D; buildall() { echo got:$1: }'
        zpty -w shell $'buildall -noc\t'
        zpty -r shell line '*got:-*:*'; print -r -- $line"#;
    sandbox
        .program("timeout")
        .args(["120", "zsh", "-fc", script])
        .succeeds()
        .says("got:-noclean:");
}

#[test]
fn every_command_has_a_man_page() {
    let sandbox = Sandbox::new();
    sandbox.buildall("man pages").succeeds();
    let page = |name| std::fs::read_to_string(sandbox.path(format!("pages/{name}.1"))).unwrap();
    assert!(page("buildall").contains("noclean"));
    assert!(page("buildall-build").contains("restart"));
}
