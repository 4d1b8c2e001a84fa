/** Reading the profile that ONNX Runtime prints, a line for each event. */
import type { Kernel } from "../orders";

type Shapes = Record<string, number[]>[];

interface Event {
  cat?: string;
  name: string;
  dur: number;
  args?: {
    op_name?: string;
    provider?: string;
    input_type_shape?: Shapes;
    output_type_shape?: Shapes;
  };
}

export function isEvent(line: string): boolean {
  return /^(\{"cat"|[[\]]$)/.test(line);
}

export function shapesText(inputs: (readonly number[])[], outputs: (readonly number[])[]): string {
  return [inputs, outputs]
    .map((list) => list.map((sizes) => sizes.join("x") || "scalar").join(", "))
    .join(" → ");
}

function eventsOf(lines: string[]): Event[] {
  return lines
    .filter((line) => line.startsWith("{"))
    .map((line) => JSON.parse(line.replace(/,\s*$/, "")) as Event);
}

/** The mean of each kernel over the runs, in the order in which they first come. */
export function meanOf(kernels: Kernel[], runs: number): Kernel[] {
  const sums = new Map<string, Kernel>();
  for (const kernel of kernels) {
    const key = JSON.stringify([kernel.node, kernel.kernel, kernel.program, kernel.shapes]);
    const before = sums.get(key);
    sums.set(key, { ...kernel, time: (before?.time ?? 0) + kernel.time / runs });
  }
  return [...sums.values()];
}

/** The nodes of all but the first `skipped` runs. */
export function nodesOf(lines: string[], skipped: number): Kernel[] {
  const dims = (shapes: Shapes = []): number[][] => shapes.flatMap(Object.values<number[]>);
  const nodes: Kernel[] = [];
  for (const { name, dur, args = {} } of eventsOf(lines))
    if (name === "model_run") skipped--;
    else if (skipped <= 0 && args.provider)
      nodes.push({
        kernel: args.op_name ?? "",
        node: name.replace(/_kernel_time$/, ""),
        time: dur / 1000,
        shapes: shapesText(dims(args.input_type_shape), dims(args.output_type_shape)),
        provider: args.provider.replace(/ExecutionProvider$/, ""),
      });
  return nodes;
}

/**
 * The shaders of all runs, which are named NODE&OPERATOR&PROGRAM. Each gets its node's shapes, as
 * its own are flattened and count vectors.
 */
export function shadersOf(lines: string[], nodes: Kernel[]): Kernel[] {
  const shapesOf = new Map(nodes.map(({ node, shapes }) => [node, shapes]));
  return eventsOf(lines)
    .filter(({ cat }) => cat === "Api")
    .map(({ name, dur }) => {
      const words = name.split("&");
      const [kernel, program] = words.slice(-2);
      const node = words.slice(0, -2).join("&");
      const shapes = shapesOf.get(node) ?? "";
      return { kernel, program, node, time: dur / 1000, shapes, provider: "WebGpu" };
    });
}
