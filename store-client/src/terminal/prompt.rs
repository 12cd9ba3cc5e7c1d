//! Asks the person at the terminal.

use std::io::IsTerminal;
use std::time::Duration;

use console::{Key, Term};
use rustix::termios::{QueueSelector, tcflush};

use super::{NOTABLE, Printer};

impl Printer {
    /// Whether someone sees what is printed, and can answer.
    pub fn can_ask(&self) -> bool {
        !self.json && std::io::stdin().is_terminal() && std::io::stdout().is_terminal()
    }

    /// Waits for the key of one of the `choices`. None once the input has ended.
    pub fn choose<T: Copy>(&self, choices: &[(char, &str, T)]) -> Option<T> {
        let offer = Vec::from_iter(choices.iter().map(|(key, what, _)| format!("[{key}] {what}")));
        discard_typed();
        self.block(&[(NOTABLE, offer.join("  "), String::new())]);
        loop {
            match Term::stdout().read_key().ok()? {
                Key::Char('\u{4}') | Key::CtrlC => return None,
                Key::Char(typed)
                    if let Some((.., choice)) = choices.iter().find(|(key, ..)| *key == typed) =>
                {
                    return Some(*choice);
                }
                // It may be the start of a pasted line, whose other letters are no answers.
                _ => {
                    std::thread::sleep(Duration::from_millis(50));
                    discard_typed();
                }
            }
        }
    }
}

/// A key that was pressed before the question is no answer to it.
fn discard_typed() {
    let _ = tcflush(std::io::stdin(), QueueSelector::IFlush);
}
