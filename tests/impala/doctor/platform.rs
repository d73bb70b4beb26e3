//! Distributions that the checkout does not list.

use super::machine::Machine;
use crate::support::write;

const TABLE: &str = "OS_MAPPING = [\n  OsMapping(\"rocky8\", \"ec2-package-centos-8\"),\n  \
                     OsMapping('ubuntu22', \"ec2-package-ubuntu-22-04\")\n]\n";

fn machine(os_release: &str) -> Machine {
    let machine = Machine::bare();
    machine.system_file("etc/os-release", os_release);
    write(machine.file("bin/bootstrap_toolchain.py"), TABLE);
    write(
        machine.file("infra/python/bootstrap_virtualenv.py"),
        "from bootstrap_toolchain import ToolchainPackage\n",
    );
    machine
}

#[test]
fn each_gets_the_known_labels_a_suggestion_the_setting_and_a_row() {
    let cases = [
        (
            "ID=debian\nVERSION_ID=\"12\"\n",
            "debian12",
            "ec2-package-ubuntu-22-04",
        ),
        (
            "VERSION_ID=\"V10\"\nID=\"kylin\"\n",
            "kylinV10",
            "ec2-package-centos-8",
        ),
        (
            "ID=\"openEuler\"\nVERSION_ID=\"22.03\"\n",
            "openEuler22",
            "ec2-package-centos-8",
        ),
        (
            "ID=\"anolis\"\nID_LIKE=\"rhel\"\nVERSION_ID=\"8.8\"\n",
            "anolis8",
            "ec2-package-centos-8",
        ),
    ];
    for (os_release, release, label) in cases {
        (machine(os_release).examine())
            .has(
                "platform",
                "problem",
                "knows ec2-package-centos-8, ec2-package-ubuntu-22-04",
            )
            .has(
                "platform",
                "problem",
                &format!("buildall config set platform {label}"),
            )
            .has(
                "platform",
                "problem",
                &format!("+   OsMapping(\"{release}\", \"{label}\"),"),
            );
    }
}

#[test]
fn without_a_suggestion_nothing_is_guessed_and_the_setting_decides() {
    let machine = machine("ID=plan9\nVERSION_ID=4\n");
    assert_eq!(
        machine
            .examine()
            .has("platform", "problem", "LABEL")
            .changes("platform"),
        ""
    );
    machine.configure("platform = 'ec2-package-centos-8'");
    machine.examine().has(
        "platform",
        "warning",
        "OsMapping(\"plan94\", \"ec2-package-centos-8\")",
    );
    machine.configure("platform = 'centos'");
    machine
        .examine()
        .has("platform", "problem", "setting is centos");
}

#[test]
fn an_older_table_is_matched_by_lsb_release_and_has_three_columns() {
    let machine = machine("ID=ubuntu\nVERSION_ID=\"22.04\"\n");
    let script = "OS_MAPPING = [\n  OsMapping('ubuntu20.04', \"ec2-package-ubuntu-18-04\", \"u18\")\n]\nrun([\"lsb_release\"])\n";
    write(machine.file("bin/bootstrap_toolchain.py"), script);
    machine
        .examine()
        .has("platform", "problem", "300 lsb-release");
    machine.program_says("lsb_release", "Ubuntu\n20.04");
    machine.examine().has(
        "platform",
        "ok",
        "ubuntu20.04 uses ec2-package-ubuntu-18-04",
    );
    machine.program_says("lsb_release", "Ubuntu\n22.04");
    machine.examine().has(
        "platform",
        "problem",
        "OsMapping(\"ubuntu22.04\", \"ec2-package-ubuntu-18-04\", None),",
    );
}
