// The exports, in the programs that they are for.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { HOSTILE, TANGLED, folder, launch, profile, save, sh } from "./support.js";

save("tangled", TANGLED, profile(HOSTILE, 0, [[[HOSTILE, "CPU_TIME"], 0]]));
save("hostile", profile(HOSTILE, 5, [[[HOSTILE, "CPU_TIME"], 5]]));
sh(`ai-hotpath --all "$FIXTURES/shop-net10-otel.nettrace.zip" >shop`);

/**
 * Each method's self and total time, as `go tool pprof` has them.
 * @param {string} records
 * @param {string} flags
 */
function pprofTop(records, flags = "") {
  const top = sh(
    `ai-render -q ${records} -o out.pb.gz; go tool pprof -top -unit=us -nodefraction=0 ${flags} out.pb.gz 2>&1`,
  );
  const rows = [...top.matchAll(/^ *(\d+)(?:us)? +\S+% +\S+% +(\d+)(?:us)? +\S+% +(.*)$/gm)];
  const methods = Object.fromEntries(
    rows.map(([, self, total, name]) => [name, [Number(self) / 1000, Number(total) / 1000]]),
  );
  return { methods, totalMs: Number(/of (\d+)(us)? total/.exec(top)?.[1]) / 1000 };
}

test("pprof has our self and total times, with recursion counted once", () => {
  const { methods, totalMs } = pprofTop("tangled");
  assert.equal(totalMs, 175);
  assert.deepEqual(methods["Shop.Tree.Walk"], [130, 130]);
  assert.deepEqual(methods["Shop.Tree.Visit"], [0, 120]);
  assert.deepEqual(methods["Shop.Api.Get"], [0, 175]);
  assert.deepEqual(Object.values(pprofTop("hostile").methods), [[5, 5]]);
});

test("pprof has our CPU, await and blocked time for a real trace, and can pick an operation", () => {
  const profiles = sh("cat shop")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  /** @type {(some: Record<string, number>[], kind: string) => number} */
  const sum = (some, kind) => Math.round(1000 * some.reduce((sum, profile) => sum + profile[`${kind}_ms`], 0)) / 1000;
  for (const kind of ["cpu", "await", "blocked"]) {
    assert.equal(pprofTop("shop", `-sample_index=${kind}`).totalMs, sum(profiles, kind));
  }
  const { methods } = pprofTop("shop", "-sample_index=blocked -tagfocus=operation=/label");
  assert.equal(
    methods["GET /label"][1],
    sum(
      profiles.filter(({ operation }) => operation === "GET /label"),
      "blocked",
    ),
  );
});

test("speedscope has our total times", async () => {
  const browser = await launch();
  /** @param {string} records Gives the total of each row of the sandwich view, in ms. */
  const totals = async (records) => {
    sh(`ai-render -q ${records} -o ${records}.speedscope.json`);
    const page = await browser.newPage({ offline: true, viewport: { width: 1280, height: 2000 } });
    await page.goto(new URL("node_modules/speedscope/dist/release/index.html", import.meta.url).href);
    await page.setInputFiles("input[type=file]", join(folder, `${records}.speedscope.json`));
    await page.getByText("Sandwich").click();
    const table = page.locator("tr:has(td)", { hasText: "%" });
    await table.first().waitFor();
    const rows = await table.evaluateAll((rows) =>
      rows.map((row) => [...row.children].map((cell) => cell.textContent)),
    );
    const inMs = (/** @type {string} */ text) =>
      parseFloat(text) * (/\dms/.test(text) ? 1 : /\ds/.test(text) ? 1000 : 0.001);
    return Object.fromEntries(rows.map(([total, , name]) => [name, inMs(total ?? "")]));
  };
  try {
    const tangled = await totals("tangled");
    const names = ["GET /tangled", "Shop.Tree.Walk", "Shop.Tree.Visit", "CPU_TIME", "AWAIT_TIME", "BLOCKED_TIME"];
    assert.deepEqual(
      names.map((name) => tangled[name]),
      [175, 130, 120, 130, 30, 15],
    );
    assert.deepEqual(new Set(Object.values(await totals("hostile"))), new Set([5]));
    const [root] = JSON.parse(sh("head -1 shop")).nodes;
    assert.ok(Math.abs((await totals("shop"))[root.name] - root.total_ms) < 0.01);
  } finally {
    await browser.close();
  }
});
