//! Links libseccomp's run-time library, so that building needs no development package.

use std::{env, fs, io, os::unix::fs::symlink, path::PathBuf};

fn main() -> io::Result<()> {
    println!("cargo:rerun-if-env-changed=LIBSECCOMP_LIB_PATH");
    if env::var_os("LIBSECCOMP_LIB_PATH").is_some() {
        return Ok(());
    }
    let arch = env::var("CARGO_CFG_TARGET_ARCH").map_err(io::Error::other)?;
    let multiarch = format!("lib/{arch}-linux-gnu");
    let library = [multiarch.as_str(), "lib64", "lib"]
        .iter()
        .flat_map(|folder| {
            ["/usr", "/", "/usr/local"].map(|prefix| PathBuf::from(prefix).join(folder))
        })
        .map(|folder| folder.join("libseccomp.so.2"))
        .find(|path| path.exists());
    let Some(library) = library else {
        println!(
            "cargo:warning=libseccomp.so.2 was not found: install libseccomp, or set LIBSECCOMP_LIB_PATH"
        );
        return Ok(());
    };
    // `-lseccomp` looks for the unversioned name, which only the development package provides.
    let out = PathBuf::from(env::var("OUT_DIR").map_err(io::Error::other)?);
    let link = out.join("libseccomp.so");
    if link.is_symlink() {
        fs::remove_file(&link)?;
    }
    symlink(library, link)?;
    println!("cargo:rustc-link-search=native={}", out.display());
    Ok(())
}
