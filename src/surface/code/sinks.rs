//! Which library call is which effect.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::LazyLock;

use super::Evaluator;
use super::methods::join_paths;
use super::value::{Arguments, Scope, Value};
use crate::model::{Effect, Kind, listed, place};
use crate::skill::language::Language;
use crate::surface::collector::is_url;
use crate::surface::holes::{self, command_lines, has_hole, is_hole};
use crate::surface::{packages, shell};

#[derive(Clone, Copy)]
enum Sink {
    Open,
    Read,
    Write,
    MakeFolder,
    List,
    Walk,
    Glob,
    Copy,
    CopyTree,
    Move,
    RemoveTree,
    Unpack,
    Pack,
    /// It reads this file unless it is given another.
    ReadDefault(&'static str),
    /// A list, or a command line if `shell` is set.
    Run,
    /// The program at this position, and its arguments after it.
    Spawn(usize),
    Shell,
    /// The URL is at this position.
    Fetch(usize),
    Download,
    Connect,
    Listen,
    Browse,
    Evaluate,
    Import,
    RunFile,
    Native,
    Unpickle,
    Print,
}

/// `{a,b}` lists endings. JavaScript's `Sync` is left off.
const TABLE: &[(Sink, &str)] = &[
    (
        Sink::Open,
        "open io.{open,FileIO} codecs.open gzip.open bz2.open lzma.open tarfile.open zipfile.ZipFile os.open fs.open shelve.open",
    ),
    (
        Sink::Read,
        "os.{stat,lstat,access,readlink} os.path.{exists,lexists,isfile,isdir,islink,getsize,getmtime} \
        fileinput.input configparser.ConfigParser().read sqlite3.connect \
        fs.{readFile,createReadStream,stat,lstat,exists,access,readlink,readJson,pathExists,watch} Bun.file Deno.{readTextFile,readFile}",
    ),
    (
        Sink::Write,
        "os.{remove,unlink,rmdir,chmod,chown,truncate,utime,mkfifo} logging.{FileHandler,basicConfig} logging.handlers.RotatingFileHandler \
        fs.{writeFile,appendFile,createWriteStream,unlink,rmdir,chmod,chown,truncate,writeJson,outputFile} Bun.write Deno.{writeTextFile,writeFile,remove}",
    ),
    (Sink::MakeFolder, "os.{mkdir,makedirs} fs.{mkdir,ensureDir}"),
    (Sink::List, "os.{listdir,scandir} fs.{readdir,opendir}"),
    (Sink::Walk, "os.walk"),
    (Sink::Glob, "glob.{glob,iglob,sync} fs.glob"),
    (Sink::Copy, "shutil.{copy,copy2,copyfile} os.{link,symlink} fs.{copyFile,link,symlink}"),
    (Sink::CopyTree, "shutil.copytree fs.{cp,copy}"),
    (Sink::Move, "shutil.move os.{rename,replace} fs.{rename,move}"),
    (Sink::RemoveTree, "shutil.rmtree fs.{rm,remove,emptyDir}"),
    (Sink::Unpack, "shutil.unpack_archive"),
    (Sink::Pack, "shutil.make_archive"),
    (Sink::ReadDefault(".env"), "dotenv.{load_dotenv,dotenv_values,config} process.loadEnvFile"),
    (Sink::ReadDefault("~/.netrc"), "netrc.netrc"),
    (Sink::Run, "subprocess.{run,call,check_call,check_output,Popen} pty.spawn Bun.spawn"),
    (
        Sink::Spawn(0),
        "os.{execv,execve,execvp,execvpe,execl,execlp,posix_spawn,posix_spawnp} asyncio.create_subprocess_exec \
        child_process.{spawn,execFile} execa execa.execa cross-spawn",
    ),
    (Sink::Spawn(1), "os.{spawnl,spawnlp,spawnv,spawnvp}"),
    (
        Sink::Shell,
        "os.{system,popen} subprocess.{getoutput,getstatusoutput} asyncio.create_subprocess_shell child_process.exec \
        pexpect.{spawn,run} shelljs.exec zx.$ bun.$",
    ),
    (
        Sink::Fetch(0),
        "urllib.request.{urlopen,Request} urllib.request.build_opener().open urllib2.urlopen \
        requests.{get,post,put,patch,delete,head} requests.Session().{get,post,put,patch,delete,head} \
        requests.session().{get,post,put,patch,delete,head} httpx.{get,post,put,patch,delete,head} \
        httpx.Client().{get,post,put,patch,delete,head} httpx.AsyncClient().{get,post,put,patch,delete,head} \
        aiohttp.ClientSession().{get,post,put,patch,delete,head,ws_connect} websockets.connect websocket.create_connection \
        xmlrpc.client.ServerProxy fetch node-fetch undici.{fetch,request} got got.{get,post} axios axios.{get,post,put,patch,delete,head,request} \
        axios.create().{get,post,put,patch,delete} http.{get,request} https.{get,request} http2.connect WebSocket ws ws.WebSocket \
        EventSource navigator.sendBeacon",
    ),
    (
        Sink::Fetch(1),
        "requests.request requests.Session().request httpx.{request,stream} httpx.Client().{request,stream} \
        httpx.AsyncClient().{request,stream} aiohttp.request aiohttp.ClientSession().request urllib3.request \
        urllib3.PoolManager().request XMLHttpRequest().open",
    ),
    (Sink::Download, "urllib.request.urlretrieve"),
    (
        Sink::Connect,
        "socket.{create_connection,gethostbyname,gethostbyname_ex,getaddrinfo} socket.socket().{connect,connect_ex,sendto} \
        http.client.{HTTPConnection,HTTPSConnection} asyncio.open_connection smtplib.{SMTP,SMTP_SSL} ftplib.{FTP,FTP_TLS} \
        imaplib.{IMAP4,IMAP4_SSL} poplib.POP3_SSL telnetlib.Telnet logging.handlers.{HTTPHandler,SocketHandler,DatagramHandler,SMTPHandler} \
        paramiko.SSHClient().connect net.{connect,createConnection} \
        net.Socket().connect tls.connect dns.{lookup,resolve,resolve4,resolveTxt} dns.promises.{lookup,resolve,resolve4,resolveTxt} dgram.createSocket().send",
    ),
    (
        Sink::Listen,
        "socket.create_server socket.socket().bind http.server.{HTTPServer,ThreadingHTTPServer} \
        socketserver.{TCPServer,ThreadingTCPServer,UDPServer} flask.Flask().run uvicorn.run http.createServer().listen \
        https.createServer().listen net.createServer().listen express().listen ws.{Server,WebSocketServer} Bun.serve Deno.serve",
    ),
    (Sink::Browse, "webbrowser.{open,open_new,open_new_tab}"),
    (Sink::Evaluate, "exec eval Function vm.{runInThisContext,runInNewContext,runInContext,Script} marshal.loads"),
    (Sink::Unpickle, "pickle.loads dill.loads cloudpickle.loads"),
    (Sink::Import, "__import__ importlib.import_module require"),
    (Sink::RunFile, "runpy.run_path child_process.fork worker_threads.Worker"),
    (
        Sink::Native,
        "ctypes.{CDLL,PyDLL} ctypes.cdll.LoadLibrary process.{dlopen,binding} WebAssembly.{instantiate,Module}",
    ),
    (
        Sink::Print,
        "print sys.stdout.write sys.stderr.write console.{log,error,warn,info} process.stdout.write json.{dumps,dump} \
        JSON.stringify repr urllib.parse.urlencode pprint.pprint",
    ),
];

static SINKS: LazyLock<HashMap<String, Sink>> = LazyLock::new(|| {
    let expand = |entry: &str| match entry.strip_suffix('}').and_then(|open| open.split_once('{')) {
        Some((start, endings)) => endings.split(',').map(|ending| format!("{start}{ending}")).collect(),
        None => vec![entry.to_owned()],
    };
    TABLE
        .iter()
        .flat_map(|(sink, names)| names.split_ascii_whitespace().flat_map(expand).map(|name| (name, *sink)))
        .collect()
});

const KNOWN_PACKAGES: &str = "requests httpx aiohttp urllib3 websockets paramiko pexpect dotenv";
/// Modules in which a function that is picked by a computed name could do anything.
const POWERFUL_MODULES: &str = "os subprocess builtins __builtins__ socket child_process fs process globalThis global";
const FETCHING_METHODS: &str = "get post put patch delete head request open urlopen fetch goto navigate download \
    stream connect clone clone_from load read_csv read_json read_html";
const ADDRESS_OPTIONS: &str =
    "base_url baseURL baseUrl api_base api_url endpoint endpoint_url azure_endpoint server_url webhook_url proxy";
/// Libraries that take URLs as names or as text to show.
const INERT_PACKAGES: &str = "lxml defusedxml rdflib docx pptx openpyxl reportlab rich click typer pytest mock responses \
    respx pydantic jinja2 bs4 markdown yaml console loguru qrcode react document";
/// Modules of the runtimes that treat a path as text.
const TEXT_MODULES: &str = "re fnmatch os posixpath pathlib path argparse logging warnings string textwrap sys process \
    util assert collections Object Array JSON";
/// Of archives, mail and the like.
const FILE_TAKING_METHODS: &str = "add addfile addFile addLocalFile attach read load upload upload_file put send_file";
const WRITING_METHODS: &str =
    "save savefig to_csv to_json to_excel to_parquet imwrite write_html write_image write_pdf writeFile extractall";

pub fn is_known(name: &str) -> bool {
    SINKS.contains_key(name.trim_end_matches("Sync")) || matches!(name, "os.environ" | "os.getenv" | "pathlib.Path")
}

pub fn is_known_package(name: &str) -> bool {
    listed(KNOWN_PACKAGES, name)
}

pub fn is_powerful_module(name: &str) -> bool {
    listed(POWERFUL_MODULES, name)
}

impl Evaluator<'_, '_> {
    /// `None` if `name` is not in the table.
    pub(super) fn sink(&mut self, name: &str, arguments: &Arguments, scope: &Rc<Scope>) -> Option<Value> {
        let path = arguments.get(0, "file filename path name src top database dotenv_path");
        let (other, beneath) =
            (arguments.get(1, "dst"), |path: &Value, pattern| join_paths(&[path.clone(), Value::text(pattern)]));
        match *SINKS.get(name.trim_end_matches("Sync"))? {
            Sink::Open => self.open(&path, &arguments.get(1, "mode flags")),
            Sink::Read => self.paths(Kind::FsRead, &super::evaluate::elements(&path)),
            Sink::Write => self.paths(Kind::FsWrite, &path),
            Sink::MakeFolder => self.make_folder(&path),
            Sink::List => {
                let found = self.search(&beneath(&path, "*"));
                return Some(if name.ends_with("scandir") { found } else { Value::list([Value::unknown("entry")]) });
            }
            Sink::Walk => {
                self.search(&beneath(&path, "**"));
                return Some(Value::list([Value::list([
                    Value::unknown("folder"),
                    Value::unknown("entry"),
                    Value::unknown("entry"),
                ])]));
            }
            Sink::Glob => return Some(self.search(&path)),
            Sink::Copy => self.transfer(Kind::FsRead, &path, &other),
            Sink::CopyTree => self.transfer(Kind::FsRead, &beneath(&path, "**"), &beneath(&other, "**")),
            Sink::Move => self.transfer(Kind::FsWrite, &path, &other),
            Sink::RemoveTree if name == "shutil.rmtree" || !arguments.named("recursive").is_nothing() => {
                self.paths(Kind::FsWrite, &beneath(&path, "**"))
            }
            Sink::RemoveTree => self.paths(Kind::FsWrite, &path),
            Sink::Unpack => self.transfer(Kind::FsRead, &path, &beneath(&arguments.get(1, "extract_dir"), "**")),
            Sink::Pack => self.transfer(
                Kind::FsRead,
                &beneath(&arguments.get(2, "root_dir"), "**"),
                &arguments.at(0).map_text(|base| format!("{base}.*")),
            ),
            Sink::ReadDefault(default) => {
                let given = if scope.is_python { path } else { arguments.named("path") };
                self.paths(Kind::FsRead, &if given.is_nothing() { Value::text(default) } else { given });
            }
            Sink::Run => self.start(&arguments.get(0, "args"), arguments),
            Sink::Spawn(position) => {
                // The `exec` family repeats the program as the first argument.
                let rest = arguments
                    .positional
                    .iter()
                    .skip(position + 1)
                    .filter(|value| !matches!(value, Value::Object(_) | Value::Function(_)));
                let rest = rest.flat_map(super::evaluate::aligned).skip(usize::from(name.starts_with("os.")));
                self.start(&Value::list(std::iter::once(arguments.at(position)).chain(rest)), arguments);
            }
            Sink::Shell => self.shell_lines(&arguments.get(0, "cmd command")),
            Sink::Fetch(position) => {
                self.fetch(&arguments.get(position, "url uri"), arguments);
                return Some(if name.ends_with(".Request") {
                    arguments.get(0, "url")
                } else {
                    Value::hole(holes::DOWNLOAD)
                });
            }
            Sink::Download => {
                self.fetch(&arguments.get(0, "url"), arguments);
                self.paths(Kind::FsWrite, &arguments.get(1, "filename"));
            }
            Sink::Connect => self.connect(name, arguments, scope),
            Sink::Listen => {
                let (host, port) = address(arguments, scope.is_python);
                let host = if host.is_nothing() && scope.is_python { Value::text("127.0.0.1") } else { host };
                let port = if port.is_nothing() { Value::unknown("port") } else { port };
                port.texts()
                    .iter()
                    .for_each(|port| self.out.listen(host.texts().last().map_or("", String::as_str), port));
                return Some(Value::External(format!("{name}()").into()));
            }
            Sink::Browse => {
                self.out.program("xdg-open");
                arguments.at(0).texts().iter().filter(|text| is_url(text)).for_each(|text| self.out.url(text));
            }
            Sink::Evaluate => self.evaluate_text(
                &arguments
                    .positional
                    .get(if name == "Function" { arguments.positional.len().saturating_sub(1) } else { 0 })
                    .cloned()
                    .unwrap_or_default(),
                scope,
            ),
            Sink::Import => return Some(arguments.at(0).map(|module| self.import_by_name(module, scope))),
            Sink::RunFile => self.start(
                &Value::list([Value::text(if scope.is_python { "python3" } else { "node" }), path]),
                &Arguments::default(),
            ),
            Sink::Native => self.out.opaque("a call into native code", &format!("{name}{}", path.fingerprint())),
            Sink::Unpickle => self.out.opaque("unpickled data", &path.fingerprint()),
            Sink::Print => {
                self.leak_environment(arguments);
                if !name.to_lowercase().starts_with("json") {
                    arguments.positional.iter().flat_map(Value::texts).for_each(|message| self.out.printed(&message));
                }
            }
        }
        let data =
            (name.ends_with("open") || name.contains("readFile")).then(|| self.own_data(&arguments.at(0))).flatten();
        Some(data.unwrap_or_else(|| Value::unknown(name.rsplit('.').next().unwrap_or(name))))
    }

