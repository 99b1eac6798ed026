//! Connecting every process to every other. Timely's own start would retry for ever.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use timely::communication::allocator::ProcessBuilder;
use timely::communication::allocator::zero_copy::initialize::initialize_networking_from_sockets;
use timely::communication::{AllocatorBuilder, Hooks};

use crate::pipeline::Network;

const RETRY: Duration = Duration::from_millis(5);
const GREETING_BYTES: usize = 64;

pub struct Mesh {
    addresses: Vec<String>,
    index: usize,
    listener: TcpListener,
    timeout: Duration,
}

impl Mesh {
    pub fn bind(addresses: Vec<String>, index: usize, timeout: Duration) -> Result<Self> {
        let own = &addresses[index];
        let listener = TcpListener::bind(own).with_context(|| {
            format!("cannot listen on {own}, line {} of the hostfile", index + 1)
        })?;
        listener.set_nonblocking(true)?;
        Ok(Self { addresses, index, listener, timeout })
    }

    pub fn share(&self) -> (usize, usize) {
        (self.index, self.addresses.len())
    }

    /// A new socket to each other process. Each calls those before it.
    pub fn connect(&self) -> Result<Vec<Option<TcpStream>>> {
        let deadline = Instant::now().checked_add(self.timeout);
        let mut sockets: Vec<_> = self.addresses.iter().map(|_| None).collect();
        while let Some(missing) =
            (0..sockets.len()).find(|&peer| peer != self.index && sockets[peer].is_none())
        {
            let found = if missing < self.index { self.call(missing)? } else { self.answer()? };
            match found {
                Some((peer, socket)) => {
                    socket.set_nodelay(true)?;
                    sockets[peer] = Some(socket);
                }
                None if deadline.is_none_or(|deadline| Instant::now() < deadline) => {
                    std::thread::sleep(RETRY)
                }
                None => bail!(
                    "analysis process {missing} ({}) did not come within {}: start it with the \
                     same hostfile, or raise --peer-timeout",
                    self.addresses[missing],
                    humantime::format_duration(self.timeout)
                ),
            }
        }
        Ok(sockets)
    }

    /// Timely's network over new sockets, with `threads` threads in each process.
    pub fn network(&self, threads: usize) -> Result<Network> {
        let hooks = Hooks::default();
        let local =
            ProcessBuilder::new_typed_vector(threads, hooks.refill.clone(), hooks.spill.clone());
        let (builders, guard) =
            initialize_networking_from_sockets(local, self.connect()?, self.index, threads, hooks)?;
        Ok((builders.into_iter().map(AllocatorBuilder::Tcp).collect(), Box::new(guard)))
    }

    fn greeting(&self, index: usize) -> String {
        let text = format!(
            "tautline {} process {index} of {}",
            env!("CARGO_PKG_VERSION"),
            self.addresses.len()
        );
        format!("{text:GREETING_BYTES$}")
    }

    fn call(&self, peer: usize) -> Result<Option<(usize, TcpStream)>> {
        let address = &self.addresses[peer];
        let mut resolved = address
            .to_socket_addrs()
            .with_context(|| format!("cannot use {address} from the hostfile"))?;
        let socket =
            resolved.find_map(|address| TcpStream::connect_timeout(&address, self.timeout).ok());
        let greet =
            |mut socket: &TcpStream| socket.write_all(self.greeting(self.index).as_bytes()).is_ok();
        Ok(socket.filter(greet).map(|socket| (peer, socket)))
    }

    fn answer(&self) -> Result<Option<(usize, TcpStream)>> {
        let Ok((mut socket, _)) = self.listener.accept() else { return Ok(None) };
        socket.set_nonblocking(false)?;
        socket.set_read_timeout(Some(Duration::from_secs(2)))?;
        let mut greeting = [0; GREETING_BYTES];
        if socket.read_exact(&mut greeting).is_err() || !greeting.starts_with(b"tautline ") {
            return Ok(None);
        }
        socket.set_read_timeout(None)?;
        let peer = (self.index + 1..self.addresses.len())
            .find(|&peer| self.greeting(peer).as_bytes() == greeting);
        ensure!(
            peer.is_some(),
            "\"{}\" called \"{}\": every process needs the same version and --processes",
            String::from_utf8_lossy(&greeting).trim_end(),
            self.greeting(self.index).trim_end()
        );
        Ok(peer.map(|peer| (peer, socket)))
    }
}
