//! The downloads of real checkouts.

use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::support::server::Server;
use crate::support::stub::Stub;
use crate::support::{git, trees, write_script};

/// Every version has this toolchain.
const PLATFORM: &str = "ec2-package-centos-8";

/// Prints what the checkout's own script, told only the platform, would still download.
const LEFT_TO_DOWNLOAD: &str = r#"
import re, sys
source = open("bin/bootstrap_toolchain.py").read()
script = {"__name__": "script"}
exec(re.sub(r"except (\S+), e:", r"except \1 as e:", source), script)
row = [it for it in script["OS_MAPPING"] if it.toolchain == sys.argv[1]][0]
script["get_platform_release_label"] = lambda release=None: row
script["execute_many"] = lambda work, items: print(len(items))
script["main"]()
"#;

fn checkout(source: &Path) -> Stub {
    let mut stub = trees::copy(source);
    stub.set("BUILDALL_PLATFORM", PLATFORM);
    stub
}

#[test]
fn the_lists_equal_the_recordings() {
    for source in trees::sources() {
        let version = trees::version(&source);
        let path = format!(
            "{}/tests/recordings/downloads-{version}.json",
            env!("CARGO_MANIFEST_DIR")
        );
        let rows: Vec<Value> = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        let stub = checkout(&source);
        for row in rows {
            let uname = format!(
                "case $1 in -m | -p) echo {} ;; *) /bin/uname \"$@\" ;; esac",
                row["arch"]
            );
            write_script(stub.path("machine/uname"), uname);
            let path = stub.env[std::ffi::OsStr::new("PATH")].display();
            // A list downloads nothing, so the real hosts can be named.
            let mut list = (stub.buildall("deps list --json"))
                .env("IMPALA_TOOLCHAIN_HOST", "")
                .env("APACHE_MIRROR", "")
                .env("PATH", format!("{}:{path}", stub.path("machine").display()))
                .env("BUILDALL_PLATFORM", row["platform"].as_str().unwrap());
            for (name, value) in row["env"].as_object().unwrap() {
                list = list.env(name, value.as_str().unwrap());
            }
            let listed = list.succeeds().json();
            let ours = listed.as_array().unwrap().iter().map(|it| {
                let dir = it["dir"].as_str().unwrap().replace(stub.root.to_str().unwrap(), "$IMPALA_HOME");
                json!({"url": it["url"], "dir": dir, "makedir": it["makedir"], "marker": it["marker"]})
            });
            assert_eq!(
                ours.collect::<Value>(),
                row["downloads"],
                "{version} {}",
                row["env"]
            );
        }
    }
}

/// Fills `mirror` with a small archive for each that the checkout wants, and says how many.
fn stock(mirror: &Server, stub: &Stub) -> usize {
    let list = stub.buildall("deps list --json").succeeds().json();
    for archive in list.as_array().unwrap() {
        let top = archive["dir"].as_str().unwrap().rsplit('/').next().unwrap();
        let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
        let mut header = tar::Header::new_gnu();
        header.set_size(0);
        header.set_mode(0o644);
        tar.append_data(&mut header, format!("{top}/debug/file"), &b""[..])
            .unwrap();
        let path = archive["sources"][0]
            .as_str()
            .unwrap()
            .strip_prefix(&mirror.url());
        mirror.put(path.unwrap(), tar.into_inner().unwrap().finish().unwrap());
    }
    list.as_array().unwrap().len()
}

fn left_to_download(stub: &Stub) -> usize {
    let ask = stub
        .buildall("exec -- python3 -c")
        .args([LEFT_TO_DOWNLOAD, PLATFORM]);
    ask.succeeds().stdout.trim().parse().unwrap()
}

#[test]
fn after_an_install_the_checkouts_script_has_nothing_to_download() {
    for source in trees::sources() {
        let (mut stub, mirror) = (checkout(&source), Server::start());
        let url = mirror.url();
        stub.configure(&format!(
            "[mirrors]\norigin = false\ntoolchain = ['{url}']\napache = ['{url}/apache']"
        ));
        stub.set("SKIP_PYTHON_DOWNLOAD", "true");
        // What make would download by itself.
        for jar in [
            "java-cup-0.11-a-czt02-cdh.jar",
            "java-cup-runtime-0.11-a-czt01-cdh.jar",
        ] {
            mirror.put(&format!("mirror/java_cup/{jar}"), "PK");
        }
        let wanted = stock(&mirror, &stub);
        assert_eq!(left_to_download(&stub), wanted);
        stub.buildall("-notests").succeeds();
        assert_eq!(left_to_download(&stub), 0);

        let asked = mirror.requests().len();
        stub.buildall("deps toolchain").succeeds();
        assert_eq!(mirror.requests().len(), asked);

        if stub.file("testdata/bin/patch_hive.sh").exists() {
            stub.set("USE_APACHE_COMPONENTS", "true")
                .set("USE_APACHE_HIVE", "true")
                .set("USE_APACHE_HIVE_3", "true");
            stock(&mirror, &stub);
            assert_ne!(left_to_download(&stub), 0);
            stub.buildall("deps toolchain").succeeds();
            assert_eq!(left_to_download(&stub), 0);
        }
        assert_eq!(git(&stub.root, &["status", "--porcelain"]), "");
    }
}

