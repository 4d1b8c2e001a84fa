import { defineConfig } from "@playwright/test";
import config from "./playwright.config";

const both = ["canvas", "debuggingJobs", "files", "jobs", "running", "toolkit", "workbench"];

// The workbench's tests again, on the static site. Those tagged @threads also run with isolation.
export default defineConfig({
  ...config,
  testIgnore: [],
  testMatch: [...both, "site", "toolkitSite"].map((name) => `${name}.spec.ts`),
  grepInvert: /@program/,
  projects: [{ name: "site" }, { name: "isolated site", grep: /@threads/ }],
});
