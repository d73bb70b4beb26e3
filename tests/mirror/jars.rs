//! The jars that Impala's scripts would wget.

use super::fixture::{Fixture, JARS, archive};
use crate::support::write;

#[test]
fn they_are_in_place_for_make_after_every_clean() {
    let fixture = Fixture::new("");
    fixture.want_jars();
    fixture.recorder(
        "make",
        format!("ls {} || exit", JARS.map(|(_, place)| place).join(" ")),
    );
    for _ in 0..2 {
        fixture.buildall("-notests").succeeds();
        for (path, place) in JARS {
            assert_eq!(std::fs::read(fixture.file(place)).unwrap(), archive(path));
            assert_eq!(fixture.server.count(path), 1);
        }
    }
    fixture
        .buildall("plan -noclean -notests")
        .succeeds()
        .never_says("jars");
}

#[test]
fn a_missing_one_is_left_to_the_build_unless_that_is_offline() {
    let fixture = Fixture::new("");
    fixture.want_jars();
    fixture
        .buildall("-noclean -notests --offline")
        .exits(3)
        .says("cup-1.jar")
        .says("cup-runtime-1.jar");
    assert!(fixture.server.requests().is_empty());
    fixture.mirrors(&format!("toolchain = ['{}/empty']", fixture.server.url()));
    fixture
        .buildall("-noclean -notests")
        .succeeds()
        .says("cup-1.jar; the build will try");
}

#[test]
fn locked_checks_those_that_are_in_place() {
    let fixture = Fixture::new("");
    fixture.want_jars();
    for (_, place) in JARS {
        write(fixture.file(place), "PK from somewhere");
    }
    let locked = || fixture.buildall("-noclean -notests --locked");
    locked().exits(2).says("does not pin").says("cup-1.jar");
    fixture.buildall("deps lock").succeeds();
    locked().succeeds();
    for (path, place) in JARS {
        assert_eq!(std::fs::read(fixture.file(place)).unwrap(), archive(path));
    }
}

#[test]
fn locked_leaves_none_to_wget_even_without_a_mirror() {
    let fixture = Fixture::new("");
    fixture.want_jars();
    fixture.mirrors("");
    fixture.buildall("plan").succeeds().never_says("jars");
    fixture.buildall("plan --locked").succeeds().says("jars");
}
