//! What an operator reads: the status page, the metrics and the log.

use crate::harness::*;

#[test]
fn the_open_pages_count_what_happened_keep_text_as_text_and_name_no_digest() {
    let (site, blob, damaged) = (Site::new(), Blob::random(1, 2048), Blob::of("damaged"));
    let daemon = site.serve("project.heat.quota = '1 MiB'");
    let writer = daemon.bearing(&site.token("ci --project heat"));
    writer.minting().with(headers::RUN, "\"><script>alert(1)</script>").store(&[&blob, &damaged]);
    rot(&site.stored(&damaged), |bytes| bytes[0] ^= 1);
    assert!(daemon.serves(&blob) && !daemon.serves(&damaged));

    let page = daemon.get(routes::STATUS_PAGE);
    assert!(page.header("content-security-policy").starts_with("sandbox; default-src 'none'"));
    for text in ["1 blob, 2.0 KiB", "<td>heat</td>", "1.0 MiB", "token:ci", "alert(1)", "wait for repair: 1"]
    {
        assert!(page.text().contains(text), "{text}");
    }
    assert!(!page.text().contains("<script"));
    for (name, value) in [
        ("stored_blobs", 1),
        ("received_bytes_total", 2055),
        ("sent_bytes_total", 2048),
        ("warnings", 1),
        ("project_bytes{project=\"heat\"}", 2055),
        ("requests_total{route=\"blob\",method=\"PUT\",status=\"201\"}", 2),
    ] {
        assert_eq!(daemon.metric(name), f64::from(value), "{name}");
    }
    let open = page.text() + &daemon.get(routes::METRICS).text();
    assert!([blob, damaged].iter().all(|blob| !open.contains(&format!("{:.10}", blob.digest))));
}

#[test]
fn json_logs_are_one_object_a_line_whatever_a_client_sends() {
    let (site, blob) = (Site::new(), Blob::of("logged"));
    let daemon = site.serve("log = 'json'");
    daemon.bearing(&site.token("ci")).store(&[&blob]);
    daemon.call("POST", routes::MISSING, br#"{"a\nforged line": 1}"#);
    let lines: Vec<serde_json::Value> =
        daemon.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let line = |message| lines.iter().find(|line| line["message"] == message).unwrap();
    assert_eq!(
        (&line("stored")["digest"], &line("stored")["who"]),
        (&json!(blob.digest), &json!("token:ci"))
    );
    assert_eq!(line("refused")["status"], 400);
}

#[test]
fn a_client_cannot_forge_a_line_of_the_text_log() {
    let site = Site::new();
    let daemon = site.serve("");
    daemon.call("POST", routes::MISSING, br#"{"a\nforged line": 1}"#);
    assert!(daemon.log().contains("forged line") && !daemon.log().contains("\nforged line"));
}
