//! The real sandbox, on scratch files and listeners of the tests' own.

mod asking;
mod eval;
mod git;
mod hosts;
mod jobs;
mod limits;
mod machine;
mod surroundings;
mod toolchains;
mod undo;
