// As fetch.c, with c-ares. It knows no search domains and no hosts file.
const dns = require("dns").promises;
const net = require("net");

const errors = { ENOTFOUND: "no such name", ESERVFAIL: "try again", ECONNREFUSED: "try again", EACCES: "refused" };

async function fetch(name, port) {
  const addresses = await dns.resolve4(name).catch(() => dns.resolve6(name));
  for await (const greeting of net.connect(port, addresses[0])) return String(greeting);
}

(async () => {
  for (const target of process.argv.slice(2))
    console.log(await fetch(...target.split(":")).catch((error) => errors[error.code] ?? error.code));
})();
