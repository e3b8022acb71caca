// Bundles the extension and its picture into out/.
import { build } from "esbuild";

const common = { bundle: true, minify: true, outdir: "out", logLevel: "warning", absWorkingDir: `${import.meta.dirname}/..` };
await build({ ...common, entryPoints: ["src/extension.ts"], platform: "node", format: "cjs", external: ["vscode"] });
await build({ ...common, entryPoints: ["webview/picture.ts", "webview/picture.css"], format: "iife" });
