//! Compiles the library that Python loads in a run.

use std::error::Error;
use std::path::Path;

const SOURCE: &str = "scenarios/hooks/fstat.c";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={SOURCE}");
    let library = Path::new(&std::env::var("OUT_DIR")?).join("fstat.so");
    let mut compiler = cc::Build::new().try_get_compiler()?.to_command();
    // With no C library named, it takes that of whichever process loads it.
    compiler.args(["-shared", "-nostdlib", "-s", SOURCE, "-o"]);
    match compiler.arg(library).status()?.success() {
        true => Ok(()),
        false => Err(format!("{SOURCE} did not compile").into()),
    }
}
