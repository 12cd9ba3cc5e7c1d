//! Pins, releases and collection in a directory: what a daemon does for its own.

use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;

use basemint_config::server::Retention;
use basemint_ledger::fault::Fault;
use basemint_ledger::report::{self, Usage};
use basemint_ledger::{Claimant, Keeping, Place};
use basemint_proto::{
    BlobInfo, BlobRecord, Digest, ErrorCode, GcReport, GcRequest, PinReport, PinRequest, ReleaseReport,
    RepositoryId, RetireRequest, Tally,
};
use jiff::Timestamp;

use super::records::LOG;
use super::shelf::TRASH;
use super::{Folder, HIDDEN};
use crate::error::{Error, Result};
use crate::store::claims::cause_of;
use crate::system::files::{self, shown};

const SETTINGS: &str = "settings.toml";
const LOCK: &str = "lock";

/// They are the store's, so that no repository, and no pull request, shortens another's time.
#[derive(Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    retention: Retention,
}

#[derive(Clone, Copy)]
pub struct Keeper<'a>(pub(super) &'a Folder);

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        let hint = fault.hint.filter(|_| matches!(fault.code, ErrorCode::Unsafe | ErrorCode::BadRequest));
        Self { hint: hint.map(Into::into), ..Self::new(cause_of(&fault)) }
    }
}

