//! Opening files of every format through the public interface. One binary, to link only once.

mod common;
mod recording;
mod text;
