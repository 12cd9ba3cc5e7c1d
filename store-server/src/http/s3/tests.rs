//! Signatures and chunks, against the worked examples in Amazon's S3 API reference.

use std::result::Result;

use hyper::Request;

use super::{payload::Payload, signature::Signed, *};

const SECRET: &str = "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY";
const CREDENTIAL: &str = "AKIAIOSFODNN7EXAMPLE/20130524/us-east-1/s3/aws4_request";
const NOW: &str = "2013-05-24T00:00:00Z";

fn upload(headers: &[(&str, &str)], signature: &str) -> Parts {
    let mut headers = headers.to_vec();
    headers.extend([
        ("content-encoding", "aws-chunked"),
        ("host", "s3.amazonaws.com"),
        ("x-amz-date", "20130524T000000Z"),
        ("x-amz-decoded-content-length", "66560"),
        ("x-amz-storage-class", "REDUCED_REDUNDANCY"),
    ]);
    headers.sort_unstable();
    let names = headers.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(";");
    let authorization =
        format!("AWS4-HMAC-SHA256 Credential={CREDENTIAL},SignedHeaders={names},Signature={signature}");
    let request = Request::put("/examplebucket/chunkObject.txt").header("authorization", authorization);
    headers
        .iter()
        .fold(request, |request, (name, value)| request.header(*name, *value))
        .body(())
        .unwrap()
        .into_parts()
        .0
}

fn chunks([first, second, last]: [&str; 3], end: &str) -> String {
    let (long, short) = ("a".repeat(65536), "a".repeat(1024));
    format!(
        "10000;chunk-signature={first}\r\n{long}\r\n400;chunk-signature={second}\r\n{short}\r\n0;chunk-signature={last}\r\n{end}\r\n"
    )
}

fn signed_chunks() -> (Parts, String) {
    let headers =
        [("content-length", "66824"), ("x-amz-content-sha256", "STREAMING-AWS4-HMAC-SHA256-PAYLOAD")];
    let signatures = [
        "ad80c730a21e5b8d04586a2213dd63b9a0e99e0e2307b0ade35a65485a288648",
        "0055627c9e194cb4542bae2aa5492e3c1575bbb81b612b7d234b86a503ef5497",
        "b6c6ea8a5354eaf15b3cb7646744f4275b71ea724fed81ceb9323e279d449df9",
    ];
    (
        upload(&headers, "4f232c4386841ef735655705268965c44a0e4690baa4adea153f7db9fa80a0a9"),
        chunks(signatures, ""),
    )
}

fn signed_chunks_and_trailer() -> (Parts, String) {
    let headers = [
        ("x-amz-content-sha256", "STREAMING-AWS4-HMAC-SHA256-PAYLOAD-TRAILER"),
        ("x-amz-trailer", "x-amz-checksum-crc32c"),
    ];
    let signatures = [
        "b474d8862b1487a5145d686f57f013e54db672cee1c953b3010fb58501ef5aa2",
        "1c1344b170168f8e65b41376b44b20fe354e373826ccbbe2c1d40a8cae51e5c7",
        "2ca2aba2005185cf7159c6277faf83795951dd77a3a99e6e65d5c9f85863f992",
    ];
    let end = "x-amz-checksum-crc32c:sOO8/Q==\r\n\
        x-amz-trailer-signature:d81f82fc3505edab99d459891051a732e8730629a2e4a59689829ca17fe2e435\r\n";
    (
        upload(&headers, "106e2a8a18243abcf37539882f36619c00e2dfc72633413f02d3b74544bfeb8e"),
        chunks(signatures, end),
    )
}

fn content(request: &Parts, body: &str, secret: &str, now: &str, piece: usize) -> Result<Vec<u8>, Code> {
    let decode = || -> super::Result<_> {
        let query = Query::parse(request.uri.query());
        let verifier =
            Signed::parse(request, &query)?.verify(request, &query, secret, now.parse().unwrap())?;
        let (mut payload, mut content) = (Payload::of(request, verifier)?, Vec::new());
        for bytes in body.as_bytes().chunks(piece) {
            payload.feed(bytes, |bytes| Ok(std::io::Write::write_all(&mut content, bytes)?))?;
        }
        payload.finish(Digest::of(&content))?;
        Ok(content)
    };
    decode().map_err(|refusal| refusal.code)
}