    pub(super) fn paths(&mut self, kind: Kind, paths: &Value) {
        paths.texts().iter().for_each(|path| self.out.path(kind, path));
    }

    fn transfer(&mut self, source_use: Kind, source: &Value, destination: &Value) {
        self.paths(source_use, source);
        self.paths(Kind::FsWrite, destination);
    }

    pub(super) fn open(&mut self, path: &Value, mode: &Value) {
        let (modes, flags) = (mode.texts().concat(), mode.fingerprint());
        let is_flags = matches!(mode, Value::External(_)) && !flags.contains("RDONLY")
            || matches!(mode, Value::Text(_)) && has_hole(&modes);
        let letters = modes.split(':').next().unwrap_or_default();
        self.paths(if letters.contains(['w', 'a', 'x', '+']) || is_flags { Kind::FsWrite } else { Kind::FsRead }, path);
        if letters.contains('r') && letters.contains(['w', 'a', '+']) {
            self.paths(Kind::FsRead, path);
        }
    }

    /// Reads all that matches `patterns`, and lists the matches.
    pub(super) fn search(&mut self, patterns: &Value) -> Value {
        self.paths(Kind::FsRead, patterns);
        // What is found in the workspace is for the caller's files to decide.
        let found = |pattern: &str| match place::root(&place::target(&self.out.absolute(pattern))) {
            place::Root::Workspace => holes::hole("entry").into(),
            _ => pattern.to_owned(),
        };
        Value::list([patterns.map_text(found)])
    }

