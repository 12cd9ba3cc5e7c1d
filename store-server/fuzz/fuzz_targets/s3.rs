//! An S3 request: its address, its headers a line each, an empty line, and an `aws-chunked` body.

#![no_main]
#![allow(dead_code)]

#[path = "../../src/http/s3/chunked.rs"]
mod chunked;
#[path = "../../src/http/s3/error.rs"]
mod error;
#[path = "../../src/http"]
mod http {
    pub mod reply;
}
#[path = "../../src/http/s3/query.rs"]
mod query;
#[path = "../../src/http/s3/signature.rs"]
mod signature;
#[path = "../../src/http/s3/xml.rs"]
mod xml;

use hyper::http::request::Parts;

type Decoded = (Vec<u8>, Vec<(String, String)>);

/// What `signature` takes from the door's own module.
fn header<'a>(request: &'a Parts, name: &str) -> Option<&'a str> {
    Some(request.headers.get(name)?.to_str().unwrap_or_default())
}

fn decode(body: &[u8], step: usize) -> Option<Decoded> {
    let (mut decoder, mut content) = (chunked::Chunked::new(None), Vec::new());
    for bytes in body.chunks(step) {
        let keep = |data: &[u8]| Ok(content.extend_from_slice(data));
        decoder.feed(bytes, keep).ok()?;
    }
    Some((content, decoder.finish().ok()?))
}

fn request(head: &str) -> Option<Parts> {
    let mut lines = head.lines();
    let builder = hyper::Request::put(lines.next()?);
    let builder =
        lines.filter_map(|line| line.split_once(": ")).fold(builder, |all, (a, b)| all.header(a, b));
    Some(builder.body(()).ok()?.into_parts().0)
}

use basemint_ledger::fault;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (head, body) =
        input.split_at(input.windows(2).position(|pair| pair == b"\n\n").map_or(0, |at| at + 2));
    assert_eq!(decode(body, 1), decode(body, usize::MAX));

    let Some(request) = request(&String::from_utf8_lossy(head)) else { return };
    let query = query::Query::parse(request.uri.query());
    let now = "2013-05-24T00:00:00Z".parse().expect("it is a time");
    let signed = signature::Signed::parse(&request, &query);
    let Err(refusal) = signed.and_then(|signed| signed.verify(&request, &query, "secret", now)) else {
        panic!("a guessed signature passed");
    };
    assert!(refusal.reply().status().is_client_error());
});
