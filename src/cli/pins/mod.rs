//! The steps that several commands take with a pin.

pub mod advice;
pub mod baseline;
pub mod change;
pub mod content;
pub mod drift;
pub mod moving;
pub mod names;
pub mod news;
pub mod packages;
pub mod plugins;
pub mod results;
pub mod summary;
