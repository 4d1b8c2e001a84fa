import { build, defineConfig, type BuildOptions, type Plugin } from "vite";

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
  plugins: [toolkit(mode)],
  build: { ...flat, outDir: "../build/page", emptyOutDir: true },
}));
