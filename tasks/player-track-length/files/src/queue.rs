pub fn next(position: usize, length: usize) -> usize {
    (position + 1) % length
}
