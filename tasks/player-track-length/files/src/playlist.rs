use crate::clock::minutes_and_seconds;
use crate::track::Track;

pub fn line(track: &Track) -> String {
    format!("{} ({})", track.title, minutes_and_seconds(track.seconds))
}
