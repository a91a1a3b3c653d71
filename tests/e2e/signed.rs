//! Signing reviews, and relying on those of others.

mod refused;

use std::fs;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::support::{Done, INSTALLED, KEY, Project, checkout, eventually, files_in, finish};

const FETCH: &str = "import urllib.request\nurllib.request.urlopen('https://a.test/')\n";
const TOKEN: &str = "os.environ.get('OTHER_TOKEN')\n";
const UPDATE: &str = "update --static";
const LOCK: &str = "skills.lock.json";

/// Two projects that have added one skill. The reader trusts Ana and Ben, and imports the writer's reviews.
struct Teams {
    writer: Project,
    reader: Project,
}

#[track_caller]
fn keygen(project: &Project, arguments: &str) {
    let done = finish(
        project
            .command("ssh-keygen")
            .args(shlex::split(arguments).unwrap()),
    );
    assert_eq!(done.code, 0, "{done:?}");
}

fn signer_line(project: &Project, name: &str, options: &str) -> String {
    format!(
        "{name}@a.test {options} {}",
        project.read(&format!("{name}.pub"))
    )
}

fn trust(project: &Project, import: &str, rules: &str) {
    project.write(
        "skillgate.toml",
        format!("{rules}\n[review]\nsigners = 'signers'\nimport = ['{import}']\n"),
    );
}

#[track_caller]
fn document(project: &Project, arguments: &str, code: i32) -> Value {
    serde_json::from_str(&project.gate(&format!("{arguments} --json"), code).stdout).unwrap()
}

fn id_of(held: &Value, what: &str) -> String {
    let mut obstacles = held["obstacles"].as_array().unwrap().iter();
    let found = obstacles.find(|it| it["what"] == what);
    found.unwrap_or_else(|| panic!("{}", held["obstacles"]))["id"]
        .as_str()
        .unwrap()
        .into()
}

fn recorded(project: &Project, list: &str) -> String {
    project.pins()["total"][list].to_string()
}

#[track_caller]
fn assert_says(done: &Done, words: &str) {
    assert!(
        done.stdout.contains(words) || done.stderr.contains(words),
        "no {words:?} in {}{}",
        done.stdout,
        done.stderr
    );
}

impl Teams {
    /// The source has since gained `extra`.
    fn new(extra: &str) -> Self {
        let teams = Teams {
            writer: Project::new(),
            reader: Project::new(),
        };
        let Teams { writer, reader } = &teams;
        for name in ["ana", "ben", "eve"] {
            keygen(writer, &format!("-q -t ed25519 -N '' -C '' -f {name}"));
        }
        writer.skill("origin/total", "");
        for project in [writer, reader] {
            project.gate(&format!("{} --yes", teams.add()), 0);
        }
        writer.skill("origin/total", extra);
        reader.write(
            "signers",
            signer_line(writer, "ana", "") + &signer_line(writer, "ben", ""),
        );
        trust(reader, &teams.folder(), "");
        teams
    }

    fn add(&self) -> String {
        format!(
            "add {} --static",
            self.writer.path("origin/total").display()
        )
    }

    fn folder(&self) -> String {
        self.writer.path("skills.reviews").display().to_string()
    }

    /// The update that approves the content by its digest.
    fn approving(&self) -> String {
        let held = document(&self.writer, UPDATE, 2);
        let digest = held["skills"][0]["skills"][0]["new"]["digest"]
            .as_str()
            .unwrap();
        format!("{UPDATE} --approve {digest} --reason 'read it'")
    }

    /// Returns the statement's path in the writer's project.
    fn sign(&self, flags: &str) -> String {
        let done = document(&self.writer, &format!("{} {flags}", self.approving()), 0);
        done["skills"][0]["signed"].as_str().unwrap().into()
    }

    fn id(&self, project: &Project, what: &str) -> String {
        id_of(
            &document(project, &format!("{UPDATE} --check"), 2)["skills"][0],
            what,
        )
    }

    #[track_caller]
    fn assert_held(&self, warning: &str) {
        let before = self.reader.read(LOCK);
        assert_says(&self.reader.gate(UPDATE, 2), warning);
        assert_eq!(self.reader.read(LOCK), before);
    }

    fn newcomer(&self) -> Project {
        let project = Project::new();
        trust(
            project.write("signers", self.reader.read("signers")),
            &self.folder(),
            "",
        );
        project
    }
}