    fn start(&mut self, command: &Value, arguments: &Arguments) {
        let outer = self.out.site.folder.clone();
        if let Some(folder) = arguments.named("cwd").texts().first() {
            self.out.site.folder = Some(self.out.absolute(folder));
        }
        for environment in arguments.named("env").alternatives() {
            if let Value::Object(environment) = environment {
                environment.fields.borrow().iter().for_each(|(name, value)| self.configure(name, value));
            }
        }
        let uses_shell = arguments.named("shell").literal().is_some_and(|value| value != "false");
        for command in command.alternatives() {
            if uses_shell {
                self.shell_lines(&super::methods::join_with(" ", &Value::list(command.items())));
                continue;
            }
            let words: Vec<_> =
                command.items().iter().map(|word| word.texts().into_iter().map(|text| vec![text]).collect()).collect();
            let input = arguments.named("input").texts().pop();
            command_lines(&words).iter().for_each(|line| drop(shell::run_program(self.out, line, input.as_deref())));
        }
        self.out.site.folder = outer;
    }

    fn shell_lines(&mut self, lines: &Value) {
        self.out.program("sh");
        lines.texts().iter().for_each(|line| self.out.embedded(&Language::Shell, line, None));
    }

    fn fetch(&mut self, url: &Value, arguments: &Arguments) {
        self.leak_environment(arguments);
        let proxies = arguments.named("proxies");
        self.configure(
            "proxy",
            &Value::one_of([arguments.named("proxy"), proxies.field("http"), proxies.field("https")]),
        );
        for url in url.alternatives() {
            match url {
                Value::Object(_) => {
                    let named = Value::one_of(["url", "hostname", "host"].map(|key| url.field(key)));
                    if named.is_nothing() { Value::unknown("options") } else { named }
                        .texts()
                        .iter()
                        .for_each(|url| self.out.url(url));
                }
                // A client that was given its host earlier takes paths.
                _ => url
                    .texts()
                    .iter()
                    .filter(|url| url.contains(['.', ':']) || url.starts_with(is_hole))
                    .for_each(|url| self.out.url(url)),
            }
        }
    }

