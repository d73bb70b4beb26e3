//! One short conversation with a local server, straight over TCP so that no proxy is involved.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use memchr::memmem;

use crate::base::error::{Error, Result};

/// Kudu's list of every tablet is the longest reply that we ask for.
const LONGEST_REPLY: u64 = 256 << 20;

/// Where a server listens, and how long a conversation with it may take.
#[derive(Clone, Copy)]
pub struct Endpoint<'a> {
    pub host: &'a str,
    pub port: u16,
    pub timeout: Duration,
}

pub struct Connection {
    stream: TcpStream,
    deadline: Instant,
}

impl Endpoint<'_> {
    pub fn connect(&self) -> Result<()> {
        self.send(&[]).map(drop)
    }

    pub fn send(&self, request: &[u8]) -> Result<Connection> {
        let deadline = Instant::now() + self.timeout;
        // PostgreSQL stays on localhost when the minicluster is given another address.
        let stream = [self.host, "localhost"]
            .into_iter()
            .flat_map(|host| (host, self.port).to_socket_addrs().into_iter().flatten())
            .find_map(|address| TcpStream::connect_timeout(&address, self.timeout).ok());
        let Some(mut stream) = stream else {
            return Err(Error::failed(format!("port {} is closed", self.port)));
        };
        stream.write_all(request)?;
        Ok(Connection { stream, deadline })
    }

    /// The body of a reply with status 200.
    pub fn get(&self, path: &str) -> Result<Vec<u8>> {
        let Endpoint { host, port, .. } = self;
        // HTTP/1.0 rules out chunks, and the server closes the connection when it is done.
        let request = format!(
            "GET {path} HTTP/1.0\r\nHost: {host}:{port}\r\n\
             Accept: application/json, */*;q=0.5\r\nConnection: close\r\n\r\n"
        );
        let mut reply = self.send(request.as_bytes())?.rest()?;
        let head = memmem::find(&reply, b"\r\n\r\n").filter(|_| reply.starts_with(b"HTTP/"));
        let Some(head) = head else {
            return Err(Error::failed(format!("port {port} does not speak HTTP")));
        };
        let body = reply.split_off(head + 4);
        match String::from_utf8_lossy(&reply).split_whitespace().nth(1) {
            Some("200") => Ok(body),
            status => Err(Error::failed(format!(
                "{path} on port {port} answers with status {}",
                status.unwrap_or_default()
            ))),
        }
    }

    pub fn get_json(&self, path: &str) -> Result<serde_json::Value> {
        serde_json::from_slice(&self.get(path)?)
            .map_err(|_| Error::failed(format!("{path} on port {} is not JSON", self.port)))
    }
}

impl Connection {
    pub fn bytes<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.read_exact(&mut bytes)
            .map_err(|error| match error.kind() {
                ErrorKind::UnexpectedEof => Error::failed("it hangs up without an answer"),
                _ => error.into(),
            })?;
        Ok(bytes)
    }

    /// Tells the server that nothing more will come.
    pub fn hang_up(self) -> Result<Connection> {
        self.stream.shutdown(Shutdown::Write)?;
        Ok(self)
    }

    /// All that the server sends until it closes the connection.
    pub fn rest(self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.take(LONGEST_REPLY).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

impl Read for Connection {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let late = || io::Error::new(ErrorKind::TimedOut, "it does not answer in time");
        let left = self.deadline.saturating_duration_since(Instant::now());
        if left.is_zero() {
            return Err(late());
        }
        self.stream.set_read_timeout(Some(left))?;
        self.stream
            .read(buffer)
            .map_err(|error| match error.kind() {
                ErrorKind::WouldBlock => late(),
                _ => error,
            })
    }
}
