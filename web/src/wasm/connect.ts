/** The workbench of the static site, whose core is in a worker. */
import { Core } from "../core/core";
import { deskFiles, type Files } from "../files/files";
import { offerModel } from "../toolkit/handover";
import { startWorker } from "./start";

export function connectInBrowser(): { core: Core; files: Files } {
  const core = new Core(startWorker({ pauses: true, spareThreads: 0 }).transport);
  offerModel(core);
  const { upload, download } = deskFiles(core);
  return { core, files: { upload, download } };
}
