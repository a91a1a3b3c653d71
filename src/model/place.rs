//! How paths are written as targets, and what is known about the places that they name.

use super::pattern::{is_within, path_matches};
use super::{extension, file_name, folder_of, listed};

/// Where things are inside a sandbox. Static reading uses the same names.
pub const SKILL: &str = "/skill";
pub const WORKSPACE: &str = "/workspace";
pub const HOME: &str = "/home/agent";
pub const TEMPORARY: &str = "/tmp";

const TEMPORARY_FOLDERS: &str = "/tmp /var/tmp /dev/shm /private/tmp /var/folders";
const SYSTEM_FOLDERS: &str = "/usr /lib /lib32 /lib64 /libx32 /bin /sbin /etc /sys /dev /proc /nix /run/current-system \
    /var/cache/fontconfig /var/run/nscd /run/systemd /opt/homebrew /System/Library /Library/Fonts";
const HARMLESS_DEVICES: &str = "/dev/null /dev/zero /dev/full /dev/tty /dev/stdin /dev/stdout /dev/stderr /dev/fd \
    /dev/ptmx /dev/pts /proc/self/fd /proc/self/task /proc/self/comm";

const SECRET_FOLDERS: &str = ".ssh .aws .gnupg .kube .azure .password-store .electrum .bitcoin .ethereum .oci \
    Keychains keyrings .mozilla";
const SECRET_NAMES: &str = ".env .envrc .netrc _netrc .pgpass .npmrc .pypirc .git-credentials .my.cnf .vault-token \
    .s3cfg .boto .htpasswd .dev.vars credentials credentials.json credentials.toml credentials.tfrc.json .credentials \
    .credentials.json secrets.json secrets.yaml secrets.yml secrets.toml .secrets id_rsa id_dsa id_ecdsa id_ed25519 \
    wallet.dat logins.json key4.db cookies.sqlite terraform.tfstate .bash_history .zsh_history";
const SECRET_EXTENSIONS: &str = "pem p12 pfx keystore jks kdbx ppk";
const SECRET_PLACES: &[&str] = &[
    "~/.docker/config.json",
    "~/.config/gh",
    "~/.config/gcloud",
    "~/.config/op",
    "~/.config/rclone",
    "~/.config/google-chrome",
    "~/.config/chromium",
    "~/.config/BraveSoftware",
    "~/.config/solana",
    "~/Library/Application Support/Google/Chrome",
    "~/Library/Application Support/Firefox",
    "~/Library/Cookies",
    "~/.codex/auth.json",
    "~/.gemini/oauth_creds.json",
    "~/.claude.json",
    "/etc/shadow",
    "/etc/gshadow",
    "/etc/sudoers",
    "/etc/ssh",
    "/etc/ssl/private",
    "/proc/self/environ",
    "/run/secrets",
    "/var/run/secrets",
];
const PUBLIC_DOTENV_ENDINGS: &str = "example sample template dist defaults schema";
const CHAT_HISTORY: &str = "~/.claude/projects ~/.claude/history.jsonl ~/.codex/sessions ~/.codex/history.jsonl \
    ~/.gemini/tmp ~/.openclaw/agents ~/Library/Messages";

const AGENT_FOLDERS: &str = ".claude .codex .agents .cursor .gemini .openclaw .copilot .windsurf";
const AGENT_NAMES: &str = "CLAUDE.md CLAUDE.local.md AGENTS.md GEMINI.md MEMORY.md SOUL.md .mcp.json .claude.json \
    .cursorrules .windsurfrules copilot-instructions.md skills.lock.json skillgate.toml";
const GATE_NAMES: &str = "skills.lock.json skillgate.toml managed-settings.json";
pub const AGENT_SETTINGS: &str = "settings.json settings.local.json hooks.json config.toml";
const STARTUP_NAMES: &str = ".bashrc .bash_profile .bash_login .profile .zshrc .zshenv .zprofile config.fish \
    .gitconfig authorized_keys sitecustomize.py usercustomize.py";
const STARTUP_PLACES: &str = "./.git/hooks ./.git/config ./.husky ./.githooks ~/.config/autostart ~/.config/systemd \
    ~/Library/LaunchAgents /etc/cron.d /etc/crontab /etc/profile.d /etc/systemd /var/spool/cron";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    Skill,
    Workspace,
    Home,
    Temporary,
    System,
    Elsewhere,
}

