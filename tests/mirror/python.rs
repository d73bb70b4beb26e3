//! `deps python` against a loopback index.

use md5::{Digest, Md5};

use super::fixture::{DEPS, Fixture, archive, publish, sha256};
use crate::support::server::{Fault, Server};
use crate::support::write;

const SIX: &str = "six-1.0.tar.gz";

fn six() -> Fixture {
    let fixture = Fixture::new("six == 1.0\n");
    fixture.publish("six", &[SIX]);
    fixture
}

#[test]
fn pins_of_every_form_get_the_first_sdist_by_name() {
    let fixture = Fixture::new(
        "# Tools\nCython==0.29\n  thrift_sasl == 0.02 # as written\n\
         \tfutures == 3.3.0; python_version == \"2.7\"\nfunctools32 == 3.2.3-2\n\
         pathlib2 == 2.3.7.post1\ncython == 3.2\nCython == 0.29\n",
    );
    fixture.publish(
        "cython",
        &["cython-3.2.tar.gz", "Cython-0.29.zip", "Cython-0.29.tar.gz"],
    );
    fixture.publish(
        "thrift-sasl",
        &["thrift_sasl-0.2.tar.gz", "thrift_sasl-0.02.zip"],
    );
    fixture.publish(
        "futures",
        &["futures-3.3.0-py2-none-any.whl", "futures-3.3.0.tar.gz"],
    );
    fixture.publish(
        "functools32",
        &["functools32-3.2.3-2.zip", "functools32-3.2.3-2.tar.bz2"],
    );
    fixture.publish(
        "pathlib2",
        &["pathlib2-2.3.7.tar.gz", "pathlib2-2.3.7.post1.tar.gz"],
    );
    write(
        fixture.file(DEPS).join("unlisted-requirements.txt"),
        "other == 1\n",
    );
    fixture.buildall("deps python").succeeds();
    let expected = [
        "Cython-0.29.tar.gz",
        "cython-3.2.tar.gz",
        "functools32-3.2.3-2.tar.bz2",
        "futures-3.3.0.tar.gz",
        "pathlib2-2.3.7.post1.tar.gz",
        "thrift_sasl-0.02.zip",
    ];
    assert_eq!(fixture.sdists(), expected);
    assert_eq!(fixture.server.requests().len(), 2 * expected.len());
}

#[test]
fn requirements_as_people_save_them() {
    let fixture = six();
    let utf16: Vec<u8> = "\u{feff}six==1.0\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let utf8 = "\u{feff}# 依赖\r\n\u{3000}six\u{a0}==\t1.0 \r\n\r\n".as_bytes();
    for text in [utf8, &utf16] {
        fixture.require(text);
        fixture.buildall("deps python").succeeds();
        assert_eq!(fixture.sdists(), [SIX]);
        std::fs::remove_file(fixture.file(DEPS).join(SIX)).unwrap();
    }
    fixture.require("six == 1.0\nsix ＝＝ 2.0\n");
    fixture
        .buildall("deps python")
        .exits(1)
        .says("requirements.txt:2");
}

#[test]
fn files_that_are_there_cost_no_request_and_no_python() {
    let fixture = Fixture::new("Thrift-SASL == 1\na == 1\nb == 1\n");
    for file in ["thrift_sasl-1.tar.gz", "a-1.zip", "b-1.tar.bz2"] {
        write(fixture.file(DEPS).join(file), archive(file));
    }
    fixture.recorder("python3", "exit 1");
    fixture.configure(&format!("mirrors.pypi = ['{}']", fixture.server.url()));
    for _ in 0..2 {
        fixture.buildall("deps python").succeeds();
    }
    assert_eq!(
        (fixture.server.requests().len(), fixture.calls()),
        (0, vec![])
    );
}

#[test]
fn a_file_that_was_cut_short_is_replaced() {
    let files = ["a-1.tar.gz", "b-1.zip", "c-1.tar.bz2"];
    let fixture = Fixture::new("a == 1\nb == 1\nc == 1\n");
    let cut = |file: &str| {
        write(
            fixture.file(DEPS).join(file),
            archive(file).split_last().unwrap().1,
        )
    };
    files
        .iter()
        .for_each(|file| fixture.publish(&file[..1], &[file]));
    for _first_found_then_damaged_later in 0..2 {
        files.into_iter().for_each(cut);
        fixture
            .buildall("deps python")
            .succeeds()
            .says("a-1.tar.gz is damaged");
        assert_eq!(fixture.sdists(), files);
    }
    assert_eq!(fixture.server.requests().len(), 6);
}

