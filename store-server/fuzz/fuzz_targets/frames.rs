//! A body of frames, through the reader and zstd. The first byte says in what chunks it arrives.

#![no_main]

use basemint_blobs::wire::{FrameReader, pack, unpack};
use basemint_proto::frames::{BadFrame, Coding, Frame, Piece, Window};
use futures_util::{FutureExt, stream};

const BASE: &[u8] = b"0.125,0.250,0.375,0.500,0.625,0.750,0.875,1.000";

async fn read(body: &[u8], chunk: usize) -> Result<(), BadFrame> {
    let mut frames =
        FrameReader::new(stream::iter(body.chunks(chunk).map(|chunk| Ok(chunk.to_vec().into()))));
    loop {
        let frame = frames.frame().await?;
        assert_eq!(Frame::decode(&frame.encode()[1..]), Ok(frame));
        match frame {
            Frame::End => return frames.finish().await,
            Frame::Piece(piece) => {
                let bytes = unpack(&piece, frames.payload(&piece).await?, BASE)?;
                assert!(bytes.len() == piece.length as usize && piece.end() <= piece.size);
                let Coding::Delta(asked) = piece.coding else { continue };
                if let Some(window) = Window::facing(&piece, asked.base, asked.offset) {
                    assert!(
                        window.end() <= asked.offset && window.length <= basemint_proto::frames::MAX_WINDOW
                    );
                }
            }
            Frame::Absent(_) | Frame::Failed(_) => {}
        }
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((chunk, body)) = input.split_first() else { return };
    let _ = read(body, usize::from(*chunk) + 1).now_or_never().expect("nothing waits");

    // Whatever is packed comes back.
    let raw =
        Piece::raw(basemint_proto::Digest::from_bytes([0; 32]), body.len() as u64, 0, body.len() as u32);
    let base = Window::facing(&raw, raw.digest, BASE.len() as u64).filter(|_| chunk % 16 == 0);
    let (piece, payload) = pack(raw, body.to_vec().into(), base.map(|window| (window, BASE)));
    assert_eq!(unpack(&piece, payload.into(), base.map_or(&[], |_| BASE)).as_deref(), Ok(body));
});
