//! Reads an image file, for the model or for a prompt.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::model::Image;

/// The kinds that vision models take.
pub const KINDS: &[&str] = &["image/png", "image/jpeg", "image/gif", "image/webp"];
const ENDINGS: &[&str] = &["png", "jpg", "jpeg", "gif", "webp"];

pub fn is_named_as_one(path: &Path) -> bool {
    let ending = path.extension().unwrap_or_default();
    ENDINGS
        .iter()
        .any(|known| ending.eq_ignore_ascii_case(known))
}

/// An error is worded to follow the file's name and a colon.
pub fn load(path: &Path) -> Result<Image> {
    // Opening a FIFO would wait for ever.
    ensure!(path.is_file(), "there is no such file");
    let mut bytes = Vec::new();
    File::open(path)?
        .take(Image::MAX_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() as u64 <= Image::MAX_BYTES as u64,
        "it is larger than 10 MiB, so scale it down"
    );
    let mime = infer::get(&bytes)
        .map(|kind| kind.mime_type())
        .filter(|mime| KINDS.contains(mime))
        .context("it is not a PNG, JPEG, GIF or WebP image")?;
    Ok(Image {
        mime: mime.to_owned(),
        data: BASE64_STANDARD.encode(bytes),
    })
}
