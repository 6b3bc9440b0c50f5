//! The status line: the model, how full its context is, its speed, the mode and the jobs.

use crate::event::{Event, Kind};
use crate::session::{PickerId, Session};
use crate::text;
use crate::workspace::process::jobs::JobState;

#[derive(Default)]
pub struct Status {
    model: String,
    context: Option<String>,
    speed: Option<String>,
    mode: String,
    running_jobs: usize,
}

impl Status {
    pub fn note(&mut self, event: &Event, session: &Session) {
        match event {
            Event::Usage {
                used,
                size,
                tokens_per_second,
            } => {
                self.refresh(session);
                let share = used * 100 / size.max(&1);
                self.context = Some(format!("{share}% of {size} tokens"));
                self.speed = tokens_per_second.map(|speed| format!("{speed:.1} tokens/s"));
            }
            Event::Card(card) if matches!(card.kind, Kind::Execute | Kind::Progress) => {
                self.refresh(session)
            }
            Event::Settings => self.refresh(session),
            _ => {}
        }
    }

    pub fn refresh(&mut self, session: &Session) {
        // llama-server names a model by its file.
        let name = session.model_name();
        let name = name.rsplit('/').next().unwrap_or_default();
        self.model = text::one_line(name.trim_end_matches(".gguf"));

        let mut pickers = session.pickers().into_iter();
        let mode = pickers.find(|picker| picker.id == PickerId::PermissionMode);
        self.mode = mode.map(|picker| picker.current).unwrap_or_default();

        let jobs = session.workspace().jobs.list();
        self.running_jobs = jobs
            .iter()
            .filter(|job| job.state == JobState::Running)
            .count();
    }

    pub fn line(&self) -> String {
        let mut parts = vec![self.model.clone(), format!("{} mode", self.mode)];
        parts.extend(self.context.clone());
        parts.extend(self.speed.clone());
        match self.running_jobs {
            0 => {}
            1 => parts.push("1 job".into()),
            count => parts.push(format!("{count} jobs")),
        }
        parts.join(" · ")
    }
}
