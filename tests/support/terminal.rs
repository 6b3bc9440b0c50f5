//! The binary on a pseudo-terminal, with an emulator that tells what a person would see.

use std::fs::File;
use std::io::{Read, Write};
use std::num::NonZero;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::{Arc, Mutex};

use nix::pty::{Winsize, openpty};
use nix::sys::termios::{LocalFlags, Termios, tcgetattr};

use super::{KillOnDrop, Scratch, Signal, send_signal, try_wait_for};

const ROWS: u16 = 60;
const SCROLLBACK: usize = 20_000;
const CURSOR_QUERY: &[u8] = b"\x1b[6n";

pub struct Terminal {
    pub process: KillOnDrop,
    keyboard: File,
    /// The program's end, which is kept open so that its settings can be read after it has gone.
    device: OwnedFd,
    first_settings: Termios,
    shared: Arc<Mutex<Shared>>,
}

struct Shared {
    emulator: vt100::Parser,
    bytes: Vec<u8>,
}

impl Terminal {
    /// Starts the binary, 80 columns wide.
    pub fn start(scratch: &Scratch, args: &[&str]) -> Self {
        let size = Winsize {
            ws_row: ROWS,
            ws_col: 80,
            ws_xpixel: 0,
            ws_ypixel: 0,
        };
        let pty = openpty(&size, None).unwrap();
        let first_settings = tcgetattr(&pty.slave).unwrap();
        let end = || pty.slave.try_clone().unwrap();
        // In a session of its own, the program cannot find the terminal that runs the tests.
        let mut command = scratch.command(args);
        // SAFETY: `setsid` allocates nothing and takes no lock, so it is safe after a fork.
        unsafe { command.pre_exec(|| Ok(nix::unistd::setsid().map(drop)?)) };
        let process = KillOnDrop::spawn(command.stdin(end()).stdout(end()).stderr(end()));
        let shared = Arc::new(Mutex::new(Shared {
            emulator: vt100::Parser::new(cells(ROWS), cells(80), SCROLLBACK),
            bytes: Vec::new(),
        }));
        let keyboard = File::from(pty.master);
        let (screen, state) = (keyboard.try_clone().unwrap(), shared.clone());
        std::thread::spawn(move || emulate(screen, &state));
        Self {
            process,
            keyboard,
            device: pty.slave,
            first_settings,
            shared,
        }
    }

    /// Starts a chat, and waits for its prompt.
    pub fn chat(scratch: &Scratch) -> Self {
        let terminal = Self::start(scratch, &["chat"]);
        terminal.wait_for_prompt();
        terminal
    }

    pub fn press(&mut self, keys: &str) {
        for _ in keys.matches(['\r', '\n']) {
            super::model::note_prompt();
        }
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    pub fn send(&mut self, line: &str) {
        self.press(&format!("{line}\r"));
    }

    /// Sends a line, and waits for some text and then for the next prompt.
    #[track_caller]
    pub fn turn(&mut self, line: &str, awaited: &str) {
        self.send(line);
        self.wait_for(awaited);
        self.wait_for_prompt();
    }

    pub fn resize(&mut self, columns: u16) {
        self.shared
            .lock()
            .unwrap()
            .emulator
            .screen_mut()
            .set_size(cells(ROWS), cells(columns));
        let mut stty = Command::new("stty");
        stty.args(["cols", &columns.to_string()])
            .stdin(self.device.try_clone().unwrap());
        assert!(stty.status().unwrap().success());
        send_signal(self.process.pid(), Signal::SIGWINCH);
    }

    /// The text on the screen.
    pub fn text(&self) -> String {
        self.look(vt100::Screen::contents)
    }

    /// All that the program has written, with its escape sequences.
    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.shared.lock().unwrap().bytes).into_owned()
    }

    pub fn look<T>(&self, at: impl Fn(&vt100::Screen) -> T) -> T {
        at(self.shared.lock().unwrap().emulator.screen())
    }

    #[track_caller]
    pub fn wait_for(&self, part: &str) {
        self.wait_until(part, |screen| screen.contents().contains(part));
    }

    /// Waits until the line editor has the terminal, with an empty line.
    #[track_caller]
    pub fn wait_for_prompt(&self) {
        self.wait_until("the prompt", |screen| {
            let text = screen.contents();
            screen.bracketed_paste() && text.trim_end().ends_with("\n>")
        });
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, is_done: impl Fn(&vt100::Screen) -> bool) {
        let found = try_wait_for(|| self.look(&is_done).then_some(()));
        assert!(found.is_some(), "no {what:?} in:\n{}", self.text());
    }

    /// Checks that the terminal is as it was before the program.
    #[track_caller]
    pub fn assert_restored(&self) {
        let settings = tcgetattr(&self.device).unwrap();
        // macOS sets this flag by itself when a terminal leaves raw mode.
        let changed = settings.local_flags ^ self.first_settings.local_flags;
        assert_eq!(changed - LocalFlags::PENDIN, LocalFlags::empty());
        assert_eq!(settings.output_flags, self.first_settings.output_flags);
        self.wait_until("the usual modes", |screen| {
            !screen.bracketed_paste() && !screen.hide_cursor()
        });
    }
}

/// Feeds the emulator until the terminal is closed, and tells the program where the cursor is.
fn emulate(mut screen: File, shared: &Mutex<Shared>) {
    let mut chunk = [0; 4096];
    while let Ok(count @ 1..) = screen.read(&mut chunk) {
        let mut shared = shared.lock().unwrap();
        for &byte in &chunk[..count] {
            shared.emulator.process(&[byte]);
            shared.bytes.push(byte);
            if shared.bytes.ends_with(CURSOR_QUERY) {
                let (row, column) = shared.emulator.screen().cursor_position();
                let _ = screen.write_all(format!("\x1b[{};{}R", row + 1, column + 1).as_bytes());
            }
        }
    }
}

fn cells(count: u16) -> NonZero<u16> {
    NonZero::new(count).unwrap()
}
