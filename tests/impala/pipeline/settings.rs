//! The layers of settings, and files as people save them.

use crate::support::stub::Stub;
use crate::support::{Run, write};

/// A setting's value and origin.
fn setting(run: Run, key: &str) -> (String, String) {
    let config = run.args(["config", "--json"]).succeeds().json();
    let row = config["settings"]
        .as_array()
        .unwrap()
        .iter()
        .find(|row| row["key"] == key)
        .unwrap();
    let origin = row["origin"].as_str().unwrap();
    (
        row["value"].to_string(),
        origin.rsplit('/').next().unwrap().to_owned(),
    )
}

#[test]
fn each_layer_overrides_those_before_it() {
    let stub = Stub::new();
    let offline = |run| {
        let (value, origin) = setting(run, "network.offline");
        format!("{value} {origin}")
    };
    assert_eq!(offline(stub.buildall("")), "false built-in");
    stub.configure("platform = \"mine\"\n[network]\noffline = true");
    assert_eq!(offline(stub.buildall("")), "true config.toml");
    write(stub.file("buildall.toml"), "network.offline = false");
    assert_eq!(offline(stub.buildall("")), "false buildall.toml");
    assert_eq!(
        offline(stub.buildall("").env("BUILDALL_OFFLINE", "1")),
        "true BUILDALL_OFFLINE"
    );
    assert_eq!(
        offline(stub.buildall("--offline").env("BUILDALL_OFFLINE", "no")),
        "true --offline"
    );
    assert_eq!(
        setting(stub.buildall(""), "platform"),
        ("\"mine\"".into(), "config.toml".into())
    );
    stub.buildall("config")
        .env("BUILDALL_OFFLINE", "maybe")
        .exits(2)
        .says("BUILDALL_OFFLINE");
}

#[test]
fn files_as_people_save_them_give_the_same_result() {
    let stub = Stub::new();
    let text =
        "# 镜像设置\nversion = 1\nplatform = \"rocky-9\"\n\n[output]\nheartbeat_seconds = 5\n";
    let utf16: Vec<u8> = format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let variants = [
        text.into(),
        format!("\u{feff}{text}").into_bytes(),
        text.replace('\n', "\r\n").into_bytes(),
        text.replace('\n', "\r").into_bytes(),
        text.replace('\n', " \t\n  ").into_bytes(),
        text.replace("rocky-9", " rocky-9 ").into_bytes(),
        utf16,
    ];
    let outputs = variants.map(|bytes| {
        write(stub.file("buildall.toml"), bytes);
        stub.buildall("config").succeeds().stdout
    });
    assert!(outputs[0].contains("platform = \"rocky-9\""));
    outputs
        .iter()
        .for_each(|output| assert_eq!(*output, outputs[0]));
}

#[test]
fn a_slip_gets_its_file_line_and_cause() {
    let stub = Stub::new();
    let huge = "#".repeat(5 << 20);
    for (text, line, cause) in [
        ("\nplatform = “rocky-9”".as_bytes(), ":2:", "U+201C"),
        ("platform＝\"x\"".as_bytes(), ":1:", "write ="),
        (
            "[output]\n\u{3000}heartbeat_seconds = 1".as_bytes(),
            ":2:",
            "a plain blank",
        ),
        (b"\n\n[mirror]\n", ":3:", "did you mean `mirrors`?"),
        (
            b"[output]\nheartbeat_second = 1",
            ":2:",
            "did you mean `heartbeat_seconds`?",
        ),
        (
            b"[output]\nheartbeat_seconds = \"1\"",
            ":2:",
            "invalid type",
        ),
        (
            b"[timeouts]\ntest = \"long\"",
            ":2:",
            "not a length of time",
        ),
        (b"\n# \xd6\xd0\xce\xc4\n", ":2:", "GBK"),
        (
            b"version = 2\nnovel = 1",
            " has format version 2",
            "upgrade",
        ),
        (huge.as_bytes(), " is larger than 4 MiB", "right file"),
    ] {
        write(stub.file("buildall.toml"), text);
        stub.buildall("-notests")
            .exits(2)
            .says(format!("buildall.toml{line}"))
            .says(cause);
    }
    assert_eq!(stub.calls(), [""; 0]);
}
