//! Sorts the words of a command line into options and operands.

/// A command line's words after the program, sorted.
pub struct Line<'a> {
    pub operands: Vec<&'a str>,
    pub options: Vec<(&'a str, &'a str)>,
}
