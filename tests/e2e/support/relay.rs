//! A TCP relay on loopback that breaks connections and caps bodies, as links and proxies do.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

#[derive(Clone, Copy)]
pub enum Fault {
    None,
    /// Every connection breaks once it has carried so many bytes one way.
    CutAfter(usize),
    /// A request that announces a larger body gets a 413.
    CapBodies(usize),
    /// So many bytes go up in all, and then every request gets a 403.
    CloseAfter(usize),
    /// A request to delete a blob gets no further than [`Counts::withheld`], and no answer.
    WithholdDeletions,
    /// A connection that has carried so many bytes down waits for `released`.
    HoldAfter(usize),
}

#[derive(Default)]
pub struct Counts {
    pub requests: AtomicUsize,
    pub up: AtomicUsize,
    pub down: AtomicUsize,
    pub faults: AtomicUsize,
    /// Paths, with their queries.
    pub withheld: Mutex<Vec<String>>,
    pub released: AtomicBool,
}

pub struct Relay {
    pub url: String,
    pub counts: Arc<Counts>,
}

impl Relay {
    pub fn to(url: &str, fault: Fault) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), counts: Arc::default() };
        let (address, counts) = (url.trim_start_matches("http://").to_owned(), relay.counts.clone());
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let server = TcpStream::connect(&address).unwrap();
                for (from, to, up) in [(&client, &server, true), (&server, &client, false)] {
                    let (from, to, counts) =
                        (from.try_clone().unwrap(), to.try_clone().unwrap(), counts.clone());
                    std::thread::spawn(move || {
                        let _ = carry(&from, &to, up, fault, &counts);
                        let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
                    });
                }
            }
        });
        relay
    }
}

fn carry(
    mut from: &TcpStream,
    mut to: &TcpStream,
    up: bool,
    fault: Fault,
    counts: &Counts,
) -> std::io::Result<()> {
    let (mut buffer, mut carried) = (vec![0; 1 << 16], 0);
    to.set_nodelay(true)?;
    while let length @ 1.. = from.read(&mut buffer)? {
        let bytes = &buffer[..length];
        if matches!(fault, Fault::WithholdDeletions) && bytes.starts_with(b"DELETE /") {
            let path = String::from_utf8_lossy(bytes).split(' ').nth(1).unwrap().to_owned();
            if !path.contains("/.basemint/") {
                counts.withheld.lock().unwrap().push(path);
                break;
            }
        }
        // The client writes a request's head in one piece, and only after the last answer.
        if up && ["GET /", "PUT /", "POST /"].iter().any(|start| bytes.starts_with(start.as_bytes())) {
            counts.requests.fetch_add(1, Relaxed);
            let head = String::from_utf8_lossy(bytes);
            let announced = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            let status = match fault {
                Fault::CapBodies(cap) if announced > Some(cap) => Some(413),
                Fault::CloseAfter(total) if counts.up.load(Relaxed) > total => Some(403),
                _ => None,
            };
            if let Some(status) = status {
                counts.faults.fetch_add(1, Relaxed);
                write!(from, "HTTP/1.1 {status} No\r\nconnection: close\r\ncontent-length: 0\r\n\r\n")?;
                return std::io::copy(&mut from, &mut std::io::sink()).map(drop);
            }
        }
        while !up
            && matches!(fault, Fault::HoldAfter(limit) if carried > limit)
            && !counts.released.load(Relaxed)
        {
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        let room = if let Fault::CutAfter(limit) = fault { length.min(limit - carried) } else { length };
        to.write_all(&bytes[..room])?;
        carried += room;
        if up { &counts.up } else { &counts.down }.fetch_add(room, Relaxed);
        if room < length {
            counts.faults.fetch_add(1, Relaxed);
            break;
        }
    }
    Ok(())
}
