//! Takes a body through its [`Payload`], so that a sink sees only the content.

use basemint_proto::Digest;
use hyper::header::{self, HeaderName};

use super::{
    error::{Refusal, Result},
    payload::{Checksums, Payload},
};
use crate::{
    http::{
        App,
        incoming::RequestBody,
        receive::{self, IncomingBlob, Sink},
        reply::{Reply, reply, set_formatted, whole},
    },
    vault::Vault,
};

/// A sink whose own hashing serves the signature too, so that no byte is hashed twice.
pub trait Content: Sink<Error: Into<Refusal>> {
    /// Of what was written, or what `finish` is about to verify.
    fn sha256(&self) -> Digest;
}

impl Content for IncomingBlob {
    fn sha256(&self) -> Digest {
        self.digest
    }
}

struct Decoding<C> {
    payload: Payload,
    content: C,
}

impl<C: Content> Sink for Decoding<C> {
    type Done = (C::Done, Checksums);
    type Error = Refusal;

    fn write(&mut self, vault: &Vault, bytes: &[u8]) -> Result<()> {
        self.payload.feed(bytes, |bytes| self.content.write(vault, bytes).map_err(Into::into))
    }

    /// Nothing is kept before the last signature and checksum have held.
    fn finish(self, vault: &Vault) -> Result<Self::Done> {
        let checksums = self.payload.finish(self.content.sha256())?;
        Ok((self.content.finish(vault).map_err(Into::into)?, checksums))
    }
}

pub async fn receive<C: Content>(
    app: &App,
    body: &mut RequestBody,
    payload: Payload,
    content: C,
) -> Result<(C::Done, Checksums)> {
    receive::receive(app, body, Decoding { payload, content }).await
}

pub fn received(etag: String, checksums: Checksums) -> Reply {
    let mut reply = reply(hyper::StatusCode::OK, "text/plain", whole(""));
    set_formatted(&mut reply, header::ETAG, etag);
    for (name, value) in checksums.into_iter().filter(|(name, _)| name.starts_with("x-amz-")) {
        if let Ok(name) = HeaderName::try_from(name) {
            set_formatted(&mut reply, name, value);
        }
    }
    reply
}
