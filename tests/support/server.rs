//! A loopback HTTP server that can be told to misbehave, and that counts what it is asked.

use std::collections::{HashMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{sleep, spawn};
use std::time::Duration;

const BLOCK_PAGE: &str = "<!DOCTYPE html><html><body>访问被拒绝，请联系管理员</body></html>";

/// What to do with a request in place of answering it properly.
#[derive(Clone, Debug)]
pub enum Fault {
    /// Answer properly: for putting a fault after a good answer.
    None,
    /// With a Chinese HTML page as the body.
    Status(u16),
    /// 503, with these header lines.
    Busy(&'static str),
    /// That page, with status 200.
    Html,
    Redirect(String),
    /// Close the connection after this many bytes of the body.
    Cut(usize),
    /// Send this many bytes of the body, then nothing.
    Stall(usize),
    /// Ten bytes a second.
    Trickle,
    /// Answer 200 with the whole file.
    IgnoreRange,
    /// Honour `Range` even though `If-Range` does not match.
    IgnoreIfRange,
    /// No length, no ETag and no ranges, as from a script.
    Bare,
    /// Add this header line.
    Header(&'static str),
}

#[derive(Clone, Debug)]
pub struct Request {
    /// Without the query. A request to a proxy has the whole URL.
    pub path: String,
    /// By their names in lower case.
    pub headers: HashMap<String, String>,
}

#[derive(Clone)]
struct Document {
    bytes: Arc<Vec<u8>>,
    etag: String,
}

impl Document {
    fn new(bytes: Vec<u8>) -> Document {
        let mut hasher = DefaultHasher::new();
        bytes.hash(&mut hasher);
        let etag = format!("\"{:x}\"", hasher.finish());
        Document {
            bytes: Arc::new(bytes),
            etag,
        }
    }
}

#[derive(Default)]
struct State {
    documents: HashMap<String, Document>,
    faults: HashMap<String, VecDeque<(usize, Fault)>>,
    /// What `Authorization` must be, if it matters.
    authorization: Option<Option<String>>,
    delay: Duration,
    bytes_per_second: Option<usize>,
    requests: Vec<Request>,
    stopped: bool,
}

impl State {
    fn next_fault(&mut self, path: &str) -> Fault {
        let queues = [path, "*"].map(|key| self.faults.get(key).is_some_and(|it| !it.is_empty()));
        let key = match queues {
            [true, _] => path,
            [_, true] => "*",
            _ => return Fault::None,
        };
        let queue = self.faults.get_mut(key).unwrap();
        queue[0].0 -= 1;
        match queue[0].0 {
            0 => queue.pop_front().unwrap().1,
            _ => queue[0].1.clone(),
        }
    }
}

/// It stops when dropped. A path may be given with or without its leading slash.
pub struct Server {
    address: SocketAddr,
    state: Arc<Mutex<State>>,
}

fn rooted(path: &str) -> String {
    match path {
        "*" => path.to_owned(),
        _ => format!("/{}", path.trim_start_matches('/')),
    }
}

impl Server {
    pub fn start() -> Server {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Server {
            address: listener.local_addr().unwrap(),
            state: Arc::default(),
        };
        let state = Arc::clone(&server.state);
        spawn(move || {
            for stream in listener.incoming().flatten() {
                if state.lock().unwrap().stopped {
                    break;
                }
                let state = Arc::clone(&state);
                spawn(move || converse(stream, &state));
            }
        });
        server
    }

    /// Without a trailing slash.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn put(&self, path: &str, bytes: impl Into<Vec<u8>>) {
        let document = Document::new(bytes.into());
        self.state().documents.insert(rooted(path), document);
    }

    /// Queues a fault for the next `times` requests of `path`, or of any path if it is `*`.
    pub fn fail(&self, path: &str, times: usize, fault: Fault) {
        let mut state = self.state();
        state
            .faults
            .entry(rooted(path))
            .or_default()
            .push_back((times, fault));
    }

    /// Answers 401 unless `Authorization` is exactly this.
    pub fn require_auth(&self, header: &str) {
        self.state().authorization = Some(Some(header.to_owned()));
    }

    /// Answers 400 to any `Authorization`, as storage does for a signed URL.
    pub fn refuse_auth(&self) {
        self.state().authorization = Some(None);
    }

    /// Waits this long before each answer.
    pub fn delay(&self, delay: Duration) {
        self.state().delay = delay;
    }

    /// Limits each connection.
    pub fn throttle(&self, bytes_per_second: usize) {
        self.state().bytes_per_second = Some(bytes_per_second);
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state().requests.clone()
    }

    pub fn count(&self, path: &str) -> usize {
        let path = rooted(path);
        self.state()
            .requests
            .iter()
            .filter(|it| it.path == path)
            .count()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.state().stopped = true;
        // Wakes the listener.
        let _ = TcpStream::connect(self.address);
    }
}

fn converse(mut stream: TcpStream, state: &Mutex<State>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(stream.try_clone()?);
    loop {
        let lines = reader.by_ref().lines().map_while(Result::ok);
        let lines: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        let Some((method, target)) = lines.first().and_then(|line| line.split_once(' ')) else {
            return Ok(());
        };
        let headers = lines[1..].iter().filter_map(|line| line.split_once(':'));
        let request = Request {
            path: target.split([' ', '?']).next().unwrap().to_owned(),
            headers: headers
                .map(|(name, value)| (name.to_lowercase(), value.trim().into()))
                .collect(),
        };
        if !answer(&mut stream, &request, method == "HEAD", state)? {
            return Ok(());
        }
    }
}

/// Whether the connection stays open.
fn answer(
    stream: &mut TcpStream,
    request: &Request,
    head: bool,
    state: &Mutex<State>,
) -> io::Result<bool> {
    let header = |name: &str| request.headers.get(name);
    let mut locked = state.lock().unwrap();
    locked.requests.push(request.clone());
    let path = url::Url::parse(&request.path).map_or(request.path.clone(), |url| url.path().into());
    let fault = match &locked.authorization {
        Some(Some(wanted)) if header("authorization") != Some(wanted) => Fault::Status(401),
        Some(None) if header("authorization").is_some() => Fault::Status(400),
        _ => locked.next_fault(&path),
    };
    let (document, delay, speed) = (
        locked.documents.get(&path).cloned(),
        locked.delay,
        locked.bytes_per_second,
    );
    drop(locked);
    sleep(delay);

    let mut page = |status: u16, extra: &str| {
        let (length, body) = (BLOCK_PAGE.len(), if head { "" } else { BLOCK_PAGE });
        let text = format!("HTTP/1.1 {status} X\r\n{extra}Content-Length: {length}\r\n\r\n{body}");
        stream.write_all(text.as_bytes()).map(|()| true)
    };
    let Document { bytes, etag } = match (&fault, document) {
        (Fault::Status(401), _) => return page(401, "WWW-Authenticate: Basic realm=\"test\"\r\n"),
        (Fault::Status(status), _) => return page(*status, ""),
        (Fault::Busy(headers), _) => return page(503, headers),
        (Fault::Html, _) => return page(200, ""),
        (Fault::Redirect(to), _) => return page(302, &format!("Location: {to}\r\n")),
        (_, None) => return page(404, ""),
        (_, Some(document)) => document,
    };
    let size = bytes.len();
    let honoured = match fault {
        Fault::IgnoreRange | Fault::Bare => false,
        Fault::IgnoreIfRange => true,
        _ => header("if-range").is_none_or(|tag| *tag == etag),
    };
    let range = header("range").filter(|_| honoured).and_then(|text| {
        let (first, last) = text.strip_prefix("bytes=")?.split_once('-')?;
        Some(first.parse().ok()?..last.parse().map_or(size, |last: usize| size.min(last + 1)))
    });
    let mut text = match &range {
        Some(range) if range.is_empty() => return page(416, ""),
        Some(range) => {
            let (first, last) = (range.start, range.end - 1);
            format!("HTTP/1.1 206 X\r\nContent-Range: bytes {first}-{last}/{size}\r\n")
        }
        None => "HTTP/1.1 200 OK\r\n".to_owned(),
    };
    let body = &bytes[range.unwrap_or(0..size)];
    let usual = format!("Content-Length: {}\r\nETag: {etag}\r\n", body.len());
    text += &match fault {
        Fault::Bare => "Connection: close\r\n".to_owned(),
        Fault::Header(line) => format!("{usual}{line}\r\n"),
        _ => usual,
    };
    if path.ends_with('/') || path.ends_with(".html") {
        text += "Content-Type: text/html\r\n";
    }
    stream.write_all(format!("{text}\r\n").as_bytes())?;
    if head {
        return Ok(true);
    }
    send_body(stream, body, &fault, speed)
}

fn send_body(
    stream: &mut TcpStream,
    body: &[u8],
    fault: &Fault,
    speed: Option<usize>,
) -> io::Result<bool> {
    let (limit, chunk, speed) = match *fault {
        Fault::Cut(after) | Fault::Stall(after) => (after.min(body.len()), 32 << 10, speed),
        Fault::Trickle => (body.len(), 1, Some(10)),
        _ => (body.len(), 32 << 10, speed),
    };
    for chunk in body[..limit].chunks(chunk) {
        stream.write_all(chunk)?;
        if let Some(speed) = speed {
            sleep(Duration::from_secs_f64(chunk.len() as f64 / speed as f64));
        }
    }
    if matches!(fault, Fault::Stall(_)) && limit < body.len() {
        // Until the client gives up.
        let _ = stream.read(&mut [0])?;
    }
    Ok(limit == body.len() && !matches!(fault, Fault::Bare))
}
