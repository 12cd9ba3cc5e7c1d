//! An HTTP/1.1 server on loopback that answers as a test tells it to, faults included.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

#[derive(Clone)]
pub struct Request {
    pub method: String,
    pub target: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }
}

pub struct Reply(Vec<u8>);

impl Reply {
    pub fn new(status: u16, body: impl AsRef<[u8]>) -> Self {
        Self::with_header(status, "Content-Type: application/json", body)
    }

    pub fn with_header(status: u16, header: &str, body: impl AsRef<[u8]>) -> Self {
        let length = body.as_ref().len();
        let head = format!(
            "HTTP/1.1 {status} X\r\nConnection: close\r\n{header}\r\nContent-Length: {length}\r\n\r\n"
        );
        Self([head.as_bytes(), body.as_ref()].concat())
    }

    /// Without its last bytes.
    pub fn cut_short(mut self) -> Self {
        self.0.truncate(self.0.len() - 3);
        self
    }
}

pub struct Mock {
    pub url: String,
    seen: Arc<Mutex<Vec<Request>>>,
}

impl Mock {
    /// `answer` is also told how many earlier requests had the same target.
    pub fn start(answer: impl Fn(&Request, usize) -> Reply + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self { url: format!("http://{}", listener.local_addr().unwrap()), seen: Arc::default() };
        let seen = mock.seen.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let Some(request) = read_request(&stream) else { continue };
                let earlier =
                    seen.lock().unwrap().iter().filter(|seen| seen.target == request.target).count();
                seen.lock().unwrap().push(request.clone());
                let _ = stream.write_all(&answer(&request, earlier).0);
            }
        });
        mock
    }

    pub fn requests(&self) -> Vec<Request> {
        self.seen.lock().unwrap().clone()
    }

    pub fn saw_a_credential(&self) -> bool {
        self.requests().iter().any(|request| request.header("authorization").is_some())
    }
}

fn read_request(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let mut words = head.first()?.split(' ').map(str::to_owned);
    let headers =
        head.iter().filter_map(|line| line.split_once(": ")).map(|(name, value)| (name.into(), value.into()));
    let mut request = Request {
        method: words.next()?,
        target: words.next()?,
        headers: headers.collect(),
        body: Vec::new(),
    };
    let length = request.header("content-length").map_or(0, |length| length.parse().unwrap());
    reader.take(length).read_to_end(&mut request.body).ok()?;
    Some(request)
}
