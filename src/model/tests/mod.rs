mod markup;
mod mended_calls;
mod shield;
mod split;
mod stream;
