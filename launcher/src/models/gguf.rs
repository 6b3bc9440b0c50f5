//! What a GGUF header says about a model. Weights are never read, and the vocabulary is not kept.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::num::Saturating;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use gguf_rs_lib::format::{GGUFHeader, GGUFTensorType, GGUFValueType, MetadataValue, TensorInfo};

use super::files;
use crate::failure::{Failure, Kind};
use crate::fit::Shape;
use crate::units::MIB;

const MAGIC: [u8; 4] = *b"GGUF";
/// The bytes in one f16 value.
const F16_BYTES: u64 = 2;
const F32_BYTES: u64 = 4;
const USUAL_EXPERTS_PER_ACTIVE: u64 = 10;

// These bound what a damaged header can make us read or allocate.
const MAX_HEADER_BYTES: u64 = 128 * MIB;
const MAX_STRING_BYTES: u64 = MIB;
const MAX_KEY_BYTES: u64 = 1024;
const MAX_KEYS: u64 = 4096;
const MAX_LAYERS: u64 = 1024;

const FIX_DOWNLOAD: &str = "Delete it and download it again.";
const FIX_PATH: &str = "Check `--model`, DO_SOMETHING_MODEL or `server.model`; \
                        `do-something models` lists what is here.";
const FIX_ESCAPES: &str = "In double quotes a backslash begins an escape, so write the path with `/` or in single quotes.";
const FIX_FORMAT: &str = "Check the path; if it is a download, fetch it again.";

/// What we take from a model's header.
#[derive(Debug, Default)]
pub struct Header {
    /// llama.cpp's name for the model's architecture.
    pub architecture: String,
    /// Whether it can chat, which projectors, adapters and embedding models cannot.
    pub chat: bool,
    /// What decides its memory.
    pub shape: Shape,
    /// The least size that the file must have to hold its tensors.
    pub length: u64,
}

/// Reads the header of a model, and checks that each of its parts is whole.
pub fn read(path: &Path) -> Result<Header, Failure> {
    let parts = files::parts(path);
    let mut header = read_part(&parts[0])?;
    for part in &parts[1..] {
        let of_part = read_part(part)?.shape;
        header.shape.weights += of_part.weights;
        // Only the first part says how many experts are used, so a usual share stands in.
        let share = match header.shape.experts {
            true => USUAL_EXPERTS_PER_ACTIVE,
            false => 1,
        };
        header.shape.active_bytes += of_part.active_bytes / share;
        header.shape.active_parameters += of_part.active_parameters / share;
    }
    Ok(header)
}

fn read_part(path: &Path) -> Result<Header, Failure> {
    if !path.is_file() {
        let has_escapes = path.to_string_lossy().contains(char::is_control);
        let fix = if has_escapes { FIX_ESCAPES } else { FIX_PATH };
        return Err(bad_file(path, "does not exist", fix));
    }
    let mut file = File::open(path)
        .map_err(|error| bad_file(path, &format!("cannot be opened: {error}"), FIX_PATH))?;
    let mut magic = [0; MAGIC.len()];
    if file.read_exact(&mut magic).is_err() || magic != MAGIC {
        return Err(bad_file(path, "is not a GGUF file", FIX_FORMAT));
    }
    let size = file.metadata().map_or(0, |metadata| metadata.len());
    let mut header = parse(magic.chain(BufReader::new(file))).map_err(|error| {
        let problem = format!("has a truncated or damaged header ({error})");
        bad_file(path, &problem, FIX_DOWNLOAD)
    })?;
    if size < header.length {
        let problem = format!("is truncated: it has {size} of {} bytes", header.length);
        return Err(bad_file(path, &problem, FIX_DOWNLOAD));
    }
    header.shape.weights = size;
    Ok(header)
}

fn bad_file(path: &Path, problem: &str, fix: &str) -> Failure {
    let cause = format!("The model file `{}` {problem}", path.display());
    Failure::new(Kind::Model, cause, fix)
}

