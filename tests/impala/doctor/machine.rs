//! A made-up machine: a directory for its /etc and /proc, and stand-ins for its programs.
#![allow(dead_code)]

use std::ops::{Deref, DerefMut};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use serde_json::Value;

use crate::support::stub::Stub;
use crate::support::{write, write_script};

/// Says what Impala's script says, with other names and numbers.
pub const BOOTSTRAP: &str = r#"
# We need Python >= 3.7
chmod o+X ~
apt-get install ccache language-pack-en libxslt-dev openjdk-11-jdk
MVN_VERSION="3.9.1"
wget "https://${IMPALA_TOOLCHAIN_HOST}/maven/apache-maven-${MVN_VERSION}-bin.tar.gz"
sha512sum -c - <<< "SUM apache-maven-${MVN_VERSION}-bin.tar.gz"
psql -c "CREATE ROLE metauser LOGIN PASSWORD 'open sesame';"
ssh localhost true
add "/etc/hosts" "::1 six.test"
mkdir /var/lib/hadoop-hdfs
echo "* - nofile 50000"
"#;

const REAL: [&str; 20] = [
    "awk", "basename", "bash", "cat", "chmod", "cut", "dirname", "env", "find", "getconf", "grep",
    "head", "id", "mkdir", "nproc", "readlink", "sed", "sh", "uname", "which",
];

pub struct Machine(Stub);

impl Machine {
    /// Debian 12 with a shell, and nothing else that a checkout needs.
    pub fn bare() -> Machine {
        let machine = Machine::around(Stub::new());
        write(
            machine.file("bin/bootstrap_system.sh"),
            BOOTSTRAP.replace("SUM", &"ab".repeat(64)),
        );
        write(
            machine.file("bin/bootstrap_toolchain.py"),
            "OS_MAPPING = [\n  OsMapping('debian12', 'twelve')\n]\n",
        );
        write(
            machine.file("toolchain.toml"),
            "version = 1\n[host]\ndisk_gb = 0\n",
        );
        machine
    }

    pub fn around(stub: Stub) -> Machine {
        let mut machine = Machine(stub);
        let bin = machine.path("machine/bin");
        std::fs::create_dir_all(&bin).unwrap();
        for name in REAL {
            let real = ["/usr/bin", "/bin"].map(|dir| PathBuf::from(dir).join(name));
            symlink(
                real.iter().find(|path| path.exists()).unwrap(),
                bin.join(name),
            )
            .unwrap();
        }
        machine
            .set("PATH", bin)
            .set("USER", "dev")
            .set("JAVA_HOME", "");
        machine.env.remove(std::ffi::OsStr::new("DISABLE_CCACHE"));
        machine.system_file("etc/os-release", "ID=debian\nVERSION_ID=\"12\"\n");
        machine.system_file("etc/hosts", "127.0.0.1 localhost\n127.0.1.1 box\n");
        machine.system_file("proc/sys/kernel/hostname", "box\n");
        machine.proc_row("meminfo", "MemTotal:", " 8000000 kB");
        machine.proc_row("self/limits", "Max open files", " 1024 4096 files");
        machine.program_says("dpkg-query", "installed bash, ");
        machine.program_says("apt-cache", "");
        machine.program_says("locale", "C");
        machine.stand_in("apt-get", "echo 'doctor must not run this' >&2; exit 99");
        machine
    }

