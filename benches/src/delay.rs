//! A relay that makes loopback as slow to answer as a distant host, without limiting its bandwidth.

use std::io::{Read, Result, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc::sync_channel;
use std::thread::{sleep, spawn};
use std::time::{Duration, Instant};

/// Returns the relay's URL. It lasts as long as this program.
pub fn relay_to(url: &str, round_trip: Duration) -> Result<String> {
    let (listener, address) =
        (TcpListener::bind("127.0.0.1:0")?, url.trim_start_matches("http://").to_owned());
    let url = format!("http://{}", listener.local_addr()?);
    spawn(move || {
        for client in listener.incoming().flatten() {
            let address = address.clone();
            spawn(move || {
                // TCP's own handshake.
                sleep(round_trip);
                let server = TcpStream::connect(address)?;
                let (from, to) = (server.try_clone()?, client.try_clone()?);
                spawn(move || carry(from, to, round_trip / 2));
                carry(client, server, round_trip / 2)
            });
        }
    });
    Ok(url)
}

fn carry(mut from: TcpStream, mut to: TcpStream, delay: Duration) -> Result<()> {
    let (sender, in_flight) = sync_channel::<(Instant, Vec<u8>)>(1024);
    to.set_nodelay(true)?;
    spawn(move || {
        let mut buffer = vec![0; 1 << 18];
        while let Ok(length @ 1..) = from.read(&mut buffer)
            && sender.send((Instant::now() + delay, buffer[..length].into())).is_ok()
        {}
    });
    for (due, bytes) in in_flight {
        sleep(due.saturating_duration_since(Instant::now()));
        to.write_all(&bytes)?;
    }
    to.shutdown(Shutdown::Write)
}
