//! Who may do what.

use basemint_config::server::{Page, ServerConfig};
use basemint_ledger::Door;
use basemint_proto::{AccountName, ErrorCode, Role, Verb, headers};
use hyper::{HeaderMap, header::AUTHORIZATION, http::request::Parts};

use super::App;
use crate::{
    auth::{Credential, Identity, unauthenticated},
    fault::{Fault, Result},
    vault::Claimant,
};

impl App {
    /// Lets anyone through, unless reads are private.
    pub(super) async fn admit_reader(&self, request: &Parts) -> Result<()> {
        if self.config().has_private_reads() {
            self.admit(request, Role::Read).await?;
        }
        Ok(())
    }

    pub(super) async fn admit_to_page(&self, request: &Parts, page: Page) -> Result<()> {
        let config = self.config();
        // Liveness says nothing about the content, and load balancers have no token.
        if config.closed.contains(&page) || (config.has_private_reads() && page != Page::Healthz) {
            self.admit(request, Role::Read).await?;
        }
        Ok(())
    }

    pub(super) async fn admit_writer(&self, request: &Parts) -> Result<Claimant> {
        self.claimant(self.admit(request, Role::Write).await?, request)
    }

    pub(super) fn claimant(&self, identity: Identity, request: &Parts) -> Result<Claimant> {
        check_writable(self.config())?;
        claimant(identity, &request.headers)
    }

    pub(super) async fn admit(&self, request: &Parts, needed: Role) -> Result<Identity> {
        let header =
            request.headers.get(AUTHORIZATION).ok_or_else(|| unauthenticated("this needs a credential"))?;
        let allow_basic = request.method.is_safe() || request.uri.path().starts_with(super::lfs::PREFIX);
        let credential = Credential::parse(header.as_bytes(), allow_basic).ok_or_else(|| {
            unauthenticated("the credential is neither a basemintd token nor an OIDC token")
        })?;
        let expected = parsed::<AccountName>(&request.headers, headers::ACCOUNT);
        let wanted = expected.as_ref().ok().and_then(Option::as_ref);
        let identity = self.authenticator.identify(credential, wanted).await?.within(wanted);
        let Identity { who, account, role, .. } = &identity;
        if *role < needed {
            let message =
                format!("`{who}` has the {} role, and this needs {}", role.as_str(), needed.as_str());
            return Err(Fault::new(ErrorCode::Forbidden, message).with_hint("use a token with that role"));
        }
        // Accounts own writes and hide nothing, so a reader may name any.
        if let Some(expected) = expected?.filter(|expected| needed > Role::Read && expected != account) {
            let message = format!("`{who}` is for account `{account}`, and the request is for `{expected}`");
            return Err(Fault::new(ErrorCode::WrongAccount, message)
                .with_hint("use that account's token, or correct `project` under [store] in basemint.toml"));
        }
        Ok(identity)
    }
}

pub fn check_writable(config: &ServerConfig) -> Result<()> {
    if config.read_only {
        return Err(Fault::new(ErrorCode::ReadOnly, "the daemon is in read-only mode")
            .with_hint("ask the operator when it will take writes again"));
    }
    Ok(())
}

fn claimant(identity: Identity, headers: &HeaderMap) -> Result<Claimant> {
    let label = |name| match parsed::<String>(headers, name)? {
        Some(text) if !headers::is_valid_label(&text) => {
            Err(bad_header(name, "use 1 to 256 printable ASCII characters"))
        }
        valid => Ok(valid),
    };
    Ok(Claimant {
        account: identity.account,
        repository: parsed(headers, headers::REPOSITORY)?.unwrap_or_default(),
        who: identity.who,
        door: Door::Http,
        verb: parsed::<Verb>(headers, headers::VERB)?.unwrap_or_default(),
        // A job may check out another commit than the one that started it, but it cannot be another run.
        commit: label(headers::COMMIT)?.or(identity.commit),
        run: identity.run.or(label(headers::RUN)?),
    })
}

fn parsed<T: std::str::FromStr<Err: std::fmt::Display>>(
    headers: &HeaderMap,
    name: &str,
) -> Result<Option<T>> {
    let Some(value) = headers.get(name) else { return Ok(None) };
    let text = value.to_str().map_err(|_| bad_header(name, "it is not ASCII"))?;
    text.parse().map(Some).map_err(|error| bad_header(name, error))
}

fn bad_header(name: &str, cause: impl std::fmt::Display) -> Fault {
    Fault::new(ErrorCode::BadRequest, format!("bad `{name}` header: {cause}"))
}
