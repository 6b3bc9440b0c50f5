//! The Markdown files in which the user and the project instruct the model.
//!
//! They are only ever text for the model. Nothing in them runs, and nothing grants a permission.

mod front_matter;
mod imports;
pub mod prompts;
pub mod rules;
mod text_file;
