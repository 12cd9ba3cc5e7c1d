//! Whether a project may claim more.

use std::collections::HashMap;

use basemint_proto::{BlobInfo, Digest, ErrorCode, ProjectName};
use bytesize::ByteSize;

use super::View;
use crate::fault::{Fault, Result};

/// Distinct blobs that a project with a quota wants to claim.
pub struct Charge {
    pub project: ProjectName,
    pub quota: ByteSize,
    pub blobs: Vec<BlobInfo>,
}

/// Blobs admitted in the same group of appends, which the view does not show yet.
type Admitted = HashMap<ProjectName, HashMap<Digest, u64>>;

/// The inner result is the verdict. What a project already holds is free, even when it is over its quota.
pub fn check_quota(view: &View, charge: &Charge, admitted: &mut Admitted) -> Result<Result<()>> {
    let Charge { project, quota, blobs } = charge;
    let admitted = admitted.entry(project.clone()).or_default();
    let mut added = HashMap::new();
    for blob in blobs.iter().filter(|blob| !admitted.contains_key(&blob.digest)) {
        let holding = view.holding(project, &blob.digest)?;
        // A blob that was pinned before it was stored has been charged nothing so far.
        let charged = if holding.is_held() { holding.size } else { 0 };
        added.insert(blob.digest, blob.size.saturating_sub(charged));
    }
    let used = view.project(project)?.usage.bytes + admitted.values().sum::<u64>();
    let wanted: u64 = added.values().sum();
    if wanted > 0 && used.saturating_add(wanted) > quota.as_u64() {
        let (used, wanted) = (ByteSize(used), ByteSize(wanted));
        let message =
            format!("project `{project}` uses {used} of its quota of {quota}, and this needs {wanted}");
        return Ok(Err(Fault::new(ErrorCode::QuotaExceeded, message)
            .with_hint("give up old blobs with `basemint store pin` or `store release`, or ask for more")));
    }
    admitted.extend(added);
    Ok(Ok(()))
}
