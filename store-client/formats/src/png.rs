//! PNG, as pixels: whatever the palette, depth or interlacing, each is red, green, blue and alpha.
//!
//! - Counts: the size, and every pixel.
//! - Does not count: text, time and colour-profile chunks, and the colour of a pixel that is transparent in
//!   both images.
//! - Refused: an animation.

use std::io::BufReader;

use png::{BitDepth, Decoder, DecodingError, Transformations};
use positioned_io::Cursor;

use basemint_model::limits::{INTERLACED_IMAGE_BYTES, MIB, PIXELS};
use basemint_model::scratch::Scratch;
use basemint_model::{
    Array, ArrayData, Block, ElementType, Format, Node, Probe, ReadError, ReadRules, Region, Source,
};

pub(super) struct Png;

type Rows = png::Reader<BufReader<Cursor<Source>>>;

impl Format for Png {
    fn id(&self) -> &'static str {
        "png"
    }

    fn name(&self) -> Option<&'static str> {
        Some("PNG")
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["png"]
    }

    fn has_signature(&self, Probe { head, .. }: &Probe) -> bool {
        head.starts_with(b"\x89PNG\r\n\x1a\n")
    }

    fn read(&self, source: &Source, _: &ReadRules) -> Result<Node, ReadError> {
        let mut decoder = Decoder::new(BufReader::new(Cursor::new(source.clone())));
        decoder.set_transformations(Transformations::EXPAND | Transformations::ALPHA);
        decoder.set_ignore_text_chunk(true);
        decoder.set_ignore_iccp_chunk(true);
        let mut rows = decoder.read_info().map_err(fault)?;
        let [height, width] = [rows.info().height, rows.info().width].map(u64::from);
        if height * width > PIXELS {
            return Err(ReadError::new(format!(
                "{width}x{height} pixels are more than the limit of {PIXELS}; save a smaller image"
            )));
        }
        if rows.info().is_animated() {
            return Err(ReadError::new("it is animated; save each frame as a PNG of its own"));
        }
        let (colour, depth) = rows.output_color_type();
        let (element, level_bytes) =
            if depth == BitDepth::Sixteen { (ElementType::U16, 2) } else { (ElementType::U8, 1) };
        let channels: &[usize] = if colour.samples() == 2 { &[0, 0, 0, 1] } else { &[0, 1, 2, 3] };
        let pixel_bytes = colour.samples() * level_bytes;
        let stored = decode(&mut rows, height * width * pixel_bytes as u64)?;
        let pixels = Pixels { stored, size: [height, width], element, channels, level_bytes, pixel_bytes };
        Ok(Node::Image(Array::new(element, vec![height, width, 4], pixels)))
    }
}

fn decode(rows: &mut Rows, bytes: u64) -> Result<Source, ReadError> {
    let stored = if !rows.info().interlaced {
        Scratch::default().store(bytes, |output| {
            while let Some(row) = rows.next_row().map_err(fault)? {
                output.write_all(row.data())?;
            }
            Ok(())
        })?
    } else if bytes <= INTERLACED_IMAGE_BYTES {
        let mut frame = vec![0; bytes as usize];
        rows.next_frame(&mut frame).map_err(fault)?;
        frame.into()
    } else {
        return Err(ReadError::new(format!(
            "it is interlaced and takes more than {} MiB; save it without interlacing",
            INTERLACED_IMAGE_BYTES / MIB
        )));
    };
    rows.finish().map_err(fault)?;
    Ok(stored)
}

fn fault(error: DecodingError) -> ReadError {
    match error {
        DecodingError::IoError(error) => error.into(),
        error => ReadError::new(format!("{error}; check that the file is not damaged")),
    }
}

/// Rows of grey and alpha, or of all four channels.
struct Pixels {
    stored: Source,
    size: [u64; 2],
    element: ElementType,
    /// The stored channel behind each of the four.
    channels: &'static [usize],
    level_bytes: usize,
    pixel_bytes: usize,
}

impl ArrayData for Pixels {
    fn read(&self, region: &Region, into: &mut Block) -> Result<(), ReadError> {
        let channels = &self.channels[region.start[2] as usize..][..region.count[2] as usize];
        let area = Region { start: region.start[..2].to_vec(), count: region.count[..2].to_vec() };
        let mut levels = into.bytes_mut(self.element, region.len()).iter_mut();
        let picked: Vec<usize> = channels
            .iter()
            .flat_map(|channel| channel * self.level_bytes..(channel + 1) * self.level_bytes)
            .collect();
        for run in area.runs(&self.size) {
            let width = self.pixel_bytes as u64;
            let stored = self.stored.read_vec(run.start * width, (run.end - run.start) * width)?;
            for pixel in stored.chunks_exact(self.pixel_bytes) {
                picked.iter().zip(&mut levels).for_each(|(&at, level)| *level = pixel[at]);
            }
        }
        into.make_native(true);
        Ok(())
    }
}
