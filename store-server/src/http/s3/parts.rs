//! Multipart uploads that are under way. Their parts lie in `staging/`, unsynced: nothing is promised until
//! the whole has gone through the vault, and a restart forgets them.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::{Duration, Instant},
};

use basemint_proto::{Digest, ProjectName};
use jiff::Timestamp;
use parking_lot::Mutex;
use tempfile::TempPath;

use super::error::{Code, Result};
use crate::{auth::random, now};

pub const MAX_PARTS: u16 = 10_000;
const MAX_UPLOADS_PER_PROJECT: usize = 1000;

#[derive(Default)]
pub struct Multiparts(Mutex<HashMap<String, Arc<Multipart>>>);

pub struct Multipart {
    pub id: String,
    pub project: ProjectName,
    pub digest: Digest,
    pub started: Timestamp,
    state: Mutex<State>,
}

struct State {
    parts: BTreeMap<u16, Arc<Part>>,
    size: u64,
    touched: Instant,
}

pub struct Part {
    pub file: TempPath,
    pub sha256: Digest,
    pub size: u64,
    pub received: Timestamp,
}

impl Multiparts {
    pub fn begin(&self, project: ProjectName, digest: Digest) -> Result<String> {
        let id = random()?.to_string();
        let mut uploads = self.0.lock();
        if uploads.values().filter(|upload| upload.project == project).count() >= MAX_UPLOADS_PER_PROJECT {
            return Err(Code::InvalidRequest.because(format!(
                "project `{project}` has {MAX_UPLOADS_PER_PROJECT} unfinished uploads: abort some, or let them expire"
            )));
        }
        let state = Mutex::new(State { parts: BTreeMap::new(), size: 0, touched: Instant::now() });
        uploads.insert(
            id.clone(),
            Arc::new(Multipart { id: id.clone(), project, digest, started: now(), state }),
        );
        Ok(id)
    }

    pub fn get(&self, id: &str, project: &ProjectName, digest: Digest) -> Result<Arc<Multipart>> {
        let found = self
            .0
            .lock()
            .get(id)
            .filter(|upload| upload.project == *project && upload.digest == digest)
            .cloned();
        found.ok_or_else(|| {
            Code::NoSuchUpload
                .because("the upload has ended or expired, or this daemon did not begin it: start again")
        })
    }

    pub fn of(&self, project: &ProjectName) -> Vec<Arc<Multipart>> {
        let mut uploads: Vec<_> =
            self.0.lock().values().filter(|upload| upload.project == *project).cloned().collect();
        uploads.sort_by_key(|upload| (upload.digest, upload.started));
        uploads
    }

    /// The parts are deleted when the last holder lets go.
    pub fn end(&self, upload: &Multipart) {
        self.0.lock().remove(&upload.id);
    }

    /// An upload that a request is using is not abandoned, however slow that request is.
    pub fn expire(&self, after: Duration) {
        let is_abandoned = |_: &String, upload: &mut Arc<Multipart>| {
            Arc::strong_count(upload) == 1 && upload.state.lock().touched.elapsed() >= after
        };
        let abandoned: Vec<_> = self.0.lock().extract_if(is_abandoned).collect();
        for (_, upload) in abandoned {
            tracing::info!(digest = %upload.digest, project = %upload.project, "an abandoned multipart upload expired");
        }
    }
}

impl Multipart {
    pub fn size_without(&self, number: u16) -> u64 {
        let state = self.state.lock();
        state.size - state.parts.get(&number).map_or(0, |part| part.size)
    }

    pub fn add(&self, number: u16, part: Part) {
        let mut state = self.state.lock();
        state.size += part.size;
        let replaced = state.parts.insert(number, Arc::new(part));
        state.size -= replaced.as_ref().map_or(0, |part| part.size);
        state.touched = Instant::now();
        // Before the replaced file is deleted.
        drop(state);
    }

    pub fn parts(&self) -> BTreeMap<u16, Arc<Part>> {
        self.state.lock().parts.clone()
    }
}