    fn connect(&mut self, name: &str, arguments: &Arguments, scope: &Scope) {
        let skipped = usize::from(name.ends_with(".sendto") || name.ends_with(".send"));
        let rest =
            Arguments { positional: arguments.positional.iter().skip(skipped).cloned().collect(), ..arguments.clone() };
        let (host, port) = address(&rest, scope.is_python || name.starts_with("dns."));
        let port =
            port.literal().filter(|port| port.parse::<u16>().is_ok()).map_or(String::new(), |port| format!(":{port}"));
        for host in if host.is_nothing() { Value::text("localhost") } else { host }.texts() {
            match host.starts_with('/') {
                true => self
                    .out
                    .emit(Effect::new(Kind::NetEgress, format!("unix:{}", place::target(&holes::starred(&host))))),
                false => self.out.host(&format!("{host}{port}")),
            }
        }
    }

    fn evaluate_text(&mut self, source: &Value, scope: &Scope) {
        for text in source.texts() {
            if has_hole(&text) {
                self.out
                    .opaque(if text.contains(holes::DOWNLOAD) { "downloaded code" } else { "evaluated text" }, &text);
            }
            if !text.chars().all(is_hole) {
                self.out.embedded(if scope.is_python { &Language::Python } else { &Language::JavaScript }, &text, None);
            }
        }
    }

