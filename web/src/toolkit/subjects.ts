/** Finding the model that is meant, and getting it ready. */
import exampleUrl from "../../../examples/digits/model.onnx?url";
import { messageOf, type Core } from "../core/core";
import { withUploads } from "../files/files";
import { download, request, webAddress, type Download, type Watch } from "./downloads";
import type { Host } from "./host";
import { prepare, type Subject } from "./orders";
import type { Settings } from "./settings";

export const exampleName = "digits";

export interface Sources extends Host {
  core: Core;
  /** A model and its side files, from this computer. */
  files: File[];
}

export interface Found {
  subject: Subject;
  /** In words, or an address. */
  from: string;
  cache?: Download["cache"];
}

/** The core names the side files that it misses, one by one. */
async function prepareFile(
  core: Core,
  file: File,
  shapes: string[],
  sideFile: (name: string) => Promise<Blob | undefined>,
): Promise<Subject> {
  const missing = (error: unknown): string => {
    const name = /its side file '(?:\.\/)?([^./\\][^\\]*)' is missing/.exec(messageOf(error))?.[1];
    if (name && !name.includes("/.")) return name;
    throw new Error(`${file.name}: ${messageOf(error).replace(/^'[^']*': /, "")}`);
  };
  let outcome = await prepare(core, file.name, { model: file, shapes }).catch(missing);
  if (typeof outcome !== "string") return outcome;
  return withUploads(core, async (upload) => {
    const path = await upload(file);
    const sent = new Set<string>();
    while (typeof outcome === "string") {
      // A message may shorten or escape a name.
      if (sent.has(outcome)) throw new Error(`${file.name}: its side file ${outcome} is missing.`);
      sent.add(outcome);
      const blob = await sideFile(outcome);
      if (!blob) throw new Error(`${file.name} keeps weights in ${outcome}. Choose both together.`);
      await upload(new File([blob], outcome));
      outcome = await prepare(core, file.name, { path, shapes }).catch(missing);
    }
    return outcome;
  });
}

function fileNameOf(modelName: string): string {
  return /\.(onnx|tflite)$/i.test(modelName) ? modelName : `${modelName}.onnx`;
}

function modelAddress({ modelName, modelUrl }: Settings): URL {
  const folder = new Map([
    ["", "ort-models/"],
    ["server", "ort-models/"],
    ["hf", "https://huggingface.co/onnxruntime/models/resolve/main/"],
  ]).get(modelUrl);
  const url = webAddress(folder ?? modelUrl, "modelUrl");
  if (!url.pathname.endsWith("/")) return url;
  if (!modelName) throw new Error(`“modelUrl=${modelUrl}” needs a “modelName” too.`);
  url.pathname += fileNameOf(modelName);
  return url;
}

async function fetchModel(core: Core, settings: Settings, watch: Watch): Promise<Found> {
  const url = modelAddress(settings);
  const { blob, cache } = await download(url, settings.updateModel, watch);
  const sideFile = async (name: string): Promise<Blob> =>
    (
      await download(
        new URL(name.split("/").map(encodeURIComponent).join("/"), url),
        settings.updateModel,
        watch,
      )
    ).blob;
  const file = new File([blob], url.pathname.replace(/.*\//, ""));
  watch.say("Making the inputs");
  const subject = await prepareFile(core, file, settings.shapes, sideFile);
  return { subject: { ...subject, name: settings.modelName || file.name }, from: url.href, cache };
}

export async function findModel(from: Sources, settings: Settings, watch: Watch): Promise<Found> {
  const { core, files, workbench } = from;
  const { modelName, modelUrl, shapes } = settings;
  watch.say("Reading the model");
  if (files.length) {
    const sideFile = (name: string) =>
      Promise.resolve(files.find((file) => file.name === name.replace(/.*\//, "")));
    return { subject: await prepareFile(core, files[0], shapes, sideFile), from: "this computer" };
  }
  if (modelName === exampleName && !modelUrl) {
    const model = await (await request(new URL(exampleUrl, location.href), watch.signal)).blob();
    return { subject: await prepare(core, exampleName, { model, shapes }), from: "the examples" };
  }
  if (!modelName && !modelUrl) {
    if (!workbench || !(await workbench.title()))
      throw new Error("No model is open in the workbench. Give a “modelUrl”, or choose a file.");
    return { subject: await workbench.subject(shapes), from: "the workbench" };
  }
  if (!from.isNative || (modelUrl && modelUrl !== "server"))
    return fetchModel(core, settings, watch);
  const folder = (await core.ask("browse")).folder;
  const path = `${folder}/${fileNameOf(modelName)}`;
  return { subject: await prepare(core, modelName, { path, shapes }), from: "the opened folder" };
}
