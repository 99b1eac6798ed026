//! The ports that the streams and the dashboard come to.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, ToSocketAddrs};

use anyhow::{Context, Result, ensure};

use super::Secret;

/// A free port that only this machine can reach.
pub const PRIVATE: &str = "127.0.0.1:0";

/// Opens a port. One that other machines can reach needs the shared token.
pub fn bind(address: &str) -> Result<TcpListener> {
    let failed = || format!("cannot listen on {address}");
    let found = address.to_socket_addrs();
    let found: Vec<_> =
        found.with_context(|| format!("{}; write it like 127.0.0.1:7007", failed()))?.collect();
    ensure!(
        found.iter().all(|it| it.ip().is_loopback()) || Secret::from_environment().is_some(),
        "{address} can be reached from other machines, so it needs a shared token: set \
         TAUTLINE_TOKEN to the same secret here and for whatever connects"
    );
    TcpListener::bind(&found[..]).with_context(failed)
}

/// Where this machine reaches a port that is `bound` to one of its addresses, or to all.
pub fn from_here(bound: SocketAddr) -> SocketAddr {
    match bound.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => (Ipv4Addr::LOCALHOST, bound.port()).into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => (Ipv6Addr::LOCALHOST, bound.port()).into(),
        _ => bound,
    }
}
