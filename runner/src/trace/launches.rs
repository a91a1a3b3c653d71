//! Asks the caller of a live run about each program before it runs.

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::Tracer;
use super::decode::{Decoded, Pending};
use super::paths::{task_link, text};
use crate::channel::Progress;
use crate::{Action, Launch, Process};

impl Tracer<'_> {
    /// Refusing the call gives the program's parent an error that it can handle.
    pub(super) fn refuses_exec(&self, pid: Pid, decoded: &Decoded) -> bool {
        let (Some(_), Decoded::Await(Pending::Actions(actions))) = (self.live, decoded) else {
            return false;
        };
        let [
            Action::Exec {
                path,
                resolved,
                arguments,
            },
        ] = &actions[..]
        else {
            return false;
        };
        let parent = self.tasks.get(&pid).map_or(0, |task| task.process);
        self.decoder.exists(resolved)
            && !self.may_start(pid, parent, [path, resolved], arguments.clone())
    }

    /// A `#!` line, or a thread that rewrote the path, starts another image than was asked about. It has not run yet.
    pub(super) fn end_if_refused(&self, pid: Pid, parent: usize, started: &Action) {
        let (
            Some(_),
            Action::Exec {
                path,
                resolved,
                arguments,
            },
        ) = (self.live, started)
        else {
            return;
        };
        let image =
            task_link(pid, format_args!("exe")).map_or(resolved.clone(), |link| text(&link));
        let may_start = match image == *resolved {
            true => self.may_start(pid, parent, [path, resolved], arguments.clone()),
            false => self.may_start(
                pid,
                parent,
                [&image, &image],
                vec![image.clone(), path.clone()],
            ),
        };
        if !may_start {
            let _ = kill(pid, Signal::SIGKILL);
        }
    }

    fn may_start(
        &self,
        pid: Pid,
        parent: usize,
        [path, resolved]: [&str; 2],
        arguments: Vec<String>,
    ) -> bool {
        let launch = Launch {
            process: Process {
                parent: Some(parent),
                path: path.into(),
                arguments,
            },
            resolved: resolved.into(),
            working_folder: task_link(pid, format_args!("cwd"))
                .map_or("/".into(), |link| text(&link)),
            parent: self
                .log
                .outcome
                .processes
                .get(parent)
                .filter(|_| parent > 0)
                .cloned(),
        };
        let asked = self.controller.send(&Progress::Launching(Box::new(launch)));
        asked
            .and_then(|()| self.controller.receive())
            .is_ok_and(|(answer, _)| answer)
    }
}
