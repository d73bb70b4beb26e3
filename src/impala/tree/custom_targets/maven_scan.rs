//! What Maven reads and writes for one module.

use std::path::{Path, PathBuf};

use super::file_scan::{FileRole, FileScan, Scanner};
use super::group::is_cmake_output;
use crate::base::files::{self, read_lossy};
use crate::impala::checkout::Checkout;
use crate::impala::names::{IMPALA_MAVEN_OPTIONS, JAVA_DIR, MVN_QUIET};
use crate::tools::maven::reactor::{Module, Reactor, variables_in};

/// What Maven's launcher and the JVM read. The locale decides the default encoding.
const VARIABLES: [&str; 11] = [
    "JAVA_HOME",
    "JAVA_TOOL_OPTIONS",
    "JDK_JAVA_OPTIONS",
    "JDK_JAVAC_OPTIONS",
    "_JAVA_OPTIONS",
    "MAVEN_ARGS",
    "MAVEN_CONFIG",
    "MAVEN_OPTS",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
];

/// Options that only say whether to use the network.
const NETWORK_OPTIONS: [&str; 4] = ["-U", "-o", "--offline", "-Daether.offline.protocols=file"];

/// What a build makes in `target`, besides jars and class paths. Tests leave other things there.
const BUILT: [&str; 5] = [
    "classes",
    "test-classes",
    "dependency",
    "generated-sources",
    "generated-test-sources",
];

/// `installed` are its files in the local repository, which another checkout may replace.
pub fn scan(
    checkout: &Checkout,
    reactor: &Reactor,
    module: &Module,
    installed: &[PathBuf],
    earlier: Option<&FileScan>,
) -> FileScan {
    let mut scanner = Scanner::new(checkout, earlier);
    if module.dir == checkout.path(JAVA_DIR) {
        tools(&mut scanner);
    }
    module.variables.iter().for_each(|it| scanner.variable(it));
    let others = reactor.modules.iter().map(|other| &other.dir);
    let nested: Vec<&Path> = others
        .filter_map(|dir| dir.strip_prefix(&module.dir).ok())
        .collect();
    scanner.tree(&module.dir, |path| match path {
        _ if nested.contains(&Path::new(path)) => FileRole::Unrelated,
        _ => role(path),
    });
    for path in installed {
        scanner.file(path, FileRole::Output);
    }
    // The daemons and the tests load these jars from the local repository.
    for list in files::entries(&module.dir.join("target")) {
        if list.to_string_lossy().ends_with("classpath.txt") {
            let jars = read_lossy(&list);
            let jars = jars.trim().split(':').map(Path::new);
            jars.filter(|jar| jar.is_file())
                .for_each(|jar| scanner.present(jar));
        }
    }
    scanner.files
}

/// `path` is from the module's directory.
fn role(path: &str) -> FileRole {
    let parts: Vec<&str> = path.splitn(3, '/').collect();
    match parts[..] {
        ["target"] | ["dependency-reduced-pom.xml"] => FileRole::Output,
        // A test run copies the resources again.
        ["target", "test-classes", _] if !path.ends_with(".class") => FileRole::Input,
        ["target", name, ..] if BUILT.contains(&name) => FileRole::Output,
        ["target", name] if name.ends_with(".jar") || name.ends_with("classpath.txt") => {
            FileRole::Output
        }
        ["target", ..] => FileRole::Unrelated,
        [name] if is_cmake_output(name) || is_left_by_others(name) => FileRole::Unrelated,
        // HiveServer2 keeps its pid among the test resources.
        _ if path.ends_with(".pid") => FileRole::Unrelated,
        _ => FileRole::Input,
    }
}

/// What an IDE or a test leaves at the top of a module.
fn is_left_by_others(name: &str) -> bool {
    (name.starts_with('.') && name != ".mvn")
        || name == "TempStatsStore"
        || [".iml", ".log", ".launch"]
            .iter()
            .any(|end| name.ends_with(end))
}

/// Maven itself, the JDK and the settings.
fn tools(scanner: &mut Scanner) {
    let env = &scanner.checkout.env;
    VARIABLES.iter().for_each(|name| scanner.variable(name));
    let options = env
        .words(IMPALA_MAVEN_OPTIONS)
        .filter(|it| !NETWORK_OPTIONS.contains(it));
    let options: Vec<&str> = options.collect();
    scanner.value(IMPALA_MAVEN_OPTIONS, options.join(" "));
    scanner.program("mvn");
    let jdk = env.path("JAVA_HOME").unwrap_or_default();
    scanner.tool("the JDK", Some(&jdk.join("bin/javac")));
    scanner.file(jdk.join("release"), FileRole::Input);
    scanner.file(MVN_QUIET, FileRole::Input);
    scanner.file("/etc/mavenrc", FileRole::Input);

    let mvn = env.which("mvn").and_then(|mvn| mvn.canonicalize().ok());
    let maven_home = mvn.as_deref().and_then(|mvn| mvn.ancestors().nth(2));
    let mut settings: Vec<PathBuf> = maven_home
        .iter()
        .map(|it| it.join("conf/settings.xml"))
        .collect();
    // Any option may name a file, as `-s FILE` and `--toolchains=FILE` do.
    let named = options.iter().filter_map(|it| it.rsplit('=').next());
    settings.extend(named.map(|file| scanner.checkout.path(JAVA_DIR).join(file)));
    // The JVM takes the home from its options or from the account, and Maven's launcher from $HOME.
    let moved = env
        .words("MAVEN_OPTS")
        .filter_map(|it| it.strip_prefix("-Duser.home="));
    for home in moved
        .map(PathBuf::from)
        .chain(env.path("HOME"))
        .chain(account_home())
    {
        let files = [".m2/settings.xml", ".m2/toolchains.xml", ".mavenrc"];
        settings.extend(files.map(|file| home.join(file)));
    }
    for file in settings.iter().filter(|file| file.is_file()) {
        scanner.file(file, FileRole::Input);
        variables_in(&read_lossy(file))
            .iter()
            .for_each(|it| scanner.variable(it));
    }
}

fn account_home() -> Option<PathBuf> {
    let uid = rustix::process::getuid().as_raw().to_string();
    let accounts = read_lossy(Path::new("/etc/passwd"));
    let mut lines = accounts.lines();
    let account = lines.find(|line| line.split(':').nth(2) == Some(&uid))?;
    account.split(':').nth(5).map(PathBuf::from)
}
