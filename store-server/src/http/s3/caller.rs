//! Who signed a request, and what they may do.

use basemint_ledger::Door;
use basemint_proto::{AccountName, RepositoryId, Role, Verb};
use hyper::http::request::Parts;

use super::{
    error::{Code, Result},
    payload::Payload,
    query::Query,
    signature::{Signed, Verifier},
};
use crate::{
    auth::Identity,
    http::{App, access::check_writable},
    now,
    vault::Claimant,
};

pub struct Caller {
    pub identity: Identity,
    verifier: Verifier,
}

impl Caller {
    pub async fn of(app: &App, request: &Parts, query: &Query) -> Result<Self> {
        let signed = Signed::parse(request, query)?;
        let (identity, secret) = app.authenticator.s3_key(signed.key_id.clone()).await?.ok_or_else(|| {
            Code::InvalidAccessKeyId.because(
                "the access key is unknown, or was revoked: the operator makes one with `basemintd token create NAME --s3`",
            )
        })?;
        let verifier = signed.verify(request, query, &secret, now())?;
        if let Some(expired) = identity.expires.filter(|expires| *expires <= now()) {
            return Err(Code::AccessDenied.because(format!("`{}` expired at {expired}", identity.who)));
        }
        Ok(Self { identity, verifier })
    }

    pub fn claimant(&self, bucket: &AccountName) -> Result<Claimant> {
        let Identity { who, account, role, .. } = &self.identity;
        if *role < Role::Write {
            return Err(Code::AccessDenied.because(format!("`{who}` may only read")));
        }
        if account != bucket {
            let message =
                format!("`{who}` is for account `{account}`: use that as the bucket, and not `{bucket}`");
            return Err(Code::AccessDenied.because(message));
        }
        let (account, repository, who) = (account.clone(), RepositoryId::unknown(), who.clone());
        Ok(Claimant { account, repository, who, door: Door::S3, verb: Verb::Put, commit: None, run: None })
    }

    pub fn write(self, app: &App, request: &Parts, bucket: &AccountName) -> Result<(Claimant, Payload)> {
        let claimant = self.claimant(bucket)?;
        check_writable(app.config())?;
        // To ignore one of these would be to promise what is not done.
        let promises =
            ["x-amz-copy-source", "x-amz-server-side-encryption", "x-amz-object-lock", "x-amz-write-offset"];
        let is_promise = |name: &&str| promises.iter().any(|start| name.starts_with(start));
        if let Some(name) = request.headers.keys().map(|name| name.as_str()).find(is_promise) {
            return Err(Code::NotImplemented.because(format!("`{name}` is not supported")));
        }
        Ok((claimant, Payload::of(request, self.verifier)?))
    }
}
