//! What was done to a chunk's elements, in either version's words, and how it is undone.

use crate::dtype::{self, Dtype};
use basemint_codecs::Codec;
use basemint_model::binary::{damaged, unsupported};
use basemint_model::json::Value;
use basemint_model::limits::PIECE_BYTES;
use basemint_model::scratch::Scratch;
use basemint_model::{Block, ReadError, Source};

#[derive(Default)]
pub(super) struct Chain {
    /// The array's axes, in the order in which they are stored.
    pub order: Option<Vec<usize>>,
    pub big_endian: bool,
    pub is_text: bool,
    /// In the order in which they were applied.
    steps: Vec<Step>,
}

enum Step {
    Common(Codec),
    /// Each number is stored as its difference from the last.
    Delta(Dtype),
}

pub(super) fn name_of(codec: &Value) -> &str {
    let name = codec.get("name").or(codec.get("id")).unwrap_or(codec).as_str().unwrap_or_default();
    name.strip_prefix("numcodecs.").unwrap_or(name)
}

pub(super) fn setting<'v>(codec: &'v Value, name: &str) -> Option<&'v Value> {
    codec.get("configuration").unwrap_or(codec).get(name).filter(|value| **value != Value::Null)
}

impl Chain {
    pub fn of<'v>(codecs: impl IntoIterator<Item = &'v Value>, rank: usize) -> Result<Self, ReadError> {
        let mut chain = Self::default();
        for codec in codecs {
            let keeps_type = setting(codec, "astype").is_none_or(|to| Some(to) == setting(codec, "dtype"));
            let mut add = |codec| chain.steps.push(Step::Common(codec));
            match name_of(codec) {
                "blosc" => add(Codec::Blosc),
                "bz2" => add(Codec::Bzip2),
                "crc32c" => add(Codec::Crc32c),
                "fletcher32" => add(Codec::Fletcher32),
                "gzip" => add(Codec::Gzip),
                "lz4" => add(Codec::Lz4Sized),
                "lzma" => add(Codec::Xz),
                "shuffle" => add(Codec::Shuffle {
                    item_bytes: setting(codec, "elementsize").and_then(Value::as_u64).unwrap_or(4),
                }),
                "zlib" => add(Codec::Zlib),
                "zstd" => add(Codec::Zstd),
                "bytes" => chain.big_endian = setting(codec, "endian").and_then(Value::as_str) == Some("big"),
                "vlen-utf8" | "vlen-bytes" => chain.is_text = true,
                // What these dropped is gone.
                "bitround" | "quantize" if keeps_type => {}
                "delta" if keeps_type && let Some(Value::String(spelled)) = setting(codec, "dtype") => {
                    chain.steps.push(Step::Delta(Dtype::spelled(spelled)?.0))
                }
                "transpose" if chain.order.is_none() && chain.steps.is_empty() => {
                    let order = setting(codec, "order").and_then(dtype::shape).unwrap_or_default();
                    if order.len() != rank || !(0..rank as u64).all(|axis| order.contains(&axis)) {
                        return Err(damaged("`transpose` does not name each axis"));
                    }
                    chain.order = Some(order.into_iter().map(|axis| axis as usize).collect());
                }
                other => {
                    return Err(ReadError::new(format!(
                        "{}; write it with zstd or blosc",
                        unsupported(format_args!("the codec `{other}`"))
                    )));
                }
            }
        }
        Ok(chain)
    }

    pub fn is_plain(&self) -> bool {
        self.steps.is_empty()
    }

    /// It stands for about `bytes`.
    pub fn undo(&self, stored: Source, bytes: u64, scratch: &Scratch) -> Result<Source, ReadError> {
        self.steps.iter().try_rfold(stored, |data, step| match step {
            Step::Common(codec) => codec.undo(data, bytes + bytes / 8 + 1024, scratch),
            Step::Delta(dtype) => summed(&data, dtype),
        })
    }
}

fn summed(data: &Source, dtype: &Dtype) -> Result<Source, ReadError> {
    fn sum<T: Copy>(numbers: &mut [T], add: fn(T, T) -> T) {
        (1..numbers.len()).for_each(|nth| numbers[nth] = add(numbers[nth - 1], numbers[nth]));
    }
    let (element, big_endian) = dtype
        .number()
        .filter(|_| data.len() <= PIECE_BYTES)
        .ok_or_else(|| unsupported("`delta` of this type or size"))?;
    let mut block = dtype::numbers(data.clone(), &[data.len() / dtype.size], element, big_endian)?.load()?;
    match &mut block {
        Block::I8(numbers) => sum(numbers, i8::wrapping_add),
        Block::U8(numbers) => sum(numbers, u8::wrapping_add),
        Block::I16(numbers) => sum(numbers, i16::wrapping_add),
        Block::U16(numbers) => sum(numbers, u16::wrapping_add),
        Block::I32(numbers) => sum(numbers, i32::wrapping_add),
        Block::U32(numbers) => sum(numbers, u32::wrapping_add),
        Block::I64(numbers) => sum(numbers, i64::wrapping_add),
        Block::U64(numbers) => sum(numbers, u64::wrapping_add),
        Block::F32(numbers) => sum(numbers, |all, step| all + step),
        Block::F64(numbers) => sum(numbers, |all, step| all + step),
        Block::Values(_) => {}
    }
    block.make_native(big_endian);
    Ok(block.bytes().to_vec().into())
}
