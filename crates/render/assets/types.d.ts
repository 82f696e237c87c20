// The data that src/html/data.rs writes into the page, and the trees that tree.js makes of it.

type Category = "app" | "framework" | "cpu" | "await" | "blocked";

interface Report {
  framework: boolean;
  shades: number[];
  sources: string[];
  cut: boolean;
  filters: string | null;
  profiles: ProfileItem[];
  changes: ChangeItem[];
  frames: [name: string, module: string | null, category: Category][];
  advice: string[];
  others: string;
}

interface BaseItem {
  title: string;
  origin: string[];
  warning: string | null;
  verdict: string;
  culprit: string | null;
  /** One tree, or those before and after, with four numbers for each node. */
  trees: number[][];
}

interface ProfileItem extends BaseItem {
  length: string;
  time: string | null;
  count: number;
  spread: [p50: number, p95: number] | null;
  wallMs: number;
  kinds: [cpu: number | null, awaiting: number | null, blocked: number | null];
  findings: [rule: string, evidence: string, advice: number][];
}

interface ChangeItem extends BaseItem {
  outcome: string;
  medians: [before: number | null, after: number | null];
  counts: [before: number, after: number];
  growth: string | null;
  methods: [name: string, growthMs: number, kind: string | null, novelty: string | null][];
}

type Item = ProfileItem | ChangeItem;

interface Call {
  id: number;
  name: string;
  module: string | null;
  category: Category;
  /** Whether it is a kind of time rather than a frame. */
  isLeaf: boolean;
  parent: Call | null;
  /** Widest first. */
  children: Call[];
  depth: number;
  /** In ms, like all times here. A profile has no time before. */
  own: number;
  total: number;
  ownBefore: number;
  totalBefore: number;
  width: number;
  awaits: number;
  unopened: boolean;
}

interface Tree {
  /** Depth first, from the root. */
  calls: Call[];
  /** What percentages are of. */
  whole: number;
  isChange: boolean;
  shades: number[];
}

/** Whether a frame's name matches the search. */
type Matcher = ((name: string) => boolean) | null;

interface Column<Row> {
  title: string;
  kind: string;
  cell: (row: Row) => string | Node | (string | Node)[];
  key: (row: Row) => string | number;
}
