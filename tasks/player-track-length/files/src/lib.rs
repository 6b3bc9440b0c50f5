pub mod clock;
pub mod playlist;
pub mod queue;
pub mod track;
pub mod volume;
