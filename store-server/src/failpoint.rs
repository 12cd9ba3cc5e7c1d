//! Places where a test can fail an I/O call, or act between two steps. They are empty in the binary.

use std::io;

#[cfg(not(test))]
#[inline]
pub fn failpoint(_name: &'static str) -> io::Result<()> {
    Ok(())
}

#[cfg(test)]
type Hook = Box<dyn FnMut(&'static str) -> io::Result<()>>;

#[cfg(test)]
thread_local!(static HOOK: std::cell::RefCell<Option<Hook>> = const { std::cell::RefCell::new(None) });

#[cfg(test)]
pub fn failpoint(name: &'static str) -> io::Result<()> {
    // Taken out while it runs, so that a hook can itself call into the vault.
    let Some(mut hook) = HOOK.take() else { return Ok(()) };
    let outcome = hook(name);
    HOOK.set(Some(hook));
    outcome
}

/// Runs `work`, calling `hook` at each failpoint that this thread passes.
#[cfg(test)]
pub fn with_hook<T>(
    hook: impl FnMut(&'static str) -> io::Result<()> + 'static,
    work: impl FnOnce() -> T,
) -> T {
    HOOK.set(Some(Box::new(hook)));
    let result = work();
    HOOK.set(None);
    result
}
