//! A web server of the test's own, which answers every request with one page.

use std::sync::{Arc, Mutex};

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
