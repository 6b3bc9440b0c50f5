//! Turns output of any length into a result. If anything is left out, all of it is saved to a file
//! and the result says where.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use tempfile::{NamedTempFile, SpooledTempFile};

use crate::host::Secrets;
use crate::host::system::{self, Spelling};
use crate::tools::context::Context;
use crate::tools::error::{Error, Result};
use crate::tools::output;
use crate::workspace::blocking;

/// A longer line is saved in pieces of this size.
const MAX_LINE: u64 = 1 << 20;

/// A file with this many lines of noise is a program's log.
const NOISE_OF_A_LOG: usize = 300;

/// Of a program's report the model gets at most this many bytes, however large its window is.
const MOST_OF_A_LOG: usize = 16 << 10;

/// Confined commands may read this part of the thread's folder. The rest holds replaced files.
pub fn folder_in(outputs: &Path) -> PathBuf {
    outputs.join("output")
}

/// What kind of text the output is.
#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    /// A program's report of its work, in which lines of noise may be folded.
    Log,
    /// A file, a diff or an answer, in which any line may matter.
    Data,
    /// A file, which counts as a log only if it holds a great deal of noise.
    File,
}

pub async fn present(
    output: impl Read + Seek + Send + 'static,
    content: Content,
    context: &Context<'_>,
) -> Result {
    let presenter = Presenter::new(content, context);
    // This goes on after a cancel, so that the model learns what a stopped command had printed.
    let presenting = tokio::task::spawn_blocking(move || presenter.present(output));
    let text = presenting.await.map_err(io::Error::from).flatten();
    text.map_err(|error| Error::Failed(format!("Error: the output was lost: {error}.")))
}

/// Saves text where the model may read it, and gives the file's path.
pub async fn save(whole: impl Read + Send + 'static, context: &Context<'_>) -> io::Result<PathBuf> {
    let presenter = Presenter::new(Content::Data, context);
    blocking::run(move || presenter.save(whole)).await
}

/// A copy of some output in which these keys are hidden.
pub fn without_keys(output: impl Read, secrets: &Secrets) -> io::Result<SpooledTempFile> {
    let mut copy = SpooledTempFile::new(MAX_LINE as usize);
    let (mut reader, mut line) = (BufReader::new(output), Vec::new());
    let mut writer = BufWriter::new(&mut copy);
    while (&mut reader).take(MAX_LINE).read_until(b'\n', &mut line)? > 0 {
        match secrets.redact(&String::from_utf8_lossy(&line)) {
            Cow::Owned(hidden) => writer.write_all(hidden.as_bytes())?,
            Cow::Borrowed(_) => writer.write_all(&line)?,
        }
        line.clear();
    }
    writer.rewind()?;
    drop(writer);
    Ok(copy)
}

struct Presenter {
    content: Content,
    limit: usize,
    folder: PathBuf,
    secrets: Secrets,
}

impl Presenter {
    fn new(content: Content, context: &Context<'_>) -> Self {
        Self {
            content,
            limit: match content {
                Content::Log => context.limit.min(MOST_OF_A_LOG),
                Content::Data | Content::File => context.limit,
            },
            folder: folder_in(context.outputs),
            secrets: context.workspace.host.secrets.clone(),
        }
    }

    fn present(&self, mut whole: impl Read + Seek) -> io::Result<String> {
        let size = whole.seek(SeekFrom::End(0))?;
        whole.rewind()?;
        let fold = self.content != Content::Data && size > output::SHORT;
        let mut digest = output::digest(BufReader::new(&mut whole), fold, self.limit)?;
        if fold && self.content == Content::File && digest.folded_lines < NOISE_OF_A_LOG {
            whole.rewind()?;
            digest = output::digest(BufReader::new(&mut whole), false, self.limit)?;
        }
        let Some(left_out) = digest.left_out else {
            return Ok(digest.text);
        };
        whole.rewind()?;
        let whereabouts = match self.save(whole) {
            Ok(path) => format!("Whole output: {}", path.with_slashes()),
            Err(error) => format!("The whole output could not be saved: {error}"),
        };
        Ok(format!("{}[{left_out}. {whereabouts}]", digest.text))
    }

    /// Saves the output as text that `read_file` accepts, with no key in it.
    /// The file is named by its content, so that the same output gives the same result.
    fn save(&self, whole: impl Read) -> io::Result<PathBuf> {
        system::private_dir(&self.folder)?;
        let mut reader = BufReader::new(whole);
        let mut file = BufWriter::new(NamedTempFile::new_in(&self.folder)?);
        let mut hasher = Sha256::new();
        let mut line = Vec::new();
        while (&mut reader).take(MAX_LINE).read_until(b'\n', &mut line)? > 0 {
            hasher.update(&line);
            let text = String::from_utf8_lossy(&line);
            let text = self.secrets.redact(&text).replace('\0', "");
            file.write_all(text.as_bytes())?;
            line.clear();
        }
        let path = self.folder.join(format!("{:.6x}", hasher.finalize()));
        file.into_inner()?.persist(&path)?;
        Ok(path)
    }
}
