//! Asks each kind of server, in its own protocol, whether it is ready for work.

use std::time::Duration;

use memchr::memmem;
use serde_json::Value;

use super::settings::Probe;
use super::wire::Endpoint;
use crate::base::error::{Error, Result};

/// How long a busy service may take to answer before it counts as unhealthy.
pub const PROBE_TIMEOUT: Duration = Duration::from_secs(20);

/// The port that a probe talks to; `None` for one that makes do with whichever there are.
pub fn port_name(probe: Probe) -> Option<&'static str> {
    match probe {
        Probe::Postgres => Some("sql"),
        Probe::Zookeeper => Some("client"),
        Probe::Metastore | Probe::Hiveserver2 => Some("thrift"),
        Probe::Namenode | Probe::Kms | Probe::Yarn | Probe::Kudu => Some("web"),
        Probe::Hbase | Probe::Ranger | Probe::Impala => Some("web"),
        Probe::Port => None,
    }
}

/// The error says in a few words why the service is not ready.
pub fn ask(probe: Probe, host: &str, ports: &[u16], nodes: u16, timeout: Duration) -> Result<()> {
    ports.iter().try_for_each(|&port| {
        let server = Endpoint {
            host,
            port,
            timeout,
        };
        let nodes = u64::from(nodes);
        match probe {
            Probe::Postgres => postgres(server),
            Probe::Namenode => namenode(server, nodes),
            Probe::Kms => server
                .get("/kms/v1/keys/names?user.name=buildall")
                .map(drop),
            Probe::Yarn => yarn(server, nodes),
            Probe::Kudu => kudu(server, nodes),
            Probe::Zookeeper => zookeeper(server),
            Probe::Hbase => hbase(server, nodes),
            Probe::Metastore => metastore(server),
            Probe::Hiveserver2 => hiveserver2(server),
            // Tomcat listens long before the application is deployed.
            Probe::Ranger => server.get("/login.jsp").map(drop),
            Probe::Impala => server.get("/healthz").map(drop),
            Probe::Port => server.send(&[]).map(drop),
        }
    })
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

/// A freshly formatted NameNode leaves safe mode before it has any DataNode.
fn namenode(server: Endpoint, nodes: u64) -> Result<()> {
    let state = bean(server, "NameNode,name=FSNamesystemState")?;
    require(!state.is_null(), "the NameNode is loading its image")?;
    enough(state["NumLiveDataNodes"].as_u64(), nodes, "DataNodes")?;
    require(
        state["FSState"] == "Operational",
        "the NameNode is in safe mode",
    )
}

fn yarn(server: Endpoint, nodes: u64) -> Result<()> {
    let reply = server.get_json("/ws/v1/cluster/metrics")?;
    let active = reply["clusterMetrics"]["activeNodes"].as_u64();
    enough(active, nodes, "NodeManagers")
}

fn kudu(server: Endpoint, nodes: u64) -> Result<()> {
    let reply = server.get_json("/dump-entities")?;
    if let Some(error) = reply["error"].as_str() {
        return Err(Error::failed(error));
    }
    let servers = reply["tablet_servers"].as_array().into_iter().flatten();
    let live = servers.filter(|server| server["live"] == true).count();
    enough(Some(live as u64), nodes, "tablet servers")
}

/// `srvr` is the only four-letter command that ZooKeeper allows by default.
fn zookeeper(server: Endpoint) -> Result<()> {
    let reply = server.send(b"srvr")?.rest()?;
    require(
        memmem::find(&reply, b"\nMode: ").is_some(),
        "it is not serving requests",
    )
}

fn hbase(server: Endpoint, nodes: u64) -> Result<()> {
    let master = bean(server, "HBase,name=Master,sub=Server")?;
    require(
        master["tag.isActiveMaster"] == "true",
        "the master is not active",
    )?;
    enough(master["numRegionServers"].as_u64(), nodes, "region servers")?;
    require(
        master["masterFinishedInitializationTime"].as_u64() > Some(0),
        "the master is initializing",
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

/// One of a Hadoop daemon's JMX beans; null until the daemon has registered it.
fn bean(server: Endpoint, name: &str) -> Result<Value> {
    let reply = server.get_json(&format!("/jmx?qry=Hadoop:service={name}"))?;
    Ok(reply["beans"][0].clone())
}

fn counted(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

fn enough(live: Option<u64>, wanted: u64, what: &str) -> Result<()> {
    let live = live.unwrap_or(0);
    require(
        live >= wanted,
        &format!("{live} of {wanted} {what} are live"),
    )
}

fn require(holds: bool, otherwise: &str) -> Result<()> {
    holds.then_some(()).ok_or_else(|| Error::failed(otherwise))
}
