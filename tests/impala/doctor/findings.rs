//! What is found, and which changes are offered.

use itertools::Itertools;

use super::machine::Machine;
use crate::support::write;

#[test]
fn a_ready_machine_has_nothing_to_change() {
    let machine = Machine::ready();
    machine.doctor("--offline").succeeds().never_says("--fix");
    let findings = machine.examine();
    assert_eq!(findings.0["version"], 1);
    // The ports are those of the real machine, where another test may hold one.
    for finding in findings.0["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|each| each["check"] != "ports")
    {
        let expected = if finding["check"] == "mirrors" || finding["check"] == "origins" {
            "skipped"
        } else {
            "ok"
        };
        assert_eq!(finding["status"], expected, "{finding:#}");
    }
}

#[test]
fn everything_is_reported_at_once_even_when_the_configuration_fails() {
    let machine = Machine::bare();
    write(
        machine.file("bin/impala-config.sh"),
        "echo 'JAVA_HOME must be set'; return 1",
    );
    machine
        .doctor("--offline")
        .exits(1)
        .says("`buildall doctor --fix`")
        .never_says("must not run");
    (machine.examine())
        .has("checkout", "problem", "JAVA_HOME must be set")
        .has("memory", "warning", "8 GB")
        .has(
            "hostname",
            "problem",
            "- 127.0.1.1 box\n  + 127.0.0.1 box\n  + ::1 six.test",
        )
        .has("jdk", "problem", "openjdk-11-jdk")
        .has("packages", "problem", " libxslt-dev ")
        .has("maven", "problem", "no mvn")
        .has("python", "problem", "no python3")
        .has("programs", "problem", "killall")
        .has("ccache", "warning", "apt-get install")
        .has("postgresql", "problem", "not installed")
        .has("ssh", "problem", "not installed")
        .has("limits", "warning", "nofile is 1024, not 50000")
        .has("hdfs-sockets", "problem", "is missing")
        .has("locale", "warning", " locales");
}

#[test]
fn sockets_that_the_settings_move_need_no_folder_of_roots() {
    let machine = Machine::bare();
    machine.configure("[cluster.site.hdfs-site]\ndfs.domain.socket.path = '/home/me/socket._PORT'");
    (machine.examine()).has("hdfs-sockets", "skipped", "elsewhere");
}

#[test]
fn a_checkout_without_a_bootstrap_script_needs_none_of_its_services() {
    let machine = Machine::bare();
    std::fs::remove_file(machine.file("bin/bootstrap_system.sh")).unwrap();
    let findings = machine.examine();
    for check in [
        "hostname",
        "postgresql",
        "ssh",
        "limits",
        "hdfs-sockets",
        "home",
        "locale",
    ] {
        findings.has(check, "skipped", "has no bin/bootstrap_system.sh");
    }
    findings
        .has("jdk", "problem", "default-jdk-headless")
        .has("maven", "problem", "300 maven");
    assert!(!findings.changes("packages").contains("openssh-server"));
}

#[test]
fn a_package_that_was_removed_is_missing() {
    let machine = Machine::bare();
    machine.program_says(
        "dpkg-query",
        "config-files git, \ninstalled make, \ninstalled libxslt1-dev, libxslt-dev",
    );
    let install = machine.examine().changes("packages");
    assert!(
        install.contains(" git ") && !install.contains(" make ") && !install.contains("libxslt"),
        "{install}"
    );
}

#[test]
fn red_hat_gets_its_own_names() {
    let machine = Machine::bare();
    machine.system_file("etc/os-release", "ID=\"rocky\"\nVERSION_ID=\"9.4\"\n");
    machine.uninstall("apt-get");
    machine.stand_in("dnf", "exit 99");
    machine.stand_in(
        "rpm",
        "echo gcc-11.4-1.x86_64; echo no package provides gcc-c++; exit 1",
    );
    let findings = machine.examine();
    assert_eq!(findings.changes("packages"), "sudo dnf install -y gcc-c++");
    assert_eq!(
        findings.changes("jdk"),
        "sudo dnf install -y java-11-openjdk-devel"
    );
    assert_eq!(
        findings.changes("ccache"),
        "sudo dnf install -y epel-release\nsudo dnf install -y ccache"
    );
}

#[test]
fn a_checkout_adds_packages_but_cannot_pass_options() {
    let machine = Machine::ready();
    let with = |host: &str| {
        write(
            machine.file("toolchain.toml"),
            format!("\u{feff}version = 1\r\n{host}"),
        );
        machine.examine()
    };
    let groups = "[[host.groups]]\non = ['debian12']\npackages.apt = ['libaio-dev']\n\
                  [[host.groups]]\non = ['kylin']\npackages.apt = ['other']";
    assert!(with(groups).changes("packages").ends_with("300 libaio-dev"));
    for bad in ["--purge", "./local.deb", "sudo-", "a b"] {
        with(&format!("host.packages.apt = ['{bad}']")).has(
            "packages",
            "problem",
            "not the name of a package",
        );
    }
    with("host.memory = 4")
        .has("packages", "problem", "unknown field `memory`")
        .has("ssh", "ok", "");
}

#[test]
fn another_jdk_is_selected_for_the_checkout_unless_the_user_chose() {
    let mut machine = Machine::ready();
    let other = machine.jdk("java-21-openjdk", "21.0.1");
    machine.set("JAVA_HOME", &other);
    let findings = machine.examine();
    assert_eq!(
        findings
            .has("jdk", "warning", "JAVA_HOME selects it")
            .changes("jdk"),
        ""
    );

    machine.set("JAVA_HOME", "");
    std::os::unix::fs::symlink(other.join("bin/javac"), machine.path("machine/bin/javac")).unwrap();
    let wanted = machine.path("machine/usr/lib/jvm/java-11-openjdk");
    machine.examine().has(
        "jdk",
        "warning",
        &format!(
            "impala-config-local.sh:\n  + export JAVA_HOME={}",
            wanted.display()
        ),
    );

    std::fs::remove_dir_all(wanted).unwrap();
    machine.program_says("apt-cache", "default-jdk");
    machine.examine().has("jdk", "warning", "no package for it");
}

#[test]
fn an_old_maven_is_replaced_through_the_mirrors() {
    let machine = Machine::ready();
    machine.program_says("mvn", "Apache Maven 3.8.7");
    machine.configure(
        "[mirrors]\napache = ['http://me:hunter2secret@127.0.0.1:9/a']\nmaven = ['http://127.0.0.1:9/m']\n\
         toolchain = ['http://127.0.0.1:9/t']\norigin = false",
    );
    let changes = machine
        .examine()
        .has("maven", "warning", "older than this checkout's 3.9.1")
        .changes("maven");
    for path in [
        "m/org/apache/maven/apache-maven/3.9.1",
        "a/maven/maven-3/3.9.1/binaries",
        "t/maven",
    ] {
        assert!(
            changes.contains(&format!("127.0.0.1:9/{path}/apache-maven-3.9.1-bin.tar.gz")),
            "{changes}"
        );
    }
    assert!(
        !changes.contains("toolchain.invalid") && !changes.contains("hunter2"),
        "{changes}"
    );
}

#[test]
fn the_scripts_say_which_python() {
    let machine = Machine::ready();
    let script = machine.file("bin/gen_build_version.py");
    write(&script, "#!/usr/bin/env python\nprint('new')\n");
    machine
        .examine()
        .has("python", "problem", "python-is-python3");
    machine.program_says("python", "3.11.2");
    machine.examine().has("python", "ok", "python is 3.11.2");
    write(&script, "#!/usr/bin/env python\nprint \"old\"\n");
    machine.examine().has("python", "problem", "need Python 2");
    machine.program_says("python3", "3.6.8");
    machine.examine().has("python", "problem", "needs 3.7");
}

#[test]
fn the_shells_old_sasl_needs_an_older_python() {
    let machine = Machine::ready();
    write(
        machine.file("shell/packaging/requirements.txt"),
        "sasl==0.3.1\n",
    );
    let local = machine.file("bin/impala-config-local.sh");
    let earlier = std::fs::read_to_string(&local).unwrap_or_default();
    write(local, earlier + "\nexport IMPALA_SYSTEM_PYTHON3=python3\n");
    machine.program_says("python3", "3.11.2");
    machine
        .examine()
        .has("python", "problem", "IMPALA_SYSTEM_PYTHON3_OVERRIDE");
    machine.program_says("python3", "3.10.13");
    machine.examine().has("python", "ok", "3.10.13");
}

#[test]
fn ssh_is_not_needed_without_hbase() {
    let machine = Machine::ready();
    machine.stand_in("ssh", "exit 255");
    for service in ["hbase", "zookeeper"] {
        let off = format!("config set cluster.services.{service}.enabled false --checkout");
        machine.buildall(&off).succeeds();
    }
    machine.examine().has("ssh", "skipped", "disabled");
}

#[test]
fn ssh_gets_a_server_and_then_a_key_for_loopback_alone() {
    let machine = Machine::ready();
    machine.system_file("etc/init.d/ssh", "");
    machine.stand_in(
        "ssh",
        "echo 'ssh: connect to host localhost port 22: Connection refused' >&2; exit 255",
    );
    machine
        .examine()
        .has("ssh", "problem", "sudo service ssh start")
        .has("ssh", "problem", "ssh-keygen");

    machine.stand_in("ssh", "echo 'Permission denied (publickey).' >&2; exit 255");
    write(
        machine.path("home/.ssh/buildall_localhost.pub"),
        "ssh-ed25519 AAAA key\n",
    );
    write(
        machine.path("home/.ssh/authorized_keys"),
        "ssh-rsa BBBB laptop",
    );
    let changes = machine.examine().changes("ssh");
    assert!(
        changes.contains("authorized_keys:\n  + from=\"127.0.0.1,::1\" ssh-ed25519 AAAA key\n"),
        "{changes}"
    );
    assert!(!changes.contains("sudo"), "{changes}");
}

#[test]
fn no_limit_is_asked_for_that_would_make_logins_fail() {
    let machine = Machine::bare();
    machine.system_file("proc/self/uid_map", "0 0 4294967295\n");
    machine.system_file("proc/sys/fs/nr_open", "1048576\n");
    machine.proc_row("self/status", "CapBnd:", "\t000001ffffffffff");
    machine
        .examine()
        .has("limits", "warning", "+ dev - nofile 50000");
    machine.proc_row("self/status", "CapBnd:", "\t000001fffeffffff");
    machine
        .examine()
        .has("limits", "warning", "+ dev - nofile 4096");

    machine.system_file(
        "etc/security/limits.d/90-buildall-dev.conf",
        "dev - nofile 4096\n",
    );
    assert_eq!(
        machine
            .examine()
            .has("limits", "warning", "log in again")
            .changes("limits"),
        ""
    );
}

#[test]
fn a_dead_mirror_is_a_problem_only_without_a_fallback() {
    let machine = Machine::ready();
    let examine = |origin: bool| {
        machine.configure(&format!(
            "[mirrors]\nmaven = ['http://127.0.0.1:9/m']\norigin = {origin}"
        ));
        super::machine::Findings(machine.doctor("--json").run().json())
    };
    examine(true).has("mirrors", "warning", "127.0.0.1:9");
    examine(false).has("mirrors", "problem", "1 of 1 do not answer");
}

#[test]
fn the_plan_of_a_fix_has_each_change_once_and_makes_none() {
    let machine = Machine::bare();
    let before = machine.examine();
    let fix = |words: &str| {
        let command = format!("{words} doctor --offline --fix --sysroot");
        machine.buildall(&command).arg(machine.path("machine"))
    };
    let plan = fix("plan --json").succeeds().json();
    let steps = plan["steps"].as_array().unwrap();
    let hostname = steps.iter().find(|step| step["id"] == "hostname").unwrap();
    assert_eq!(hostname["does"], before.get("hostname")["changes"]);
    let changes = steps.iter().flat_map(|it| it["does"].as_array().unwrap());
    assert_eq!(changes.map(ToString::to_string).duplicates().next(), None);

    fix("plan").succeeds().says("              + 127.0.0.1 box");
    fix("").exits(2).says("cannot change the machine");
    assert_eq!(machine.examine().get("hostname"), before.get("hostname"));
}
