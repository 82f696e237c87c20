// Makes the pictures in docs/images again: node tests/page/screenshot.js
import { fileURLToPath } from "node:url";
import { launch, sh, visit } from "./support.js";

sh(`cp "$FIXTURES/shop-net10-otel.nettrace.zip" shop.zip
    ai-hotpath --all shop.zip | ai-merge | ai-render -q -o report.html
    ai-diff <(ai-hotpath --all shop.zip) <(ai-hotpath --all "$FIXTURES/shop-net10-otel-regressed.nettrace.zip") |
      ai-render -q -o changes.html`);
const options = { deviceScaleFactor: 1.5, viewport: { width: 1280, height: 740 } };
const browser = await launch();
for (const name of ["report", "changes"]) {
  const path = fileURLToPath(new URL(`../../docs/images/${name}.png`, import.meta.url));
  await visit(browser, `${name}.html`, async (page) => void (await page.screenshot({ path })), options);
}
await browser.close();
