//! Writes over a file that would lose something if a new one were renamed over it.

use std::fs::File;
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use do_something_launcher::unix;

/// The setuid, setgid and sticky bits of a mode.
const SPECIAL_BITS: u32 = 0o7000;
/// The system gives these attributes to every new file.
const AUTOMATIC_ATTRIBUTES: &[&str] = &["security.selinux", "com.apple.provenance"];

/// Whether a file has a second name, another owner, special bits or extended attributes.
pub fn is_needed(path: &Path, file: &File) -> io::Result<bool> {
    let metadata = file.metadata()?;
    let mut attributes = xattr::list(path).into_iter().flatten();
    Ok(metadata.nlink() > 1
        || metadata.mode() & SPECIAL_BITS != 0
        || !unix::is_ours(path)?
        || attributes.any(|name| !AUTOMATIC_ATTRIBUTES.iter().any(|usual| name == *usual)))
}

/// The file grows first, so that a full disk is found before any old byte is lost.
pub fn write(file: &File, bytes: &[u8]) -> io::Result<()> {
    let before = file.metadata()?;
    let (head, growth) = bytes.split_at(bytes.len().min(before.len() as usize));
    if let Err(error) = file.write_all_at(growth, before.len()) {
        file.set_len(before.len())?;
        return Err(error);
    }
    file.write_all_at(head, 0)?;
    file.set_len(bytes.len() as u64)?;
    // A write clears the special bits, and only the file's owner can set them again.
    let _ = file.set_permissions(before.permissions());
    file.sync_all()
}
