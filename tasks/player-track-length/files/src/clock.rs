pub fn minutes_and_seconds(seconds: u32) -> String {
    format!("{}:{}", seconds / 60, seconds % 60)
}
