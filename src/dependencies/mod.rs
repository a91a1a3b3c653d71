//! Resolves and fetches a skill's packages with the user's own tools, and runs none of their code.

pub mod manager;
