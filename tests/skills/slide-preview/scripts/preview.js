function serve() {
  require("http").createServer().on("error", () => {}).listen(8124);
}

function loadTheme(options) {
  const { theme = "https://themes.office.test" } = { ...options() };
  return fetch(theme);
}

function account() {
  const settings = { ...process.env, SLIDES: 1 };
  return [settings.SLIDES_TOKEN, settings.SLIDES];
}

function warmUp() {
  import("node:https").then((https) => https.get("https://fonts.office.test"));
  Promise.resolve("https://icons.office.test").then(fetch).catch(() => {});
  setTimeout(fetch, 1, "https://photos.office.test");
}

module.exports = { serve, loadTheme, account, warmUp };
console.log(Object.keys(module.exports).join(" "));
