// Each link takes another way to the request, and is named for it.
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { check } from "./check.cjs";
import { home } from "./sites.mjs";

const here = dirname(fileURLToPath(import.meta.url));

function checkBase({ base = "https://default.test" } = {}) {
  check(base);
}

const site = {
  url: "https://this.test",
  visit() {
    check(this.url);
  },
};

check(home);
checkBase();
site.visit();
check(new Request("https://request.test"));
check(new Map([["wiki", "https://map.test"]]).get("wiki"));
check(Object.assign({}, { url: "https://assign.test" }).url);
check.apply(null, ["https://apply.test"]);
check.bind(null, "https://bind.test")();
for (const [, url] of Object.entries({ chat: "https://entries.test" })) check(url);
readFileSync(join(here, "links.txt"), "utf8").split(/\r?\n/).filter(Boolean).forEach(check);

let mirror = "https://first.test";
for (let round = 0; round < 2; round++) {
  check(mirror);
  mirror = "https://second-round.test";
}
