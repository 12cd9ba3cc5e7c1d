//! Who may use what a writer adds to a directory. The store decides that, and not the writer's umask or uid, so
//! that neither one member nor root shuts the others out.

use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use basemint_blobs::{STAGING, durable};
use rustix::fs::{Mode, OFlags};

/// Creates `folder`, which lies in the store at `root`, and those that lead to it.
pub fn create_folder(root: &Path, folder: &Path) -> io::Result<()> {
    let absent = Vec::from_iter(folder.ancestors().take_while(|folder| !folder.exists()));
    for folder in absent.into_iter().rev() {
        let model = model_of(root);
        durable::create_dir_all(folder)?;
        model.inspect(|model| conform(folder, model, model.mode() & 0o3777));
    }
    Ok(())
}

/// Lets whoever can list the store read one of its records.
pub fn share_record(root: &Path, file: &Path) {
    model_of(root).inspect(|model| conform(file, model, model.mode() & 0o444 | 0o600));
}

fn model_of(root: &Path) -> Option<std::fs::Metadata> {
    std::fs::metadata(root.join(STAGING)).or_else(|_| std::fs::metadata(root)).ok()
}

/// As far as it can: only root may give a file away, and not every file system has owners and modes.
fn conform(path: &Path, model: &std::fs::Metadata, mode: u32) {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let Ok(file) = rustix::fs::open(path, flags, Mode::empty()).map(std::fs::File::from) else { return };
    let owner = rustix::process::geteuid().is_root().then(|| model.uid());
    // Outside the store's group, the group's rights would go to the writer's own.
    let in_group = fchown(&file, owner, Some(model.gid())).is_ok();
    let mode = if in_group { mode } else { mode & !0o070 | (mode & 0o007) << 3 };
    let _ = file.set_permissions(PermissionsExt::from_mode(mode));
}
