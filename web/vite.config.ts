import { defineConfig } from "vite";

// One flat folder, which cmake/embed.cmake builds into the program.
export default defineConfig({
  base: "./",
  worker: { format: "es" },
  build: {
    outDir: "../build/page",
    emptyOutDir: true,
    assetsDir: "",
    assetsInlineLimit: 0,
    modulePreload: false,
    target: "es2022",
  },
});
