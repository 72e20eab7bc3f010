//! A web server beyond the router, which also passes for a registry and for a proxy.

use std::{
    collections::HashMap,
    fs,
    io::{self, BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    path::Path,
    sync::{Arc, Mutex},
    thread,
    time::Duration,
};

use resolvkeep_lab::{router::Router, sh};
use serde_json::Value;

/// Only the router's DNS knows this name.
pub const SERVER: &str = "registry.lab.test:5000";
const ADDRESS: &str = "203.0.113.9";
/// `user:SECRET`, without which it serves nothing.
pub const LOGIN_IN_BASE64: &str = "dXNlcjpTRUNSRVQ=";
/// The first byte of a TLS handshake, which podman tries before plain HTTP.
const TLS_HANDSHAKE: u8 = 0x16;

#[derive(Clone, Default)]
pub struct Server(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    files: HashMap<String, Vec<u8>>,
    hangs: bool,
    connections: usize,
}

impl Server {
    /// Its port refuses connections until it listens.
    pub fn behind(router: &Router) -> Self {
        let namespace = &router.namespace;
        sh(&format!(
            "ip -n {namespace} address add {ADDRESS}/32 dev lan label lan:dns"
        ));
        Self::default()
    }

    pub fn listen(&self, router: &Router) {
        let listener = router.on_its_side(|| TcpListener::bind((ADDRESS, 5000)).unwrap());
        let server = self.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = server.clone();
                thread::spawn(move || server.answer(stream));
            }
        });
    }

    pub fn put(&self, path: &str, bytes: Vec<u8>) {
        self.0.lock().unwrap().files.insert(path.into(), bytes);
    }

    /// Serves an unpacked OCI archive as the repository `name`.
    pub fn push(&self, name: &str, layout: &Path) {
        self.put("/v2/", Vec::new());
        for blob in fs::read_dir(layout.join("blobs/sha256")).unwrap().flatten() {
            for kind in ["manifests", "blobs"] {
                let path = format!("/v2/{name}/{kind}/sha256:{}", blob.file_name().display());
                self.put(&path, fs::read(blob.path()).unwrap());
            }
        }
    }

    /// While it hangs, it accepts connections and says nothing.
    pub fn set_hanging(&self, hangs: bool) {
        self.0.lock().unwrap().hangs = hangs;
    }

    pub fn connections(&self) -> usize {
        self.0.lock().unwrap().connections
    }

    fn answer(&self, mut stream: TcpStream) -> io::Result<()> {
        self.0.lock().unwrap().connections += 1;
        while self.0.lock().unwrap().hangs {
            thread::sleep(Duration::from_millis(20));
        }
        let mut reader = BufReader::new(&stream);
        if reader.fill_buf()?.first() == Some(&TLS_HANDSHAKE) {
            return stream.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n");
        }
        let lines = reader.lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        // A proxy is asked for a whole URL, and a server for its path.
        let target = head.first().and_then(|line| line.split(' ').nth(1));
        let file = target.and_then(|target| self.0.lock().unwrap().files.get(target).cloned());
        let is_logged_in = head.contains(&format!("Authorization: Basic {LOGIN_IN_BASE64}"));
        let (status, body) = match file {
            _ if !is_logged_in => ("401 Unauthorized", Vec::new()),
            Some(bytes) => ("200 OK", bytes),
            None => ("404 Not Found", Vec::new()),
        };
        let manifest: Value = serde_json::from_slice(&body).unwrap_or_default();
        let media_type = manifest["mediaType"].as_str();
        write!(
            stream,
            "HTTP/1.1 {status}\r\nWWW-Authenticate: Basic realm=\"lab\"\r\nConnection: close\r\n\
             Content-Type: {}\r\nContent-Length: {}\r\n\r\n",
            media_type.unwrap_or("application/octet-stream"),
            body.len()
        )?;
        stream.write_all(&body)
    }
}