    /// One on which everything is as it should be.
    pub fn ready() -> Machine {
        let mut machine = Machine::bare();
        let missing = machine.examine().changes("packages");
        let (_, names) = missing.rsplit_once("Timeout=300 ").unwrap();
        machine.program_says(
            "dpkg-query",
            &format!("installed all, {}", names.replace(' ', " (= 1), ")),
        );
        for name in ["git", "killall", "make", "perl", "pgrep", "wget", "ssh"] {
            machine.stand_in(name, "");
        }
        machine.program_says("mvn", "Apache Maven 3.9.10 (abc)");
        machine.program_says("python3", "3.11.2");
        machine.program_says("ccache", "(default) max_size = 50.0G");
        machine.program_says("psql", "t|localhost");
        machine.program_says("locale", "en_US.utf8");
        let jdk = machine.jdk("java-11-openjdk", "11.0.2");
        machine.set("JAVA_HOME", jdk);
        machine.system_file("etc/hosts", "127.0.0.1 localhost box\n::1 six.test\n");
        machine.proc_row("meminfo", "MemTotal:", " 16300000 kB");
        machine.proc_row("self/limits", "Max open files", " 50000 unlimited files");
        let sockets = machine.path("machine/var/lib/hadoop-hdfs");
        std::fs::create_dir_all(&sockets).unwrap();
        std::fs::set_permissions(sockets, PermissionsExt::from_mode(0o755)).unwrap();
        machine
    }

    /// This machine's own file of /proc, with another value in one row.
    pub fn proc_row(&self, file: &str, row: &str, value: &str) {
        let real = std::fs::read_to_string(format!("/proc/{file}")).unwrap();
        let line = |line: &str| match line.starts_with(row) {
            true => format!("{row}{value}\n"),
            false if line.starts_with("Max locked") => {
                "Max locked memory unlimited unlimited bytes\n".into()
            }
            false if line.starts_with("Max processes") => {
                "Max processes unlimited unlimited processes\n".into()
            }
            false => format!("{line}\n"),
        };
        self.system_file(
            &format!("proc/{file}"),
            &real.lines().map(line).collect::<String>(),
        );
    }

    pub fn system_file(&self, path: &str, text: &str) {
        write(self.path("machine").join(path), text);
    }

    pub fn stand_in(&self, name: &str, body: &str) {
        write_script(self.path("machine/bin").join(name), body);
    }

    pub fn program_says(&self, name: &str, text: &str) {
        self.stand_in(name, &format!("echo '{text}'"));
    }

    pub fn uninstall(&self, name: &str) {
        std::fs::remove_file(self.path("machine/bin").join(name)).unwrap();
    }

    pub fn jdk(&self, name: &str, version: &str) -> PathBuf {
        let home = self.path("machine/usr/lib/jvm").join(name);
        write_script(home.join("bin/javac"), format!("echo javac {version}"));
        write_script(home.join("bin/jps"), "");
        home
    }

    pub fn doctor(&self, flags: &str) -> crate::support::Run {
        self.buildall(&format!("doctor {flags} --sysroot"))
            .arg(self.path("machine"))
    }

    pub fn examine(&self) -> Findings {
        Findings(self.doctor("--json --offline").run().json())
    }
}

pub struct Findings(pub Value);

impl Findings {
    pub fn get(&self, check: &str) -> &Value {
        let all = self.0["findings"].as_array().unwrap();
        all.iter()
            .find(|finding| finding["check"] == check)
            .unwrap()
    }

    /// Asserts a finding's status, and that `text` is somewhere in it.
    #[track_caller]
    pub fn has(&self, check: &str, status: &str, text: &str) -> &Findings {
        let finding = self.get(check);
        let whole = finding
            .to_string()
            .replace("\\\"", "\"")
            .replace("\\n", "\n");
        assert!(
            finding["status"] == status && whole.contains(text),
            "no {status} with {text:?} in {finding:#}"
        );
        self
    }

    pub fn changes(&self, check: &str) -> String {
        let changes = self.get(check)["changes"].as_array().unwrap();
        changes
            .iter()
            .map(|change| change.as_str().unwrap())
            .collect::<Vec<_>>()
            .join("\n")
    }
}

impl Deref for Machine {
    type Target = Stub;

    fn deref(&self) -> &Stub {
        &self.0
    }
}

impl DerefMut for Machine {
    fn deref_mut(&mut self) -> &mut Stub {
        &mut self.0
    }
}
