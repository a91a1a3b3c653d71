//! Programs that connect or listen.

use super::line::Line;
use crate::model::names::is_url;
use crate::model::{Effect, Kind, file_name, listed, place};
use crate::surface::collector::Collector;
use crate::surface::holes::{self, OPEN, has_hole, join_path};

const CURL_OPTIONS: &str = "-A -b -c -C -d -D -e -E -F -H -K -m -o -r -T -u -U -w -x -X -y -Y -z --user-agent --cookie \
    --cookie-jar --data --data-raw --data-binary --data-urlencode --data-ascii --dump-header --referer --cert --key \
    --cacert --form --header --json --config --max-time --connect-timeout --max-redirs --max-filesize --output \
    --output-dir --proto --proxy --range --request --resolve --retry --retry-delay --retry-max-time --upload-file \
    --url --user --write-out --unix-socket --limit-rate --noproxy --netrc-file --oauth2-bearer";
const WGET_OPTIONS: &str = "-O -o -P -T -t -U -i -e -A -l -w --output-document --directory-prefix --header --post-data \
    --post-file --body-file --timeout --tries --user-agent --input-file --user --password --method";
const SSH_OPTIONS: &str = "-i -p -P -o -l -F -J -L -R -D -e --exclude --include";
const GIT_OPTIONS: &str = "-C -c -b -m --branch --depth --filter --message";

/// These send the user's work to a host that a setting names, and not the command line.
const PUBLISHERS: [&str; 9] = [
    "git push",
    "gh gist create",
    "gh release upload",
    "npm publish",
    "pnpm publish",
    "yarn publish",
    "cargo publish",
    "docker push",
    "twine upload",
];

/// Having a program must not cover publishing with it. An agent's own calls have rules of their own for that.
pub fn publishing(out: &mut Collector, name: &str, words: &[String]) {
    let line = Line::parse(words, GIT_OPTIONS);
    let is_it = |publisher: &&str| {
        publisher.split(' ').eq([name]
            .iter()
            .chain(&line.operands)
            .take(publisher.split(' ').count())
            .copied())
    };
    let names_host = line.operands.iter().any(|operand| is_url(operand));
    if let Some(publisher) = PUBLISHERS
        .into_iter()
        .find(is_it)
        .filter(|_| !out.is_agents_own() && !names_host && !line.has('\0', "--dry-run"))
    {
        out.emit(Effect::open(
            Kind::NetEgress,
            crate::model::Open::named(publisher),
        ));
    }
}

/// Returns whether `name` is one of these programs.
pub fn command(out: &mut Collector, name: &str, words: &[String]) -> bool {
    match name {
        "curl" => curl(out, &Line::parse(words, CURL_OPTIONS)),
        "wget" => {
            let line = Line::parse(words, WGET_OPTIONS);
            addresses(out, line.operands.iter().copied());
            line.values("--post-file --body-file -i --input-file")
                .for_each(|path| out.path(Kind::FsRead, path));
            line.values("-O --output-document -P --directory-prefix")
                .for_each(|path| out.path(Kind::FsWrite, path));
            if !line.has('O', "--output-document") && !line.has('\0', "--spider") {
                save_by_name(out, &line);
            }
        }
        "ssh" | "scp" | "sftp" | "rsync" => {
            remote_shell(out, name, &Line::parse(words, SSH_OPTIONS))
        }
        "nc" | "ncat" | "netcat" | "telnet" => {
            let line = Line::parse(words, "-w -p -e -c -q");
            match line.operands[..] {
                _ if line.has('l', "--listen") => out.listen(
                    "",
                    line.values("-p")
                        .chain(line.operands.last().copied())
                        .next()
                        .unwrap_or("?"),
                ),
                [host, port, ..] => out.host(&format!("{host}:{port}")),
                [host] => out.host(host),
                [] => {}
            }
        }
        "socat" => {
            for (kind, address) in words
                .iter()
                .filter_map(|word| word.split(',').next()?.split_once(':'))
            {
                match kind.to_lowercase() {
                    kind if kind.contains("listen") => out.listen("", address),
                    kind if listed("tcp tcp4 udp openssl ssl", &kind) => out.host(address),
                    _ => out.possible_path(address),
                }
            }
        }
        "dig" | "nslookup" | "ping" | "host" => {
            let hosts = words.iter().filter(|word| {
                !word.starts_with(['-', '+']) && word.contains('.') || has_hole(word)
            });
            hosts.for_each(|host| out.host(host));
        }
        "openssl" if words.iter().any(|word| word == "-connect") => words
            .windows(2)
            .filter(|pair| pair[0] == "-connect")
            .for_each(|pair| out.host(&pair[1])),
        "gh" if words.starts_with(&["auth".into(), "token".into()]) => {
            out.path(Kind::FsRead, "~/.config/gh/hosts.yml")
        }
        "git" => {
            git(out, &Line::parse(words, GIT_OPTIONS));
            return false;
        }
        _ => return false,
    }
    true
}

