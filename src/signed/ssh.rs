//! Signs and verifies with the user's own `ssh-keygen -Y`.

use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, bail, ensure};

use super::problem::Flaw;
use crate::model::text::squeeze;
use crate::storage::temporary::TemporaryFolder;
use crate::{host, input};

/// It is signed too, so that a signature of a commit or a file cannot serve as one of a statement.
const NAMESPACE: &str = "skillgate";
const SIGNATURE_END: &str = "-----END SSH SIGNATURE-----";
const REVOCATION_LIST_MAGIC: &[u8] = b"SSHKRL\n\0";

#[derive(Clone, Debug, PartialEq)]
pub struct Signer {
    /// As the signers file has it. With no such file, the fingerprint.
    pub name: String,
    /// The key's fingerprint.
    pub key: String,
}

/// The files that say whose signatures count.
pub(super) struct Keys {
    pub signers: Option<PathBuf>,
    pub revoked: Option<PathBuf>,
}

fn keygen() -> Result<Command> {
    let program = host::find_on_host("ssh-keygen");
    let mut command =
        host::command(program.context("ssh-keygen is not on PATH; install OpenSSH's client")?);
    skillgate_runner::end_with_caller(&mut command);
    Ok(command)
}

pub(super) fn sign(text: &str, key: &Path) -> Result<String> {
    let attempt = || {
        // With the text in a file, stdin is free for a passphrase.
        let folder = TemporaryFolder::new()?;
        let file = folder.path().join("statement");
        fs::write(&file, text)?;
        let mut command = keygen()?;
        command
            .args(["-q", "-Y", "sign", "-n", NAMESPACE, "-f"])
            .arg(key)
            .arg(&file);
        if io::stdin().is_terminal() && io::stderr().is_terminal() {
            // A hardware key asks there for a touch.
            command.stdin(Stdio::inherit()).stderr(Stdio::inherit());
        }
        let output = command.output()?;
        ensure!(
            output.status.success(),
            "ssh-keygen failed. {}",
            squeeze(&String::from_utf8_lossy(&output.stderr))
        );
        Ok(fs::read_to_string(file.with_extension("sig"))?)
    };
    attempt().with_context(|| {
        format!(
            "cannot sign with {}, so nothing was changed; give a private SSH key, or the public half of one that is in ssh-agent",
            key.display()
        )
    })
}

/// Copies of all that is checked, so that nothing changes between the check and its use.
struct Check(TemporaryFolder);

impl Check {
    fn put(&self, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
        Ok(fs::write(self.0.path().join(name), content)?)
    }

    fn run(&self, operation: &str, arguments: &[&str]) -> Result<Output> {
        let common = ["-Y", operation, "-n", NAMESPACE, "-s", "signature"];
        self.keygen(&[&common, arguments].concat())
    }

    /// To a list that it cannot read, `ssh-keygen -Y verify` answers as if every key were on it.
    fn put_revoked(&self, path: Option<&Path>) -> Result<()> {
        let Some(path) = path else {
            return self.put("revoked", "");
        };
        let read = match fs::read(path) {
            Ok(list) if list.starts_with(REVOCATION_LIST_MAGIC) => {
                self.put("revoked", list)?;
                self.keygen(&["-Q", "-l", "-f", "revoked"])?
            }
            _ => {
                self.put("keys", input::read_lines(path)?)?;
                self.keygen(&["-q", "-k", "-f", "revoked", "keys"])?
            }
        };
        let complaint = String::from_utf8_lossy(&read.stderr);
        ensure!(
            read.status.success(),
            "{}; write one public key a line, as its .pub file has it",
            fault_in(&complaint, "keys", "the revoked keys").unwrap_or_else(|| format!(
                "the revoked keys are damaged: {}",
                squeeze(&complaint)
            ))
        );
        Ok(())
    }

    fn keygen(&self, arguments: &[&str]) -> Result<Output> {
        let output = keygen()?
            .current_dir(self.0.path())
            .args(arguments)
            .stdin(File::open(self.0.path().join("statement"))?)
            .output()?;
        ensure!(
            output.status.code().is_some(),
            "ssh-keygen ended with {}",
            output.status
        );
        Ok(output)
    }
}

impl Keys {
    /// Validity is judged by this machine's clock.
    pub fn signer_of(&self, text: &str, signature: &str) -> Result<Signer, Flaw> {
        if !signature.contains(SIGNATURE_END) {
            return Err(Flaw::Damaged(
                "its .sig file holds no whole signature".into(),
            ));
        }
        self.check(text, signature)
            .unwrap_or_else(|error| Err(Flaw::Unchecked(format!("{error:#}"))))
    }

    fn check(&self, text: &str, signature: &str) -> Result<Result<Signer, Flaw>> {
        let check = Check(TemporaryFolder::new()?);
        check.put("statement", text)?;
        check.put("signature", signature)?;
        let intact = check.run("check-novalidate", &[])?;
        if !intact.status.success() {
            return Ok(Err(Flaw::Forged));
        }
        let said = String::from_utf8_lossy(&intact.stdout);
        let key = said
            .split_whitespace()
            .last()
            .context("ssh-keygen named no key")?
            .to_owned();
        let Some(signers) = &self.signers else {
            return Ok(Ok(Signer {
                name: key.clone(),
                key,
            }));
        };
        check.put("signers", input::read_lines(signers)?)?;
        check.put_revoked(self.revoked.as_deref())?;

        // This looks the key up, and proves nothing.
        let listed = check.run("find-principals", &["-f", "signers"])?;
        for name in String::from_utf8_lossy(&listed.stdout).lines() {
            let as_signer = ["-f", "signers", "-I", name];
            let unless_revoked = [&as_signer[..], &["-r", "revoked"]].concat();
            if check.run("verify", &unless_revoked)?.status.success() {
                return Ok(Ok(Signer {
                    name: name.into(),
                    key,
                }));
            }
            if check.run("verify", &as_signer)?.status.success() {
                return Ok(Err(Flaw::RevokedKey(key)));
            }
        }
        let complaint = String::from_utf8_lossy(&listed.stderr);
        if ["expired", "not yet valid"]
            .iter()
            .any(|it| complaint.contains(it))
        {
            return Ok(Err(Flaw::Expired(key)));
        }
        // The line that cannot be read may be this key's.
        if let Some(fault) = fault_in(&complaint, "signers", "the signers") {
            bail!("{fault}; write NAME [OPTIONS] KEY, with no space in NAME");
        }
        Ok(Err(Flaw::Stranger(key)))
    }
}

/// The first `COPY:LINE: CAUSE` that ssh-keygen wrote, said of the file that was copied.
fn fault_in(complaint: &str, copy: &str, file: &str) -> Option<String> {
    complaint.lines().find_map(|said| {
        let (line, cause) = said
            .strip_prefix(copy)?
            .strip_prefix(':')?
            .split_once(':')?;
        Some(format!(
            "line {line} of {file} is unreadable ({})",
            cause.trim()
        ))
    })
}