#[test]
fn the_users_url_template_is_honoured() {
    for source in trees::sources() {
        let template = "https://${toolchain_host}/build/hadoop/${version}/hadoop-${version}.tar.gz";
        let stub = checkout(&source);
        let list = stub
            .buildall("deps list --json")
            .env("IMPALA_HADOOP_URL", template);
        let list = list.succeeds().json();
        let hadoop = list
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["name"] == "hadoop")
            .unwrap();
        let version = hadoop["version"].as_str().unwrap();
        let expected = template
            .replace("${toolchain_host}", "127.0.0.1:9")
            .replace("${version}", version);
        assert_eq!(hadoop["url"], expected);
    }
}

#[test]
fn the_virtualenv_bootstrap_gets_the_chosen_platform() {
    for source in trees::sources() {
        let (stub, mirror) = (checkout(&source), Server::start());
        if !stub.file("bin/impala-python3").exists() {
            // Its virtualenv needs Python 2.
            continue;
        }
        stub.configure(&format!(
            "[mirrors]\norigin = false\ntoolchain = ['{}']",
            mirror.url()
        ));
        stock(&mirror, &stub);
        stub.buildall("deps toolchain").succeeds();
        let list = stub.buildall("deps list --json").succeeds().json();
        for python in list
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["name"] == "python")
        {
            let program = Path::new(python["dir"].as_str().unwrap()).join("bin/python3");
            write_script(program, "echo reached the toolchain; exit 1");
        }
        let wrapper = stub.buildall("exec -- bin/impala-python3").run();
        wrapper.says("reached the toolchain");
    }
}

#[test]
fn the_scripts_own_downloads_go_through_the_mirror() {
    for source in trees::sources() {
        let (stub, mirror) = (checkout(&source), Server::start());
        // In the copy it is a recorder. Its text goes back in a file that cannot be run.
        let script = "bin/create-test-configuration.sh";
        std::fs::remove_file(stub.file(script)).unwrap();
        std::fs::write(
            stub.file(script),
            std::fs::read(source.join(script)).unwrap(),
        )
        .unwrap();
        stub.configure(&format!(
            "[mirrors]\norigin = false\npreset = '{}'",
            mirror.url()
        ));
        let inputs = stub.buildall("deps key --json").succeeds().json()["inputs"].to_string();
        let (is_master, is_recent) = match trees::version(&source).as_str() {
            "master" => (true, true),
            version => (false, version >= "4.4"),
        };
        for (file, is_wanted) in [
            ("/maven2/org/postgresql/postgresql/42.", true),
            ("/mirror/java_cup/java-cup-runtime-", is_master),
            (
                "downloads.cloudera.com/connectors/ClouderaImpala",
                is_recent,
            ),
            (
                "downloads.mysql.com/archives/get/p/3/file/mysql-connector-j-",
                is_recent,
            ),
            ("/mirror/nodejs/node-v", is_recent),
        ] {
            assert_eq!(inputs.contains(file), is_wanted, "{file} in {source:?}");
        }
        if !is_recent {
            continue;
        }
        // The real script installs a Node.js whose `node` only says so.
        let node = inputs
            .split(['/', '"'])
            .find(|it| it.starts_with("node-v"))
            .unwrap();
        let top = node.strip_suffix(".tar.xz").unwrap();
        write_script(stub.path(format!("{top}/bin/node")), "echo mirrored node");
        let tar = stub.program("tar").args(["-cJf", node, top]);
        tar.dir(stub.path("")).succeeds();
        let bytes = std::fs::read(stub.path(node)).unwrap();
        mirror.put(&format!("toolchain/mirror/nodejs/{node}"), bytes);
        stub.recorder("curl", "exit 1");
        // 4.5 takes the processor from `uname -p`, which is "unknown" on Debian.
        write_script(stub.path("tools/uname"), r#"exec /bin/uname "${@/-p/-m}""#);
        let scripts = ["tests/run-js-tests.sh", "tests/webui/run-js-tests.sh"];
        let script = scripts.iter().find(|it| stub.file(it).exists()).unwrap();
        stub.buildall(&format!("exec -- {script}"))
            .run()
            .says("mirrored node");
    }
}
