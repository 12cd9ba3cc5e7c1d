//! When a failed call is made again.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use basemint_blobs::StoreError;

const ATTEMPTS: u32 = 6;
const FIRST_PAUSE: Duration = Duration::from_millis(200);

/// The pause after the `failures`-th failure, or `None` to give up.
fn pause(error: &StoreError, failures: u32) -> Option<Duration> {
    let attempts = match error {
        StoreError::Transient(_) => ATTEMPTS,
        // Wrong bytes may have been cut short on the way. Twice wrong, they are the store's.
        StoreError::Damaged(_) => 2,
        _ => 1,
    };
    (failures < attempts).then(|| FIRST_PAUSE * (1 << (failures - 1)))
}

#[derive(Default)]
pub struct Retries {
    /// A store that stayed down gets one try a call until it answers, so that a sweep ends soon.
    down: AtomicBool,
}

impl Retries {
    pub async fn run<T>(
        &self,
        mut call: impl AsyncFnMut() -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        let patient = !self.down.load(Relaxed);
        let mut failures = 0;
        loop {
            let result = call().await;
            failures += 1;
            match result.as_ref().err().and_then(|error| pause(error, failures)) {
                // Jitter keeps parallel transfers from coming back all at once.
                Some(pause) if patient => {
                    tokio::time::sleep(pause.mul_f32(0.75 + fastrand::f32() / 2.0)).await
                }
                _ => {
                    self.down.store(result.as_ref().is_err_and(StoreError::is_transient), Relaxed);
                    return result;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_and_then_end() {
        let pauses: Vec<_> =
            (1..).map_while(|failures| pause(&StoreError::Transient(String::new()), failures)).collect();
        assert_eq!(pauses, [200, 400, 800, 1600, 3200].map(Duration::from_millis));
    }
}
