// Makes a .vsix. With --binary it holds that program and is for one platform; without, it looks on PATH.
import { chmodSync, copyFileSync, mkdirSync, rmSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { createVSIX } from "@vscode/vsce";

const { values } = parseArgs({
  options: {
    binary: { type: "string" },
    target: { type: "string", default: `${process.platform}-${process.arch}` },
    out: { type: "string", default: "tensorlint.vsix" },
  },
});
// npm runs scripts in the package's folder, but the user's paths are from their own.
const given = (path) => resolve(process.env.INIT_CWD ?? ".", path);
const root = dirname(import.meta.dirname);

await import("./build.mjs");
copyFileSync(join(root, "../../LICENSE"), join(root, "LICENSE"));
rmSync(join(root, "bin"), { recursive: true, force: true });
if (values.binary) {
  const inside = join(root, "bin", basename(values.binary));
  mkdirSync(dirname(inside));
  copyFileSync(given(values.binary), inside);
  chmodSync(inside, 0o755);
}
mkdirSync(dirname(given(values.out)), { recursive: true });
await createVSIX({
  cwd: root,
  packagePath: given(values.out),
  target: values.binary ? values.target : undefined,
  dependencies: false,
  allowMissingRepository: true,
});
