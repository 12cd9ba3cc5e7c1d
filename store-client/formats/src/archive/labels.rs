//! The text in an archive that is no member's contents.

use std::io::BufReader;

use basemint_model::{ReadError, Source};
use zip::ZipArchive;

pub(crate) fn zip(source: &Source) -> Result<Vec<Vec<u8>>, ReadError> {
    let mut archive = ZipArchive::new(BufReader::new(source.stream())).map_err(ReadError::new)?;
    let mut labels = vec![archive.comment().to_vec()];
    for index in 0..archive.len() {
        let member = archive.by_index_raw(index).map_err(ReadError::new)?;
        labels.extend([member.name_raw().to_vec(), member.comment_raw().to_vec()]);
    }
    Ok(labels)
}

pub(crate) fn tar(source: &Source) -> Result<Vec<Vec<u8>>, ReadError> {
    let (mut archive, mut labels) = (tar::Archive::new(source.stream()), Vec::new());
    for entry in archive.entries_with_seek()? {
        let mut entry = entry?;
        let owners = [entry.header().username_bytes(), entry.header().groupname_bytes()];
        labels.extend(owners.into_iter().flatten().map(<[u8]>::to_vec));
        labels
            .extend([Some(entry.path_bytes()), entry.link_name_bytes()].into_iter().flatten().map(Vec::from));
        let fields = entry.pax_extensions()?.into_iter().flatten().flatten();
        let texts = fields.filter(|field| matches!(field.key_bytes(), b"uname" | b"gname" | b"comment"));
        labels.extend(texts.map(|field| field.value_bytes().to_vec()));
    }
    Ok(labels)
}
