//! The control connection between process 0 and one other.
//!
//! Both ends send heartbeats, so that a peer that dies or hangs ends this process with an error,
//! whatever its other threads are waiting for.

use std::collections::BTreeSet;
use std::io::{BufReader, Write};
use std::net::TcpStream;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::stored::index::Index;
use crate::stored::pass::Job;
use crate::sync::lock;

const HEARTBEAT: Duration = Duration::from_millis(200);

/// Ends the process with this message.
pub type Abort = fn(&str) -> !;

#[derive(Serialize, Deserialize)]
pub enum Message {
    Heartbeat,
    /// Whether to sum the copies of a repeated dataflow.
    SumRepeats(bool),
    /// Open the inputs again, and read these workers.
    Read(BTreeSet<u64>),
    Index(Box<Index>),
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
    messages: mpsc::Receiver<Message>,
}

impl Link {
    pub fn new(socket: TcpStream, peer: usize, timeout: Duration, abort: Abort) -> Result<Self> {
        socket.set_read_timeout(Some(timeout.max(5 * HEARTBEAT)))?;
        let mut reader = BufReader::new(socket.try_clone()?);
        let (heard, messages) = mpsc::channel();
        std::thread::spawn(move || {
            loop {
                match rmp_serde::from_read(&mut reader) {
                    Ok(Message::Heartbeat) => {}
                    Ok(Message::Done) => return drop(heard.send(Message::Done)),
                    Ok(Message::Failed(why)) => {
                        abort(&format!("analysis process {peer} failed: {why}"))
                    }
                    Ok(message) => drop(heard.send(message)),
                    Err(_) => abort(&format!(
                        "lost the connection to analysis process {peer}: it died or went silent"
                    )),
                }
            }
        });
        let socket = Arc::new(Mutex::new(socket));
        let beating = Arc::downgrade(&socket);
        std::thread::spawn(move || {
            while beating
                .upgrade()
                .is_some_and(|socket| write(&socket, &Message::Heartbeat).is_ok())
            {
                std::thread::sleep(HEARTBEAT);
            }
        });
        Ok(Self { peer, socket, messages })
    }

    pub fn send(&self, message: &Message) -> Result<()> {
        // The I/O error is left out, because the command takes a broken pipe to mean that the reader
        // of its output has gone, and then exits in silence.
        write(&self.socket, message).ok().with_context(|| self.lost())
    }

    pub fn receive(&self) -> Result<Message> {
        self.messages.recv().ok().with_context(|| self.lost())
    }

    /// Says goodbye, and waits for the peer's, so that neither takes the other's exit for a death.
    pub fn close(&self) {
        if self.send(&Message::Done).is_ok() {
            self.messages.iter().for_each(drop);
        }
    }

    fn lost(&self) -> String {
        format!("lost the connection to analysis process {}", self.peer)
    }
}

fn write(socket: &Mutex<TcpStream>, message: &Message) -> Result<()> {
    let bytes = rmp_serde::to_vec_named(message)?;
    Ok(lock(socket).write_all(&bytes)?)
}
