//! A web server of the test's own, which answers every request with one page, and ports for others.

use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex};

use rustix::net::{self, AddressFamily, SocketFlags, SocketType};

pub struct Daemon {
    pub port: u16,
    page: Arc<Mutex<String>>,
}

impl Daemon {
    pub fn start() -> Self {
        let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
        let port = server.server_addr().to_ip().unwrap().port();
        let page = Arc::new(Mutex::new(String::new()));
        let served = Arc::clone(&page);
        std::thread::spawn(move || {
            for request in server.incoming_requests() {
                let _ = request.respond(tiny_http::Response::from_string(&*served.lock().unwrap()));
            }
        });
        Self { port, page }
    }

    pub fn show(&self, page: impl Into<String>) {
        *self.page.lock().unwrap() = page.into();
    }

    /// The settings of a service all of whose `ports` are this server's.
    pub fn playing(&self, ports: &[&str]) -> String {
        let ports: String = ports
            .iter()
            .map(|name| format!("ports.{name} = {}\n", self.port))
            .collect();
        format!("external = true\nstart = []\nneeds = []\nnodes = 1\nprobe = \"port\"\n{ports}")
    }
}

/// Binds a port without listening: a daemon can share it, and nothing else is given it. 0 means any.
pub fn reserve(port: u16) -> Option<(OwnedFd, u16)> {
    let socket = net::socket_with(
        AddressFamily::INET,
        SocketType::STREAM,
        SocketFlags::CLOEXEC,
        None,
    );
    let socket = socket.unwrap();
    net::bind(&socket, &SocketAddr::from(([127, 0, 0, 1], port))).ok()?;
    net::sockopt::set_socket_reuseaddr(&socket, true).unwrap();
    let address = SocketAddr::try_from(net::getsockname(&socket).unwrap()).unwrap();
    Some((socket, address.port()))
}

/// Reserves ports in a row.
pub fn reserve_run(length: u16) -> Vec<(OwnedFd, u16)> {
    loop {
        let first = reserve(0).unwrap();
        let rest = (1..length).map(|step| reserve(first.1.checked_add(step)?));
        if let Some(rest) = rest.collect::<Option<Vec<_>>>() {
            return std::iter::once(first).chain(rest).collect();
        }
    }
}
