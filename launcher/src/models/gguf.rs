//! What a GGUF header says about a model. Weights are never read, and the vocabulary is not kept.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use gguf_rs_lib::format::{GGUFHeader, GGUFTensorType, GGUFValueType, MetadataValue, TensorInfo};

use crate::failure::{Failure, Kind};
use crate::fit::Shape;

const MAX_HEADER: u64 = 128 << 20;
const MAX_STRING: u64 = 1 << 20;
const MAX_KEYS: u64 = 4096;
const MAX_LAYERS: u64 = 1024;

#[derive(Debug, Default)]
pub struct Header {
    pub architecture: String,
    /// False for projectors, adapters and embedding models.
    pub chat: bool,
    pub shape: Shape,
    /// The least size that the file must have to hold its tensors.
    pub length: u64,
}

/// Reads the header of a model, and checks that each of its parts is whole.
pub fn read(path: &Path) -> Result<Header, Failure> {
    let parts = super::parts(path);
    let mut header = read_part(&parts[0])?;
    for part in &parts[1..] {
        header.shape.weights += read_part(part)?.shape.weights;
    }
    Ok(header)
}

fn read_part(path: &Path) -> Result<Header, Failure> {
    let bad = |what: String, fix| {
        Failure::new(
            Kind::Model,
            format!("The model file `{}` {what}", path.display()),
            fix,
        )
    };
    let again = "Delete it and download it again.";
    let check_path = "Check `--model`, DO_SOMETHING_MODEL or `server.model`; `do-something models` lists what is here.";
    if !path.is_file() {
        return Err(bad("does not exist".into(), check_path));
    }
    let mut file =
        File::open(path).map_err(|error| bad(format!("cannot be opened: {error}"), check_path))?;
    let mut magic = [0; 4];
    if file.read_exact(&mut magic).is_err() || magic != *b"GGUF" {
        return Err(bad(
            "is not a GGUF file".into(),
            "Check the path; if it is a download, fetch it again.",
        ));
    }
    let size = file.metadata().map_or(0, |metadata| metadata.len());
    let mut header = parse(magic.chain(BufReader::new(file))).map_err(|error| {
        bad(
            format!("has a truncated or damaged header ({error})"),
            again,
        )
    })?;
    if size < header.length {
        return Err(bad(
            format!("is truncated: it has {size} of {} bytes", header.length),
            again,
        ));
    }
    header.shape.weights = size;
    Ok(header)
}

pub fn parse(reader: impl Read) -> Result<Header> {
    let mut reader = reader.take(MAX_HEADER);
    let counts = GGUFHeader::read_from(&mut reader)?;
    ensure!(
        counts.metadata_kv_count <= MAX_KEYS,
        "it claims {} keys",
        counts.metadata_kv_count
    );
    let mut keys = Keys::default();
    for _ in 0..counts.metadata_kv_count {
        keys.read(&mut reader)?;
    }
    let mut data_end: u64 = 0;
    for _ in 0..counts.tensor_count {
        let tensor = TensorInfo::read_from(&mut reader)?;
        // A tensor type newer than the reader counts as empty: the engine may well know it.
        let kind = GGUFTensorType::from_u32(tensor.tensor_type).ok();
        let bytes =
            kind.and_then(|kind| kind.checked_calculate_size(tensor.checked_element_count()?));
        data_end = data_end.max(tensor.offset.saturating_add(bytes.unwrap_or(0)));
    }
    Ok(Header {
        length: (MAX_HEADER - reader.limit()).saturating_add(data_end),
        ..keys.describe()
    })
}

#[derive(Default)]
struct Keys {
    architecture: String,
    kind: String,
    /// Numbers and lists of numbers, by key without its first word.
    numbers: HashMap<String, Vec<u64>>,
}

fn integer(reader: &mut impl Read, kind: GGUFValueType) -> Result<Option<u64>> {
    let value = MetadataValue::read_from(reader, kind)?;
    Ok(value
        .as_u64()
        .or(value.as_i64().and_then(|n| n.try_into().ok()))
        .or(value.as_bool().map(u64::from)))
}