/// Reads a header from the start of a GGUF file. The size of the weights is left at 0.
pub fn parse(reader: impl Read) -> Result<Header> {
    let mut reader = reader.take(MAX_HEADER_BYTES);
    let counts = GGUFHeader::read_from(&mut reader)?;
    let metadata = Metadata::read(&mut reader, counts.metadata_kv_count)?;
    let mut data_bytes: u64 = 0;
    let mut shape = metadata.shape();
    for _ in 0..counts.tensor_count {
        let tensor = TensorInfo::read_from(&mut reader)?;
        // A tensor of a type newer than the reader counts as empty, since the engine may well
        // know the type.
        let bytes = tensor_bytes(&tensor).unwrap_or(0);
        data_bytes = data_bytes.max(tensor.offset.saturating_add(bytes));
        let parameters = tensor.checked_element_count().unwrap_or(0);
        let active = |amount| metadata.active_part(&tensor.name, amount);
        shape.active_bytes = shape.active_bytes.saturating_add(active(bytes));
        shape.active_parameters = shape.active_parameters.saturating_add(active(parameters));
    }
    let header_bytes = MAX_HEADER_BYTES - reader.limit();
    Ok(Header {
        chat: metadata.is_chat_model(),
        shape,
        length: header_bytes.saturating_add(data_bytes),
        architecture: metadata.architecture,
    })
}

/// The number of a model's layers, if its header can be read.
pub fn layers(path: &Path) -> Option<u64> {
    let mut reader = BufReader::new(File::open(path).ok()?).take(MAX_HEADER_BYTES);
    let counts = GGUFHeader::read_from(&mut reader).ok()?;
    let metadata = Metadata::read(&mut reader, counts.metadata_kv_count).ok()?;
    metadata.number("block_count")
}

fn tensor_bytes(tensor: &TensorInfo) -> Option<u64> {
    let tensor_type = GGUFTensorType::from_u32(tensor.tensor_type).ok()?;
    tensor_type.checked_calculate_size(tensor.checked_element_count()?)
}

/// Reads one value, and returns it if it is a bool or a whole number that is not negative.
fn read_integer(reader: &mut impl Read, value_type: GGUFValueType) -> Result<Option<u64>> {
    let value = MetadataValue::read_from(reader, value_type)?;
    let signed = value.as_i64().and_then(|number| number.try_into().ok());
    let flag = value.as_bool().map(u64::from);
    Ok(value.as_u64().or(signed).or(flag))
}

fn read_type(reader: &mut impl Read) -> Result<GGUFValueType> {
    let code = read_integer(reader, GGUFValueType::U32)?.context("a bad type")?;
    Ok(GGUFValueType::from_u32(code as u32)?)
}

fn read_length(reader: &mut impl Read) -> Result<u64> {
    read_integer(reader, GGUFValueType::U64)?.context("a bad length")
}

