//! LZF, h5py's own compression: runs of literal bytes, and copies from the last 8 KiB.

use std::io::{BufRead, Write};

use super::BUFFER_BYTES;
use basemint_model::ReadError;
use basemint_model::binary::damaged;

const WINDOW_BYTES: usize = 8192;
const LONG_COPY: usize = 7;

pub(super) fn decode(mut input: impl BufRead, output: &mut dyn Write) -> Result<(), ReadError> {
    let mut recent = Vec::new();
    while !input.fill_buf()?.is_empty() {
        let control = byte(&mut input)?;
        let end = recent.len();
        match control >> 5 {
            0 => {
                recent.resize(end + control + 1, 0);
                input.read_exact(&mut recent[end..]).map_err(damaged)?;
            }
            short => {
                let len = 2 + short + if short == LONG_COPY { byte(&mut input)? } else { 0 };
                let distance = ((control & 0x1f) << 8 | byte(&mut input)?) + 1;
                let start =
                    end.checked_sub(distance).ok_or_else(|| damaged("a copy from before the start"))?;
                // A copy that overlaps itself repeats its first `distance` bytes.
                while recent.len() < end + len {
                    let step = (end + len - recent.len()).min(recent.len() - start);
                    recent.extend_from_within(start..start + step);
                }
            }
        }
        if recent.len() > BUFFER_BYTES as usize {
            let done = recent.len() - WINDOW_BYTES;
            output.write_all(&recent[..done])?;
            recent.drain(..done);
        }
    }
    Ok(output.write_all(&recent)?)
}

fn byte(input: &mut impl BufRead) -> Result<usize, ReadError> {
    let mut byte = [0];
    input.read_exact(&mut byte).map_err(damaged)?;
    Ok(byte[0].into())
}