fn value_type(reader: &mut impl Read) -> Result<GGUFValueType> {
    Ok(GGUFValueType::from_u32(
        integer(reader, GGUFValueType::U32)?.context("a bad type")? as u32,
    )?)
}

fn length(reader: &mut impl Read) -> Result<u64> {
    integer(reader, GGUFValueType::U64)?.context("a bad length")
}

fn string(reader: &mut impl Read, most: u64) -> Result<String> {
    let length = length(reader)?;
    ensure!(length <= most, "it claims a string of {length} bytes");
    let mut bytes = vec![0; length as usize];
    reader.read_exact(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn skip_string(reader: &mut impl Read) -> Result<()> {
    let length = length(reader)?;
    ensure!(
        io::copy(&mut reader.take(length), &mut io::sink())? == length,
        "it ends inside a string"
    );
    Ok(())
}

impl Keys {
    fn read(&mut self, reader: &mut impl Read) -> Result<()> {
        let key = string(reader, 1024)?;
        let (mut kind, mut count) = (value_type(reader)?, 1);
        if kind == GGUFValueType::Array {
            (kind, count) = (value_type(reader)?, length(reader)?);
            ensure!(
                kind != GGUFValueType::Array && count <= MAX_HEADER,
                "it claims a list of {count} items"
            );
        }
        let mut numbers = Vec::new();
        for _ in 0..count {
            match (kind, key.as_str()) {
                (GGUFValueType::String, "general.architecture") => {
                    self.architecture = string(reader, MAX_STRING)?
                }
                (GGUFValueType::String, "general.type") => self.kind = string(reader, MAX_STRING)?,
                (GGUFValueType::String, _) => skip_string(reader)?,
                _ => numbers.extend(integer(reader, kind)?.filter(|_| count <= MAX_LAYERS)),
            }
        }
        if let Some((_, name)) = key.split_once('.') {
            self.numbers.insert(name.to_owned(), numbers);
        }
        Ok(())
    }

    fn number(&self, key: &str) -> Option<u64> {
        self.numbers.get(key)?.iter().copied().max()
    }

    /// A value that is either the same for all layers or listed for each.
    fn of_layer(&self, key: &str, layer: u64) -> Option<u64> {
        let values = self.numbers.get(key)?;
        values.get(layer as usize).or(values.first()).copied()
    }

    fn kv_per_token(&self) -> u64 {
        let heads = self.number("attention.head_count").unwrap_or(0);
        let head = self
            .number("embedding_length")
            .unwrap_or(0)
            .checked_div(heads)
            .unwrap_or(0);
        let [key, value] = ["attention.key_length", "attention.value_length"]
            .map(|key| self.number(key).unwrap_or(head));
        let interval = self.number("full_attention_interval").unwrap_or(1).max(1);
        let listed = self
            .numbers
            .get("attention.sliding_window_pattern")
            .filter(|pattern| pattern.len() > 1);
        // Recurrent and sliding-window layers do not grow with the context.
        let grows = |layer: &u64| {
            (layer + 1).is_multiple_of(interval)
                && listed.and_then(|p| p.get(*layer as usize)) != Some(&1)
        };
        let layers = (0..self.number("block_count").unwrap_or(0).min(MAX_LAYERS)).filter(grows);
        let kv_heads = layers.map(|layer| {
            self.of_layer("attention.head_count_kv", layer)
                .unwrap_or(heads)
        });
        kv_heads
            .fold(0, u64::saturating_add)
            .saturating_mul(key.saturating_add(value))
            .saturating_mul(2)
    }

    fn describe(self) -> Header {
        let encoder =
            self.architecture.contains("bert") || self.number("attention.causal") == Some(0);
        let embeds = encoder
            || self
                .number("pooling_type")
                .is_some_and(|pooling| pooling > 0);
        let shape = Shape {
            kv_per_token: self.kv_per_token(),
            trained_context: self.number("context_length").unwrap_or(0),
            experts: self.number("expert_count").is_some_and(|count| count > 1),
            f16_only: self.architecture == "qwen4exp",
            weights: 0,
        };
        let chat =
            !embeds && self.architecture != "clip" && matches!(self.kind.as_str(), "" | "model");
        Header {
            architecture: self.architecture,
            chat,
            shape,
            length: 0,
        }
    }
}
