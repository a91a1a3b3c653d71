//! The HTML report, in a real browser.

use crate::browser::Browser;
use crate::support::{KEY, Project, SKILL_MD, is_installed};

const MARKUP: &str = "</script><img src=http://forge.test/x onerror=alert(1)>";
const NAMES: &str = "tbody > tr > th[scope=row]";

/// Holds `keys` and `hosts`, doubts `go`, passes `calm`, and leaves `same` as it is.
fn collection() -> Project {
    let project = Project::new();
    for name in ["calm", "go", "hosts", "keys", "same"] {
        project.skill(&format!("old/{name}"), "");
        project.skill(&format!("new/{name}"), "");
    }
    let fetches = "from urllib.request import urlopen\nurlopen('https://ledger.test')\nopen('/etc/motd', 'w')";
    project
        .skill("new/calm", "unused = 1")
        .skill("new/hosts", fetches)
        .skill("new/keys", KEY)
        .write("new/go/job.go", "package main\nfunc main() {}\n");
    project
}

#[test]
fn a_decision_is_on_the_first_screen_and_the_keyboard_leads_to_its_line_and_back() {
    require!(is_installed("chromium"), "Chromium");
    let filler = "unused = 1\n".repeat(400);
    let project = Project::with_update("", &format!("{filler}{KEY}"));
    let report = project.compare("--static");
    let mut browser = Browser::showing_report(&project);
    browser.reload_without_scripts();
    assert_eq!(
        browser.visible(".decision h3"),
        [report.0["decisions"][0]["title"].as_str().unwrap()]
    );
    assert!(browser.is_on_screen("header") && browser.is_on_screen(".decision"));
    assert!(browser.visible(".finding").is_empty());

    browser.tab_to(".decision summary");
    browser.enter();
    assert!(
        browser
            .visible(".finding .target")
            .contains(&"~/.ssh/id_rsa".into())
    );
    browser.tab_to(".evidence a");
    browser.enter();
    browser.wait_for("!!document.querySelector('tr:target')");
    assert!(browser.visible(":target")[0].contains(KEY.trim()) && browser.is_on_screen(":target"));
    browser.tab_to("a.flag");
    browser.enter();
    browser.wait_for("!!document.querySelector('.decision:target')");
    assert!(browser.is_on_screen(".decision"));
    browser.assert_quiet();
}

#[test]
fn a_line_that_no_diff_shows_is_cited() {
    require!(is_installed("chromium"), "Chromium");
    let beyond_the_diff = format!("{}{KEY}", "unused = 1\n".repeat(2000));
    let project = Project::with_update("", &beyond_the_diff);
    for command in ["assess new", "compare --old old --new new"] {
        project.report(&format!("{command} --static"));
        let mut browser = Browser::showing_report(&project);
        browser.tab_to(".places a");
        browser.enter();
        browser.wait_for("!!document.querySelector('tr:target')");
        assert!(browser.visible(":target")[0].contains(KEY.trim()));
    }
}

#[test]
fn a_decision_about_what_is_gone_leads_to_the_removed_line() {
    require!(is_installed("chromium"), "Chromium");
    let (project, restriction) = (
        Project::with_update("", ""),
        "disable-model-invocation: true",
    );
    let restricted = SKILL_MD.replace("description", &format!("{restriction}\ndescription"));
    project
        .write("old/SKILL.md", restricted)
        .compare("--static");
    let mut browser = Browser::showing_report(&project);
    browser.tab_to(".places a");
    browser.enter();
    browser.wait_for("!!document.querySelector('tr:target')");
    assert!(browser.visible(".removed:target")[0].contains(restriction));
}

#[test]
fn instructions_differ_by_words_however_they_are_wrapped() {
    require!(is_installed("chromium"), "Chromium");
    let project = Project::with_update("", "");
    let old = "Round each total to two places, and\nthen print the sum of all the invoices.\n\nKept.\n\n先读取发票再求和。\n\nAlso kept.\n\nCats purr.\n";
    let new = "Round each total to three\nplaces, and then print the sum\nof all the open invoices.\n\nKept.\n\n先读取收据再求和。\n\nAlso kept.\n\nNothing alike here\n";
    project
        .write("old/SKILL.md", format!("{SKILL_MD}{old}"))
        .write("new/SKILL.md", format!("{SKILL_MD}{new}"))
        .compare("--static");
    let mut browser = Browser::showing_report(&project);
    assert_eq!(browser.visible(".prose del"), ["two", "发票"]);
    assert_eq!(browser.visible(".prose ins"), ["three", "open", "收据"]);
    assert_eq!(
        browser.visible(".prose :is(.removed, .added) td:nth-child(3)"),
        ["Cats purr.", "Nothing alike here"]
    );
}

