//! Names stay text, on the page and in the terminal.

use serde_json::json;

use crate::support::stub::Stub;
use crate::support::write;

#[test]
fn a_file_or_a_test_named_script_stays_text() {
    let stub = Stub::new();
    let unit =
        json!({"directory": stub.root, "file": "<script>.cc", "arguments": ["c++", "-o", "a.o"]});
    write(
        stub.file("compile_commands.json"),
        json!([unit]).to_string(),
    );
    write(stub.file("a.o.d"), "a.o: <script>.cc \"><script>&amp;.h\n");
    let case = json!({
        "suite": "fe", "class": "", "name": "<script>alert(1)</script>", "outcome": "failed", "seconds": 1.5,
        "message": "expected </table>\n\u{1b}[2Jbut was 7", "selector": "<script>",
    });
    let summary = json!({
        "version": 1, "started": {"secs_since_epoch": 0, "nanos_since_epoch": 0}, "seconds": 2.0, "cases": [case],
    });
    write(stub.file(".buildall/tests.json"), summary.to_string());

    stub.buildall("report --html page.html").succeeds();
    let page = std::fs::read_to_string(stub.file("page.html")).unwrap();
    for text in [
        "&lt;script&gt;.cc",
        "&quot;&gt;&lt;script&gt;&amp;amp;.h",
        "&lt;script&gt;alert(1)",
        "expected &lt;/table&gt;",
    ] {
        assert!(page.contains(text), "no {text} in {page}");
    }
    for markup in ["<script", "src=", "<link", "url(", "://"] {
        assert!(!page.contains(markup), "{markup} in {page}");
    }
    (stub.buildall("report tests").succeeds())
        .says("<script>alert(1)</script>")
        .says("buildall test fe '<script>'")
        .never_says("\u{1b}");
    let report = stub.buildall("report tests --json").succeeds().json();
    assert_eq!(
        report["tests"]["cases"][0]["name"],
        "<script>alert(1)</script>"
    );
}
