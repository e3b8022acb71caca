/** Finding and running the tensorlint program. */
import { spawn } from "node:child_process";
import * as fs from "node:fs";
import * as os from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";

const NAME = process.platform === "win32" ? "tensorlint.exe" : "tensorlint";

export interface Program {
  path: string;
  /** Why this one, for the log. */
  reason: string;
}

function isProgram(file: string): boolean {
  try {
    fs.accessSync(file, fs.constants.X_OK);
    return fs.statSync(file).isFile();
  } catch {
    return false;
  }
}

/** Relative entries are skipped: they would let the open folder choose what runs. */
function onPath(name: string): string | undefined {
  const folders = (process.env.PATH ?? "").split(path.delimiter).filter((folder) => path.isAbsolute(folder));
  return folders.map((folder) => path.join(folder, name)).find(isProgram);
}

function configured(setting: string): string | undefined {
  const file = setting.replace(/^~(?=[\\/])/, () => os.homedir());
  if (path.isAbsolute(file)) {
    return isProgram(file) ? file : undefined;
  }
  const folders = vscode.workspace.isTrusted ? (vscode.workspace.workspaceFolders ?? []) : [];
  return path.basename(file) === file
    ? (onPath(file) ?? onPath(`${file}.exe`))
    : folders.map((folder) => path.join(folder.uri.fsPath, file)).find(isProgram);
}

/** The program to run. Throws, with advice for the user, if there is none. */
export function findProgram(context: vscode.ExtensionContext): Program {
  const setting = vscode.workspace.getConfiguration("tensorlint").get<string>("path", "");
  if (setting) {
    const file = configured(setting);
    if (!file) {
      throw new Error(`The setting tensorlint.path names ${setting}, which is not a program.`);
    }
    return { path: file, reason: "the setting tensorlint.path" };
  }
  const bundled = context.asAbsolutePath(path.join("bin", NAME));
  if (isProgram(bundled)) {
    return { path: bundled, reason: "bundled with the extension" };
  }
  const found = onPath(NAME);
  if (!found) {
    throw new Error(
      "The tensorlint program is not on PATH. Install it (cargo install --path server/tensorlint, in its source folder), " +
        "or name it in the setting tensorlint.path.",
    );
  }
  return { path: found, reason: "found on PATH" };
}

/** The program's standard output. A failure throws its own message. */
export function runProgram(program: Program, words: string[], input?: Uint8Array): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = spawn(program.path, words);
    const [output, errors]: [Buffer[], Buffer[]] = [[], []];
    child.stdout.on("data", (chunk: Buffer) => output.push(chunk));
    child.stderr.on("data", (chunk: Buffer) => errors.push(chunk));
    child.on("error", reject);
    child.on("close", (status) => {
      if (status === 0) {
        resolve(Buffer.concat(output).toString());
      } else {
        const message = Buffer.concat(errors).toString().trim().replace(/^error: /, "");
        reject(new Error(asPlainText(message || `tensorlint ended with status ${status}`)));
      }
    });
    // A program that refuses early closes its input; its message says more than the broken pipe.
    child.stdin.on("error", () => undefined);
    child.stdin.end(input);
  });
}

/** Notifications make a link of `[text](target)`, which a name in a model must not become. */
export function asPlainText(message: string): string {
  return message.replaceAll("](", "] (");
}
