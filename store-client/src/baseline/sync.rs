//! `sync`: fetch all that some cases need into the cache.

use std::collections::BTreeSet;

use basemint_proto::BlobInfo;
use rayon::prelude::*;

use crate::error::Error;
use crate::project::{Case, Manifest, stored_inputs_of};
use crate::store::{Blobs, Lacking, Trust};

/// Gives the blobs that they need, and each fault. It goes on past one.
pub fn sync(cases: &[Case], blobs: &Blobs, trust: Trust) -> (BTreeSet<BlobInfo>, Vec<Error>) {
    let (mut manifests, mut errors) = (Vec::new(), Vec::new());
    for (case, manifest) in cases.iter().zip(cases.par_iter().map(Manifest::load).collect::<Vec<_>>()) {
        match manifest {
            Ok(manifest) => manifests.extend(manifest.map(|manifest| (case, manifest))),
            Err(error) => errors.push(error),
        }
    }
    let natives: Vec<_> = manifests.iter().map(|(case, manifest)| (&*case.id, &manifest.native)).collect();
    let mut wanted: BTreeSet<_> = natives.iter().flat_map(|(_, natives)| natives.values().copied()).collect();
    errors.extend(blobs.fetch_natives(&natives, trust).and_then(Lacking::refuse).err());
    for (name, input) in stored_inputs_of(cases) {
        match blobs.fetch_input(input, trust) {
            Ok(blob) => _ = wanted.insert(blob),
            Err(error) => errors.push(error.about(format!("the input {name}"))),
        }
    }
    (wanted, errors)
}
