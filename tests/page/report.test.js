// The HTML report and the SVG, in a real browser.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { HOSTILE, TANGLED, launch, profile, save, sh, visit } from "./support.js";

/** @typedef {import("playwright-core").Page} Page */

const browser = await launch();
after(() => browser.close());

sh(`ai-hotpath --all "$FIXTURES/shop-net10-otel.nettrace.zip" >before
    ai-hotpath --all "$FIXTURES/shop-net10-otel-regressed.nettrace.zip" >after
    ai-render -q before -o shop.html`);
save("tangled", TANGLED);
sh("ai-render -q tangled -o tangled.html");

/** @type {(page: Page, name: string) => import("playwright-core").Locator} */
const frame = (page, name) => page.getByRole("treeitem", { name, exact: true });
/** @type {(page: Page, name: string) => Promise<number>} The share of the graph's width, in percent. */
const widthOf = async (page, name) =>
  Math.round(
    (100 * ((await frame(page, name).boundingBox())?.width ?? 0)) /
      ((await page.locator("#flame").boundingBox())?.width ?? 0),
  );
/** @type {(page: Page, selector: string) => Promise<string[]>} */
const texts = async (page, selector) =>
  (await page.locator(selector).allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim());

test("it opens on the slowest request, and says where it came from and why it is slow", () =>
  visit(browser, "shop.html", async (page) => {
    const profiles = sh("cat before")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    const slowest = profiles.reduce((a, b) => (b.wall_ms > a.wall_ms ? b : a));
    assert.equal(await page.innerText("h2"), slowest.operation);
    assert.equal(await page.innerText(".verdict > p code"), slowest.culprit);
    assert.match(await page.innerText("#sources"), /shop-net10-otel\.nettrace\.zip/);
    assert.ok(
      ((await page.locator(".frame").first().boundingBox())?.y ?? Infinity) < 700,
      "the graph is on the first screen",
    );
  }));

test("the list sorts, filters, grows as it scrolls and switches request", () =>
  visit(browser, "shop.html", async (page) => {
    await page.locator("#profiles tbody tr").nth(99).scrollIntoViewIfNeeded();
    await page.locator("#profiles tbody tr").nth(150).waitFor({ state: "attached" });
    await page.getByRole("button", { name: "Operation" }).click();
    const sorted = await texts(page, "#profiles td:first-child");
    assert.deepEqual(sorted, sorted.toSorted());
    await page.fill("#narrow", "/label");
    await page.locator("#profiles tbody tr").first().click();
    assert.equal(await page.innerText("h2"), "GET /label");
    assert.ok((await widthOf(page, "Shop.Warehouse.PollLabelPrinter")) > 90);
    await page.keyboard.press("j");
    assert.equal(await page.locator("#profiles tbody tr").nth(1).getAttribute("aria-current"), "true");
  }));

test("the graph zooms by mouse and by keyboard, and has tooltips", () =>
  visit(browser, "tangled.html", async (page) => {
    assert.equal(await widthOf(page, "Shop.Stock.Reserve"), 9);
    await frame(page, "Shop.Stock.Reserve").hover();
    assert.match(await page.innerText("#tip"), /Total 15.0 ms \(15%\) · Self 15.0 ms/);
    await frame(page, "Shop.Stock.Reserve").click();
    assert.equal(await widthOf(page, "Shop.Stock.Reserve"), 100);
    assert.equal(await frame(page, "Shop.Tree.Visit").count(), 0);
    await page.keyboard.press("Escape");
    assert.equal(await widthOf(page, "Shop.Stock.Reserve"), 9);
    await page.focus("#flame");
    for (const key of ["ArrowDown", "ArrowDown", "ArrowRight", "Enter"]) await page.keyboard.press(key);
    assert.equal(await widthOf(page, "System.Net.Http.Send"), 100);
  }));

test("search gives the matched share, with recursion counted once", () =>
  visit(browser, "tangled.html", async (page) => {
    await page.keyboard.press("/");
    await page.keyboard.type("tree.walk");
    assert.equal(await page.innerText("#matched"), "Matches 130 ms (130%)");
    assert.equal(await page.locator(".frame.match").count(), 2);
    await page.fill("#search", "absent");
    assert.match(await page.innerText("#matched"), /^No match/);
  }));

test("the switch folds framework frames, and frames where the time goes are pointed out", () =>
  visit(browser, "tangled.html", async (page) => {
    assert.deepEqual(await texts(page, "#spots button"), ["120% Tree.Walk", "30% Http.Send in Api.Get"]);
    assert.equal(await frame(page, "System.Net.Sockets.Read").count(), 0);
    await page.getByLabel("Fold framework frames").uncheck();
    assert.equal(await widthOf(page, "System.Net.Sockets.Read"), 17);
  }));

