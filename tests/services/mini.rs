//! A checkout whose launchers start stand-in daemons, on ports that the test has reserved.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::os::fd::OwnedFd;
use std::process::{Child, Stdio};

use serde_json::Value;

use crate::support::daemon::reserve;
use crate::support::stub::Stub;
use crate::support::{wait_until, write, write_script};

pub const DAEMON: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/services/daemon.py");

/// The service, the port that is probed, a daemon's name, and the file that its output goes to.
pub const SERVICES: [(&str, &str, &str, &str); 11] = [
    ("postgres", "sql", "postgres", ""),
    ("hdfs", "web", "NameNode", "$NODE/log/hdfs-namenode.out"),
    ("kms", "web", "KMSWebServer", "$NODE/log/kms.out"),
    ("yarn", "web", "ResourceManager", "$NODE/log/yarn-rm.out"),
    ("kudu", "web", "kudu-master", "$NODE/log/kudu-master.out"),
    (
        "zookeeper",
        "client",
        "HQuorumPeer",
        "$LOGS/hbase/zookeeper.out",
    ),
    ("hbase", "web", "HMaster", "$LOGS/hbase/hbase-master-1.out"),
    (
        "metastore",
        "thrift",
        "HiveMetaStore",
        "$LOGS/hive/hive-metastore.out",
    ),
    (
        "hiveserver2",
        "thrift",
        "HiveServer2",
        "$LOGS/hive/hive-server2.out",
    ),
    (
        "ranger",
        "web",
        "EmbeddedServer",
        "$LOGS/ranger/catalina.out",
    ),
    ("impala", "web", "admissiond", "$LOGS/impalad-out.log"),
];

/// As in Impala's init scripts, a pid file that names any live process means "running".
const ADMIN: &str = r#"[[ $1 == start ]] || exit 0
    pid_file=$IMPALA_CLUSTER_NODES_DIR/node-1/var/run/$2-role
    if [[ -f $pid_file ]] && kill -0 "$(<"$pid_file")" 2>/dev/null; then exit 0; fi
    mkdir -p "${pid_file%/*}"
    . "launch-$2"
    echo $! > "$pid_file""#;

const CONFIGURE: &str = r#"for dir in "$HADOOP_CONF_DIR" "$IMPALA_CLUSTER_NODES_DIR"/node-{1,2}/etc/hadoop/conf; do
      mkdir -p "$dir"
      for file in core hdfs hbase hive; do
        [[ $file == hbase && $dir != "$HADOOP_CONF_DIR" ]] ||
          printf '<configuration>\n<property><name>kept</name><value>1</value></property>\n</configuration>\n' > "$dir/$file-site.xml"
      done
    done"#;

pub struct Mini {
    stub: Stub,
    reserved: BTreeMap<&'static str, (OwnedFd, u16)>,
    children: Vec<Child>,
}

impl Mini {
    pub fn new() -> Mini {
        let mut mini = Mini {
            stub: Stub::new(),
            reserved: SERVICES
                .iter()
                .map(|row| (row.0, reserve(0).unwrap()))
                .collect(),
            children: Vec::new(),
        };
        let default_fs = format!("hdfs://localhost:{}", mini.port("hdfs"));
        mini.set("DEFAULT_FS", default_fs);
        std::fs::create_dir(mini.path("state")).unwrap();
        write(mini.file("buildall.toml"), "");

        let mut settings = String::new();
        let python = mini
            .program("python3")
            .args(["-c", "import sys; print(sys.executable)"]);
        let python = python.succeeds().stdout;
        for (service, port, daemon, _) in SERVICES {
            std::os::unix::fs::symlink(python.trim(), mini.path("state").join(daemon)).unwrap();
            let number = mini.port(service);
            settings +=
                &format!("[cluster.services.{service}]\nper_node = []\nports.{port} = {number}\n");
            // The built-in one is in /tmp, and belongs to the machine.
            settings += if service == "ranger" {
                "pid_files = []\n"
            } else {
                ""
            };
            mini.launcher(service, "daemon &");
        }
        mini.configure(&settings);
        write(mini.file("be/build/latest/service/impalad"), "");
        write(mini.file("fe/target/dependency/postgresql.jar"), "");
        write(mini.file("fe/target/frontend.jar"), "");

        mini.recorder("testdata/cluster/admin", ADMIN);
        mini.recorder("bin/create-test-configuration.sh", CONFIGURE);
        mini.recorder(
            "testdata/bin/run-hbase.sh",
            ". launch-zookeeper; . launch-hbase",
        );
        mini.recorder("testdata/bin/run-ranger-server.sh", ". launch-ranger");
        mini.recorder(
            "testdata/bin/run-hive-server.sh",
            "[[ $1 == -only_hiveserver ]] || . launch-metastore
            [[ $1 == -only_metastore ]] || . launch-hiveserver2",
        );
        mini.recorder(
            "bin/start-impala-cluster.py",
            "[[ $1 == --kill ]] || . launch-impala",
        );
        mini.recorder(
            "bin/clean.sh",
            r#"rm -rf "$IMPALA_LOGS_DIR"/* "$IMPALA_CLUSTER_NODES_DIR""#,
        );
        mini
    }

