//! The session's frontend in a chat. It only passes things on to the loop that owns the terminal.

use async_trait::async_trait;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::sync::oneshot;

use crate::cli::terminal::Consent;
use crate::event::{Answer, Event, Frontend, Question};

pub enum Message {
    Event(Event),
    Question(Box<Question>, oneshot::Sender<Answer>),
}

pub struct Channel {
    sender: UnboundedSender<Message>,
    consent: Consent,
}

impl Channel {
    pub fn new(consent: Consent) -> (Self, UnboundedReceiver<Message>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self { sender, consent }, receiver)
    }

    fn send(&self, message: Message) {
        // This fails only once the chat has ended.
        let _ = self.sender.send(message);
    }
}

#[async_trait]
impl Frontend for Channel {
    fn emit(&self, event: Event) {
        self.send(Message::Event(event));
    }

    async fn ask(&self, question: Question) -> Answer {
        if question.consent && self.consent == Consent::Given {
            return Answer::Once;
        }
        let (reply, answer) = oneshot::channel();
        self.send(Message::Question(Box::new(question), reply));
        answer.await.unwrap_or(Answer::No)
    }
}
