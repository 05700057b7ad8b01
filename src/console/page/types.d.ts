// What the routes answer. The parts that a command also prints are named for that command.

/** Millicores for cpu, base units for all else. An absent amount is 0. */
type Amounts = Record<string, number | undefined>;

interface Status {
  state: "fixed" | "loading" | "live" | "stale";
  source: string;
  trouble: string;
  edition: number;
}

/** What the JSON of every command has. */
interface Answer {
  unchecked: { kind: string; object: string; message: string }[];
}

/** A row of `berth nodes`. */
interface Books {
  name: string;
  pods: number;
  capacity: Amounts;
  allocatable: Amounts;
  requested: Amounts;
  limits: Amounts;
  terminating: Amounts;
  scoringRequested: Amounts;
  usage: Amounts | null;
  free: Amounts;
}

interface Tile extends Pick<Books, "name" | "pods" | "allocatable" | "requested" | "usage"> {
  unschedulable: boolean;
  notReady: boolean;
}

interface Group {
  name: string;
  nodes: Tile[];
}

interface Resident {
  pod: string;
  state: string;
  qosClass: string;
  priority: number;
  evictionRank: number | null;
  requests: Amounts;
  limits: Amounts;
  usage: Amounts | null;
}

/** `berth nodes NAME`. */
interface NodeDetails extends Books {
  largestPod: Amounts;
  unschedulable: boolean;
  conditions: Record<string, string>;
  labels: Record<string, string>;
  taints: string[];
  residents: Resident[];
}

/** Of `berth audit`. */
interface Finding {
  kind: string;
  severity: "error" | "warning" | "info";
  object: string;
  message: string;
  advice: string;
  amounts: Amounts;
}

interface Audited {
  audit: Answer & { findings: Finding[] };
}

/** Of `berth schedule`. */
interface Outcome {
  namespace: string;
  name: string;
  status: string;
  node: string | null;
  starts?: false;
  account?: string;
  message: string;
  victims: string[];
  requests: Amounts;
}

interface RootCause {
  kind: string;
  message: string;
  pods: number;
  details: string[];
  owners: Record<string, number>;
}

/** The list may be cut short. Pods that will not run lead it, and do not count as placed. */
interface Outcomes {
  total: number;
  placed: number;
  schedule: Answer & { pods: Outcome[]; rootCauses: RootCause[] };
}

interface Verdict {
  name: string;
  feasible: boolean;
  scores: Record<string, number>;
  total: number;
}

/** `berth explain`. */
interface Explanation extends Answer {
  pod: string;
  status: string;
  headline: string;
  account: string;
  node: string | null;
  bound: boolean;
  nodes: Verdict[];
  ruledOut: { because: string; nodes: string[] }[];
  preemption: { node: string; victims: string[]; because: string } | null;
  fixes: { description: string; node: string; command?: string }[];
  starts?: false;
  /** Only if a workload was asked about. */
  workload?: { ok: boolean; headline: string };
  inSchedule: { account: string } | null;
  causes: string[];
  schedulerSaid: string | null;
  schedulerDiffers: boolean;
  events: { object: string; reason: string; message: string }[];
  collision: string | null;
  pendingAhead: number;
  standing: { decisivePlugin: string | null } | null;
}

interface Explained {
  explanation: Explanation;
  qosClass: string;
  priority: number;
  requests: Amounts;
  limits: Amounts;
  /** Null if the pod never came before the rules. */
  funnel: { plugin: string; removed: number }[] | null;
}

/** `berth what-if drain`. */
interface Drain extends Answer {
  summary: string;
  moves: {
    pod: string;
    from: string;
    to: string | null;
    message: string;
    unsupported?: true;
    preemptedBy?: string;
  }[];
  blockedBy: { pod: string; reason: string }[];
  staying: number;
}

interface Matches {
  total: number;
  names: string[];
}

interface Replies {
  status: Status;
  map: { by: string; labels: string[]; warnings: string[]; groups: Group[]; total: Books };
  findings: Audited & { counts: Record<string, number>; flagged: { node: string; kind: string }[] };
  pending: Outcomes;
  node: Audited & { books: Answer & { nodes: [NodeDetails] } };
  drain: { drain: Drain };
  pod: Audited & Explained;
  search: { nodes: Matches; pods: Matches };
  fit: Outcomes & { otherPending: number; warnings: string[]; firstUnplaced: Explained | null };
}

/** What an address shows. */
interface View {
  title: string;
  content: Content;
  /** Parts that are still being filled in. */
  rest?: Promise<unknown>;
}

/** A string is always text, never markup. */
type Content = Node | string | false | null | undefined | Content[];
