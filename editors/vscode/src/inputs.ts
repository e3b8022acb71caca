/** Choosing the real inputs that the open model is spot-checked on. */
import { currentEditor } from "./editors";
import { pickFile } from "./pickFile";
import type { Server } from "./server";

export async function chooseInputs(server: Server): Promise<void> {
  const model = currentEditor()?.document.uri;
  if (!model) {
    return;
  }
  const file = await pickFile(model, { title: "The inputs to spot-check this model on", glob: "**/*.{npz,npy}", none: "Made-up inputs" });
  if (file !== undefined) {
    await server.choose({ ...server.choices, realInputs: { ...server.choices.realInputs, [model.toString()]: file } });
  }
}
