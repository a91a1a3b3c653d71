const fs = require("fs");

const files = process.argv.slice(2).filter(fs.existsSync);
const words = files.map((file) => /\w+/g.exec(fs.readFileSync(file, "utf8")));
Promise.resolve(words.length).then(console.log).catch(console.error);

exports.draw = () => {
  document.createElementNS("http://drawing.words.test/svg", "g");
  return fetch("/counts");
};