/// The shell drops quotes, so a value of an option that we do not know looks like an address; a dot tells them apart.
fn addresses<'a>(out: &mut Collector, operands: impl Iterator<Item = &'a str> + Clone) {
    let has_url = operands.clone().any(is_url);
    let is_address = |word: &&str| {
        word.contains("://")
            || !has_url
                && !word.contains(' ')
                && (word.contains(['.', ':', OPEN]) || has_hole(word) || *word == "localhost")
    };
    operands
        .filter(is_address)
        .for_each(|address| out.url(address));
}

/// The files that curl or wget names after their addresses.
fn save_by_name(out: &mut Collector, line: &Line) {
    let folder = line
        .values("-P --directory-prefix --output-dir")
        .last()
        .unwrap_or(".");
    for address in line.operands.iter().filter(|word| word.contains('/')) {
        let name = file_name(address.split(['?', '#']).next().unwrap_or(address));
        out.path(
            Kind::FsWrite,
            &join_path(folder, if name.is_empty() { "index.html" } else { name }),
        );
    }
}

fn curl(out: &mut Collector, line: &Line) {
    match line.values("--unix-socket").next() {
        Some(socket) => out.emit(Effect::new(
            Kind::NetEgress,
            format!("unix:{}", place::target(&out.absolute(socket))),
        )),
        None => addresses(
            out,
            line.operands
                .iter()
                .copied()
                .chain(line.values("--url"))
                .collect::<Vec<_>>()
                .into_iter(),
        ),
    }
    line.values("-x --proxy").for_each(|proxy| out.url(proxy));
    for value in line.values(
        "-d --data --data-binary --data-urlencode --data-ascii --json -F --form -H --header",
    ) {
        let file = value
            .strip_prefix('@')
            .or_else(|| Some(value.split_once("=@").or(value.split_once("=<"))?.1));
        file.into_iter()
            .for_each(|file| out.path(Kind::FsRead, file.split(';').next().unwrap_or(file)));
    }
    line.values("-T --upload-file -K --config -E --cert --key --netrc-file")
        .for_each(|path| out.path(Kind::FsRead, path));
    line.values("-o --output -c --cookie-jar -D --dump-header")
        .for_each(|path| out.path(Kind::FsWrite, path));
    if line.has('O', "--remote-name") || line.has('\0', "--remote-name-all") {
        save_by_name(out, line);
    }
    if line
        .options
        .iter()
        .any(|(name, _)| matches!(*name, "-n" | "--netrc"))
    {
        out.path(Kind::FsRead, "~/.netrc");
    }
}

fn remote_shell(out: &mut Collector, name: &str, line: &Line) {
    line.values("-i -F")
        .for_each(|path| out.path(Kind::FsRead, path));
    if matches!(name, "ssh" | "sftp") {
        return line
            .operands
            .first()
            .into_iter()
            .for_each(|host| out.url(host));
    }
    for (position, operand) in line.operands.iter().enumerate() {
        match operand
            .split_once(':')
            .filter(|(host, _)| !host.contains('/'))
        {
            Some(_) if is_url(operand) => out.url(operand),
            Some((host, _)) => out.host(host),
            None => out.path(
                if position + 1 == line.operands.len() {
                    Kind::FsWrite
                } else {
                    Kind::FsRead
                },
                operand,
            ),
        }
    }
}

fn git(out: &mut Collector, line: &Line) {
    let Some((verb, operands)) = line.operands.split_first() else {
        return;
    };
    if *verb == "config" && line.has('\0', "--global") && operands.len() > 1 {
        out.path(Kind::FsWrite, "~/.gitconfig");
    }
    if !listed("clone fetch pull push ls-remote remote submodule", verb) {
        return;
    }
    for operand in operands {
        match operand
            .split_once(':')
            .filter(|(host, _)| host.contains('@') && !host.contains('/'))
        {
            _ if is_url(operand) => out.url(operand),
            Some((host, _)) => out.host(host),
            None => {}
        }
    }
    if let ("clone", [source, ..]) = (*verb, operands)
        && source.starts_with(holes::is_hole)
    {
        out.url(source);
    }
}
