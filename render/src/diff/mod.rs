//! A comparison of two runs in words, for the terminal, Markdown or HTML.

mod html;
mod markdown;
mod page;
mod row;
mod sentences;

pub use page::Page;
