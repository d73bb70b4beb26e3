//! A build with many sources; ci/benches/reports.py times a larger one.

use serde_json::json;

use crate::support::stub::Stub;
use crate::support::write;

#[test]
fn rankings_are_cut_in_the_terminal_and_whole_in_json() {
    let stub = Stub::new();
    let unit = |n: usize| {
        // Source n includes the headers 0 to n.
        let headers: String = (0..=n).map(|header| format!(" \\\n h{header}.h")).collect();
        write(
            stub.file(format!("o/{n}.o.d")),
            format!("o/{n}.o: s{n}.cc{headers}\n"),
        );
        json!({"directory": stub.root, "file": format!("s{n}.cc"), "command": format!("c++ -o o/{n}.o")})
    };
    write(
        stub.file("compile_commands.json"),
        json!((0..300).map(unit).collect::<Vec<_>>()).to_string(),
    );

    let report = stub.buildall("report headers --json").succeeds().json()["headers"].take();
    for n in 0..300 {
        assert_eq!(
            report["headers"][n],
            json!({"file": format!("h{n}.h"), "own": true, "sources": 300 - n, "seconds": null})
        );
        assert_eq!(report["sources"][n]["headers"], 300 - n);
    }
    stub.buildall("report headers --top 2")
        .succeeds()
        .says("h1.h")
        .never_says("h2.h")
        .says("and 298 more");
}
