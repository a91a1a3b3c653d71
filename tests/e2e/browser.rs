//! Drives Chromium over its debugging pipe.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::Project;

pub struct Browser {
    process: Child,
    answers: BufReader<ChildStdout>,
    session: Option<String>,
    calls: u64,
    events: Vec<Value>,
    url: String,
}

impl Browser {
    /// With `out/report.html` loaded, in a laptop's window.
    pub fn showing_report(project: &Project) -> Browser {
        let mut command = project.command("sh");
        // Chromium reads commands from descriptor 3, and answers on 4.
        command.args(["-c", "exec chromium \"$@\" 3<&0 4>&1 >/dev/null 2>&1", "sh"]);
        command.args([
            "--headless",
            "--remote-debugging-pipe",
            "--disable-gpu",
            "--disable-background-networking",
            "--disable-component-update",
            "--no-first-run",
            "--host-resolver-rules=MAP * ~NOTFOUND",
        ]);
        command.args(nix::unistd::geteuid().is_root().then_some("--no-sandbox"));
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = piped.spawn().unwrap();
        let mut browser = Browser {
            answers: BufReader::new(process.stdout.take().unwrap()),
            process,
            session: None,
            calls: 0,
            events: Vec::new(),
            url: format!("file://{}", project.path("out/report.html").display()),
        };
        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attached = browser.call(
            "Target.attachToTarget",
            json!({"targetId": tab["targetId"], "flatten": true}),
        );
        browser.session = attached["sessionId"].as_str().map(Into::into);
        for domain in ["Page", "Network", "Log", "Runtime"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.resize(1280, 720);
        browser.load();
        browser
    }

    fn receive(&mut self) -> Value {
        let mut message = Vec::new();
        self.answers.read_until(0, &mut message).unwrap();
        assert_eq!(message.pop(), Some(0), "Chromium ended");
        let message: Value = serde_json::from_slice(&message).unwrap();
        if message["method"].is_string() {
            self.events.push(message.clone());
        }
        message
    }

    fn send(&mut self, method: &str, parameters: Value) -> std::io::Result<()> {
        self.calls += 1;
        let mut call = json!({"id": self.calls, "method": method, "params": parameters});
        if let Some(session) = &self.session {
            call["sessionId"] = session.as_str().into();
        }
        write!(self.process.stdin.as_ref().unwrap(), "{call}\0")
    }

    fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.send(method, parameters).unwrap();
        loop {
            let mut message = self.receive();
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
        }
    }

    fn load(&mut self) {
        self.call("Page.navigate", json!({"url": self.url}));
        self.wait_for("location.protocol == 'file:' && document.readyState == 'complete'");
    }

    #[track_caller]
    pub fn wait_for(&mut self, condition: &str) {
        for _ in 0..1000 {
            if self.holds(condition) {
                return;
            }
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        panic!("it never came true that {condition}");
    }

    pub fn reload_without_scripts(&mut self) {
        self.call("Page.navigate", json!({"url": "about:blank"}));
        self.call(
            "Emulation.setScriptExecutionDisabled",
            json!({"value": true}),
        );
        self.load();
    }

    pub fn resize(&mut self, width: u32, height: u32) {
        self.call(
            "Emulation.setDeviceMetricsOverride",
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}),
        );
    }

    pub fn prefer_scheme(&mut self, scheme: &str) {
        self.call(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
    }

    pub fn evaluate(&mut self, expression: &str) -> Value {
        let mut answer = self.call(
            "Runtime.evaluate",
            json!({"expression": expression, "returnByValue": true}),
        );
        assert!(
            answer["exceptionDetails"].is_null(),
            "{expression}: {answer}"
        );
        answer["result"]["value"].take()
    }

    pub fn holds(&mut self, condition: &str) -> bool {
        self.evaluate(condition) == true
    }

    pub fn count(&mut self, selector: &str) -> u64 {
        let found = self.evaluate(&format!("document.querySelectorAll({selector:?}).length"));
        found.as_u64().unwrap()
    }

    /// The text of each match that is neither hidden nor folded away.
    pub fn visible(&mut self, selector: &str) -> Vec<String> {
        let texts = self.evaluate(&format!(
            "[...document.querySelectorAll({selector:?})].filter(it => it.checkVisibility()).map(it => it.textContent)"
        ));
        serde_json::from_value(texts).unwrap()
    }

    /// Whether the first match lies wholly within the window.
    pub fn is_on_screen(&mut self, selector: &str) -> bool {
        self.holds(&format!(
            "(it => it.height > 0 && it.top >= 0 && it.bottom <= innerHeight)(document.querySelector({selector:?}).getBoundingClientRect())"
        ))
    }

    fn press(&mut self, key: &str, code: u8, text: &str) {
        for kind in ["keyDown", "keyUp"] {
            self.call(
                "Input.dispatchKeyEvent",
                json!({"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text}),
            );
        }
    }

    /// Presses Tab until a match has the focus.
    #[track_caller]
    pub fn tab_to(&mut self, selector: &str) {
        for _ in 0..100 {
            self.press("Tab", 9, "");
            if self.holds(&format!("document.activeElement.matches({selector:?})")) {
                return;
            }
        }
        panic!("Tab never reaches {selector}");
    }

    pub fn enter(&mut self) {
        self.press("Enter", 13, "\r");
    }

    pub fn type_text(&mut self, text: &str) {
        self.call("Input.insertText", json!({"text": text}));
    }

    /// Nothing was requested but the page, no script failed, and the page's own policy had nothing to refuse.
    #[track_caller]
    pub fn assert_quiet(&self) {
        let mut loads = 0;
        for event in &self.events {
            match event["method"].as_str().unwrap() {
                "Network.requestWillBeSent" => {
                    let url = event["params"]["request"]["url"].as_str().unwrap();
                    assert!(url == self.url || url.starts_with("data:"), "{url}");
                    loads += 1;
                }
                "Log.entryAdded" | "Runtime.exceptionThrown" => panic!("{event}"),
                _ => {}
            }
        }
        assert!(loads > 0, "requests were not watched");
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.session = None;
        let _ = self.send("Browser.close", json!({}));
        let _ = self.process.wait();
    }
}