#[test]
fn openssh_checks_a_review_and_another_project_relies_on_it() {
    let teams = Teams::new(FETCH);
    let Teams { writer, reader } = &teams;
    let old = writer.pins()["total"]["sha256"].clone();
    teams.assert_held("cannot be reached");
    let file = teams.sign("--sign ana");
    let statement: Value = serde_json::from_str(&writer.read(&file)).unwrap();
    assert_eq!(statement["_type"], "https://in-toto.io/Statement/v1");
    assert_eq!(
        statement["subject"][0]["digest"]["sha256"],
        writer.pins()["total"]["sha256"]
    );
    assert_eq!(statement["predicate"]["from"], old);

    let mut verify = writer.command("ssh-keygen");
    verify
        .args("-Y verify -I ana@a.test -n skillgate -f".split(' '))
        .arg(reader.path("signers"));
    verify
        .args(["-s", &format!("{file}.sig")])
        .stdin(fs::File::open(writer.path(&file)).unwrap());
    assert_eq!(finish(&mut verify).code, 0);

    assert_says(
        &reader.gate(&format!("{UPDATE} --check"), 2),
        "reviewed by  ana@a.test",
    );
    let done = reader.gate(UPDATE, 0);
    assert_says(
        &done,
        &format!("reviewed by  ana@a.test, in {}: read it", teams.folder()),
    );
    assert_eq!(reader.pins()["total"]["reviews"][0]["signer"], "ana@a.test");
    assert_eq!(recorded(reader, "approvals"), recorded(writer, "approvals"));
    assert_eq!(recorded(reader, "surface"), recorded(writer, "surface"));
}

#[test]
fn a_failed_signing_changes_nothing() {
    let teams = Teams::new(FETCH);
    let (writer, script) = (&teams.writer, format!("{INSTALLED}/scripts/total.py"));
    let before = (writer.read(LOCK), writer.read(&script));
    for key in ["missing", "ana.pub"] {
        let _ = fs::remove_file(writer.path("ana"));
        assert_says(
            &writer.gate(&format!("{} --sign {key}", teams.approving()), 1),
            "cannot sign with",
        );
        assert_says(
            &writer.gate(
                &format!("{} --yes --name other --sign {key}", teams.add()),
                1,
            ),
            "nothing was changed",
        );
    }
    writer.gate(&format!("{UPDATE} --sign ben"), 2);
    assert!(
        !writer.path("skills.reviews").exists() && !writer.path(".claude/skills/other").exists()
    );

    std::os::unix::fs::symlink("home", writer.path("skills.reviews")).unwrap();
    assert_says(
        &writer.gate(&format!("{} --sign ben", teams.approving()), 1),
        "is a link",
    );
    assert_eq!((writer.read(LOCK), writer.read(&script)), before);
}

struct Agent(Child);

