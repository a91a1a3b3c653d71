//! Asks a running server for all that it offers.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail, ensure};

use super::link::{Link, wait};
use crate::mcp::{Client, Fault, Generation, Progress};

/// The client that has listed it. `patience` is for the whole listing.
pub fn list(mut server: Link, generation: Generation, patience: Duration) -> Result<Client> {
    let (mut client, opening) = Client::open(generation);
    let (deadline, blame) = (Instant::now() + patience, |it: Fault| {
        anyhow!("the server {it}")
    });
    server.input.send(opening.as_bytes());
    loop {
        let awaited = client.awaited().unwrap_or_default();
        if server.output.has_ended() {
            bail!(
                "the server exited with {} before it answered {awaited}",
                server.stop()
            );
        }
        ensure!(
            Instant::now() < deadline,
            "the server did not answer {awaited} within {} s; if it is only slow, raise --timeout",
            patience.as_secs()
        );
        let [can_write, can_read] = wait(
            [server.input.watch(), server.output.watch()],
            Some(deadline),
        )?;
        if can_write {
            server.input.write();
        }
        if !can_read {
            continue;
        }
        for line in server.output.read().map_err(blame)? {
            let step = client.hear(&line).map_err(blame)?;
            if step.progress == Progress::Listed {
                return Ok(client);
            }
            server.input.send(step.send.as_bytes());
        }
    }
}
