//! Lets one thread end another's wait.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};

/// Wakes a waiting thread. If none is waiting, the next wait ends at once.
#[derive(Default)]
pub struct Signal {
    raised: Mutex<bool>,
    changed: Condvar,
}

impl Signal {
    pub fn raise(&self) {
        *self.raised.lock() = true;
        self.changed.notify_all();
    }

    pub fn wait(&self, at_most: Duration) {
        let mut raised = self.raised.lock();
        self.changed.wait_while_for(&mut raised, |raised| !*raised, at_most);
        *raised = false;
    }
}