#[test]
fn a_second_checkout_needs_no_index() {
    let (first, mut second) = (six(), Fixture::new("six == 1.0"));
    first.buildall("deps python").succeeds();
    second.set("XDG_CACHE_HOME", first.path("home/.cache"));
    second.buildall("deps python --offline").succeeds();
    assert_eq!(second.sdists(), [SIX]);
}

#[test]
fn pages_in_every_style() {
    let fixture = Fixture::new("a == 1\nb == 1\nc == 1\n");
    let (server, elsewhere) = (&fixture.server, Server::start());
    let md5 = hex::encode(Md5::digest(archive("a-1.tar.gz")));
    server.put(
        "simple/a/",
        format!("<A\n rel=internal\n HREF='/x/a&#45;1.tar.gz#md5={md5}'\n>\na</A>"),
    );
    server.put("x/a-1.tar.gz", archive("a-1.tar.gz"));
    server.fail(
        "simple/b/",
        1,
        Fault::Redirect(format!("{}/moved/b/", elsewhere.url())),
    );
    elsewhere.put("moved/b/", "<a href=\"b-1.tar.gz\">b-1.tar.gz</a>");
    elsewhere.put("moved/b/b-1.tar.gz", archive("b-1.tar.gz"));
    let link = format!(
        "{}/c-1.zip?a=1&amp;b=2#sha256={}",
        elsewhere.url(),
        sha256(&archive("c-1.zip"))
    );
    server.put(
        "simple/c/",
        format!("<a data-requires-python=\">=3\" href=\"{link}\">c-1.zip</a>"),
    );
    elsewhere.put("c-1.zip", archive("c-1.zip"));

    let outcome = fixture.buildall("deps python").succeeds();
    outcome
        .says("b-1.tar.gz is unverified")
        .never_says("a-1.tar.gz is")
        .never_says("c-1.zip is");
    assert_eq!(fixture.sdists(), ["a-1.tar.gz", "b-1.tar.gz", "c-1.zip"]);
}

#[test]
fn a_wrong_hash_is_refused_and_the_next_index_tried() {
    let (fixture, good) = (six(), Server::start());
    fixture
        .server
        .put(&format!("packages/{SIX}"), archive("another.tar.gz"));
    fixture.buildall("deps python").exits(3).says("mismatch");
    assert!(fixture.sdists().is_empty());

    publish(&good, "six", &[SIX]);
    fixture.mirrors(&format!(
        "pypi = ['{}', '{}']",
        fixture.server.url(),
        good.url()
    ));
    fixture.buildall("deps python").succeeds();
    assert_eq!(fixture.sdists(), [SIX]);
}

#[test]
fn a_404_is_asked_once_and_a_503_again() {
    let fixture = six();
    fixture.require("gone == 1\nsix == 1.0\nsix == 9\n");
    let outcome = fixture.buildall("deps python").exits(3);
    outcome
        .says("gone==1")
        .says("404")
        .says("no sdist of version 9");
    assert_eq!(
        (fixture.server.count("simple/gone/"), fixture.sdists()),
        (1, vec![SIX.into()])
    );

    fixture.require("busy == 1");
    fixture.publish("busy", &["busy-1.zip"]);
    fixture.server.fail("simple/busy/", 1, Fault::Status(503));
    fixture.buildall("deps python").succeeds();
}

#[test]
fn in_a_full_run_a_failure_is_a_warning() {
    let fixture = Fixture::new("gone == 1");
    fixture
        .buildall("-noclean -notests")
        .succeeds()
        .says("warning")
        .says("gone==1");
    assert!(fixture.called().contains(&"make".into()));
}

#[test]
fn offline_lists_all_that_is_missing() {
    let fixture = six();
    fixture.require("six == 1.0\nseven == 2\n");
    fixture
        .buildall("deps python --offline")
        .exits(3)
        .says("six==1.0")
        .says("seven==2");
    assert!(fixture.server.requests().is_empty());
}

