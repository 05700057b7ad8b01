// What the routes answer. The parts that a command also prints are named for that command.

/** Millicores for cpu, base units for all else. An absent amount is 0. */
type Amounts = Record<string, number | undefined>;

interface Status {
  state: "fixed" | "loading" | "live" | "stale";
  source: string;
  trouble: string;
  edition: number;
  lastSeen: string | null;
  hasJournal: boolean;
  /** How many pods the what-if that is under way has put before the scheduler. */
  progress: number;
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

/** Of a node, or of a group of nodes. */
interface Figures extends Pick<Books, "name" | "pods" | "allocatable" | "requested" | "usage"> {
  deviceModels?: { driver: string; model: string; total: number; used: number }[];
  strandedMilliGpus?: number;
  /** Of a group: the allocatable of the nodes that have metrics. */
  metered?: Amounts;
}

interface Tile extends Figures {
  unschedulable: boolean;
  notReady: boolean;
}

interface Group extends Figures {
  nodes: Tile[];
  meteredNodes: number;
}

/** What the map's shades stand for. */
interface Shading {
  /** Or a model of device. */
  resource: string;
  measure: string;
  /** The resources that are GPUs. */
  gpus: string[];
}

interface Resident {
  pod: string;
  state: string;
  qosClass: string;
  priority: number;
  evictionRank: number | null;
  requests: Amounts;
  requestsSetBy: Record<string, string>;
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
  time?: string;
  past?: true;
}

interface Audited {
  audit: Answer & { findings: Finding[] };
  /** The words of each finding again. */
  linked: { object: Words; message: Words }[];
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

interface GroupFate {
  name: string;
  status: string;
  message: string;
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
  victims: number;
  schedule: Answer & { pods: Outcome[]; rootCauses: RootCause[]; groups: GroupFate[] };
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
  group?: GroupFate;
  inSchedule: { status: string; node: string | null; account: string } | null;
  causes: string[];
  schedulerSaid: string | null;
  schedulerDiffers: boolean;
  events: { object: string; reason: string; message: string }[];
  collision: string | null;
  pendingAhead: number;
  standing: { rank: number; decisivePlugin: string | null } | null;
}

interface Explained {
  explanation: Explanation;
  yes: boolean;
  phase: string;
  terminating: boolean;
  devices: Block[];
  qosClass: string;
  priority: number;
  requests: Amounts;
  limits: Amounts;
  /** Null if the pod never came before the rules. */
  funnel: { plugin: string; removed: number }[] | null;
}

interface Link {
  view: "node" | "pod" | "group";
  name: string;
}

type Words = (string | Link)[];

interface Toned {
  text: Words;
  tone: "plain" | "strong" | "faint" | "good" | "warning" | "error";
}

/** A part of what a command prints for a person. */
type Block =
  { heading: string } | (Toned & { indented: boolean }) | { headings: string[]; rows: Toned[][] };

/** A command's whole answer. `yes` is its exit code of 0. */
interface Answered {
  answer: { yes: boolean; blocks: Block[] };
}

/** Of the decision log. */
interface Decision {
  time: string;
  status: string;
  node: string | null;
  message: string;
  victims?: string[];
}

interface Matches {
  total: number;
  names: string[];
}

interface Replies {
  status: Status;
  map: {
    by: string;
    labels: string[];
    warnings: string[];
    groups: Group[];
    total: Books;
    gpuResources: string[];
    gpus: Block[];
  };
  findings: Audited & { counts: Record<string, number>; flagged: { node: string; kind: string }[] };
  pending: Outcomes;
  node: Audited & { books: Answer & { nodes: [NodeDetails] }; held: Amounts; devices: Block[] };
  pod: Audited & Explained;
  group: Answered & { members: Block[] };
  journal: { decisions: Decision[] };
  search: { nodes: Matches; pods: Matches };
  check: Answered & { report: { displaced: string[] } };
  drain: Answered;
  outage: Answered;
  rollout: Answered;
  upgrade: Answered;
}

/** What an address shows. */
interface View {
  title: string;
  content: Content;
  /** Parts that are still being filled in. */
  rest?: Promise<unknown>;
  /** It answers when it is asked, and does not follow the cluster. */
  isStill?: boolean;
}

/** A string is always text, never markup. */
type Content = Node | string | false | null | undefined | Content[];