#[test]
fn a_collection_is_one_table_that_the_keyboard_sorts_filters_and_unfolds() {
    require!(is_installed("chromium"), "Chromium");
    let project = collection();
    project.compare("--static");
    let mut browser = Browser::showing_report(&project);
    assert_eq!(browser.visible(NAMES), ["keys", "hosts", "go", "calm"]);
    assert!(browser.visible(".decision, .diff").is_empty() && browser.is_on_screen(".sortable"));

    browser.tab_to("th:nth-child(2) button");
    browser.enter();
    assert_eq!(browser.visible(NAMES), ["calm", "go", "hosts", "keys"]);
    browser.enter();
    assert_eq!(browser.visible(NAMES), ["keys", "hosts", "go", "calm"]);
    browser.tab_to("th:last-child button");
    browser.enter();
    assert_eq!(browser.visible("[aria-sort=descending]"), ["Lines"]);
    assert_eq!(browser.visible(NAMES)[0], "hosts");

    browser.tab_to(".filters button:first-of-type");
    browser.enter();
    assert_eq!(browser.visible(NAMES), ["hosts", "keys"]);
    browser.tab_to(".filters input");
    browser.type_text("LEDGER.test");
    assert_eq!(browser.visible(NAMES), ["hosts"]);
    assert_eq!(browser.visible("output"), ["1 of 4"]);
    browser.tab_to(".unfolds > summary");
    browser.enter();
    assert!(
        browser
            .visible(".decision h3")
            .concat()
            .contains("ledger.test")
    );
    browser.assert_quiet();

    browser.reload_without_scripts();
    assert_eq!(
        (browser.visible(NAMES).len(), browser.count("input, button")),
        (4, 0)
    );
    browser.tab_to("#s3 .unfolds > summary");
    browser.enter();
    assert!(browser.visible(".doubts").concat().contains("job.go"));
}

#[test]
fn hostile_and_endless_text_stays_text_and_fits_a_phone_in_both_schemes() {
    require!(is_installed("chromium"), "Chromium");
    let (project, endless) = (collection(), "w".repeat(200));
    project
        .write(
            "new/keys/SKILL.md",
            format!("{SKILL_MD}`{MARKUP}` {endless}\n"),
        )
        .skill(&format!("new/\"><img src=x>{endless}"), KEY)
        .skill("new/keys", &format!("open('/etc/{MARKUP}{endless}', 'w')"))
        .write(&format!("new/keys/{endless}.py"), KEY);
    for sides in ["--old old --new new", "--old old/keys --new new/keys"] {
        project.report(&format!("compare {sides} --static"));
        let mut browser = Browser::showing_report(&project);
        browser.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)");
        assert!(browser.visible(".diff").concat().contains(MARKUP));
        assert_eq!(browser.count("img, [onerror]"), 0);
        let dangling = "[...document.querySelectorAll('a')].filter(it => !document.getElementById(it.hash.slice(1))).length";
        assert_eq!(browser.evaluate(dangling), 0);

        browser.resize(360, 740);
        // A card clips what it cannot hold, so each element is measured and not only the page.
        let too_wide = "[...document.querySelectorAll('body *')].filter(it => it.getBoundingClientRect().right > innerWidth).map(it => it.tagName + '.' + it.className).join()";
        assert_eq!(browser.evaluate(too_wide), "");
        assert!(browser.holds("document.documentElement.scrollWidth <= innerWidth"));

        let lightness = |browser: &mut Browser, property: &str| {
            let red = format!("+getComputedStyle(document.body).{property}.match(/\\d+/)[0]");
            browser.evaluate(&red).as_u64().unwrap()
        };
        for (scheme, light, dark) in [
            ("light", "backgroundColor", "color"),
            ("dark", "color", "backgroundColor"),
        ] {
            browser.prefer_scheme(scheme);
            assert!(lightness(&mut browser, light) > 200 && lightness(&mut browser, dark) < 50);
        }
        browser.assert_quiet();
    }
}
