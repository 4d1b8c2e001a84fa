import { defineConfig } from "@playwright/test";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

const onPath = (process.env.PATH ?? "")
  .split(delimiter)
  .flatMap((folder) =>
    ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)),
  );
const onMac = ["Chromium", "Google Chrome"].map(
  (name) => `/Applications/${name}.app/Contents/MacOS/${name}`,
);

export default defineConfig({
  testDir: "tests",
  testIgnore: ["site.spec.ts", "toolkitSite.spec.ts"],
  workers: 2,
  // Generous, for a busy machine: nothing waits this long unless it fails.
  timeout: 300_000,
  expect: { timeout: 60_000 },
  reporter: "list",
  use: {
    actionTimeout: 60_000,
    viewport: { width: 1280, height: 860 },
    launchOptions: {
      executablePath: [...onPath, ...onMac].find((path) => existsSync(path)),
      // With no locale, Chromium drops a download's name if it has an accent.
      env: { ...process.env, LC_ALL: "C.UTF-8" },
    },
  },
});
