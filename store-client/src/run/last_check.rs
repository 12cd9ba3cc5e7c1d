//! What a case's last `check` found, for `--failed`, `list` and `review`.
//!
//! It only chooses cases. Whatever then records one judges its files again.

use basemint_compare::Change;
use basemint_proto::Digest;
use serde::{Deserialize, Serialize};

use super::output_folder::{self, LAST_CHECK};
use super::slot::{Label, Record};
use crate::error::Result;
use crate::project::{Case, MANIFEST, OUTPUT, SLOTS_LOCK};
use crate::system::files;
use crate::system::owned::{Owned, SLOT_MARKER};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    Ok,
    Xfail,
    Failed,
    Error,
    /// It failed, and a run of it has become the baseline since.
    Recorded,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct LastCheck {
    pub verdict: Standing,
    #[serde(flatten)]
    pub change: Change,
    /// Of the slot that it judged.
    label: String,
    /// Stands for the files that failed there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    files: Option<Digest>,
    /// The manifest that settled its failure. Once git has put another in its place, it stands failed again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    settled_by: Option<Digest>,
}

fn manifest_digest(case: &Case) -> Option<Digest> {
    basemint_blobs::hash_file(&case.dir.join(MANIFEST)).ok().map(|blob| blob.digest)
}

fn files_digest(case: &Case, label: &Label) -> Option<Digest> {
    let record = Record::read(&case.dir.join(OUTPUT).join(label.as_str()).join(SLOT_MARKER)).ok()??;
    Some(super::slot::digest_of(&record.native))
}

impl LastCheck {
    /// With what its slot holds now, if it has failed.
    #[must_use]
    pub fn of_slot(self, case: &Case) -> Self {
        Self { files: self.has_failed().then(|| files_digest(case, &self.label())).flatten(), ..self }
    }

    pub fn is_of_slot(&self, case: &Case, label: &Label) -> bool {
        self.files == files_digest(case, label)
    }

    pub fn new(verdict: Standing, change: Change, label: &Label) -> Self {
        Self { verdict, change, label: label.to_string(), files: None, settled_by: None }
    }

    /// One that cannot be read stands as an error, so that `--failed` does not pass over its case.
    fn stored(case: &Case) -> Option<Self> {
        let bytes = files::read_limited(&case.dir.join(OUTPUT).join(LAST_CHECK), 1 << 16).transpose()?;
        let unreadable = || Self::new(Standing::Error, Change::NotCompared, &Label::own(Label::DEFAULT));
        Some(bytes.ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_else(unreadable))
    }

    pub fn of(case: &Case) -> Option<Self> {
        let last = Self::stored(case)?;
        let is_settled = last.settled_by.is_some() && last.settled_by == manifest_digest(case);
        Some(if is_settled {
            Self { verdict: Standing::Recorded, change: Change::None, ..last }
        } else {
            last
        })
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.verdict, Standing::Failed | Standing::Error)
    }

    pub fn label(&self) -> Label {
        self.label.parse().unwrap_or_else(|_| Label::own(Label::DEFAULT))
    }

    /// Where `output/` is not yet in use, there is no run to speak of.
    pub fn save(&self, case: &Case) -> Result<()> {
        let output = case.dir.join(OUTPUT);
        if !output.join(SLOTS_LOCK).exists() || Self::stored(case).as_ref() == Some(self) {
            return Ok(());
        }
        let text = serde_json::json!(self).to_string();
        Ok(output_folder::own_file(&output, LAST_CHECK)?.replace_unsynced(text.as_bytes())?)
    }

    /// For a verb that has made a run of `case` its baseline.
    pub fn settle(case: &Case) -> Result<()> {
        let failed = Self::stored(case).filter(Self::has_failed);
        failed.map_or(Ok(()), |failed| Self { settled_by: manifest_digest(case), ..failed }.save(case))
    }

    /// Where `review` puts the page that it opens.
    pub fn page(case: &Case) -> Result<Owned> {
        output_folder::own_file(&case.dir.join(OUTPUT), output_folder::REVIEW_PAGE)
    }
}
