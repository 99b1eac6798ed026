//! Opening files of every format through the public interface. One binary, to link only once.

mod chrome;
mod chrome_ranks;
mod common;
mod damage;
mod otf2;
mod public;
mod recording;
mod repeats;
mod snailtrail;
mod spark;
mod spark_files;
mod text;
mod view;
