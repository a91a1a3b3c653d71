//! Which library call is which effect.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::model::listed;

#[derive(Clone, Copy)]
pub enum Sink {
    Open,
    Read,
    Write,
    /// It is written too if the script holds SQL that changes data.
    Database,
    /// It is written unless it is opened with the flag `r`.
    Shelf,
    /// It is written too if `inplace` is set.
    Edit,
    LogSettings,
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
    /// The address starts at this position.
    Listen(usize),
    Proxies,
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
        "open io.{open,FileIO} codecs.open gzip.open bz2.open lzma.open tarfile.open zipfile.ZipFile os.open fs.open",
    ),
    (
        Sink::Read,
        "os.{stat,lstat,access,readlink} os.path.{exists,lexists,isfile,isdir,islink,getsize,getmtime} \
        http.cookiejar.{MozillaCookieJar,LWPCookieJar} configparser.ConfigParser().read \
        fs.{readFile,createReadStream,stat,lstat,exists,access,readlink,readJson,pathExists,watch} Bun.file \
        Deno.{readTextFile,readFile}",
    ),
    (
        Sink::Write,
        "os.{remove,unlink,rmdir,chmod,chown,truncate,utime,mkfifo} logging.{FileHandler,basicConfig} \
        logging.handlers.{RotatingFileHandler,TimedRotatingFileHandler} \
        xml.etree.ElementTree.{ElementTree().write,parse().write} lxml.etree.{ElementTree().write,parse().write} \
        fs.{writeFile,appendFile,createWriteStream,unlink,rmdir,chmod,chown,truncate,writeJson,outputFile} Bun.write \
        Deno.{writeTextFile,writeFile,remove}",
    ),
    (Sink::MakeFolder, "os.{mkdir,makedirs} fs.{mkdir,ensureDir}"),
    (Sink::List, "os.{listdir,scandir} fs.{readdir,opendir}"),
    (
        Sink::Database,
        "sqlite3.connect better-sqlite3 sqlite.DatabaseSync",
    ),
    (Sink::Shelf, "shelve.open"),
    (Sink::Edit, "fileinput.{input,FileInput}"),
    (Sink::LogSettings, "logging.config.dictConfig"),
    (Sink::Proxies, "urllib.request.ProxyHandler"),
    (Sink::Walk, "os.walk"),
    (Sink::Glob, "glob.{glob,iglob,sync} fs.glob"),
    (
        Sink::Copy,
        "shutil.{copy,copy2,copyfile} os.{link,symlink} fs.{copyFile,link,symlink}",
    ),
    (Sink::CopyTree, "shutil.copytree fs.{cp,copy}"),
    (
        Sink::Move,
        "shutil.move os.{rename,replace} fs.{rename,move}",
    ),
    (Sink::RemoveTree, "shutil.rmtree fs.{rm,remove,emptyDir}"),
    (Sink::Unpack, "shutil.unpack_archive"),
    (Sink::Pack, "shutil.make_archive"),
    (
        Sink::ReadDefault(".env"),
        "dotenv.{load_dotenv,dotenv_values,config} process.loadEnvFile",
    ),
    (Sink::ReadDefault("~/.netrc"), "netrc.netrc"),
    (
        Sink::Run,
        "subprocess.{run,call,check_call,check_output,Popen} pty.spawn Bun.spawn",
    ),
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
        aiohttp.ClientSession().{get,post,put,patch,delete,head,ws_connect} websockets.connect \
        websocket.create_connection xmlrpc.client.ServerProxy fetch node-fetch undici.{fetch,request} got \
        got.{get,post} axios axios.{get,post,put,patch,delete,head,request} axios.create().{get,post,put,patch,delete} \
        http.{get,request} https.{get,request} http2.connect WebSocket ws ws.WebSocket EventSource \
        navigator.sendBeacon",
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
        "socket.{create_connection,gethostbyname,gethostbyname_ex,getaddrinfo} \
        socket.socket().{connect,connect_ex,sendto} http.client.{HTTPConnection,HTTPSConnection} \
        asyncio.open_connection smtplib.{SMTP,SMTP_SSL,SMTP().connect} ftplib.{FTP,FTP_TLS} imaplib.{IMAP4,IMAP4_SSL} \
        poplib.POP3_SSL telnetlib.Telnet logging.handlers.{HTTPHandler,SocketHandler,DatagramHandler,SMTPHandler} \
        paramiko.SSHClient().connect net.{connect,createConnection} net.Socket().connect tls.connect \
        dns.{lookup,resolve,resolve4,resolveTxt} dns.promises.{lookup,resolve,resolve4,resolveTxt} \
        dgram.createSocket().send",
    ),
    (
        Sink::Listen(0),
        "socket.create_server wsgiref.simple_server.make_server socket.socket().bind \
        http.server.{HTTPServer,ThreadingHTTPServer} socketserver.{TCPServer,ThreadingTCPServer,UDPServer} \
        flask.Flask().run uvicorn.run http.createServer().listen https.createServer().listen net.createServer().listen \
        express().listen ws.{Server,WebSocketServer} Bun.serve Deno.serve",
    ),
    (
        Sink::Listen(1),
        "asyncio.start_server asyncio.get_event_loop().create_server asyncio.get_running_loop().create_server \
        asyncio.new_event_loop().create_server websockets.serve aiohttp.web.run_app",
    ),
    (Sink::Browse, "webbrowser.{open,open_new,open_new_tab}"),
    (
        Sink::Evaluate,
        "exec eval Function vm.{runInThisContext,runInNewContext,runInContext,Script} marshal.loads",
    ),
    (Sink::Unpickle, "pickle.loads dill.loads cloudpickle.loads"),
    (Sink::Import, "__import__ importlib.import_module require"),
    (
        Sink::RunFile,
        "runpy.run_path child_process.fork worker_threads.Worker",
    ),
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

pub static SINKS: LazyLock<HashMap<String, Sink>> = LazyLock::new(|| {
    let expand = |entry: &str| match entry
        .strip_suffix('}')
        .and_then(|open| open.split_once('{'))
    {
        Some((start, endings)) => endings
            .split(',')
            .map(|ending| format!("{start}{ending}"))
            .collect(),
        None => vec![entry.to_owned()],
    };
    TABLE
        .iter()
        .flat_map(|(sink, names)| {
            names
                .split_ascii_whitespace()
                .flat_map(expand)
                .map(|name| (name, *sink))
        })
        .collect()
});

const KNOWN_PACKAGES: &str = "requests httpx aiohttp urllib3 websockets paramiko pexpect dotenv";
/// Modules in which a function that is picked by a computed name could do anything.
const POWERFUL_MODULES: &str =
    "os subprocess builtins __builtins__ socket child_process fs process globalThis global";

pub fn is_known(name: &str) -> bool {
    SINKS.contains_key(name.trim_end_matches("Sync"))
        || matches!(name, "os.environ" | "os.getenv" | "pathlib.Path")
}

pub fn is_known_package(name: &str) -> bool {
    listed(KNOWN_PACKAGES, name)
}

pub fn is_powerful_module(name: &str) -> bool {
    listed(POWERFUL_MODULES, name)
}
