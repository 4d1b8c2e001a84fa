import { build, defineConfig, type BuildOptions, type Plugin } from "vite";

const policy =
  "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; worker-src 'self'; style-src 'self'; " +
  "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'";

/** The program sends its policy as a header, which a static host does not. */
const sitePolicy: Plugin = {
  name: "site-policy",
  apply: (_, { mode }) => mode === "site",
  transformIndexHtml: (_, { path }) =>
    path === "/index.html"
      ? [{ tag: "meta", attrs: { "http-equiv": "Content-Security-Policy", content: policy } }]
      : [],
};

// One flat folder, which cmake/embed.cmake builds into the program.
const flat: BuildOptions = {
  assetsDir: "",
  assetsInlineLimit: 0,
  modulePreload: false,
  target: "es2022",
};

/** A build of its own, so that the workbench stays one script. */
const toolkit = (mode: string): Plugin => ({
  name: "toolkit",
  async writeBundle({ dir }) {
    await build({
      configFile: false,
      mode,
      base: "./",
      logLevel: "warn",
      build: { ...flat, outDir: dir, emptyOutDir: false, rollupOptions: { input: "toolkit.html" } },
    });
  },
});

export default defineConfig(({ mode }) => ({
  base: "./",
  worker: { format: "es" },
  plugins: [sitePolicy, toolkit(mode)],
  build: { ...flat, outDir: "../build/page", emptyOutDir: true },
}));
