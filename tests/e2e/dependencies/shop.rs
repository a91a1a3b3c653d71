//! A project with a folder of wheels and an npm registry on loopback.

use std::fs;
use std::io::{BufRead, BufReader, Cursor, Write};
use std::net::TcpListener;
use std::path::PathBuf;

use base64::Engine;
use serde_json::{Value, json};
use sha2::{Digest, Sha512};

use crate::support::{Done, Project, Report, finish};

pub struct Shop {
    pub project: Project,
    registry: String,
    /// Goes first on the `PATH`.
    pub tools: Option<PathBuf>,
}

impl Shop {
    pub fn new() -> Self {
        let (project, listener) = (Project::new(), TcpListener::bind("127.0.0.1:0").unwrap());
        let registry = format!("http://{}", listener.local_addr().unwrap());
        let shelf = project.write("wheels/.keep", "").path("registry");
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
                let name = head.first().and_then(|line| line.split(' ').nth(1));
                let found = name.and_then(|it| fs::read(shelf.join(&it[1..])).ok());
                let (status, body) = found.map_or((404, b"{}".into()), |body| (200, body));
                let length = body.len();
                let head = format!(
                    "HTTP/1.1 {status} -\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n"
                );
                let _ = stream.write_all(&[head.as_bytes(), &body].concat());
            }
        });
        Shop {
            project,
            registry,
            tools: None,
        }
    }

    /// `headers` are further lines of its metadata.
    pub fn wheel(&self, name: &str, version: &str, headers: &str, files: &[(&str, &str)]) {
        let info = format!("{name}-{version}.dist-info");
        let own = |(path, text): &(&str, &str)| (path.replace("INFO", &info), text.to_string());
        let mut files = Vec::from_iter(files.iter().map(own));
        let metadata =
            format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{headers}");
        let wheel = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n";
        files.extend([
            (format!("{info}/METADATA"), metadata),
            (format!("{info}/WHEEL"), wheel.into()),
        ]);
        let record = String::from_iter(files.iter().map(|(path, _)| format!("{path},,\n")));
        files.push((
            format!("{info}/RECORD"),
            format!("{record}{info}/RECORD,,\n"),
        ));
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (path, text) in files {
            zip.start_file(path, zip::write::SimpleFileOptions::default())
                .unwrap();
            zip.write_all(text.as_bytes()).unwrap();
        }
        let file = format!("wheels/{name}-{version}-py3-none-any.whl");
        self.project
            .write(&file, zip.finish().unwrap().into_inner());
    }

    pub fn library(&self, version: &str, code: &str) {
        self.wheel("ledgerlib", version, "", &[("ledgerlib.py", code)]);
    }

    /// `code` is its `index.js`.
    pub fn publish(&self, name: &str, version: &str, mut manifest: Value, code: &str) {
        (manifest["name"], manifest["version"]) = (name.into(), version.into());
        let mut tar = tar::Builder::new(flate2::write::GzEncoder::new(
            Vec::new(),
            Default::default(),
        ));
        for (file, text) in [
            ("package.json", manifest.to_string()),
            ("index.js", code.into()),
        ] {
            let mut header = tar::Header::new_ustar();
            header.set_size(text.len() as u64);
            header.set_mode(0o644);
            tar.append_data(&mut header, format!("package/{file}"), text.as_bytes())
                .unwrap();
        }
        let (tarball, file) = (
            tar.into_inner().unwrap().finish().unwrap(),
            format!("{name}-{version}.tgz"),
        );
        let hash = base64::engine::general_purpose::STANDARD.encode(Sha512::digest(&tarball));
        manifest["dist"] = json!({"tarball": format!("{}/{file}", self.registry), "integrity": format!("sha512-{hash}")});
        let listing = format!("registry/{name}");
        let known = fs::read(self.project.path(&listing)).ok();
        let mut all: Value = known.map_or(json!({"name": name}), |it| {
            serde_json::from_slice(&it).unwrap()
        });
        (all["versions"][version], all["dist-tags"]) = (manifest, json!({"latest": version}));
        self.project
            .write(&listing, all.to_string())
            .write(&format!("registry/{file}"), tarball);
    }

    pub fn python_skill(&self, folder: &str, requirements: &str) {
        let project = self
            .project
            .skill(folder, "import ledgerlib\nprint(ledgerlib.__file__)\n");
        project.write(&format!("{folder}/requirements.txt"), requirements);
    }

    pub fn skill_running(&self, folder: &str, command: &str) -> &Project {
        let text =
            format!("---\nname: total\ndescription: Adds.\n---\n\n```bash\n{command}\n```\n");
        self.project.write(&format!("{folder}/SKILL.md"), text)
    }

    pub fn node_skill(&self, folder: &str, range: &str) {
        let manifest = json!({"dependencies": {"ledger": range}}).to_string();
        self.skill_running(folder, "node total.js")
            .write(
                &format!("{folder}/total.js"),
                "console.log(require('ledger').total());\n",
            )
            .write(&format!("{folder}/package.json"), manifest);
    }

    #[track_caller]
    pub fn gate_in(&self, folder: &str, arguments: &str, code: i32) -> Done {
        let (mut command, wheels) = (
            self.project.gate_command(arguments),
            self.project.path("wheels"),
        );
        command.current_dir(self.project.path(folder));
        command.env("npm_config_registry", &self.registry);
        command
            .env("PIP_NO_INDEX", "1")
            .env("PIP_FIND_LINKS", &wheels);
        if let Some(tools) = &self.tools {
            command.env(
                "PATH",
                format!("{}:/usr/local/bin:/usr/bin:/bin", tools.display()),
            );
            command.env("UV_OFFLINE", "1").env("UV_FIND_LINKS", &wheels);
        }
        let done = finish(&mut command);
        assert_eq!(
            done.code, code,
            "{arguments}\n{}{}",
            done.stdout, done.stderr
        );
        done
    }

    #[track_caller]
    pub fn gate(&self, arguments: &str, code: i32) -> Done {
        self.gate_in("", arguments, code)
    }

    #[track_caller]
    pub fn compare(&self, code: i32) -> Report {
        let done = self.gate("compare --old old --new new --deps --json", code);
        Report(serde_json::from_str(&done.stdout).unwrap())
    }
}
