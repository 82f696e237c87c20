// For the benchmark: prints the seconds from opening a report to having switched it to another request.
import { resolve } from "node:path";
import { launch, sh, visit } from "./support.js";

sh(`cp '${resolve(process.argv[2])}' report.html`);
const browser = await launch();
await visit(browser, "report.html", async (page) => {
  await page.locator("#profiles tbody tr").nth(5).click();
  await page.locator(".frame").first().waitFor();
  console.log(((await page.evaluate(() => performance.now())) / 1000).toFixed(2));
});
await browser.close();
