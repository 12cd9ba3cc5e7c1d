//! Text formats that are parsed whole into one value.

use std::io::Read;

use super::Reader;
use crate::limits::{DOCUMENT_BYTES, MIB};
use crate::model::Node;
use crate::{ReadError, Source, json};

pub(super) struct Json;

impl Reader for Json {
    fn name(&self) -> &'static str {
        "JSON"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["json", "geojson"]
    }

    fn read(&self, source: &Source) -> Result<Node, ReadError> {
        json::parse(whole_text(source)?.as_bytes()).map(Node::Value).map_err(ReadError::new)
    }
}

fn whole_text(source: &Source) -> Result<String, ReadError> {
    if source.len() > DOCUMENT_BYTES {
        let limit = DOCUMENT_BYTES / MIB;
        return Err(ReadError::new(format!(
            "larger than the limit of {limit} MiB; write it as JSON Lines or an array"
        )));
    }
    let mut text = String::new();
    source.text().read_to_string(&mut text)?;
    Ok(text)
}
