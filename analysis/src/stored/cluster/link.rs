//! The control connection between process 0 and one other. Both ends beat, so that a peer that
//! dies or hangs ends this process with an error, whatever its other threads are waiting for.

use std::io::{BufReader, Write};
use std::net::TcpStream;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::stored::outline::Outline;
use crate::stored::pass::Job;
use crate::sync::lock;

const BEAT: Duration = Duration::from_millis(200);

/// Ends the process with this message.
pub type Abort = fn(&str) -> !;

#[derive(Serialize, Deserialize)]
pub enum Note {
    Beat,
    /// Whether to sum the copies of a repeated dataflow.
    SumRepeats(bool),
    Outline(Box<Outline>),
    Job(Box<Job>),
    /// The sender has finished the job.
    Passed,
    Failed(String),
    /// The sender will say no more.
    Done,
}

pub struct Link {
    peer: usize,
    socket: Arc<Mutex<TcpStream>>,
    notes: mpsc::Receiver<Note>,
}

impl Link {
    pub fn new(socket: TcpStream, peer: usize, timeout: Duration, abort: Abort) -> Result<Self> {
        socket.set_read_timeout(Some(timeout.max(5 * BEAT)))?;
        let mut reader = BufReader::new(socket.try_clone()?);
        let (heard, notes) = mpsc::channel();
        std::thread::spawn(move || {
            loop {
                match rmp_serde::from_read(&mut reader) {
                    Ok(Note::Beat) => {}
                    Ok(Note::Done) => return drop(heard.send(Note::Done)),
                    Ok(Note::Failed(why)) => {
                        abort(&format!("analysis process {peer} failed: {why}"))
                    }
                    Ok(note) => drop(heard.send(note)),
                    Err(_) => abort(&format!(
                        "lost the connection to analysis process {peer}: it died or went silent"
                    )),
                }
            }
        });
        let socket = Arc::new(Mutex::new(socket));
        let beating = Arc::downgrade(&socket);
        std::thread::spawn(move || {
            while beating.upgrade().is_some_and(|socket| write(&socket, &Note::Beat).is_ok()) {
                std::thread::sleep(BEAT);
            }
        });
        Ok(Self { peer, socket, notes })
    }

    pub fn send(&self, note: &Note) -> Result<()> {
        // The cause is left out, since a broken pipe would pass for a reader that has seen enough.
        write(&self.socket, note).ok().with_context(|| self.lost())
    }

    pub fn receive(&self) -> Result<Note> {
        self.notes.recv().ok().with_context(|| self.lost())
    }

    /// Says goodbye, and waits for the peer's, so that neither takes the other's exit for a death.
    pub fn close(&self) {
        if self.send(&Note::Done).is_ok() {
            self.notes.iter().for_each(drop);
        }
    }

    fn lost(&self) -> String {
        format!("lost the connection to analysis process {}", self.peer)
    }
}

fn write(socket: &Mutex<TcpStream>, note: &Note) -> Result<()> {
    let bytes = rmp_serde::to_vec_named(note)?;
    Ok(lock(socket).write_all(&bytes)?)
}