impl Keeper<'_> {
    pub fn pin(self, request: PinRequest) -> Result<PinReport> {
        let by = &self.0.claims.claimant;
        self.keep(!request.dry_run, |keeping| {
            if !request.dry_run {
                self.adopt(&self.of_unknown_origin(&request.digests)?, Timestamp::now())?;
            }
            Ok(basemint_ledger::pin(keeping, by, request, Timestamp::now())?)
        })
    }

    pub fn release(self, digests: &[Digest]) -> Result<ReleaseReport> {
        let by = &self.0.claims.claimant;
        self.keep(true, |keeping| {
            self.adopt(&self.of_unknown_origin(digests)?, Timestamp::now())?;
            Ok(basemint_ledger::release(keeping.ledger, by, digests, Timestamp::now())?)
        })
    }

    /// The unknown repository also gives up the blobs with no claim that came before the grace period.
    pub fn retire(self, request: RetireRequest) -> Result<PinReport> {
        let by = &self.0.claims.claimant;
        self.keep(!request.dry_run, |keeping| {
            let now = Timestamp::now();
            let retire = |request| basemint_ledger::retire(keeping, by, request, now);
            if !request.repository.is_unknown() {
                return Ok(retire(request)?);
            }
            let cutoff = now.checked_sub(keeping.grace).unwrap_or(Timestamp::UNIX_EPOCH);
            let (old, young): (Vec<_>, Vec<_>) =
                self.all_unclaimed(keeping)?.into_iter().partition(|blob| self.came_before(blob, cutoff));
            let mut report = retire(RetireRequest { dry_run: true, ..request.clone() })?;
            old.iter().for_each(|blob| report.released.add(blob.size));
            if report.released.blobs > 0 {
                self.require_pins()?;
            }
            if !request.dry_run {
                self.adopt(&old, cutoff)?;
                report = retire(request)?;
            }
            young.iter().for_each(|blob| report.of_unknown_origin.add(blob.size));
            Ok(report)
        })
    }

    /// What only `store copy` has claimed may be any repository's, like a blob of unknown origin.
    pub fn release_copies(self, dry_run: bool) -> Result<Vec<BlobInfo>> {
        let by = &self.0.claims.claimant;
        self.keep(!dry_run, |Keeping { ledger, .. }| {
            let copies = report::unpinned_copies(ledger, &by.account)?;
            if !dry_run && !copies.is_empty() {
                self.require_pins()?;
                if self.usage().0.accounts.iter().all(|account| account.pin.is_none()) {
                    return Err(Error::new(
                        "nothing was released, since no repository has pinned in this store",
                    )
                    .hint("run `basemint store pin` in each repository that uses it"));
                }
                let digests = Vec::from_iter(copies.iter().map(|blob| blob.digest));
                let for_no_repository = Claimant { repository: RepositoryId::unknown(), ..by.clone() };
                basemint_ledger::release(ledger, &for_no_repository, &digests, Timestamp::now())?;
            }
            Ok(copies)
        })
    }

    /// Those that a pin or a claim holds, and that are neither stored nor in the trash.
    pub fn held_but_absent(self) -> Result<Vec<Digest>> {
        self.keep(false, |keeping| Ok(report::held_but_absent(keeping)?))
    }

    pub fn collect(self, request: GcRequest) -> Result<GcReport> {
        let Folder { records, log, claims, .. } = self.0;
        self.keep(request.confirm, |keeping| {
            let _lock = request.confirm.then(|| self.lock()).transpose()?;
            let mend = "put it back from a backup; or write the word `lost` in place of an entry of the log, and pin in \
                        every repository before you collect, since its claims are then forgotten";
            if let Some(entry) = records.survey()? {
                let doubt = format!("{} is missing, damaged or another store's", shown(&entry));
                return Err(Error::new(format!("nothing is collected while {doubt}, so a claim may be lost")).hint(mend));
            }
            let now = Timestamp::now();
            let report = basemint_ledger::collect(keeping, &claims.claimant.who, request, now).map_err(|fault| {
                if fault.code == ErrorCode::Unsafe { Error::from(fault).hint(mend) } else { fault.into() }
            })?;
            if request.confirm {
                log.drop_old_lists(keeping.ledger, now.as_second())?;
            }
            Ok(report)
        })
    }

    pub fn look_up(self, digests: &[Digest]) -> Result<Vec<BlobRecord>> {
        self.keep(false, |keeping| Ok(report::lookup(keeping, digests)?))
    }

    /// With what lies in the trash. What cannot be read becomes a warning.
    pub fn usage(self) -> (Usage, Tally) {
        let (ledger, mut trash) = (&self.0.claims.ledger, Tally::default());
        let mut read = || -> Result<_> {
            self.0.blobs.in_trash()?.iter().for_each(|found| trash.add(found.blob.size));
            let (entry, ()) = (self.0.records.survey()?, ledger.catch_up()?);
            let mut usage = report::usage(ledger, |_| None);
            let doubt = entry.filter(|_| usage.warnings.is_empty());
            usage
                .warnings
                .extend(doubt.map(|entry| format!("{} is damaged or another store's", shown(&entry))));
            Ok(usage)
        };
        let unknown = |error| Usage {
            warnings: vec![format!("who holds what is not known: {error}")],
            ..Usage::default()
        };
        (read().unwrap_or_else(unknown), trash)
    }

    fn keep<T>(self, writes: bool, work: impl FnOnce(Keeping) -> Result<T>) -> Result<T> {
        let Folder { plain, records, claims, .. } = self.0;
        self.0.require_existence()?;
        let folders = [plain.dir().root().join(HIDDEN), records.path(TRASH), records.path("pins")];
        if let Some(link) = folders.iter().find(|path| path.is_symlink()) {
            return Err(Error::new(format!("{} is a symlink, and may lead to another store", shown(link)))
                .hint("replace it with the real folder"));
        }
        let file = records.path(SETTINGS);
        let text = files::read_limited(&file, 1 << 20)?.unwrap_or_default();
        let Settings { retention } = basemint_config::parse(&shown(&file), &String::from_utf8_lossy(&text))?;
        let keeping = Keeping {
            ledger: &claims.ledger,
            shelf: &*claims.shelf,
            grace: retention.grace.0,
            trash: retention.trash.0,
        };
        if writes { records.without_ballast(|| work(keeping)) } else { work(keeping) }
    }

    /// Against other collectors alone. It ends with the process.
    fn lock(self) -> Result<fs_err::File> {
        let path = self.0.records.path(LOCK);
        self.0.records.create_folder(LOG)?;
        let is_new = !path.exists();
        // A network file system locks only a file that is open for writing. Others take another user's too.
        let file = match fs_err::OpenOptions::new().append(true).create(true).open(&path) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied && path.exists() => {
                fs_err::File::open(&path)
            }
            opened => opened,
        }?;
        if is_new {
            self.0.records.share(LOCK);
        }
        file.file().try_lock().map_err(|error| match error {
            std::fs::TryLockError::WouldBlock => {
                Error::new("a collection is already running").hint("try again when it has ended")
            }
            std::fs::TryLockError::Error(error) => {
                Error::new(format!("cannot lock {}: {error}", shown(&path)))
                    .hint("collect from a machine on which this file system has locks")
            }
        })?;
        Ok(file)
    }

    /// Those that are there, and that no claim explains.
    fn of_unknown_origin(self, digests: &[Digest]) -> Result<Vec<BlobInfo>> {
        let claims = &self.0.claims;
        let mut unknown = report::unexplained(&claims.ledger, digests)?;
        unknown.extend(claims.shelf.stored_again(digests)?);
        Ok(claims.shelf.peek(&unknown)?.into_iter().flatten().map(|found| found.blob).collect())
    }

    fn all_unclaimed(self, keeping: Keeping) -> Result<Vec<BlobInfo>> {
        let mut stored = Vec::new();
        keeping.shelf.walk(&mut |found| {
            stored.extend(
                found.iter().filter(|found| found.place == Place::Stored).map(|found| found.blob.digest),
            );
            Ok(())
        })?;
        self.of_unknown_origin(&stored)
    }

    /// Makes them mints of unknown origin, made at `at`.
    fn adopt(self, blobs: &[BlobInfo], at: Timestamp) -> Result<()> {
        Ok(self.0.claims.ledger.append(self.0.claims.meeting(blobs, at)?)?)
    }

    /// By the inode's own time too, since `rsync` and `cp -p` keep a file's.
    fn came_before(self, blob: &BlobInfo, cutoff: Timestamp) -> bool {
        let file = fs_err::metadata(self.0.plain.dir().path_of(&blob.digest));
        file.is_ok_and(|file| file.ctime().max(file.mtime()) <= cutoff.as_second())
    }

    /// A blob of unknown origin may be any repository's, of any account, and only its pin would say so.
    fn require_pins(self) -> Result<()> {
        let mut details = Vec::new();
        for account in self.usage().0.accounts {
            let unpinned = account
                .repositories
                .iter()
                .filter(|held| held.pin.is_none() && !held.repository.is_unknown());
            details.extend(
                unpinned
                    .map(|held| format!("--repository {} --project {}", held.repository, account.account)),
            );
        }
        if details.is_empty() {
            return Ok(());
        }
        let refusal =
            Error::new("nothing was released, since these repositories use the store and have never pinned");
        Err(Error { details, ..refusal }
            .hint("run `basemint store pin` in each, and for shallow clones in a full one; or give one up with `basemint store release --all` and its flags"))
    }
}
