//! Asks servers that do not speak HTTP, each in its own protocol, whether they are ready for work.

use memchr::memmem;

use super::settings::Protocol;
use super::wire::Endpoint;
use crate::base::error::{Error, Result};

pub fn ask(protocol: Protocol, server: Endpoint) -> Result<()> {
    match protocol {
        Protocol::Postgres => postgres(server),
        Protocol::Zookeeper => zookeeper(server),
        Protocol::Metastore => metastore(server),
        Protocol::Hiveserver2 => hiveserver2(server),
    }
}

/// As pg_isready: any reply to a login will do, except "cannot connect now".
fn postgres(server: Endpoint) -> Result<()> {
    let login = b"\x00\x03\x00\x00user\0hiveuser\0database\0postgres\0\0";
    let length = login.len() as u32 + 4;
    let connection = server.send(&[&length.to_be_bytes()[..], login].concat())?;
    // Hanging up on an unread reply would put a line in its log.
    let reply = connection.hang_up()?.rest()?;
    match reply.first() {
        Some(b'R') => Ok(()),
        Some(b'E') => require(
            memmem::find(&reply, b"\0C57P03\0").is_none(),
            "it is starting up or shutting down",
        ),
        _ => Err(Error::failed("the answer is not PostgreSQL's")),
    }
}

/// `srvr` is the only four-letter command that ZooKeeper allows by default.
fn zookeeper(server: Endpoint) -> Result<()> {
    let reply = server.send(b"srvr")?.rest()?;
    require(
        memmem::find(&reply, b"\nMode: ").is_some(),
        "it is not serving requests",
    )
}

/// Calls `get_database("default")` in Thrift's binary protocol, which reaches the database.
fn metastore(server: Endpoint) -> Result<()> {
    const CALL: &[u8] = b"\x80\x01\x00\x01";
    const REPLY: [u8; 4] = *b"\x80\x01\x00\x02";
    const METHOD: &[u8] = b"get_database";
    const FIRST_ARGUMENT_IS_STRING: &[u8] = b"\x0b\x00\x01";
    const RESULT_IS_STRUCT: [u8; 3] = *b"\x0c\x00\x00";
    let (sequence, end) = ([0; 4], [0]);
    let call = [
        CALL,
        &counted(METHOD),
        &sequence,
        FIRST_ARGUMENT_IS_STRING,
        &counted(b"default"),
        &end,
    ];
    let mut reply = server.send(&call.concat())?;
    require(reply.bytes()? == REPLY, "it refuses get_database")?;
    let _method_and_sequence: [u8; 4 + METHOD.len() + 4] = reply.bytes()?;
    require(
        reply.bytes()? == RESULT_IS_STRUCT,
        "it cannot read the database `default`",
    )
}

/// Logs in by SASL PLAIN, where a test server accepts any name.
fn hiveserver2(server: Endpoint) -> Result<()> {
    const START: &[u8] = &[1];
    const OK: &[u8] = &[2];
    const COMPLETE: [u8; 1] = [5];
    let login = [START, &counted(b"PLAIN"), OK, &counted(b"\0buildall\0-")];
    let status = server.send(&login.concat())?.bytes()?;
    require(status == COMPLETE, "it refuses a SASL login")
}

fn counted(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

fn require(holds: bool, otherwise: &str) -> Result<()> {
    holds.then_some(()).ok_or_else(|| Error::failed(otherwise))
}
