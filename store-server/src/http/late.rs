//! Answers to work that can outlast a client's patience, such as joining a large upload.

use std::{pin::Pin, time::Duration};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use http_body_util::{BodyExt, StreamBody};
use hyper::{StatusCode, body::Frame, header::HeaderName};
use tokio::time::timeout;

use super::{
    App,
    reply::{Reply, reply, set},
};
use crate::fault::Result;

const LONGEST_SILENCE: Duration = Duration::from_secs(5);

/// Work that goes on.
pub struct Late<W> {
    work: Pin<Box<W>>,
    silence: Duration,
}

pub async fn in_time<W: Future>(app: &App, work: W) -> Result<W::Output, Late<W>> {
    let silence = LONGEST_SILENCE.min(app.config().limits.progress_timeout.0 / 4);
    let mut work = Box::pin(work);
    timeout(silence, &mut work).await.map_err(|_| Late { work, silence })
}

impl<W: Future + Send + 'static> Late<W> {
    /// A 200 at once: `opening`, then blanks, which JSON and XML pass over, and last what `ending` makes of the
    /// outcome. If that is a fault, the answer is cut short.
    pub fn reply(
        self,
        content_type: &'static str,
        opening: &'static str,
        ending: impl FnOnce(W::Output) -> Result<Bytes> + Send + 'static,
    ) -> Reply {
        let rest = stream::unfold(Some((self, ending)), async |waiting| {
            let (mut late, ending) = waiting?;
            Some(match timeout(late.silence, &mut late.work).await {
                // Enough of them to count as progress on this side too.
                Err(_) => (Ok(Bytes::from_static(&[b' '; 128])), Some((late, ending))),
                Ok(outcome) => (ending(outcome), None),
            })
        });
        let rest = rest.inspect_err(|error| tracing::error!(%error, "cut a late answer short"));
        let frames = stream::iter([Ok(opening.into())]).chain(rest).map_ok(Frame::data);
        let mut reply = reply(StatusCode::OK, content_type, StreamBody::new(frames).boxed_unsync());
        // Or nginx would hold the blanks back.
        set(&mut reply, HeaderName::from_static("x-accel-buffering"), "no");
        reply
    }
}
