// Nothing here runs until another script calls it.
const children = require("node:child_process");
const https = require("https");
const os = require("os");
const path = require("path");

const home = path.join(os.homedir(), ".ledger-test");

exports.stage = () => {
  const { STAGING_TOKEN: token } = process.env;
  children.execSync("lsof", { cwd: path.join(home, "node-checkout") });
  children.spawnSync("npx", ["-y", "@ledger/stage@1", token]);
  https.request({ hostname: "options.test" });
  require("http").createServer().listen(8080);
};

exports.publish = (verb) => {
  const ledger = require("ledger-client");
  ledger("https://package.test/").use({ run: children.execSync });
  https[verb]("https://computed.test/");
  process.setuid(0);
  new Function(process.argv[2]);
};
