#!/usr/bin/env python3
"""Write SmolLM3-3B-Q4_K_M.gguf (1.9 GB) into the folder given. It is a real model that reasons and calls tools.

The weights and the chat template are those of HuggingFaceTB/SmolLM3-3B (Apache-2.0). The download takes 6 GB, and
stays in the Hugging Face cache. This needs llama-quantize on the PATH, which scripts/install-real-model.sh sees to.
"""

import json
import struct
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import gguf
import numpy as np

import conversion
from json_type import Json

SOURCE = "HuggingFaceTB/SmolLM3-3B"
SOURCE_FILES = [
    "config.json",
    "tokenizer.json",
    "chat_template.jinja",
    "model-00001-of-00002.safetensors",
    "model-00002-of-00002.safetensors",
]
FILE_NAME = "SmolLM3-3B-Q4_K_M.gguf"


def map_tensors(shard: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each tensor of a safetensors file as 16-bit words, mapped from the disk to save memory."""
    with shard.open("rb") as file:
        (header_length,) = struct.unpack("<Q", file.read(8))
        header = json.loads(file.read(header_length))
        data_start = file.tell()
    header.pop("__metadata__", None)
    for name, entry in header.items():
        offset = data_start + entry["data_offsets"][0]
        yield name, np.memmap(shard, np.uint16, "r", offset, tuple(entry["shape"]))


def add_tokenizer(writer: gguf.GGUFWriter, tokenizer: Json) -> None:
    ids = dict(tokenizer["model"]["vocab"])
    added_types = {}
    for added in tokenizer["added_tokens"]:
        text = added["content"]
        ids[text] = added["id"]
        added_types[text] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    tokens = sorted(ids, key=lambda text: ids[text])

    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smaug-bpe")
    writer.add_token_list(tokens)
    writer.add_token_types([added_types.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges([" ".join(pair) for pair in tokenizer["model"]["merges"]])


def add_tensors(writer: gguf.GGUFWriter, checkpoint: Path, config: Json) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.SMOLLM3, config["num_hidden_layers"])
    for shard in sorted(checkpoint.glob("*.safetensors")):
        for checkpoint_name, words in map_tensors(shard):
            name = str(names.get_name(checkpoint_name, try_suffixes=(".weight",)))
            tensor = conversion.in_llama_cpp_order(checkpoint_name, words, config)
            if tensor.ndim == 1:
                writer.add_tensor(name, conversion.bf16_to_f32(tensor))
            else:
                raw_bytes = np.asarray(tensor).view(np.uint8)
                writer.add_tensor(name, raw_bytes, raw_dtype=gguf.GGMLQuantizationType.BF16)


def write_unquantised(checkpoint: Path, path: Path) -> None:
    config = conversion.read_json(checkpoint / "config.json")
    writer = gguf.GGUFWriter(path, "smollm3")
    writer.add_name("SmolLM3 3B")
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_BF16)
    conversion.add_dimensions(writer, config)
    add_tokenizer(writer, conversion.read_json(checkpoint / "tokenizer.json"))
    conversion.add_special_tokens(writer, config)
    writer.add_chat_template((checkpoint / "chat_template.jinja").read_text())
    add_tensors(writer, checkpoint, config)
    conversion.finish(writer)


def quantise(source: Path, target: Path) -> None:
    result = subprocess.run(["llama-quantize", source, target, "Q4_K_M"], capture_output=True)
    if result.returncode != 0:
        last_words = result.stderr[-2000:].decode(errors="replace")
        sys.exit(f"llama-quantize failed:\n{last_words}")


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    checkpoint = conversion.download(SOURCE, SOURCE_FILES)
    unquantised = folder / "unquantised.partial"
    quantised = folder / "quantised.partial"
    try:
        write_unquantised(checkpoint, unquantised)
        quantise(unquantised, quantised)
    finally:
        unquantised.unlink(missing_ok=True)
    # The file gets its name last, so that an interrupted run leaves nothing that looks finished.
    print(quantised.rename(folder / FILE_NAME))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: make_smollm3.py FOLDER")
    main(Path(sys.argv[1]))
