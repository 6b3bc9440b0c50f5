//! Has cargo build again when a task changes, since `eval` embeds that folder.

fn main() {
    println!("cargo::rerun-if-changed=tasks");
}
