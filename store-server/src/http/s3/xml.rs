//! The documents that S3 answers with.

use hyper::StatusCode;
use serde::Serialize;

use crate::http::reply::{self, Reply, whole};

pub const CONTENT_TYPE: &str = "application/xml";
pub const DECLARATION: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";
pub const NAMESPACE: &str = "http://s3.amazonaws.com/doc/2006-03-01/";

/// The root element takes the name of the type.
pub fn element(document: &impl Serialize) -> String {
    quick_xml::se::to_string(document).expect("the documents are structs with plain field names")
}

pub fn reply(document: &impl Serialize) -> Reply {
    reply::reply(StatusCode::OK, CONTENT_TYPE, whole(format!("{DECLARATION}{}", element(document))))
}

/// With milliseconds, which strict clients insist on.
pub fn time(time: jiff::Timestamp) -> String {
    format!("{time:.3}")
}
