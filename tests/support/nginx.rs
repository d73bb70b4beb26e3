//! A real nginx on loopback.

use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Child;

use crate::support::{Sandbox, wait_until, write};

pub struct Nginx(Child);

impl Nginx {
    /// `more` is directives for the server. Requests are logged in nginx/access.log.
    pub fn serve(sandbox: &Sandbox, dir: &Path, more: &str) -> (Nginx, String) {
        let address = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap();
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|name| format!("{name}_temp_path tmp;"));
        let settings = format!(
            "daemon off; master_process off; pid nginx.pid; events {{}}
             http {{ log_format short '$request_method $uri $status'; access_log access.log short; types {{ text/html html; }} {} server {{ listen {address}; root {}; {more} }} }}",
            temporary.concat(),
            dir.display()
        );
        write(sandbox.path("nginx/nginx.conf"), settings);
        let program = Some("/usr/sbin/nginx").filter(|path| Path::new(path).exists());
        let run = sandbox.program(program.unwrap_or("nginx"));
        let nginx = Nginx(
            run.args(["-e", "error.log", "-c", "nginx.conf", "-p"])
                .arg(sandbox.path("nginx"))
                .spawn(),
        );
        wait_until("nginx listens", || TcpStream::connect(address).is_ok());
        (nginx, format!("http://{address}"))
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}
