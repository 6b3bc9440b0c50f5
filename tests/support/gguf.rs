//! Model files that hold a header and nothing else.

const VERSION: u32 = 3;
const TYPE_U32: u32 = 4;
const TYPE_STRING: u32 = 8;

/// The header of a model with no tensors. Each of `numbers` is stored as `ARCHITECTURE.KEY`.
pub fn gguf_header(architecture: &str, numbers: &[(&str, u32)]) -> Vec<u8> {
    let tensor_count: u64 = 0;
    let key_count = numbers.len() as u64 + 1;

    let mut bytes = b"GGUF".to_vec();
    bytes.extend(VERSION.to_le_bytes());
    bytes.extend(tensor_count.to_le_bytes());
    bytes.extend(key_count.to_le_bytes());

    push_string(&mut bytes, "general.architecture");
    bytes.extend(TYPE_STRING.to_le_bytes());
    push_string(&mut bytes, architecture);

    for (key, value) in numbers {
        push_string(&mut bytes, &format!("{architecture}.{key}"));
        bytes.extend(TYPE_U32.to_le_bytes());
        bytes.extend(value.to_le_bytes());
    }
    bytes
}

fn push_string(bytes: &mut Vec<u8>, text: &str) {
    bytes.extend((text.len() as u64).to_le_bytes());
    bytes.extend(text.as_bytes());
}
