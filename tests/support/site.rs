//! A loopback HTTP/1.1 site that records what it is asked.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

#[derive(Debug, Clone)]
pub struct Request {
    pub method: String,
    /// Without the query.
    pub path: String,
    /// Without the `?`.
    pub query: String,
    /// With lower-case names.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }
}

type Writer = Box<dyn FnOnce(&mut TcpStream) -> io::Result<()>>;

pub struct Response {
    status: u16,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
    raw: Option<Writer>,
}

impl Response {
    pub fn new(content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { status: 200, headers: Vec::new(), body: body.into(), raw: None }
            .header("Content-Type", content_type)
    }

    pub fn html(body: impl Into<Vec<u8>>) -> Self {
        Self::new("text/html; charset=utf-8", body)
    }

    pub fn redirect(location: &str) -> Self {
        Self::html("").status(302).header("Location", location)
    }

    pub fn not_found() -> Self {
        Self::html("<p>Not found</p>").status(404)
    }

    /// Hands over the socket, which is closed afterwards: for stalls and broken replies.
    pub fn raw(write: impl FnOnce(&mut TcpStream) -> io::Result<()> + 'static) -> Self {
        Self { raw: Some(Box::new(write)), ..Self::html("") }
    }

    pub fn status(mut self, status: u16) -> Self {
        self.status = status;
        self
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }
}

/// Serves until the tests end.
pub struct Site {
    pub port: u16,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Site {
    pub fn new(handler: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let site = Self { port: listener.local_addr().unwrap().port(), requests: Arc::default() };
        let requests = site.requests.clone();
        let answer = Arc::new(move |request: &Request| {
            requests.lock().unwrap().push(request.clone());
            handler(request)
        });
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let answer = answer.clone();
                thread::spawn(move || serve(stream, &*answer));
            }
        });
        site
    }

    /// HTML pages by path, and 404 elsewhere.
    pub fn pages(pages: &[(&str, &str)]) -> Self {
        let pages: Vec<_> =
            pages.iter().map(|(path, html)| (path.to_string(), html.to_string())).collect();
        Self::new(move |request| match pages.iter().find(|(path, _)| *path == request.path) {
            Some((_, html)) => Response::html(html.as_str()),
            None => Response::not_found(),
        })
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    /// Every request so far.
    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

fn serve(mut stream: TcpStream, answer: &dyn Fn(&Request) -> Response) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(stream.try_clone()?);
    loop {
        let request = read_request(&mut reader)?;
        let response = answer(&request);
        if let Some(write) = response.raw {
            return write(&mut stream);
        }
        let mut head = format!(
            "HTTP/1.1 {} -\r\nContent-Length: {}\r\n",
            response.status,
            response.body.len()
        );
        for (name, value) in &response.headers {
            head += &format!("{name}: {value}\r\n");
        }
        let body = if request.method == "HEAD" { &[][..] } else { &response.body };
        stream.write_all(&[head.as_bytes(), b"\r\n", body].concat())?;
    }
}

fn read_request(reader: &mut BufReader<TcpStream>) -> io::Result<Request> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        // A TLS handshake is not a request, and would never end its head.
        if reader.fill_buf()?.first() == Some(&0x16) || reader.read_until(b'\n', &mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let mut headers = [httparse::EMPTY_HEADER; 100];
    let mut parsed = httparse::Request::new(&mut headers);
    parsed.parse(&head).map_err(io::Error::other)?;
    let target = parsed.path.unwrap();
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let mut request = Request {
        method: parsed.method.unwrap().into(),
        path: path.into(),
        query: query.into(),
        headers: (parsed.headers.iter())
            .map(|header| {
                (header.name.to_lowercase(), String::from_utf8_lossy(header.value).into())
            })
            .collect(),
        body: Vec::new(),
    };
    request.body =
        vec![0; request.header("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut request.body)?;
    Ok(request)
}
