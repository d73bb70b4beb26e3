//! A recorder checkout whose only mirror is a loopback server.

use std::collections::BTreeMap;
use std::io::Write;
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use crate::support::server::Server;
use crate::support::stub::Stub;
use crate::support::write;

pub const DEPS: &str = "infra/python/deps";

pub struct Fixture {
    stub: Stub,
    pub server: Server,
}

impl Fixture {
    pub fn new(requirements: &str) -> Fixture {
        let fixture = Fixture {
            stub: Stub::new(),
            server: Server::start(),
        };
        fixture.require(requirements);
        fixture.mirrors(&format!("pypi = ['{}']", fixture.server.url()));
        fixture
    }

    pub fn require(&self, requirements: impl AsRef<[u8]>) {
        write(self.file(DEPS).join("requirements.txt"), requirements);
    }

    /// Replaces the `[mirrors]` section. The origins are always off.
    pub fn mirrors(&self, toml: &str) {
        self.configure(&format!(
            "network.retries = 1\n[mirrors]\norigin = false\n{toml}\n"
        ));
    }

    /// Offers these files, with hashes, on the project's page.
    pub fn publish(&self, project: &str, files: &[&str]) {
        publish(&self.server, project, files);
    }

    /// The sdists in the checkout, each of which must have the content that its name stands for.
    #[track_caller]
    pub fn sdists(&self) -> Vec<String> {
        let mut found = files_below(&self.file(DEPS));
        found.retain(|name, _| name.contains('-') && !name.ends_with(".txt"));
        for (name, path) in &found {
            assert_eq!(std::fs::read(path).unwrap(), archive(name), "{name}");
        }
        found.into_keys().collect()
    }

    /// The variables that a command run by buildall gets.
    pub fn child_env(&self, flags: &str) -> BTreeMap<String, String> {
        let listing = self
            .buildall(&format!("{flags} exec -- env"))
            .succeeds()
            .stdout;
        let pairs = listing.lines().filter_map(|line| line.split_once('='));
        pairs
            .map(|(name, value)| (name.into(), value.into()))
            .collect()
    }

    /// The settings file that Maven is told to read, once it is written.
    pub fn maven_settings(&self, flags: &str) -> PathBuf {
        let options = &self.child_env(flags)["IMPALA_MAVEN_OPTIONS"];
        let (_, file) = options.split_once("-s ").unwrap();
        file.split(' ').next().unwrap().into()
    }

    /// Adds lines to the checkout's configuration.
    pub fn export(&self, lines: &str) {
        let path = self.file("bin/impala-config-local.sh");
        write(
            &path,
            std::fs::read_to_string(&path).unwrap_or_default() + lines + "\n",
        );
    }

    /// Gives the checkout the two scripts that wget jars.
    pub fn want_jars(&self) {
        write(
            self.file("bin/cmake_aux/generate-cup-sources.sh"),
            "JAVA_CUP_JAR=cup-1.jar\nJAVA_CUP_RUNTIME_JAR=cup-runtime-1.jar\n\
             TOOLCHAIN_URL=\"https://${IMPALA_TOOLCHAIN_HOST}/mirror/java_cup\"\n",
        );
        self.recorder(
            "bin/create-test-configuration.sh",
            "MAVEN_URL=\"https://central.invalid/maven2/org/postgresql/postgresql\"",
        );
        self.export(
            "export IMPALA_POSTGRES_JDBC_DRIVER_VERSION=42.1\n\
             export POSTGRES_JDBC_DRIVER=$IMPALA_FE_DIR/target/dependency/postgresql-42.1.jar",
        );
        for (path, _) in JARS {
            self.server.put(path, archive(path));
        }
        let url = self.server.url();
        self.mirrors(&format!("preset = '{url}'"));
    }
}

/// Each loose jar's path in a mirror, and its place in the checkout.
pub const JARS: [(&str, &str); 3] = [
    (
        "toolchain/mirror/java_cup/cup-1.jar",
        "toolchain/java_cup/cup-1.jar",
    ),
    (
        "toolchain/mirror/java_cup/cup-runtime-1.jar",
        "toolchain/java_cup/cup-runtime-1.jar",
    ),
    (
        "maven/org/postgresql/postgresql/42.1/postgresql-42.1.jar",
        "fe/target/dependency/postgresql-42.1.jar",
    ),
];

pub fn publish(server: &Server, project: &str, files: &[&str]) {
    let mut page = String::new();
    for file in files {
        server.put(&format!("packages/{file}"), archive(file));
        let hash = sha256(&archive(file));
        page += &format!("<a href=\"../../packages/{file}#sha256={hash}\">{file}</a>\n");
    }
    server.put(&format!("simple/{project}/"), page);
}

/// Bytes that differ by name, and begin and end as that kind of archive does.
pub fn archive(name: &str) -> Vec<u8> {
    if name.ends_with(".gz") {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        gzip.write_all(name.as_bytes()).unwrap();
        gzip.finish().unwrap()
    } else if name.ends_with(".xz") {
        [b"\xfd7zXZ", name.as_bytes()].concat()
    } else if name.ends_with(".bz2") {
        [
            b"BZh9",
            name.as_bytes(),
            b"\x17\x72\x45\x38\x50\x90\0\0\0\0",
        ]
        .concat()
    } else {
        [b"PK\x03\x04", name.as_bytes(), b"PK\x05\x06", &[0; 18]].concat()
    }
}

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Every file below `dir`, by its relative path.
pub fn files_below(dir: &Path) -> BTreeMap<String, PathBuf> {
    let files = walkdir::WalkDir::new(dir)
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let name = |path: &Path| path.strip_prefix(dir).unwrap().display().to_string();
    files
        .filter(|path| path.is_file())
        .map(|path| (name(&path), path))
        .collect()
}

impl Deref for Fixture {
    type Target = Stub;

    fn deref(&self) -> &Stub {
        &self.stub
    }
}

impl DerefMut for Fixture {
    fn deref_mut(&mut self) -> &mut Stub {
        &mut self.stub
    }
}
