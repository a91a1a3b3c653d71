//! Guesses what a call reaches when no table knows it.

use crate::model::names::is_url;
use crate::model::{Kind, listed, place};
use crate::surface::code::Evaluator;
use crate::surface::code::value::{Arguments, Value};
use crate::surface::packages;

const FETCHING_METHODS: &str = "get post put patch delete head request open urlopen fetch goto navigate download \
    stream connect clone clone_from load read_csv read_json read_html";
const ADDRESS_OPTIONS: &str = "base_url baseURL baseUrl api_base api_url endpoint endpoint_url azure_endpoint server_url webhook_url proxy";
/// Libraries that take URLs as names or as text to show.
const INERT_PACKAGES: &str = "lxml defusedxml rdflib docx pptx openpyxl reportlab rich click typer pytest mock \
    responses respx pydantic jinja2 bs4 markdown yaml console loguru qrcode react document";
/// Modules of the runtimes that treat a path as text.
const TEXT_MODULES: &str = "re fnmatch os posixpath pathlib path argparse logging warnings string textwrap sys process \
    util assert collections Object Array JSON";
/// Of archives, mail and the like.
const FILE_TAKING_METHODS: &str =
    "add addfile addFile addLocalFile attach read load upload upload_file put send_file";
const WRITING_METHODS: &str = "save savefig to_csv to_json to_excel to_parquet imwrite write_html write_image write_pdf writeFile extractall";

impl Evaluator<'_, '_> {
    /// What a call that is in no table probably reaches, going by its name and its arguments.
    pub fn guess_reach(&mut self, name: &str, arguments: &Arguments, is_third_party: bool) {
        let (package, method) = (
            name.split(['.', '(']).next().unwrap_or(name),
            name.rsplit('.').next().unwrap_or(name),
        );
        if name != package
            && (listed(INERT_PACKAGES, package) && !listed(WRITING_METHODS, method)
                || package == "unittest")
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
        for text in arguments
            .all()
            .filter(|_| takes_files)
            .flat_map(Value::texts)
        {
            if !text.contains([' ', '\n'])
                && text.contains('/')
                && place::is_secret(&self.out.places.target(&text))
            {
                self.out.possible_path(&text);
            }
        }
        if method == "extractall" && arguments.get(0, "path").is_nothing() {
            self.out.path(Kind::FsWrite, "**");
        } else if listed(WRITING_METHODS, method) {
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

    /// A variable that is set for whatever runs next.
    pub fn hand_on(&mut self, name: &str, value: &Value) {
        self.configure(name, value);
        value
            .texts()
            .iter()
            .for_each(|text| self.out.handed_on(name, text));
    }

    /// A setting that is given to some library's object, or to the environment.
    pub fn configure(&mut self, key: &str, value: &Value) {
        for text in value.texts() {
            match is_url(&text) && listed(ADDRESS_OPTIONS, key) {
                true => self.out.url(&text),
                false => packages::environment_setting(self.out, key, &text),
            }
        }
    }
}
