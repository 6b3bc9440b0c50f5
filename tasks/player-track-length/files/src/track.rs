pub struct Track {
    pub title: String,
    pub seconds: u32,
}