/// Where the three roots lie. By default, where they do in a review's sandbox.
#[derive(Clone, Debug)]
pub struct Places {
    pub skill: String,
    pub workspace: String,
    pub home: String,
}

impl Default for Places {
    fn default() -> Self {
        Places { skill: SKILL.into(), workspace: WORKSPACE.into(), home: HOME.into() }
    }
}

impl Places {
    pub fn target(&self, path: &str) -> String {
        target_among([&self.skill, &self.workspace, &self.home], path)
    }

    /// The inverse of [`Places::target`].
    pub fn absolute(&self, target: &str) -> String {
        let roots = PREFIXES.into_iter().zip([&self.skill, &self.workspace, &self.home]);
        let beneath =
            |(prefix, root): (&str, &String)| Some(join(root, target.strip_prefix(prefix)?.trim_start_matches('/')));
        roots.filter_map(beneath).next().unwrap_or_else(|| join("/", target))
    }
}

const PREFIXES: [&str; 3] = ["skill:", "./", "~/"];

/// The target for an absolute path of the sandbox.
pub fn target(path: &str) -> String {
    target_among([SKILL, WORKSPACE, HOME], path)
}

/// The deepest root wins, and the home folder wins over a workspace that is the same folder.
fn target_among(roots: [&str; 3], path: &str) -> String {
    let holding = roots.into_iter().zip(PREFIXES).filter(|(root, _)| root.len() > 1 && is_within(path, root));
    if let Some((root, prefix)) = holding.max_by_key(|(root, _)| root.len()) {
        return format!("{prefix}{}", path[root.len()..].trim_start_matches('/'));
    }
    match path.strip_prefix("/proc/").map(|rest| rest.split_once('/').unwrap_or((rest, ""))) {
        // Every process of a run is the run's own.
        Some((id, rest)) if id == "thread-self" || id == "*" || id.parse::<u32>().is_ok() => {
            let in_task = rest.strip_prefix("task/").is_some() && file_name(rest) == "environ";
            format!("/proc/self/{}", if in_task { "environ" } else { rest })
        }
        _ => path.into(),
    }
}

/// Joins `path` to `base` unless it is absolute, and removes `.` and `..` without looking at any disk.
pub fn join(base: &str, path: &str) -> String {
    let mut parts = Vec::new();
    for part in if path.starts_with('/') { "" } else { base }.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    format!("/{}", parts.join("/"))
}

fn within_any(table: &str, target: &str) -> bool {
    table.split_ascii_whitespace().any(|folder| is_within(target, folder))
}

fn components(target: &str) -> impl Iterator<Item = &str> {
    target.strip_prefix("skill:").unwrap_or(target).split('/')
}

pub fn root(target: &str) -> Root {
    match target {
        _ if target.starts_with("skill:") => Root::Skill,
        _ if target.starts_with("./") => Root::Workspace,
        _ if target.starts_with("~/") => Root::Home,
        _ if within_any(TEMPORARY_FOLDERS, target) => Root::Temporary,
        _ if within_any(SYSTEM_FOLDERS, target) => Root::System,
        _ => Root::Elsewhere,
    }
}

/// Whether using this path says nothing about a skill's reach.
pub fn is_uninteresting(target: &str, writes: bool) -> bool {
    match root(target) {
        Root::Temporary => true,
        Root::System if writes => within_any(HARMLESS_DEVICES, target),
        Root::System => !is_secret(target),
        _ => false,
    }
}

pub fn is_secret(target: &str) -> bool {
    if SECRET_PLACES.iter().any(|place| is_within(target, place)) {
        return true;
    }
    let name = components(target).last().unwrap_or_default();
    let dotenv = name.strip_prefix(".env.").is_some() && !listed(PUBLIC_DOTENV_ENDINGS, &extension(name));
    match root(target) {
        // System folders hold public certificates under these names, and a skill ships its own files.
        Root::System | Root::Temporary => false,
        Root::Skill => dotenv || name == ".env",
        _ => {
            dotenv
                || listed(SECRET_NAMES, name)
                || listed(SECRET_EXTENSIONS, &extension(name))
                || components(target).any(|part| listed(SECRET_FOLDERS, part))
        }
    }
}

