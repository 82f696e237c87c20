// Running the built tools, and opening what they write in headless Chromium.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const repository = fileURLToPath(new URL("../..", import.meta.url));
const tools = process.env.AIPROF_TOOLS ?? resolve(repository, process.env.CARGO_TARGET_DIR ?? "target", "debug");
export const folder = mkdtempSync(join(tmpdir(), "aiprof-page-"));
process.on("exit", () => rmSync(folder, { recursive: true, force: true }));

export const HOSTILE = '=a\nb"c;d</script><img src=x onerror=alert(1)>\u001b[31m<!--';

/**
 * Runs a script in the scratch folder, and gives its output.
 * @param {string} script
 */
export function sh(script) {
  const env = {
    ...process.env,
    PATH: tools + delimiter + process.env.PATH,
    FIXTURES: join(repository, "tests/fixtures"),
  };
  return execFileSync("bash", ["-eo", "pipefail", "-c", script], {
    cwd: folder,
    env,
    encoding: "utf8",
    maxBuffer: 1 << 28,
  });
}

/**
 * A profile record that spent each time under its stack.
 * @param {string} operation
 * @param {number} wallMs
 * @param {[stack: string[], ms: number][]} stacks
 */
export function profile(operation, wallMs, stacks) {
  const root = {
    parent: /** @type {number | null} */ (null),
    name: operation,
    category: "framework",
    total_ms: 0,
    self_ms: 0,
  };
  const nodes = [root];
  /** @type {Map<string, number>} */
  const known = new Map();
  for (const [stack, ms] of stacks) {
    let at = 0;
    root.total_ms += ms;
    for (const name of stack) {
      const category =
        /^(\w+)_TIME$/.exec(name)?.[1].toLowerCase() ?? (name.startsWith("System.") ? "framework" : "app");
      const key = `${at} ${name}`;
      at = known.get(key) ?? nodes.push({ parent: at, name, category, total_ms: 0, self_ms: 0 }) - 1;
      known.set(key, at);
      nodes[at].total_ms += ms;
    }
    nodes[at].self_ms += ms;
  }
  return { kind: "profile", source: "local", operation, count: 1, wall_ms: wallMs, nodes };
}

/** It has recursion, a frame of no length, and work in parallel that comes to 175% of its wall time. */
export const TANGLED = profile("GET /tangled", 100, [
  [["Shop.Api.Get", "Shop.Tree.Walk", "CPU_TIME"], 10],
  [["Shop.Api.Get", "Shop.Tree.Walk", "Shop.Tree.Visit", "Shop.Tree.Walk", "CPU_TIME"], 120],
  [["Shop.Api.Get", "Shop.Api.Nothing", "CPU_TIME"], 0],
  [["Shop.Api.Get", "System.Net.Http.Send", "System.Net.Sockets.Read", "AWAIT_TIME"], 30],
  [["Shop.Api.Get", "Shop.Stock.Reserve", "BLOCKED_TIME"], 15],
]);

/**
 * @param {string} name
 * @param {object[]} records
 */
export function save(name, ...records) {
  writeFileSync(join(folder, name), records.map((record) => JSON.stringify(record)).join("\n"));
}

export function launch() {
  const executablePath = process.env.CHROMIUM ?? sh("command -v chromium || command -v google-chrome").trim();
  const args = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"];
  return chromium.launch({ executablePath, args: [...args, "--enable-unsafe-swiftshader"] });
}

/**
 * Opens a file of the scratch folder. It is an error if the page logs anything, shows a dialog or asks for any other file.
 * @param {import("playwright-core").Browser} browser
 * @param {string} name
 * @param {(page: import("playwright-core").Page) => Promise<void>} use
 * @param {import("playwright-core").BrowserContextOptions} options
 */
export async function visit(browser, name, use, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 860 }, offline: true, ...options });
  const address = pathToFileURL(join(folder, name)).href;
  /** @type {string[]} */
  const problems = [];
  page.on("console", (message) => problems.push(message.text()));
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("dialog", (dialog) => problems.push(dialog.message()));
  page.on("request", (request) => request.url() === address || problems.push(request.url()));
  try {
    await page.goto(address);
    await use(page);
  } finally {
    await page.close();
    assert.deepEqual(problems, []);
  }
}