#[test]
fn signed_chunks_decode_however_they_arrive() {
    for (request, body) in [signed_chunks(), signed_chunks_and_trailer()] {
        for piece in [1, 2, 89, 65_536, usize::MAX] {
            assert!(content(&request, &body, SECRET, NOW, piece) == Ok(vec![b'a'; 66_560]), "{piece}");
        }
        assert_eq!(content(&request, &body, "another", NOW, 99).err(), Some(Code::SignatureDoesNotMatch));
    }
}

#[test]
fn a_changed_or_shortened_body_is_refused() {
    let (request, body) = signed_chunks_and_trailer();
    let up_to = |text| body[..body.find(text).unwrap()].to_owned();
    for (case, changed, want) in [
        ("a byte", body.replacen("aaaa", "aaba", 1), Code::SignatureDoesNotMatch),
        ("the last signature", body.replace("2ca2aba2", "00000000"), Code::SignatureDoesNotMatch),
        ("the checksum", body.replace("sOO8/Q==", "AAAAAA=="), Code::SignatureDoesNotMatch),
        ("no trailer signature", up_to("x-amz-trailer-signature"), Code::SignatureDoesNotMatch),
        ("no trailer", up_to("x-amz-checksum"), Code::IncompleteBody),
        ("no last chunk", up_to("0;chunk-signature=2ca2"), Code::IncompleteBody),
        ("nothing", String::new(), Code::IncompleteBody),
        ("a size too small", body.replace("400;", "3ff;"), Code::InvalidRequest),
        ("a size beyond memory", body.replace("10000;", "ffffffffffffffff;"), Code::InvalidRequest),
        ("no framing", "a".repeat(66_560), Code::InvalidRequest),
        ("endless blank lines", body.clone() + &"\r\n".repeat(99), Code::InvalidRequest),
    ] {
        assert_eq!(content(&request, &changed, SECRET, NOW, 4096).err(), Some(want), "{case}");
    }
}

#[test]
fn a_request_lasts_a_quarter_of_an_hour_and_a_link_as_long_as_it_says() {
    let (request, body) = signed_chunks();
    let address = format!(
        "https://examplebucket.s3.amazonaws.com/test.txt?X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Credential={}\
         &X-Amz-Date=20130524T000000Z&X-Amz-Expires=86400&X-Amz-SignedHeaders=host\
         &X-Amz-Signature=aeeed9bbccd4d02ee5c0109b86d86835f995330da4c265957d157751f604d404",
        query::encode(CREDENTIAL)
    );
    let link = Request::get(address).body(()).unwrap().into_parts().0;
    for (request, body, now, want) in [
        (&request, &*body, "2013-05-24T00:15:00Z", None),
        (&request, &body, "2013-05-24T00:15:01Z", Some(Code::RequestTimeTooSkewed)),
        (&request, &body, "2013-05-23T23:44:59Z", Some(Code::RequestTimeTooSkewed)),
        (&link, "", "2013-05-25T00:00:00Z", None),
        (&link, "", "2013-05-25T00:00:01Z", Some(Code::AccessDenied)),
    ] {
        assert_eq!(content(request, body, SECRET, now, 4096).err(), want, "{now}");
    }
}

#[test]
fn checksums_have_their_standard_check_values() {
    for (name, want) in [
        ("x-amz-checksum-crc32", "y/Q5Jg=="),
        ("x-amz-checksum-crc32c", "4waSgw=="),
        ("x-amz-checksum-crc64nvme", "rosUhgp5mIg="),
        ("content-md5", "JfnnlDI7RTiF9RgfG2JNCw=="),
    ] {
        let mut checksum = checksum::Checksum::named(name).unwrap();
        checksum.update(b"123456789");
        assert_eq!(checksum.finish(), want, "{name}");
    }
}
