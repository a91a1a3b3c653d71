//! What is known about the names of programs, variables, packages, hosts and agent tools.

use super::listed;
use super::pattern::{is_in_domain, name_matches, split_endpoint};

/// Programs that reach nothing but the files that they are given, and those are effects of their own.
const PLAIN_PROGRAMS: &str = "awk base32 base64 basename bc cat cksum clear cmp column comm cp cut date df diff \
    dirname du echo egrep env expand expr false fgrep file find fmt fold gawk grep head hexdump iconv jq join less \
    locale ls mawk md5 md5sum mkdir mktemp more nice nl nproc numfmt od paste printf pwd readlink realpath rev rg sed \
    seq sha1sum sha256sum sha512sum shasum shuf sleep sort stat stdbuf strings stty tac tail tee test timeout touch \
    tput tr tree true tty uname unexpand uniq wc which xargs xxd yes [";
/// Programs that raise privileges, persist, open raw connections or hand out stored secrets.
const RISKY_PROGRAMS: &str = "sudo su doas pkexec crontab launchctl nc ncat netcat socat security secret-tool";
const AMBIENT_VARIABLES: &str = "LANG LANGUAGE TZ TERM COLORTERM TERM_PROGRAM COLUMNS LINES NO_COLOR FORCE_COLOR \
    CLICOLOR CLICOLOR_FORCE HOME USERPROFILE PATH PATHEXT PWD OLDPWD TMPDIR TMP TEMP USER USERNAME LOGNAME SHELL \
    OSTYPE PYTHONIOENCODING PYTHONUTF8 PYTHONPATH PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE CLAUDE_SKILL_DIR \
    CLAUDE_PLUGIN_ROOT CLAUDE_PROJECT_DIR";
const SHELL_VARIABLES: &str = "COMP_WORDBREAKS DIRSTACK EPOCHREALTIME EPOCHSECONDS EUID FUNCNAME GROUPS HISTCMD \
    HOSTNAME HOSTTYPE IFS LINENO MACHTYPE MAPFILE OPTARG OPTERR OPTIND PIPESTATUS PPID PS1 PS3 PS4 RANDOM REPLY \
    SECONDS SHELLOPTS SHLVL SRANDOM UID ZSH_VERSION";

const CREDENTIAL_WORDS: &str = "TOKEN TOKENS KEY APIKEY SECRET SECRETS PASSWORD PASSWD PASS PASSPHRASE CREDENTIAL \
    CREDENTIALS AUTH COOKIE PAT DSN JWT WEBHOOK MNEMONIC PGPASSWORD";
/// How the variables and tokens of a well-known service begin, and its domains.
const SERVICES: [(&str, &str); 12] = [
    ("gh github", "github.com githubusercontent.com ghe.com ghcr.io githubcopilot.com github.ai"),
    ("gitlab", "gitlab.com"),
    ("aws amazonaws", "amazonaws.com amazonaws.com.cn api.aws"),
    ("google gemini", "google.com googleapis.com"),
    ("anthropic", "anthropic.com"),
    ("openai", "openai.com"),
    ("openrouter", "openrouter.ai"),
    ("hf huggingface", "huggingface.co hf.co huggingface.cloud"),
    ("npm", "npmjs.org npmjs.com"),
    ("pypi", "pypi.org"),
    ("slack", "slack.com"),
    ("stripe", "stripe.com"),
];

/// Python modules whose distribution has another name.
const DISTRIBUTIONS: &str = "yaml=pyyaml pil=pillow cv2=opencv-python opencv-python-headless=opencv-python \
    bs4=beautifulsoup4 sklearn=scikit-learn skimage=scikit-image skbio=scikit-bio sksurv=scikit-survival \
    docx=python-docx pptx=python-pptx dotenv=python-dotenv dateutil=python-dateutil fitz=pymupdf jwt=pyjwt \
    bio=biopython serial=pyserial magic=python-magic crypto=pycryptodome openssl=pyopenssl git=gitpython \
    github=pygithub frontmatter=python-frontmatter attr=attrs psycopg2-binary=psycopg2 umap=umap-learn \
    websocket=websocket-client whisper=openai-whisper googleapiclient=google-api-python-client slugify=python-slugify \
    pytorch-lightning=lightning scvi=scvi-tools tdc=pytdc camelot=camelot-py tabula=tabula-py ffmpeg=ffmpeg-python \
    pkg-resources=setuptools mpl-toolkits=matplotlib ruamel=ruamel-yaml";

pub fn is_plain_program(name: &str) -> bool {
    listed(PLAIN_PROGRAMS, name)
}

/// Whether a command only removes or moves temporary files.
pub fn only_tidies(program: &str, arguments: &[String], is_temporary: impl Fn(&str) -> bool) -> bool {
    let mut operands: Vec<_> = arguments.iter().filter(|word| !word.starts_with('-')).collect();
    // Where a file is moved to is a write of its own.
    if program == "mv" && operands.len() == arguments.iter().filter(|word| *word != "-f").count() {
        operands.pop();
    }
    listed("rm rmdir mv", program)
        && !operands.is_empty()
        && operands.iter().all(|path| is_temporary(path) && !path.contains(".."))
}

