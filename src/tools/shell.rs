//! `run_shell`.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use do_something_launcher::unix;
use sha2::{Digest, Sha256};

use super::arguments::Given;
use super::{Context, Error, Need, Result, output};
use crate::event::{Body, Card, Event, Kind, Status};
use crate::history::store;
use crate::workspace::{Ending, Job, MAX_OUTPUT, Sign};
use crate::{secrets, text};

const DEFAULT_TIMEOUT: usize = 300;
const MAX_TIMEOUT: usize = 3600;

/// Named by its content, so that the same output gives the same result.
fn save(output: impl Read, folder: &Path) -> io::Result<PathBuf> {
    unix::private_dir(folder)?;
    let (mut output, mut line, mut hasher) = (BufReader::new(output), Vec::new(), Sha256::new());
    let mut file = BufWriter::new(tempfile::NamedTempFile::new_in(folder)?);
    while (&mut output).take(1 << 20).read_until(b'\n', &mut line)? > 0 {
        hasher.update(&line);
        file.write_all(
            secrets::redact(&String::from_utf8_lossy(&line))
                .replace('\0', "")
                .as_bytes(),
        )?;
        line.clear();
    }
    let path = folder.join(format!("{:.6x}", hasher.finalize()));
    file.into_inner()?.persist(&path)?;
    Ok(path)
}

/// Output as the model gets it. If anything is left out, all of it is saved and the result says where.
pub(super) async fn present(
    mut output: impl Read + Seek + Send + 'static,
    fold: bool,
    context: &Context<'_>,
) -> Result {
    let (limit, folder) = (
        context.limit,
        store::outputs(&context.workspace.host.paths, &context.log.id),
    );
    let digesting = tokio::task::spawn_blocking(move || {
        let size = output.seek(io::SeekFrom::End(0))?;
        output.rewind()?;
        let digest = output::digest(
            BufReader::new(&mut output),
            fold && size > output::SHORT,
            limit,
        )?;
        let Some(left_out) = digest.left_out else {
            return Ok(digest.text);
        };
        output.rewind()?;
        Ok(match save(output, &folder) {
            Ok(path) => format!(
                "{}[{left_out}. Whole output: {}]",
                digest.text,
                path.display()
            ),
            Err(error) => format!(
                "{}[{left_out}. The whole output could not be saved: {error}]",
                digest.text
            ),
        })
    });
    let text: io::Result<String> = digesting.await.map_err(io::Error::from).flatten();
    text.map_err(|error| Error::Failed(format!("Error: the output was lost: {error}.")))
}

pub async fn run(given: &Given, context: &mut Context<'_>) -> Result {
    let command = given.text("command");
    let seconds = given
        .count("timeout")
        .unwrap_or(DEFAULT_TIMEOUT)
        .min(MAX_TIMEOUT);
    context.describe(Kind::Execute, text::one_line(command), None);
    if command.trim().is_empty() || command.contains('\0') || command.contains(secrets::MARKER) {
        return Err(Error::Malformed(
            "Error: the command is empty, or holds a NUL or the mark of a hidden key.".into(),
        ));
    }
    context.permit(Need::Command(command)).await?;

    let card = std::sync::Mutex::new(Card {
        status: Status::Running,
        ..context.card.clone()
    });
    let frontend = context.frontend;
    let show = |sign| {
        let mut card = card.lock().unwrap();
        card.body = Some(match sign {
            Sign::Output(text) if text.is_empty() => return,
            Sign::Output(text) => {
                return frontend.emit(Event::Output {
                    id: card.id.clone(),
                    text,
                });
            }
            Sign::Terminal(id) => Body::Terminal { id },
            Sign::Local => Body::Local {
                text: None,
                exit_code: None,
            },
        });
        frontend.emit(Event::Card(card.clone()));
    };
    let job = Job {
        command,
        timeout: Duration::from_secs(seconds as u64),
        cancel: context.cancel,
        show: &show,
    };
    let outcome = context.workspace.run(&job).await;
    context.card = card.into_inner().unwrap();
    let outcome = outcome.map_err(|error| {
        Error::Failed(format!("Error: the command could not be run: {error:#}."))
    })?;

    let output = present(outcome.output, !output::shows_data(command), context).await?;
    let ending = match &outcome.ending {
        Ending::Exited(0) if output.is_empty() => Some("Exit 0, no output.".to_owned()),
        Ending::Exited(0) => None,
        Ending::Exited(code) => Some(format!("Exit {code}.")),
        Ending::Signalled(signal) => Some(format!("Killed by {signal}.")),
        Ending::TimedOut => Some(format!(
            "Timed out after {seconds} s and was stopped. If it needs longer, raise timeout."
        )),
        Ending::Cancelled => Some("Cancelled by the user while it ran.".to_owned()),
        Ending::Flooded => Some(format!("Stopped after {} MiB of output.", MAX_OUTPUT >> 20)),
    };
    let parts = [
        Some(output.trim_end_matches('\n')),
        outcome.remark,
        ending.as_deref(),
    ];
    let result = parts
        .into_iter()
        .flatten()
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("\n");
    if let Some(Body::Local { text, exit_code }) = &mut context.card.body {
        *text = Some(secrets::redact(&result).into_owned());
        *exit_code = if let Ending::Exited(code) = outcome.ending {
            Some(code)
        } else {
            None
        };
    }
    if outcome.ending == Ending::Exited(0) {
        Ok(result)
    } else {
        Err(Error::Failed(result))
    }
}