test("the call tree opens along the hot path, and the methods agree with --format top", () =>
  visit(browser, "tangled.html", async (page) => {
    await page.getByRole("tab", { name: "Call tree" }).click();
    const hot = ["GET /tangled", "Shop.Api.Get", "Shop.Tree.Walk", "Shop.Tree.Visit", "Shop.Tree.Walk", "CPU_TIME"];
    assert.deepEqual(await texts(page, "tr.hot code"), hot);
    assert.equal(await page.locator("#calls-view").getByText("BLOCKED_TIME").count(), 0);
    await page.getByRole("button", { name: "Shop.Stock.Reserve" }).click();
    assert.equal(await page.locator("#calls-view").getByText("BLOCKED_TIME").count(), 1);

    await page.getByRole("tab", { name: "Methods" }).click();
    const rows = sh("ai-render --format top tangled")
      .split("\n")
      .filter((line) => /^ +\d.*%/.test(line));
    const top = rows
      .map((row) => row.trim().split(/ +/))
      .map((cells) => [...cells.slice(0, 4), cells.at(-1)].join(" "));
    assert.equal(top.length, 5);
    assert.deepEqual(await texts(page, "#methods-view tbody tr"), top);
  }));

test("changes show as a differential graph, with what is new and what has vanished", async () => {
  sh("ai-diff before after >changes; ai-render -q changes -o changes.html");
  await visit(browser, "changes.html", async (page) => {
    assert.match(await page.innerText("h1"), /^2 of \d+ operations became slower$/);
    assert.match((await frame(page, "Shop.Shipping.ClearCustomsAsync").getAttribute("class")) ?? "", /grew-3/);
    await page.getByRole("cell", { name: "GET /invoice" }).click();
    assert.match((await frame(page, "Shop.Invoice.BuildText").getAttribute("class")) ?? "", /shrank-3/);
  });
});

test("it follows the theme, and fits a phone", async () => {
  /** @param {Page} page */
  const paper = (page) => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const phone = { colorScheme: /** @type {const} */ ("dark"), viewport: { width: 380, height: 800 } };
  const check = async (/** @type {Page} */ page) => {
    assert.equal(await paper(page), "rgb(20, 23, 28)");
    await page.click("#theme");
    assert.equal(await paper(page), "rgb(255, 255, 255)");
    for (const view of ["1", "2", "3"]) {
      await page.keyboard.press(view);
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 380);
    }
  };
  await visit(browser, "shop.html", check, phone);
});

test("hostile names stay text in the page and in the SVG", async () => {
  const finding = { rule: HOSTILE, method: HOSTILE, ms: 5, advice: HOSTILE };
  const hostile = {
    ...profile(HOSTILE, 5, [[[HOSTILE, "CPU_TIME"], 5]]),
    culprit: HOSTILE,
    partial: HOSTILE,
    findings: [finding],
  };
  save("hostile", hostile, { kind: "app", name: HOSTILE });
  sh("ai-render -q hostile -o hostile.html; ai-render -q hostile -o hostile.svg 2>/dev/null");
  const shown = HOSTILE.replace("\n", "\\n").replace("\u001b", "\\u{1b}");
  await visit(browser, "hostile.html", async (page) => {
    assert.equal(await page.innerText("h2"), shown);
    await frame(page, shown).last().hover();
    await page.keyboard.press("2");
    assert.ok((await page.innerText("#others")).includes(shown));
    assert.equal(await page.locator("img").count(), 0);
  });
  await visit(browser, "hostile.svg", async (page) => {
    assert.equal(await page.locator("parsererror, img, script").count(), 0);
    assert.equal(await page.locator(".frame.app title").textContent(), `${shown}: 5.0 ms (100%)`);
  });
});

test("a stack 10,000 deep shows in every view", async () => {
  const stack = Array.from({ length: 10_000 }, (_, level) => `Shop.Deep.Level${level}`);
  save("deep", profile("GET /deep", 5, [[[...stack, "CPU_TIME"], 5]]));
  sh("ai-render -q deep -o deep.html");
  await visit(browser, "deep.html", async (page) => {
    assert.equal(await page.locator(".frame").count(), 10_002);
    await page.keyboard.press("2");
    assert.equal(await page.locator("tr.hot").count(), 10_002);
    await page.keyboard.press("3");
    assert.equal(await page.locator("#methods-view tbody code").first().innerText(), "Shop.Deep.Level9999");
  });
});