fn read_string(reader: &mut impl Read, max_bytes: u64) -> Result<String> {
    let length = read_length(reader)?;
    ensure!(length <= max_bytes, "it claims a string of {length} bytes");
    let mut bytes = vec![0; length as usize];
    reader.read_exact(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn skip_string(reader: &mut impl Read) -> Result<()> {
    let length = read_length(reader)?;
    let skipped = io::copy(&mut reader.take(length), &mut io::sink())?;
    ensure!(skipped == length, "it ends inside a string");
    Ok(())
}

/// The header's keys and values, as far as we need them.
#[derive(Default)]
struct Metadata {
    architecture: String,
    /// The value of `general.type`, such as `model` or `adapter`.
    file_type: String,
    /// Numbers and lists of numbers, by key without its first word.
    numbers: HashMap<String, Vec<u64>>,
}

impl Metadata {
    fn read(reader: &mut impl Read, key_count: u64) -> Result<Self> {
        ensure!(key_count <= MAX_KEYS, "it claims {key_count} keys");
        let mut metadata = Self::default();
        for _ in 0..key_count {
            metadata.read_entry(reader)?;
        }
        Ok(metadata)
    }

    /// Reads one key with its value. A single value is read as a list of one.
    fn read_entry(&mut self, reader: &mut impl Read) -> Result<()> {
        let key = read_string(reader, MAX_KEY_BYTES)?;
        let mut value_type = read_type(reader)?;
        let mut count = 1;
        if value_type == GGUFValueType::Array {
            value_type = read_type(reader)?;
            count = read_length(reader)?;
            ensure!(
                value_type != GGUFValueType::Array && count <= MAX_HEADER_BYTES,
                "it claims a list of {count} items"
            );
        }
        // A list with more items than a model has layers belongs to the vocabulary.
        let worth_keeping = count <= MAX_LAYERS;
        let mut numbers = Vec::new();
        for _ in 0..count {
            if value_type == GGUFValueType::String {
                self.read_string_value(reader, &key)?;
            } else if let Some(number) = read_integer(reader, value_type)?
                && worth_keeping
            {
                numbers.push(number);
            }
        }
        if let Some((_, name)) = key.split_once('.') {
            self.numbers.insert(name.to_owned(), numbers);
        }
        Ok(())
    }

    fn read_string_value(&mut self, reader: &mut impl Read, key: &str) -> Result<()> {
        match key {
            "general.architecture" => self.architecture = read_string(reader, MAX_STRING_BYTES)?,
            "general.type" => self.file_type = read_string(reader, MAX_STRING_BYTES)?,
            _ => skip_string(reader)?,
        }
        Ok(())
    }

    /// A key's number, or the largest in its list.
    fn number(&self, key: &str) -> Option<u64> {
        self.numbers.get(key)?.iter().copied().max()
    }

    /// A value that is either the same for all layers or listed for each.
    fn number_of_layer(&self, key: &str, layer: u64) -> Option<u64> {
        let values = self.numbers.get(key)?;
        values.get(layer as usize).or(values.first()).copied()
    }

    /// The model's own layers, without those of a draft head.
    fn layers(&self) -> u64 {
        let all = self.number("block_count").unwrap_or(0).min(MAX_LAYERS);
        all.saturating_sub(self.draft_layers())
    }

    fn draft_layers(&self) -> u64 {
        self.number("nextn_predict_layers").unwrap_or(0)
    }

    fn is_recurrent(&self, layer: u64) -> bool {
        let interval = self.number("full_attention_interval").unwrap_or(1).max(1);
        let heads = self.number_of_layer("attention.head_count_kv", layer);
        !(layer + 1).is_multiple_of(interval) || heads == Some(0)
    }

    /// The bytes of the recurrent layers' states. Each has a matrix, and the tail of a convolution.
    fn state(&self) -> u64 {
        let [inner, size, groups, kernel] =
            ["inner_size", "state_size", "group_count", "conv_kernel"]
                .map(|key| Saturating(self.number(&format!("ssm.{key}")).unwrap_or(0)));
        let tail = (kernel - Saturating(1)) * (inner + Saturating(2) * groups * size);
        let layers = (0..self.layers()).filter(|layer| self.is_recurrent(*layer));
        ((inner * size + tail) * Saturating(layers.count() as u64 * F32_BYTES)).0
    }

    /// The part of a tensor's bytes or parameters that one token uses.
    fn active_part(&self, tensor: &str, amount: u64) -> u64 {
        match (
            self.number("expert_count"),
            self.number("expert_used_count"),
        ) {
            (Some(all @ 1..), Some(used)) if tensor.contains("_exps") => {
                amount / all * used.min(all)
            }
            _ => amount,
        }
    }

    /// Whether a layer's cache grows with the context, which a recurrent or sliding-window
    /// layer's does not.
    fn cache_grows(&self, layer: u64) -> bool {
        let has_sliding_window = match self.numbers.get("attention.sliding_window_pattern") {
            Some(pattern) if pattern.len() > 1 => pattern.get(layer as usize) == Some(&1),
            _ => false,
        };
        !self.is_recurrent(layer) && !has_sliding_window
    }

    /// The bytes of f16 KV cache for one token.
    fn kv_per_token(&self) -> u64 {
        let heads = self.number("attention.head_count").unwrap_or(0);
        let embedding_length = self.number("embedding_length").unwrap_or(0);
        let head_length = embedding_length.checked_div(heads).unwrap_or(0);
        let key_length = self.number("attention.key_length").unwrap_or(head_length);
        let value_length = self.number("attention.value_length").unwrap_or(head_length);

        let mut kv_heads: u64 = 0;
        for layer in 0..self.layers() {
            if self.cache_grows(layer) {
                let of_layer = self.number_of_layer("attention.head_count_kv", layer);
                kv_heads = kv_heads.saturating_add(of_layer.unwrap_or(heads));
            }
        }
        kv_heads
            .saturating_mul(key_length.saturating_add(value_length))
            .saturating_mul(F16_BYTES)
    }

    fn shape(&self) -> Shape {
        Shape {
            state: self.state(),
            has_draft_head: self.draft_layers() > 0,
            embeds: self.embeds(),
            kv_per_token: self.kv_per_token(),
            trained_context: self.number("context_length").unwrap_or(0),
            experts: self.number("expert_count").is_some_and(|count| count > 1),
            f16_only: self.architecture == "qwen4exp",
            ..Shape::default()
        }
    }

    fn embeds(&self) -> bool {
        let is_encoder =
            self.architecture.contains("bert") || self.number("attention.causal") == Some(0);
        let pools_embeddings = self
            .number("pooling_type")
            .is_some_and(|pooling| pooling > 0);
        is_encoder || pools_embeddings
    }

    fn is_chat_model(&self) -> bool {
        let is_side_file = matches!(self.architecture.as_str(), "clip" | "eagle3" | "dflash");
        let is_model = matches!(self.file_type.as_str(), "" | "model");
        is_model && !self.embeds() && !is_side_file
    }
}