impl Drop for Agent {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn a_key_in_ssh_agent_signs() {
    let teams = Teams::new(FETCH);
    let (writer, socket) = (&teams.writer, teams.writer.path("agent"));
    let mut agent = writer.command("ssh-agent");
    let _agent = Agent(
        agent
            .args(["-D", "-a"])
            .arg(&socket)
            .stdout(Stdio::null())
            .spawn()
            .unwrap(),
    );
    assert!(eventually(|| finish(
        writer
            .command("ssh-add")
            .arg("ana")
            .env("SSH_AUTH_SOCK", &socket)
    )
    .code
        == 0));
    fs::remove_file(writer.path("ana")).unwrap();
    let mut update = writer.gate_command(&format!("{} --sign ana.pub", teams.approving()));
    assert_says(
        &finish(update.env("SSH_AUTH_SOCK", &socket)),
        "SIGNED  skills.reviews/review-",
    );
    teams.reader.gate(UPDATE, 0);
}

#[test]
fn a_review_answers_only_what_it_names_in_exactly_that_content() {
    let teams = Teams::new(FETCH);
    let Teams { writer, reader } = &teams;
    teams.sign("--sign ana");
    writer.skill("origin/total", &format!("{FETCH}{TOKEN}"));
    teams.assert_held("a.test");
    // Coming from the version with the request, Ana is asked only about the token.
    teams.sign("--sign ana");
    teams.assert_held("was reviewed by ana@a.test, but");
    let held = document(reader, UPDATE, 2);
    let suggested = held["skills"][0]["next"][0]["command"].as_str().unwrap();
    reader.gate(suggested.strip_prefix("skillgate ").unwrap(), 0);
    assert!(recorded(reader, "reviews").contains("ana@a.test"));
}

#[test]
fn changed_instructions_are_answered_only_from_the_same_version() {
    let teams = Teams::new("");
    let Teams { writer, reader } = &teams;
    let instruct = |text: &str| {
        let main = "origin/total/SKILL.md";
        writer.write(main, writer.read(main) + text);
    };
    instruct("\nRound the sum up.\n");
    writer.gate(UPDATE, 0);
    instruct("\nShow two digits.\n");
    writer.write("skillgate.toml", "[review]\ninstructions = 'hold'\n");
    reader.write(
        "skillgate.toml",
        reader.read("skillgate.toml") + "instructions = 'hold'\n",
    );
    teams.sign("--sign ana");
    teams.assert_held("leaves 1 finding unanswered");
}

#[test]
fn no_review_overrides_a_deny() {
    let teams = Teams::new(FETCH);
    teams.sign("--sign ana");
    trust(
        &teams.reader,
        &teams.folder(),
        "deny = ['net.egress:a.test']",
    );
    teams.assert_held("which no approval overrides");
}

#[test]
fn what_any_signer_withheld_is_withheld() {
    let teams = Teams::new(&format!("{FETCH}{TOKEN}"));
    let Teams { writer, reader } = &teams;
    let token = teams.id(writer, "env.read:OTHER_TOKEN");
    teams.sign("--sign ana");
    writer.gate(
        &format!("accept --static --new {INSTALLED} --withhold {token} --sign ben"),
        0,
    );
    reader.gate(UPDATE, 0);
    assert!(recorded(reader, "withheld").contains("OTHER_TOKEN"));
    assert!(
        !recorded(reader, "surface").contains("OTHER_TOKEN")
            && recorded(reader, "surface").contains("a.test")
    );
    assert_eq!(
        reader.pins()["total"]["reviews"].as_array().unwrap().len(),
        2
    );
}

#[test]
fn a_review_lifts_no_withholding_of_the_project() {
    let teams = Teams::new(TOKEN);
    let Teams { writer, reader } = &teams;
    reader.gate(
        &format!(
            "{UPDATE} --withhold {}",
            teams.id(reader, "env.read:OTHER_TOKEN")
        ),
        0,
    );
    writer.skill("origin/total", &format!("{TOKEN}{FETCH}"));
    teams.sign("--sign ana");
    reader.gate(UPDATE, 0);
    assert!(
        recorded(reader, "withheld").contains("OTHER_TOKEN")
            && !recorded(reader, "surface").contains("OTHER_TOKEN")
    );
}

#[test]
fn a_secret_file_is_granted_only_if_the_signer_granted_it() {
    for is_granted in [false, true] {
        let teams = Teams::new(KEY);
        let by_name = format!(
            "--approve {}",
            teams.id(&teams.writer, "fs.read:~/.ssh/id_rsa")
        );
        teams.sign(&format!(
            "--sign ana {}",
            if is_granted { &by_name } else { "" }
        ));
        teams.reader.gate(UPDATE, 0);
        assert_eq!(
            recorded(&teams.reader, "surface").contains("id_rsa"),
            is_granted
        );
    }
}

#[test]
fn a_first_version_needs_a_review_that_names_all_of_its_reach() {
    let teams = Teams::new(FETCH);
    teams.sign("--sign ana");
    teams.writer.skill("origin/total", &format!("{FETCH}{KEY}"));
    teams.sign("--sign ana");
    let newcomer = teams.newcomer();
    assert_says(&newcomer.gate(&teams.add(), 2), "unanswered");
    teams
        .writer
        .gate(&format!("{} --name again --yes --sign ben", teams.add()), 0);
    assert_says(&newcomer.gate(&teams.add(), 0), "reviewed by  ben@a.test");
}

#[test]
fn countersigning_adds_a_statement_and_leaves_the_lockfile() {
    let teams = Teams::new(FETCH);
    let writer = &teams.writer;
    writer.gate(&teams.approving(), 0);
    let before = writer.read(LOCK);
    writer.gate(&format!("{UPDATE} --sign ana"), 0);
    assert!(!writer.path("skills.reviews").exists());
    for command in [
        format!("accept --static --new {INSTALLED} --sign ana"),
        format!("{UPDATE} total --sign ben"),
    ] {
        assert_says(
            &writer.gate(&format!("{command} --reason again"), 0),
            "approves     net.egress:a.test",
        );
        assert_eq!(writer.read(LOCK), before);
    }
    assert_eq!(files_in(&writer.path("skills.reviews")).len(), 4);
    let done = teams.reader.gate(UPDATE, 0);
    assert_says(&done, "ana@a.test");
    assert_says(&done, "ben@a.test");
}

#[test]
fn the_suggested_command_keeps_what_a_signer_withheld_of_a_decision() {
    let teams = Teams::new(FETCH);
    let Teams { writer, reader } = &teams;
    writer.gate(&teams.approving(), 0);
    writer.skill("origin/total", &format!("{FETCH}{TOKEN}"));
    let token = teams.id(writer, "env.read:OTHER_TOKEN");
    teams.sign(&format!("--withhold {token} --sign ana"));
    let held = document(reader, UPDATE, 2);
    let suggested = held["skills"][0]["next"][0]["command"].as_str().unwrap();
    reader.gate(suggested.strip_prefix("skillgate ").unwrap(), 0);
    assert!(recorded(reader, "withheld").contains("OTHER_TOKEN"));
}

#[test]
fn an_agent_may_not_sign_for_the_user() {
    let project = Project::with_pin("");
    project.write(
        "skillgate.toml",
        "[guard]\nmode = 'enforce'\nallow = ['proc.exec:*', 'proc.action:*']\n",
    );
    assert_says(
        &project.bash("skillgate update total --sign key.pub"),
        "tampering",
    );
}

#[test]
fn an_approval_that_the_signers_would_not_count_is_warned_of() {
    let teams = Teams::new(FETCH);
    assert_says(
        &teams.reader.gate(&teams.approving(), 0),
        "will not count this approval",
    );
    let eve = teams.writer.path("eve");
    let done = teams
        .reader
        .gate(&format!("{UPDATE} total --sign {}", eve.display()), 0);
    assert_says(&done, "your review does not count");
    let add = format!("{} --name again --yes", teams.add());
    assert_says(&teams.reader.gate(&add, 0), "will not count this approval");
}

#[test]
fn a_git_import_is_kept_and_counts_no_longer_once_it_cannot_be_reached() {
    let teams = Teams::new(FETCH);
    let Teams { writer, reader } = &teams;
    teams.sign("--sign ana");
    for words in ["init -qb main", "add skills.reviews", "commit -qm Review"] {
        writer.git(".", words);
    }
    trust(
        reader,
        &format!("file://{}#main", writer.path("").display()),
        "",
    );
    let accept = format!(
        "accept --static --name total --new {}",
        writer.path("origin/total").display()
    );
    assert_says(&reader.gate(&accept, 2), "run `skillgate sync`");
    reader.gate("sync", 0);

    let before = reader.read(LOCK);
    fs::rename(writer.path(".git"), writer.path("away")).unwrap();
    reader.gate(&accept, 0);
    reader.write(LOCK, before);
    teams.assert_held("cannot be reached");
    reader.gate(&accept, 2);
    fs::rename(writer.path("away"), writer.path(".git")).unwrap();
    assert_says(&reader.gate(UPDATE, 0), "reviewed by  ana@a.test");
}

#[test]
fn the_stored_samples_still_verify() {
    let folder = checkout("tests/fixtures/reviews-1");
    let policy = skillgate::policy::file::load(Some(&folder.join("skillgate.toml"))).unwrap();
    let ledger = skillgate::signed::Ledger::open(&folder, &policy.review);
    let review = ledger.reviews_of(&"b".repeat(64)).trusted.remove(0);
    assert_eq!(review.signer.name, "ana@example.test");
    assert_eq!(review.statement.from, Some("a".repeat(64)));
    assert_eq!(
        json!(review.statement.withheld)[0]["what"],
        "env.read:OTHER_TOKEN"
    );
    let withdrawal = ledger.withdrawal_of(&"c".repeat(64)).trusted.remove(0);
    assert_eq!(withdrawal.statement.reason, "it sends the ledger elsewhere");
}
