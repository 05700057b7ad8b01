// The figure by which a node or a group of nodes is shaded.

import { quantity, requested, resourcesOf } from "./format.js";

/** @param {NonNullable<Figures["deviceModels"]>[number]} devices */
function nameOf({ model, driver }) {
  return model || driver;
}

/** @param {Replies["map"]} reply */
export function resourcesToShade({ total, groups }) {
  const models = groups.flatMap((group) => group.deviceModels ?? []).map(nameOf);
  return [...resourcesOf(total.allocatable, total.requested), ...new Set(models)];
}

/**
 * @param {Figures} books
 * @param {Shading} shading
 * @returns {[amount: number | undefined, whole: number]}
 */
function partAndWhole(books, { resource, measure, gpus }) {
  const models = books.deviceModels ?? [];
  if (measure === "stranded") {
    const counts = [
      ...gpus.map((name) => books.allocatable[name]),
      ...models.map((each) => each.total),
    ];
    const all = counts.reduce((sum = 0, each = 0) => sum + each, 0) ?? 0;
    const stranded = books.strandedMilliGpus;
    return stranded === undefined ? [undefined, 0] : [Math.round(stranded / 10) / 100, all];
  }
  const devices = models.find((each) => nameOf(each) === resource);
  if (devices) return [measure === "used" ? undefined : devices.used, devices.total];
  if (measure !== "used") return [requested(books, resource), books.allocatable[resource] ?? 0];
  const usage = books.usage?.[resource];
  const whole = usage === undefined ? books.allocatable : (books.metered ?? books.allocatable);
  return [usage, whole[resource] ?? 0];
}

/**
 * @param {Figures} books
 * @param {Shading} shading
 * @returns {{share?: number, text: string}} Unknown is not the same as 0.
 */
export function reading(books, shading) {
  const [amount, whole] = partAndWhole(books, shading);
  const resource = shading.measure === "stranded" ? "GPUs" : shading.resource;
  if (!whole && !amount) return { text: `no ${resource}` };
  if (amount === undefined) return { text: "no metrics" };
  const text = `${quantity(resource, amount)} of ${quantity(resource, whole)}`;
  return { share: amount / whole, text };
}