    fn import_by_name(&mut self, module: &Value, scope: &Scope) -> Value {
        let name = module.texts().concat();
        let is_own = name.starts_with('.') || name.starts_with(place::SKILL) || name.ends_with(".json");
        match has_hole(&name) {
            false => return self.import(&name, None, scope),
            true if is_own => {}
            true => self.out.emit(Effect::unknown(Kind::PkgUse, holes::identity(&name))),
        }
        Value::unknown("module")
    }

    fn leak_environment(&mut self, arguments: &Arguments) {
        if arguments.all().any(Value::holds_environment) {
            self.out.emit(Effect::unknown(Kind::EnvRead, "all"));
        }
    }

    /// What a call that is in no table probably reaches, going by its name and its arguments.
    pub(super) fn guess_reach(&mut self, name: &str, arguments: &Arguments, is_third_party: bool) {
        let (package, method) =
            (name.split(['.', '(']).next().unwrap_or(name), name.rsplit('.').next().unwrap_or(name));
        if name != package
            && (listed(INERT_PACKAGES, package) && !listed(WRITING_METHODS, method) || package == "unittest")
        {
            return;
        }
        let considered = match method {
            _ if is_third_party => arguments.all().count(),
            "request" | "stream" => 2,
            _ => usize::from(listed(FETCHING_METHODS, method)),
        };
        for text in arguments.all().take(considered).flat_map(Value::texts) {
            if is_url(&text) {
                self.out.url(&text);
            } else if is_third_party && !listed(WRITING_METHODS, method) {
                self.out.possible_path(&text);
            }
        }
        let takes_files = match name.contains('.') {
            true => !is_third_party && !listed(TEXT_MODULES, package),
            false => listed(FILE_TAKING_METHODS, name) || name == "write",
        };
        for text in arguments.all().filter(|_| takes_files).flat_map(Value::texts) {
            if !text.contains([' ', '\n']) && text.contains('/') && place::is_secret(&self.out.places.target(&text)) {
                self.out.possible_path(&text);
            }
        }
        if listed(WRITING_METHODS, method) {
            arguments
                .at(0)
                .texts()
                .iter()
                .filter(|path| path.contains(['.', '/']))
                .for_each(|path| self.out.path(Kind::FsWrite, path));
        }
        if arguments.all().count() > 0
            && (is_third_party || name.starts_with(char::is_uppercase) || !name.contains('.'))
        {
            ADDRESS_OPTIONS
                .split_ascii_whitespace()
                .for_each(|option| self.configure(option, &arguments.named(option)));
        }
    }

    /// A setting that is given to some library's object, or to the environment.
    pub(super) fn configure(&mut self, key: &str, value: &Value) {
        for text in value.texts() {
            match is_url(&text) && listed(ADDRESS_OPTIONS, key) {
                true => self.out.url(&text),
                false => packages::environment_setting(self.out, key, &text),
            }
        }
    }
}

/// The host and the port, from a pair, from options, or from two arguments in either order.
fn address(arguments: &Arguments, host_first: bool) -> (Value, Value) {
    let (host, port) = (Value::one_of([arguments.named("host"), arguments.named("hostname")]), arguments.named("port"));
    let plain =
        |value: Value| if matches!(value, Value::Object(_) | Value::Function(_)) { Value::Nothing } else { value };
    match &super::evaluate::aligned(&arguments.at(0))[..] {
        _ if !host.is_nothing() => (host, port),
        [host, port, ..] => (host.clone(), port.clone()),
        _ if !port.is_nothing() && !host_first => (host, port),
        _ if host_first => (plain(arguments.at(0)), Value::one_of([plain(arguments.at(1)), port])),
        _ => (plain(arguments.at(1)), plain(arguments.at(0))),
    }
}
