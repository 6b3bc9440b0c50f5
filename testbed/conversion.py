"""The steps that the scripts here share when they convert a Hugging Face checkpoint to a GGUF file."""

import json
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

from json_type import Json


def download(repository: str, names: list[str]) -> Path:
    """Fetch files by name, since not every mirror of the hub can list a repository. Give their folder."""
    paths = [Path(hf_hub_download(repository, name)) for name in names]
    return paths[0].parent


def read_json(path: Path) -> Json:
    return json.loads(path.read_text())


def bf16_to_f32(words: np.ndarray) -> np.ndarray:
    """Widen bfloat16 values to float32. They come as 16-bit words, because numpy has no bfloat16."""
    return (words.astype(np.uint32) << 16).view(np.float32)


def in_llama_cpp_order(checkpoint_name: str, tensor: np.ndarray, config: Json) -> np.ndarray:
    """Interleave the rows of a query or key projection, and return any other tensor as it is.

    llama.cpp rotates adjacent rows as pairs, while the checkpoint stores each head as two halves.
    """
    layer = checkpoint_name.split(".")[-2]
    if layer == "q_proj":
        heads = config["num_attention_heads"]
    elif layer == "k_proj":
        heads = config["num_key_value_heads"]
    else:
        return tensor
    halves = tensor.reshape(heads, 2, -1, tensor.shape[1])
    return halves.swapaxes(1, 2).reshape(tensor.shape)


def add_dimensions(writer: gguf.GGUFWriter, config: Json) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_special_tokens(writer: gguf.GGUFWriter, config: Json) -> None:
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def finish(writer: gguf.GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
