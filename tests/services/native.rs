//! A checkout in which the sample's launcher starts small native stand-ins for Impala's daemons.

use std::ops::Deref;
use std::os::fd::OwnedFd;
use std::path::Path;

use super::mini::Mini;
use crate::support::daemon::reserve_run;
use crate::support::write;

pub const LAUNCHER: &str = "bin/start-impala-cluster.py";
const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

pub struct Native {
    mini: Mini,
    _reserved: Vec<(OwnedFd, u16)>,
}

impl Native {
    pub fn new() -> Native {
        let mut mini = Mini::new();
        let reserved = reserve_run(6);
        let first = reserved[0].1;
        mini.set("SAMPLE_STATESTORE_WEB_PORT", first.to_string())
            .set("SAMPLE_CATALOG_WEB_PORT", (first + 1).to_string())
            .set("SAMPLE_IMPALAD_WEB_PORT", (first + 2).to_string())
            .set("USER", "me");
        // The stand-ins do not open these.
        for name in [
            "STATESTORE",
            "CATALOG",
            "METASTORE",
            "NAMENODE_WEB",
            "IMPALAD",
        ] {
            mini.set(&format!("SAMPLE_{name}_PORT"), "1");
        }
        for script in [
            LAUNCHER,
            "testdata/bin/daemons.sh",
            "testdata/bin/await-service.py",
        ] {
            std::fs::copy(
                Path::new(PROJECT).join("sample").join(script),
                mini.file(script),
            )
            .unwrap();
        }
        write(mini.file("be/build/latest/service/impalad"), "");
        for link in ["catalogd", "statestored"] {
            let link = mini.file("be/build/latest/service").join(link);
            std::os::unix::fs::symlink("impalad", link).unwrap();
        }
        let native = Native {
            mini,
            _reserved: reserved,
        };
        native.link();
        native.cluster_settings("");
        native
    }

    /// Builds the daemons' program anew.
    pub fn link(&self) {
        let source = format!("{PROJECT}/tests/services/daemon.c");
        let args = ["-g", &source, "-o", "be/build/latest/service/impalad"];
        self.program("cc").args(args).succeeds();
    }

    pub fn cluster_settings(&self, toml: &str) {
        self.settings(&format!(
            "[cluster]\n{toml}
            [cluster.services.impala]
            needs = []
            per_node = ['web']
            ports.web = '${{SAMPLE_IMPALAD_WEB_PORT}}'
            ports.catalog_web = '${{SAMPLE_CATALOG_WEB_PORT}}'
            ports.statestore_web = '${{SAMPLE_STATESTORE_WEB_PORT}}'"
        ));
    }

    /// The pid and the arguments of each daemon whose output file's name begins with `name`.
    pub fn daemons(&self, name: &str) -> Vec<(u32, Vec<String>)> {
        let status = self.status("impala");
        let mut found = Vec::new();
        for pid in status["pids"].as_array().unwrap() {
            let log = std::fs::read_link(format!("/proc/{pid}/fd/1")).unwrap();
            if log.file_name().unwrap().to_str().unwrap().starts_with(name) {
                let argv = std::fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap();
                let args = argv.split_terminator('\0').skip(1).map(String::from);
                found.push((log, (pid.as_u64().unwrap() as u32, args.collect())));
            }
        }
        found.sort();
        found.into_iter().map(|(_, daemon)| daemon).collect()
    }

    pub fn pids(&self, name: &str) -> Vec<u32> {
        self.daemons(name).into_iter().map(|(pid, _)| pid).collect()
    }
}

impl Deref for Native {
    type Target = Mini;

    fn deref(&self) -> &Mini {
        &self.mini
    }
}
