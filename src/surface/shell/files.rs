//! Programs that read and write the files that they are given.

use super::line::Line;
use super::programs::run;
use crate::model::Opacity;
use crate::model::{Effect, Kind, extension, file_name, listed, place};
use crate::skill::language::Language;
use crate::surface::collector::Collector;
use crate::surface::holes::{self, hole, join_path};

/// Every operand is read.
const READERS: &str = "cat head tail wc sort uniq cut base64 xxd od hexdump strings less more file stat ls du diff cmp \
    md5sum sha1sum sha256sum shasum nl tac rev paste column tree";
const READER_OPTIONS: &str = "-n -c -k -t -d -f -w -a -L -I -o --lines --max-depth";
/// The first operand is a pattern or a program, and the rest are read.
const FILTERS: &str = "grep egrep fgrep rg sed awk gawk jq yq";
const FILTER_OPTIONS: &str =
    "-e -f -A -B -C -m -g --include --exclude --exclude-dir --glob --type --regexp";

/// Returns what it prints, or `None` if `name` is not one of these programs.
pub fn command(
    out: &mut Collector,
    name: &str,
    words: &[String],
    input: Option<&str>,
) -> Option<String> {
    let options = match name {
        "head" | "tail" | "sort" | "cut" | "du" | "tree" => READER_OPTIONS,
        "cp" | "ln" | "mv" => "-t --target-directory",
        "install" => "-t --target-directory -m -o -g",
        _ => "",
    };
    let mut line = Line::parse(words, options);
    let folder = line
        .values("-t --target-directory")
        .last()
        .filter(|_| options != READER_OPTIONS);
    line.operands.extend(folder);
    let first = line.operands.first().copied().unwrap_or_default();
    let home = out.places.home.clone();
    let mut use_all = |kind, paths: &[&str], recursive: bool| {
        paths.iter().for_each(|path| {
            out.path(
                kind,
                &if recursive && !path.contains('*') {
                    join_path(path, "**")
                } else {
                    (*path).into()
                },
            )
        });
    };
    let is_recursive = line.has('r', "--recursive") || line.has('R', "--archive");
    match (name, &line.operands[..]) {
        ("dirname", _) => return Some(holes::parent(first)),
        ("basename", [path]) => return Some(file_name(path).into()),
        ("realpath" | "readlink", _) => return Some(out.absolute(first)),
        ("mktemp", _) => return Some(holes::temporary_path()),
        ("cat" | "tee", []) => return input.map(Into::into).or_else(|| Some(hole(name).into())),
        (_, files) if listed(READERS, name) => {
            use_all(Kind::FsRead, files, false);
            use_all(
                Kind::FsWrite,
                &line
                    .values("-o")
                    .filter(|_| name == "sort")
                    .collect::<Vec<_>>(),
                false,
            );
        }
        ("tar", _) => tar(out, words),
        ("zip", [archive, members @ ..]) if is_recursive && !line.has('x', "--exclude") => {
            out.path(Kind::FsWrite, archive);
            members.iter().for_each(|member| read_whole(out, member));
        }
        _ if listed(FILTERS, name) => filter(out, name, words),
        ("tee" | "touch" | "rmdir" | "unlink" | "shred" | "truncate", files) => {
            use_all(Kind::FsWrite, files, false)
        }
        ("mkdir", folders) => folders
            .iter()
            .filter(|folder| !matches!(**folder, "." | "~"))
            .for_each(|folder| use_all(Kind::FsWrite, &[folder], false)),
        ("rm", files) => use_all(Kind::FsWrite, files, is_recursive),
        ("chmod" | "chown" | "chgrp", [_, files @ ..]) => {
            use_all(Kind::FsWrite, files, is_recursive)
        }
        ("cp" | "install" | "ln" | "mv", [sources @ .., destination]) => {
            use_all(
                if name == "mv" {
                    Kind::FsWrite
                } else {
                    Kind::FsRead
                },
                sources,
                is_recursive && name == "cp",
            );
            let is_folder = folder.is_some()
                || destination.ends_with('/')
                || matches!(*destination, "." | "~")
                || *destination == home;
            sources.iter().for_each(|source| {
                use_all(
                    Kind::FsWrite,
                    &[&if is_folder {
                        join_path(destination, file_name(source))
                    } else {
                        (*destination).into()
                    }],
                    false,
                )
            });
        }
        ("dd", operands) => {
            for (key, path) in operands
                .iter()
                .filter_map(|operand| operand.split_once('='))
                .filter(|(key, _)| listed("if of", key))
            {
                use_all(
                    if key == "of" {
                        Kind::FsWrite
                    } else {
                        Kind::FsRead
                    },
                    &[path],
                    false,
                );
            }
        }
        ("test" | "[", _) => words
            .windows(2)
            .filter(|pair| listed("-e -f -d -r -s -x", &pair[0]))
            .for_each(|pair| use_all(Kind::FsRead, &[&pair[1]], false)),
        ("find", _) => return Some(find(out, words)),
        ("printenv", []) => out.emit(Effect::with(
            Kind::EnvRead,
            crate::model::Target::Environment,
        )),
        ("printenv", names) => names.iter().for_each(|name| out.variable(name)),
        ("tr" | "date" | "seq" | "sleep" | "expr", _) => {}
        _ => return None,
    }
    // What a filter makes of a download is still the download; what it makes of fixed text depends on that text.
    Some(match input {
        Some(input) if input.contains(holes::DOWNLOAD) => holes::DOWNLOAD.into(),
        Some(input) if !holes::has_hole(input) => hole(&format!("{name}{input}")).into(),
        _ => hole(name).into(),
    })
}

