// Numbers for people, as the commands write them.

const MI = 2 ** 20;
const GROUPED = new Intl.NumberFormat("en-US");
const CORES = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 6 });
const FIRST = ["cpu", "memory", "ephemeral-storage", "pods"];

/** @param {number} number */
export function count(number) {
  return GROUPED.format(number);
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function counted(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {number} share Rounded down, but for the error of the division that gave it. */
export function percent(share) {
  return Number.isFinite(share) ? `${Math.floor(100 * share + 1e-12)}%` : "–";
}

/**
 * A half goes to the even digit, as in the commands. `toFixed` alone would take it upward.
 * @param {number} number
 * @param {number} digits
 */
function fixed(number, digits) {
  const scaled = number * 10 ** digits;
  const isHalf = scaled % 1 === 0.5;
  return (isHalf ? (2 * Math.round(scaled / 2)) / 10 ** digits : number).toFixed(digits);
}

/** @param {number} amount */
function bytes(amount) {
  const mebibytes = amount / MI;
  if (amount < MI) return amount > 0 && amount % 1024 === 0 ? `${amount / 1024}Ki` : String(amount);
  if (mebibytes >= 1024 * 10_000) return `${fixed(mebibytes / MI, 1)}Ti`;
  if (mebibytes % 1024 === 0) return `${mebibytes / 1024}Gi`;
  return mebibytes < 10_000 ? `${fixed(mebibytes, 0)}Mi` : `${fixed(mebibytes / 1024, 1)}Gi`;
}

/**
 * @param {string} resource
 * @param {number} [amount]
 * @param {number} [whole] What it is a part of. All parts of a whole have the same unit of CPU.
 */
export function quantity(resource, amount = 0, whole) {
  if (resource === "cpu") {
    const inCores = whole === undefined ? amount % 1000 === 0 : whole >= 100_000;
    return inCores || amount === 0 ? CORES.format(amount / 1000) : `${amount}m`;
  }
  return /^(memory$|ephemeral-storage$|hugepages-)/.test(resource) ? bytes(amount) : count(amount);
}

/**
 * The resources of which any has some, in the usual order.
 * @param {Amounts[]} all
 */
export function resourcesOf(...all) {
  const names = new Set(all.flatMap((each) => Object.keys(each).filter((name) => each[name])));
  return [...FIRST.filter((name) => names.delete(name)), ...[...names].sort()];
}

/** @param {Amounts} amounts */
export function describe(amounts) {
  const parts = resourcesOf(amounts).map((name) => `${name} ${quantity(name, amounts[name])}`);
  return parts.join(", ") || "nothing";
}

/**
 * @param {Books | Tile} books
 * @param {string} resource
 */
export function requested(books, resource) {
  return resource === "pods" ? books.pods : (books.requested[resource] ?? 0);
}