    /// With the system's PostgreSQL running.
    pub fn with_postgres() -> Mini {
        let mut mini = Mini::new();
        mini.stranger("postgres");
        mini
    }

    pub fn port(&self, service: &str) -> u16 {
        self.reserved[service].1
    }

    /// Makes a service's launcher run `body`, in which `daemon &` starts it and `$log` is its log.
    pub fn launcher(&self, service: &str, body: &str) {
        let (_, _, daemon, log) = SERVICES.iter().find(|row| row.0 == service).unwrap();
        let (state, port) = (self.path("state"), self.port(service));
        let state = state.display();
        let script = format!(
            r#"NODE=$IMPALA_CLUSTER_NODES_DIR/node-1/var LOGS=$IMPALA_CLUSTER_LOGS_DIR STATE={state}
            log={log}; mkdir -p "${{log%/*}}"
            daemon() {{ exec {state}/{daemon} -S {DAEMON} {service} {state} {port} &>> "$log"; }}
            {body}"#
        );
        write_script(self.path(format!("tools/launch-{service}")), script);
    }

    /// Starts a daemon on a service's port that has nothing to do with the checkout.
    pub fn stranger(&mut self, service: &str) -> u32 {
        let port = self.port(service);
        let state = self.path("state").display().to_string();
        let pid = self.spawn(
            "python3",
            &["-S", DAEMON, service, &state, &port.to_string()],
            &[],
        );
        wait_until("it listens", || {
            std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        pid
    }

    /// Starts a process outside the checkout, which is killed when the test ends.
    pub fn spawn(&mut self, program: &str, args: &[&str], env: &[(&str, &str)]) -> u32 {
        let mut command = self.program(program).args(args).dir("/").0;
        let child = command
            .envs(env.iter().copied())
            .stdout(Stdio::null())
            .spawn();
        self.children.push(child.unwrap());
        self.children.last().unwrap().id()
    }

    /// Writes the checkout's buildall.toml; the ports are in the user's settings.
    pub fn settings(&self, toml: &str) {
        write(self.file("buildall.toml"), toml);
    }

    /// Makes a daemon answer as one that is still starting, in the way that `how` names.
    pub fn unready(&self, service: &str, how: &str) {
        write(self.path(format!("state/{service}.unready")), how);
    }

    pub fn mend(&self, service: &str) {
        std::fs::remove_file(self.path(format!("state/{service}.unready"))).unwrap();
    }

    pub fn status(&self, service: &str) -> Value {
        let status = self
            .buildall("cluster status --json")
            .arg(service)
            .succeeds();
        status.json()["services"][0].clone()
    }

    pub fn pid(&self, service: &str) -> u32 {
        let status = self.status(service);
        status["pids"][0]
            .as_u64()
            .unwrap_or_else(|| panic!("{status}")) as u32
    }

    /// The names of the services in `state`, joined by blanks.
    pub fn in_state(&self, state: &str) -> String {
        let status = self.buildall("cluster status --json").succeeds().json();
        let services = status["services"].as_array().unwrap().iter();
        let names = services
            .filter(|s| s["state"] == state)
            .map(|s| s["name"].as_str().unwrap());
        names.collect::<Vec<_>>().join(" ")
    }
}

/// The daemons end by themselves once the sandbox is gone.
impl Drop for Mini {
    fn drop(&mut self) {
        for child in &mut self.children {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

impl Deref for Mini {
    type Target = Stub;

    fn deref(&self) -> &Stub {
        &self.stub
    }
}

impl DerefMut for Mini {
    fn deref_mut(&mut self) -> &mut Stub {
        &mut self.stub
    }
}
