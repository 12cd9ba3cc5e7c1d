//! The checksums that a client may send beside a body.

use base64::{Engine, prelude::BASE64_STANDARD};
use crc_fast::CrcAlgorithm;
use md5::{Digest, Md5};
use ring::digest::{Context, SHA1_FOR_LEGACY_USE_ONLY, SHA256, SHA512};

pub enum Checksum {
    Crc { state: Box<crc_fast::Digest>, bytes: usize },
    Md5(Md5),
    Sha(Box<Context>),
}

impl Checksum {
    /// By the name of its header or trailer. Passing over one that we lack is safe: the key is a stronger one.
    pub fn named(name: &str) -> Option<Self> {
        let crc = |algorithm, bytes| Self::Crc { state: crc_fast::Digest::new(algorithm).into(), bytes };
        Some(match name {
            "content-md5" | "x-amz-checksum-md5" => Self::Md5(Md5::new()),
            "x-amz-checksum-crc32" => crc(CrcAlgorithm::Crc32IsoHdlc, 4),
            "x-amz-checksum-crc32c" => crc(CrcAlgorithm::Crc32Iscsi, 4),
            "x-amz-checksum-crc64nvme" => crc(CrcAlgorithm::Crc64Nvme, 8),
            "x-amz-checksum-sha1" => Self::Sha(Context::new(&SHA1_FOR_LEGACY_USE_ONLY).into()),
            "x-amz-checksum-sha256" => Self::Sha(Context::new(&SHA256).into()),
            "x-amz-checksum-sha512" => Self::Sha(Context::new(&SHA512).into()),
            _ => return None,
        })
    }

    pub fn update(&mut self, bytes: &[u8]) {
        match self {
            Self::Crc { state, .. } => crc_fast::Digest::update(state, bytes),
            Self::Md5(state) => state.update(bytes),
            Self::Sha(state) => state.update(bytes),
        }
    }

    /// As its header spells it.
    pub fn finish(self) -> String {
        match self {
            Self::Crc { state, bytes } => {
                BASE64_STANDARD.encode(&crc_fast::Digest::finalize(&state).to_be_bytes()[8 - bytes..])
            }
            Self::Md5(state) => BASE64_STANDARD.encode(state.finalize()),
            Self::Sha(state) => BASE64_STANDARD.encode(state.finish()),
        }
    }
}
