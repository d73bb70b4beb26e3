//! The checkout's own configuration and init scripts, starting real HDFS, KMS, YARN and Kudu on the
//! minicluster's ports.

use std::ops::Deref;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rustix::process::Signal;
use serde_json::Value;

use crate::support::process::signal;
use crate::support::sample::Sample;
use crate::support::stub::Stub;
use crate::support::{trees, wait_until, write, write_script};

const HADOOP: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/conformance/hadoop");
const SERVICES: &str = "hdfs kms yarn kudu";

/// Lets through only those of admin's functions that signal nothing.
const HARMLESS_ADMIN: &str = r#"case $1 in
      create_cluster | start | delete_*data | is_kerberized | cluster_exists | get_*) exec "$0.real" "$@" ;;
    esac
    echo "admin $1 is not run here" >&2; exit 1"#;

const SETTINGS: &str = "[cluster.services]
    postgres.enabled = false
    zookeeper.enabled = false
    hbase.enabled = false
    metastore.enabled = false
    hiveserver2.enabled = false
    ranger.enabled = false
    impala.enabled = false

    # These need Hadoop's native library, and the first also a directory that root has made.
    [cluster.site.hdfs-site]
    dfs.domain.socket.path = ''
    dfs.client.read.shortcircuit = false
    dfs.datanode.max.locked.memory = 0";

#[test]
fn impalas_own_launchers_start_real_servers_that_are_recognised_mended_and_stopped() {
    let sample = Sample::with_extras();
    sample.buildall("deps toolchain").succeeds();
    let (jars, kudu) = (hadoop_jars(&sample), sample.var("IMPALA_KUDU_HOME"));
    for source in trees::sources() {
        let cluster = Cluster::of(&source, &jars, Path::new(&kudu));
        let run = cluster.buildall("cluster start").succeeds();
        run.never_says("warning");
        let started = cluster.pids();
        assert_eq!(started.each_ref().map(Vec::len), [4, 1, 2, 4]);
        for service in cluster.status() {
            assert_eq!(service["state"], "ready", "{service}");
            let ports = service["ports"].as_object().unwrap().values();
            for port in ports.flat_map(|run| run.as_array().unwrap()) {
                let address = format!("localhost:{port}");
                assert!(
                    std::net::TcpStream::connect(address).is_ok(),
                    "{port} of {service}"
                );
            }
        }
        let logs = cluster.buildall("cluster logs -n 1").succeeds();
        for file in [
            "node-1/var/log/hadoop-hdfs/hdfs-namenode.log",
            "node-1/var/log/kms.out",
            "node-1/var/log/hadoop-yarn/yarn-nodemanager.log",
            "node-3/var/log/kudu/ts/kudu-tserver.INFO",
        ] {
            logs.says(file);
        }
        cluster
            .buildall("exec -- hadoop fs -mkdir /kept")
            .succeeds();

        // A service that has died is started again, and the healthy ones are left alone.
        signal(started[1][0], Signal::KILL);
        wait_until("KMS is gone", || cluster.pids()[1].is_empty());
        cluster.buildall("cluster start").succeeds();
        let mended = cluster.pids();
        let same = [0, 1, 2, 3].map(|service| mended[service] == started[service]);
        assert_eq!(same, [true, false, true, true]);

        cluster.buildall("cluster restart hdfs").succeeds();
        cluster
            .buildall("exec -- hadoop fs -test -d /kept")
            .succeeds();

        cluster.buildall("cluster stop").succeeds();
        for service in cluster.status() {
            assert_eq!(service["state"], "stopped", "{service}");
        }
    }
}

fn hadoop_jars(sample: &Sample) -> PathBuf {
    let jars = sample.path("hadoop-jars");
    let copy = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies";
    let mvn = sample.program("mvn").dir(HADOOP);
    mvn.args(["-B", "-DincludeScope=runtime", copy])
        .arg(format!("-DoutputDirectory={}", jars.display()))
        .succeeds();
    jars
}

/// A checkout that can start those four services. Dropping it stops them.
struct Cluster(Stub);

impl Cluster {
    fn of(source: &Path, jars: &Path, kudu: &Path) -> Cluster {
        let mut tree = trees::copy(source);
        for (script, copy) in [
            ("bin/create-test-configuration.sh", ""),
            ("testdata/cluster/admin", ".real"),
        ] {
            let copy = tree.file(format!("{script}{copy}"));
            tree.program("cp")
                .arg(source.join(script))
                .arg(copy)
                .succeeds();
        }
        write_script(tree.file("testdata/cluster/admin"), HARMLESS_ADMIN);
        // Before 4.3 the configuration's generator runs on Python 2 alone.
        let is_old = trees::version(source).as_str() < "4.3";
        let python = if is_old { "python2" } else { "python3" };
        write_script(tree.path("tools/python"), format!(r#"exec {python} "$@""#));
        tree.configure(SETTINGS);
        tree.set("EXTERNAL_LISTEN_HOST", "127.0.0.1")
            .set("SASL_PATH", kudu.join("lib/sasl2"));
        if !tree.file("bin/set-impala-java-tool-options.sh").exists() {
            // These versions expect JDK 8, which needs nothing opened.
            tree.set(
                "JAVA_TOOL_OPTIONS",
                "--add-opens=java.base/java.lang=ALL-UNNAMED",
            );
        }

        let env = tree.buildall("env --json").succeeds().json();
        let path = |name: &str| PathBuf::from(env[name].as_str().unwrap());
        let link = |target: &Path, link: PathBuf| {
            std::fs::create_dir_all(link.parent().unwrap()).unwrap();
            symlink(target, link).unwrap();
        };
        link(jars, path("HADOOP_HOME").join("jars"));
        for program in ["hadoop", "hdfs", "yarn"] {
            let launch = Path::new(HADOOP).join("launch.sh");
            link(&launch, path("HADOOP_HOME").join("bin").join(program));
        }
        for dir in ["release/bin", "release/sbin"] {
            link(&kudu.join("bin"), path("IMPALA_KUDU_HOME").join(dir));
        }
        // The configuration script also fills in Ranger's files.
        let ranger = path("RANGER_HOME").join("ews/webapp/WEB-INF");
        write(
            ranger.join("classes/conf.dist/security-applicationContext.xml"),
            "",
        );
        write(ranger.join("lib/empty.jar"), "");
        write(path("POSTGRES_JDBC_DRIVER"), "");
        Cluster(tree)
    }

    fn status(&self) -> Vec<Value> {
        let status = self.buildall(&format!("cluster status --json {SERVICES}"));
        let status = status.succeeds().json();
        status["services"].as_array().unwrap().clone()
    }

    /// Of each service, in the order of [`SERVICES`].
    fn pids(&self) -> [Vec<u32>; 4] {
        let status = self.status();
        std::array::from_fn(|at| serde_json::from_value(status[at]["pids"].clone()).unwrap())
    }
}

impl Deref for Cluster {
    type Target = Stub;

    fn deref(&self) -> &Stub {
        &self.0
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.buildall("cluster stop").run();
    }
}