#[test]
fn locked_takes_only_what_is_pinned() {
    let fixture = six();
    fixture
        .buildall("-noclean -notests --locked")
        .exits(2)
        .says("does not pin");
    fixture.buildall("deps python").succeeds();
    fixture
        .buildall("deps python --locked")
        .exits(2)
        .says("does not pin");
    fixture.buildall("deps lock").succeeds();
    std::fs::remove_file(fixture.file(DEPS).join(SIX)).unwrap();
    fixture.buildall("deps python --locked").succeeds();
    assert_eq!(fixture.sdists(), [SIX]);
}

#[test]
fn oversized_input_is_refused() {
    let fixture = six();
    fixture
        .server
        .put("simple/six/", vec![b' '; (32 << 20) + 1]);
    fixture.buildall("deps python").exits(3).says("32");
    fixture.require(vec![b'\n'; (4 << 20) + 1]);
    fixture
        .buildall("deps python")
        .exits(2)
        .says("larger than 4 MiB");
}

#[test]
fn the_origin_is_the_scripts_default_unless_pypi_mirror_replaces_it() {
    let (fixture, empty) = (six(), Server::start());
    let script = format!(
        "PYPI_MIRROR = os.environ.get('PYPI_MIRROR', '{}')\nREQUIREMENTS_FILES = [\n  \"requirements.txt\",  # all\n]\n",
        fixture.server.url()
    );
    write(fixture.file(DEPS).join("pip_download.py"), script);
    fixture.configure("");
    fixture
        .buildall("deps python")
        .env("PYPI_MIRROR", empty.url())
        .exits(3);
    assert!(fixture.server.requests().is_empty());
    fixture.configure(&format!("mirrors.pypi = ['{}']", empty.url()));
    fixture.buildall("deps python").succeeds();
    assert_eq!(
        (empty.count("simple/six/"), fixture.sdists()),
        (2, vec![SIX.into()])
    );
}

#[test]
fn a_script_that_computes_its_list_is_run_as_it_is() {
    let fixture = six();
    let script = "REQUIREMENTS_FILES = ['requirements.txt']\nREQUIREMENTS_FILES += more()\n";
    write(fixture.file(DEPS).join("pip_download.py"), script);
    fixture
        .buildall("deps python --locked")
        .exits(2)
        .says("--locked cannot check");
    assert!(fixture.called().is_empty());
    fixture.buildall("deps python").succeeds().says("as it is");
    assert_eq!(
        fixture.called(),
        ["infra/python/deps/download_requirements"]
    );
}

#[test]
fn a_login_in_the_address_follows_absolute_links_to_its_own_server_only() {
    let fixture = Fixture::new("a == 1\nb == 1\nc == 1\n");
    let (server, storage) = (&fixture.server, Server::start());
    let url = server.url();
    server.require_auth("Basic bWU6c2VzYW1l");
    storage.refuse_auth();
    server.put("simple/a/", format!("<a href='{url}/a-1.zip'>"));
    server.fail("simple/b/", 1, Fault::Redirect(format!("{url}/moved/")));
    server.put("moved/", "<a href='../b-1.zip'>");
    server.put("simple/c/", format!("<a href='{}/c-1.zip'>", storage.url()));
    let files = ["a-1.zip", "b-1.zip", "c-1.zip"];
    for (host, file) in [server, server, &storage].into_iter().zip(files) {
        host.put(file, archive(file));
    }
    fixture.mirrors(&format!("pypi = ['{}']", url.replace("//", "//me:sesame@")));
    fixture
        .buildall("deps python -v")
        .succeeds()
        .never_says("sesame");
    assert_eq!(fixture.sdists(), files);
}

#[test]
fn a_pinned_file_needs_no_index_page_unless_the_index_keeps_it_elsewhere() {
    let fixture = Fixture::new("six == 1\n");
    fixture.publish("six", &["six-1.tar.gz"]);
    fixture.buildall("deps lock").succeeds();
    let cold = || {
        std::fs::remove_dir_all(fixture.path("home/.cache")).unwrap();
        std::fs::remove_file(fixture.file("infra/python/deps/six-1.tar.gz")).unwrap();
        fixture.buildall("deps python").succeeds();
        assert_eq!(fixture.sdists(), ["six-1.tar.gz"]);
        fixture.server.count("simple/six/")
    };
    assert_eq!(cold(), 1);
    let pins = std::fs::read_to_string(fixture.file("toolchain.toml")).unwrap();
    write(
        fixture.file("toolchain.toml"),
        pins.replace("packages/", "moved/"),
    );
    assert_eq!(cold(), 2);
}
