//! HTTP by hand, for clients that stall, hang up or break the rules.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
};

use super::{Blob, Caller, PATIENCE};

pub struct Raw(pub TcpStream);

impl Raw {
    pub fn connect(daemon: &Caller) -> Self {
        let socket = TcpStream::connect(daemon.address()).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket.set_nodelay(true).unwrap();
        Self(socket)
    }

    pub fn sending(daemon: &Caller, text: &str) -> Self {
        let mut raw = Self::connect(daemon);
        raw.send(text.as_bytes());
        raw
    }

    pub fn get(daemon: &Caller, blob: &Blob) -> Self {
        Self::sending(
            daemon,
            &format!("GET {} HTTP/1.1\r\nhost: t\r\nconnection: close\r\n\r\n", blob.path()),
        )
    }

    /// Announces the whole blob, and sends its first bytes.
    pub fn put(daemon: &Caller, token: &str, blob: &Blob, sent: usize) -> Self {
        let (path, size) = (blob.path(), blob.bytes.len());
        let head = format!(
            "PUT {path} HTTP/1.1\r\nhost: t\r\nauthorization: Bearer {token}\r\ncontent-length: {size}\r\n\r\n"
        );
        let mut raw = Self::sending(daemon, &head);
        raw.send(&blob.bytes[..sent]);
        raw
    }

    pub fn send(&mut self, bytes: &[u8]) {
        self.0.write_all(bytes).unwrap();
    }

    /// Consumes the head of the response, and no more.
    pub fn status(&mut self) -> u16 {
        let lines = BufReader::with_capacity(1, &self.0).lines().map(Result::unwrap);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        head[0].split(' ').nth(1).unwrap().parse().unwrap()
    }

    /// All that comes until the daemon closes or resets the connection.
    pub fn rest(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        if let Err(error) = self.0.read_to_end(&mut bytes) {
            assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset);
        }
        bytes
    }
}