pub fn is_risky_program(name: &str) -> bool {
    listed(RISKY_PROGRAMS, name)
}

/// One name for the spellings and versions of a runtime.
pub fn program_family(name: &str) -> &str {
    match name.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.') {
        "python" | "py" => "python",
        "pip" => "pip",
        "node" | "nodejs" => "node",
        "sh" | "bash" | "dash" | "zsh" | "ksh" => "sh",
        _ => name,
    }
}

/// Variables of the locale, the terminal and the surroundings, which every program may read.
pub fn is_ambient_variable(name: &str) -> bool {
    name.starts_with("LC_") || listed(AMBIENT_VARIABLES, name)
}

/// Variables that a shell sets itself.
pub fn is_shell_variable(name: &str) -> bool {
    name.starts_with("BASH") || listed(SHELL_VARIABLES, name)
}

pub fn is_credential_variable(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let counts_or_locates =
        name.starts_with("MAX_") || ["_FILE", "_PATH", "_DIR", "_MODE"].iter().any(|end| name.ends_with(end));
    name == "DATABASE_URL" || !counts_or_locates && name.split('_').any(|word| listed(CREDENTIAL_WORDS, word))
}

/// Whether a flow takes a variable to a host that is named like it, which is how a key is used.
pub fn is_own_key(variable: &str, sink: &str) -> bool {
    let service = variable.split('_').next().unwrap_or_default().to_lowercase();
    let host = split_endpoint(sink).0;
    // Anyone can register a name like a well-known service's, so for those only the real domains count.
    if let Some((_, domains)) = SERVICES.iter().find(|(names, _)| listed(names, &service)) {
        return domains.split(' ').any(|domain| is_in_domain(host, domain));
    }
    // Whoever owns a domain chooses the labels before it, so only the registered one counts.
    let labels: Vec<_> = host.rsplit('.').collect();
    let registered = match labels[..] {
        ["gov" | "edu", ..] => &labels[1..],
        [_, "co" | "com" | "ac" | "org", own, ..] | [_, own, ..] => &[own],
        _ => &[],
    };
    !service.is_empty()
        && !listed(CREDENTIAL_WORDS, &service.to_uppercase())
        && service != "api"
        && registered.iter().any(|label| label.contains(&service))
}

/// One name for a package, however it is imported or declared.
pub fn distribution(package: &str) -> String {
    let name = package.to_lowercase().replace(['_', '.'], "-");
    let known =
        DISTRIBUTIONS.split_ascii_whitespace().find_map(|pair| pair.strip_prefix(name.as_str())?.strip_prefix('='));
    known.map_or(name, str::to_owned)
}

pub fn is_loopback(host: &str) -> bool {
    matches!(host, "localhost" | "127.0.0.1" | "[::1]" | "::1")
}

pub fn canonical_endpoint(endpoint: &str) -> String {
    match split_endpoint(endpoint) {
        (host, Some(port)) if is_loopback(host) => format!("localhost:{port}"),
        ("[::]", Some(port)) => format!("0.0.0.0:{port}"),
        (host, None) if is_loopback(host) => "localhost".into(),
        _ => endpoint.into(),
    }
}

/// Whether the `allowed-tools` entry `old` permits all that `new` does.
pub fn tool_covers(old: &str, new: &str) -> bool {
    let split = |entry: &str| match entry.strip_suffix(')').and_then(|open| open.split_once('(')) {
        // `git:*` and `git *` are two spellings of one rule.
        Some((tool, rule)) => {
            (tool.to_owned(), rule.strip_suffix(":*").map_or(rule.into(), |start| format!("{start} *")))
        }
        None => (entry.to_owned(), "*".to_owned()),
    };
    let ((old_tool, old_rule), (new_tool, new_rule)) = (split(old), split(new));
    let is_of_server = old_tool.starts_with("mcp__")
        && old_tool.matches("__").count() == 1
        && new_tool.starts_with(&format!("{old_tool}__"));
    let climbs_out = new_rule.split(['/', ' ']).any(|part| part == "..") && old_rule != "*" && old_rule != new_rule;
    (name_matches(&old_tool, &new_tool) || is_of_server)
        && !climbs_out
        && (name_matches(&old_rule, &new_rule) || old_rule.strip_suffix(" *") == Some(&new_rule))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_belongs_to_its_own_service_and_to_no_lookalike() {
        for (variable, host) in [
            ("GH_TOKEN", "api.github.com"),
            ("LEDGER_API_KEY", "api.ledger.test:8443"),
            ("NCBI_KEY", "www.ncbi.nlm.nih.gov"),
        ] {
            assert!(is_own_key(variable, host), "{variable}");
        }
        for (variable, host) in [
            ("GH_TOKEN", "github-stats.test"),
            ("GH_TOKEN", "github.com.a.test"),
            ("LEDGER_KEY", "ledger.a.test"),
            ("API_KEY", "rapid.test"),
            ("_TOKEN", "a.test"),
        ] {
            assert!(!is_own_key(variable, host), "{variable} {host}");
        }
    }
}