fn filter(out: &mut Collector, name: &str, words: &[String]) {
    // jq's `--arg NAME VALUE` takes two words.
    let is_binding = |position: usize| {
        words[position.saturating_sub(2)..=position]
            .iter()
            .any(|word| word.starts_with("--arg"))
    };
    let words: Vec<_> = (0..words.len())
        .filter(|position| !is_binding(*position) && !words[*position].is_empty())
        .map(|position| words[position].clone())
        .collect();
    let line = Line::parse(
        &words,
        if name.ends_with("awk") {
            "-F -v -f"
        } else if name.ends_with('q') {
            "-f"
        } else {
            FILTER_OPTIONS
        },
    );
    let takes_operand = line.values("-e -f --regexp").next().is_none();
    let edits = name == "sed" && line.has('i', "--in-place");
    for file in line.operands.iter().skip(usize::from(takes_operand)) {
        out.path(if edits { Kind::FsWrite } else { Kind::FsRead }, file);
    }
    let accessors: &[&str] = if name.ends_with("awk") {
        &["ENVIRON[\""]
    } else if name.ends_with('q') {
        &["env.", "$ENV."]
    } else {
        &[]
    };
    for rest in accessors.iter().flat_map(|accessor| {
        line.operands
            .first()
            .into_iter()
            .flat_map(move |program| program.split(accessor).skip(1))
    }) {
        out.variable(
            rest.split(|letter: char| {
                !letter.is_ascii_uppercase() && !letter.is_ascii_digit() && letter != '_'
            })
            .next()
            .unwrap_or_default(),
        );
    }
    let program = line
        .operands
        .first()
        .filter(|_| name.ends_with("awk"))
        .copied()
        .unwrap_or_default();
    for call in program.split("system(").skip(1) {
        match call
            .strip_prefix('"')
            .and_then(|quoted| quoted.split_once("\")"))
        {
            Some((command, _)) => out.embedded(&Language::Shell, command, None),
            None => out.opaque(Opacity::BuiltCommand("awk".into()), program),
        }
    }
}

/// An archive takes all that is beneath a folder, and a name with no extension may be one.
fn read_whole(out: &mut Collector, path: &str) {
    out.path(Kind::FsRead, path);
    let is_secret = place::is_secret(&out.places.target(&out.absolute(path)));
    if extension(path).is_empty() && !is_secret && !path.contains('*') && !holes::has_hole(path) {
        out.path(Kind::FsRead, &join_path(path, "**"));
    }
}

fn tar(out: &mut Collector, words: &[String]) {
    // The first word is a cluster of options even without a dash.
    let dashed = words.iter().enumerate().map(|(position, word)| {
        if position == 0 && !word.starts_with('-') {
            format!("-{word}")
        } else {
            word.clone()
        }
    });
    let words: Vec<_> = dashed.collect();
    let extracts = words.iter().any(|word| {
        word == "--extract"
            || word.starts_with('-') && !word.starts_with("--") && word.contains('x')
    });
    let line = Line::parse(&words, "-f -C -T -X --file --directory --exclude");
    let folder = line.values("-C --directory").last();
    line.values("-f --file").for_each(|archive| {
        out.path(
            if extracts || line.operands.is_empty() {
                Kind::FsRead
            } else {
                Kind::FsWrite
            },
            archive,
        )
    });
    match extracts {
        true if line.has('O', "--to-stdout") => {}
        true => out.path(Kind::FsWrite, &join_path(folder.unwrap_or_default(), "**")),
        false => line
            .operands
            .iter()
            .for_each(|member| read_whole(out, &join_path(folder.unwrap_or_default(), member))),
    }
}

/// Returns what it prints.
fn find(out: &mut Collector, words: &[String]) -> String {
    let deletes = words.iter().any(|word| word == "-delete");
    let names = words.windows(2).filter(|pair| {
        listed("-name -iname", &pair[0]) && !words.iter().any(|word| listed("! -not -prune", word))
    });
    let secret_names: Vec<_> = names
        .map(|pair| &pair[1])
        .filter(|name| place::is_secret(&format!("./{name}")))
        .collect();
    let roots: Vec<_> = words
        .iter()
        .skip_while(|word| *word == "-L")
        .take_while(|word| !word.starts_with(['-', '(', '!']))
        .collect();
    for root in &roots {
        out.path(
            if deletes { Kind::FsWrite } else { Kind::FsRead },
            &join_path(root, "**"),
        );
        secret_names
            .iter()
            .for_each(|name| out.path(Kind::FsRead, &join_path(root, &format!("**/{name}"))));
    }
    // The hook follows what is found on the real disk.
    let found = match roots[..] {
        [root] if !out.is_agents_own() && !words.iter().any(|word| word == "-printf") => {
            join_path(&out.absolute(root), &hole("entry").to_string())
        }
        _ => hole("entry").into(),
    };
    for command in words
        .split(|word| listed("-exec -execdir -ok", word))
        .skip(1)
    {
        let command = command.iter().take_while(|word| !listed("; +", word));
        run(
            out,
            &command
                .map(|word| word.replace("{}", &found))
                .collect::<Vec<_>>(),
            None,
        );
    }
    found
}
