// Numbers for people, as the commands write them.

const MI = 2 ** 20;
const GROUPED = new Intl.NumberFormat("en-US");
const BINARY = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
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
  if (amount < MI || amount % (1024 * MI) === 0) {
    const power = BINARY.findLastIndex((_, i) => amount > 0 && amount % 1024 ** i === 0);
    if (amount === 1e6) return "1M";
    return power > 0 ? `${amount / 1024 ** power}${BINARY[power]}` : String(amount);
  }
  const mebibytes = amount / MI;
  if (mebibytes < 10_000) return `${fixed(mebibytes, 0)}Mi`;
  return mebibytes < 1024 * 10_000
    ? `${fixed(mebibytes / 1024, 1)}Gi`
    : `${fixed(mebibytes / MI, 1)}Ti`;
}

/**
 * @param {string} resource
 * @param {number} [amount]
 */
export function quantity(resource, amount = 0) {
  if (resource === "cpu") return amount % 1000 === 0 ? String(amount / 1000) : `${amount}m`;
  const isBytes = /^(memory$|ephemeral-storage$|hugepages-)/.test(resource);
  return isBytes ? bytes(amount) : String(amount);
}

/** @param {string} time As in RFC 3339. */
export function moment(time) {
  return `${time.slice(0, 19).replace("T", " ")} UTC`;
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
 * @param {Books | Figures} books
 * @param {string} resource
 */
export function requested(books, resource) {
  return resource === "pods" ? books.pods : (books.requested[resource] ?? 0);
}
