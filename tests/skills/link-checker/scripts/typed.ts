import type Report from "report-types";
import children = require("child_process");

enum Site {
  Wiki = "https://enum.test",
}

class Checker {
  private fallback: string = "https://field.test";

  constructor(private url: string) {}

  visit(): void {
    fetch(this.url);
    fetch(this.fallback as string);
  }
}

export function checkTyped(report: Report) {
  fetch(Site.Wiki);
  new Checker("https://parameter-property.test").visit();
  children.spawnSync("lsof");
}
