import { defineConfig } from "@playwright/test";
import tests from "../playwright.config";

export default defineConfig(tests, {
  testDir: ".",
  workers: 1,
  outputDir: "../test-results",
  use: { viewport: { width: 1280, height: 800 }, deviceScaleFactor: 1.5 },
});
