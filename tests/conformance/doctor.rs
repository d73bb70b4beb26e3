//! doctor reads a real checkout's needs correctly.

#[path = "../impala/doctor/machine.rs"]
mod machine;

use machine::Machine;

use crate::support::{trees, write};

#[test]
fn a_bare_machine_is_offered_what_the_checkouts_own_script_installs() {
    for source in trees::sources() {
        let machine = Machine::around(trees::copy(&source));
        let script = std::fs::read_to_string(source.join("bin/bootstrap_system.sh")).unwrap();
        // In the copy it is a recorder. Its text goes back in a file that cannot be run.
        std::fs::remove_file(machine.file("bin/bootstrap_system.sh")).unwrap();
        write(machine.file("bin/bootstrap_system.sh"), &script);
        machine.program_says("python3", "3.11.2");
        machine.program_says("lsb_release", "Debian\n12");
        machine.stand_in("ssh", "exit 255");
        machine.stand_in("psql", "echo FATAL >&2; exit 2");
        let findings = machine.examine();
        (findings.has("checkout", "problem", "JAVA_HOME"))
            .has("jdk", "problem", " openjdk-")
            .has("maven", "problem", "check its SHA-512")
            .has(
                "platform",
                "problem",
                "+   OsMapping(\"debian12\", \"ec2-package-ubuntu-",
            )
            .has("postgresql", "problem", "local all hiveuser trust")
            .has("ssh", "problem", "ssh-keygen")
            .has("hostname", "problem", "+ 127.0.0.1 box")
            .has("limits", "warning", "not 1048576")
            .has("hdfs-sockets", "problem", "missing");

        let maven = findings.changes("maven");
        let version = maven.split('-').nth(2).unwrap();
        assert!(script.contains(version) && !maven.contains('$'), "{maven}");
        println!(
            "{}: {} | {} | {}",
            trees::version(&source),
            version,
            findings.changes("jdk"),
            findings.get("python")
        );
    }
}
