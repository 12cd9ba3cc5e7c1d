//! What a failed request means.

use basemint_blobs::StoreError;
use basemint_proto::{Digest, ErrorBody, ErrorCode};
use reqwest::StatusCode;

use crate::error::chain;

/// An answer other than success. `blob` is set where the request was for one.
pub fn of_answer(
    store: &str,
    status: StatusCode,
    body: Option<ErrorBody>,
    blob: Option<Digest>,
) -> StoreError {
    let code = body.as_ref().map(|body| body.code);
    let reason = match body {
        Some(ErrorBody { message, hint: Some(hint), .. }) => format!(": {message}; {hint}"),
        Some(ErrorBody { message, .. }) => format!(": {message}"),
        None if status.is_redirection() => {
            ": no credential follows a redirect, so name the store by its final address".into()
        }
        None => String::new(),
    };
    let text = format!("{store} answered {status}{reason}");
    match (status.as_u16(), code, blob) {
        (404 | 410, None | Some(ErrorCode::BlobNotFound), Some(blob)) => StoreError::Absent(blob),
        (_, Some(ErrorCode::DigestMismatch), Some(blob)) => StoreError::Mismatch(blob),
        (_, Some(ErrorCode::ReadOnly), _) => StoreError::ReadOnly(text),
        (403, None, Some(blob)) => StoreError::Withheld(blob, text),
        (401 | 403, ..) => StoreError::Denied(text),
        (507, ..) => StoreError::Full(text),
        (408 | 429 | 500 | 502 | 503 | 504 | 520..=524, ..) => StoreError::Transient(text),
        _ => StoreError::Failed(text),
    }
}

/// No answer, or half of one.
pub fn of_transport(store: &str, error: reqwest::Error) -> StoreError {
    let hopeless = error.is_builder() || error.is_redirect();
    let cause = chain(&error.without_url());
    let text = format!("cannot reach {store}: {cause}");
    if cause.contains("invalid peer certificate") {
        StoreError::Failed(format!("{text}; to trust a private certificate, name it in BASEMINT_CA_FILE"))
    } else if cause.contains("invalid HTTP version") || cause.contains("InvalidContentType") {
        StoreError::Failed(format!("{text}; check whether its address starts with http:// or https://"))
    } else if hopeless {
        StoreError::Failed(text)
    } else if cause.contains("Connection refused") {
        StoreError::Transient(format!("{text}; check the address, and that the store is running"))
    } else {
        StoreError::Transient(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_passing_faults_are_worth_another_try() {
        for (status, want) in
            [(429, true), (503, true), (502, true), (507, false), (403, false), (404, false), (501, false)]
        {
            let error = of_answer("s", StatusCode::from_u16(status).unwrap(), None, None);
            assert_eq!(error.is_transient(), want, "{status}");
        }
    }
}
