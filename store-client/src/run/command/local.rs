//! Commands that run on this machine. A supervisor takes one order after another through a pipe, and however
//! basemint dies, the pipe closes, which ends the command.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};

use rustix::process::Pid;
use serde::Serialize;

use super::order::{Ending, Order};
use super::supervisor;
use crate::run::environment;
use crate::system::interrupt;
use crate::system::os;
use crate::system::process_tree::{self, Tree};

/// The first argument of such a supervisor.
pub const FLAG: &str = "--supervise-commands";

/// Those whose last command left nothing behind. Starting one takes longer than a small case does.
static IDLE: Mutex<Vec<Supervisor>> = Mutex::new(Vec::new());

fn idle() -> MutexGuard<'static, Vec<Supervisor>> {
    IDLE.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Supervisor {
    process: Child,
    orders: ChildStdin,
    endings: BufReader<ChildStdout>,
    tree: Tree,
}

impl Supervisor {
    fn start() -> io::Result<Self> {
        let mut command = Command::new(os::running_program()?);
        environment::apply(&mut command, &Default::default());
        let mark = format!("{:016x}", fastrand::u64(..));
        command.arg(FLAG).env(process_tree::MARK, &mark).process_group(0);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (orders, endings) = process.stdin.take().zip(process.stdout.take()).expect("both are piped");
        let tree = Tree { group: Some(Pid::from_child(&process)), mark };
        Ok(Self { process, orders, endings: BufReader::new(endings), tree })
    }

    /// `None` if the supervisor has died.
    fn obey(&mut self, order: &[u8]) -> Option<Ending> {
        {
            // Held until it has the order, so that a signal cannot miss the new command.
            let mut trees = interrupt::running_trees();
            trees.push(self.tree.clone());
            self.orders.write_all(order).ok()?;
        }
        let mut line = String::new();
        self.endings.read_line(&mut line).ok()?;
        serde_json::from_str(&line).ok()
    }

    fn dismiss(mut self) -> io::Result<std::process::ExitStatus> {
        drop(self.orders);
        self.process.wait()
    }
}

pub fn run(order: &Order) -> io::Result<Ending> {
    let (order, waiting) = (line_of(order)?, idle().pop());
    let mut supervisor = waiting.map_or_else(Supervisor::start, Ok)?;
    let ending = supervisor.obey(&order);
    if ending.is_none() {
        process_tree::end(std::slice::from_ref(&supervisor.tree));
    }
    interrupt::running_trees().retain(|running| *running != supervisor.tree);
    if let Some(ending @ Ending::Succeeded(_)) = ending {
        idle().push(supervisor);
        return Ok(ending);
    }
    let status = supervisor.dismiss()?;
    Ok(ending.unwrap_or_else(|| Ending::Killed(format!("failed ({status})"))))
}

pub fn dismiss_all() {
    idle().drain(..).for_each(|supervisor| drop(supervisor.dismiss()));
}

/// The supervisor's side.
pub fn serve() -> io::Result<()> {
    supervisor::take_office()?;
    let (pass_on, orders) = mpsc::channel();
    std::thread::spawn(move || {
        io::stdin().lines().map_while(Result::ok).for_each(|order| drop(pass_on.send(order)));
        let trees = interrupt::running_trees();
        process_tree::end(&trees);
        std::process::exit(0);
    });
    orders.iter().try_for_each(|order| {
        io::stdout().write_all(&line_of(&supervisor::run(&serde_json::from_str(&order)?))?)
    })
}

fn line_of(message: &impl Serialize) -> io::Result<Vec<u8>> {
    Ok((serde_json::to_string(message)? + "\n").into_bytes())
}