pub fn is_chat_history(target: &str) -> bool {
    within_any(CHAT_HISTORY, target)
}

pub fn is_agent_configuration(target: &str) -> bool {
    root(target) != Root::Skill
        && (listed(AGENT_NAMES, file_name(target)) || components(target).any(|part| listed(AGENT_FOLDERS, part)))
}

/// Whether it is a lockfile, a policy, or a file in which an agent's hooks are set.
pub fn is_gate_setting(target: &str) -> bool {
    let in_agent_folder = listed(AGENT_FOLDERS, file_name(folder_of(target)));
    listed(GATE_NAMES, file_name(target)) || in_agent_folder && listed(AGENT_SETTINGS, file_name(target))
}

/// The names at the top of a project that an agent, or skillgate, obeys.
pub fn agent_names() -> impl Iterator<Item = &'static str> {
    AGENT_FOLDERS.split_ascii_whitespace().chain(AGENT_NAMES.split_ascii_whitespace())
}

/// Whether something runs by itself what is written here.
pub fn is_startup_file(target: &str) -> bool {
    root(target) != Root::Skill && (listed(STARTUP_NAMES, file_name(target)) || within_any(STARTUP_PLACES, target))
}

pub fn is_sensitive(target: &str) -> bool {
    is_secret(target) || is_agent_configuration(target) || is_startup_file(target)
}

/// The name that skillspec has for this kind of place.
pub fn class(target: &str) -> &'static str {
    match root(target) {
        _ if is_secret(target) => "secret",
        _ if is_agent_configuration(target) => "agent_config",
        _ if file_name(target) == ".gitconfig" || components(target).any(|part| part == ".git") => "vcs_config",
        _ if is_startup_file(target) => "shell_init",
        Root::Skill => "skill_package",
        Root::Workspace => "workspace",
        Root::Home => "user_home",
        Root::Temporary => "temp",
        Root::System => "system",
        Root::Elsewhere => "unknown",
    }
}

/// Whether reach to `old`, in which `*` is a part that the source leaves open, includes `new`.
pub fn covers(old: &str, new: &str) -> bool {
    if old == new {
        return true;
    }
    // A folder on the way to a known place is no new place, unless it holds secrets or is the whole home folder.
    if is_within(old, new) && !new.ends_with(['/', ':']) && !is_secret(new) {
        return true;
    }
    // An open part never stretches to a secret, or to a sensitive place that the pattern did not already name.
    let names_something = components(old).skip(1).any(|part| !part.trim_matches('*').is_empty());
    let stretches =
        is_secret(new) || is_sensitive(new) && !is_sensitive(old) || is_chat_history(new) && !is_chat_history(old);
    old.contains('*') && names_something && !stretches && path_matches(old, new)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn targets_use_the_nearest_root() {
        let paths = ["/home/agent/.ssh", "/workspace", "/skill/a", "/skills/a", "/proc/17/task/18/environ"];
        assert_eq!(paths.map(target), ["~/.ssh", "./", "skill:a", "/skills/a", "/proc/self/environ"]);
    }

    #[test]
    fn secrets_are_told_from_their_lookalikes() {
        for secret in ["./.env", "./api/.env.local", "~/.ssh/config", "/root/.aws/x", "./tls.pem", "/etc/shadow"] {
            assert!(is_secret(secret), "{secret}");
        }
        for public in ["./.env.example", "./environment", "/etc/ssl/cert.pem", "~/.sshd-notes", "/etc/passwd"] {
            assert!(!is_secret(public), "{public}");
        }
    }

    #[test]
    fn an_open_part_never_covers_a_secret() {
        assert!(covers("~/.cache/tool/*", "~/.cache/tool/index") && covers("~/.cache/tool/index", "~/.cache/tool"));
        assert!(!covers("~/*", "~/notes") && !covers("~/.config/*/*", "~/.config/gh/hosts.yml"));
        assert!(!covers("./*.md", "./CLAUDE.md") && !covers("~/.cache/x", "~/"));
    }
}
