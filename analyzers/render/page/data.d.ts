// What page_data.c gathers and page.c packs. A stack is a list of indexes into `frames`, innermost
// first.

// Debian packages no types for D3.
declare const d3: any;

interface Cut {
  left_out?: Record<string, number>; // of each list that was too long for the page
}

interface Frame {
  label: string;
  own: boolean;
  script: boolean; // and not of a framework, such as PyTorch's own Python
  device: boolean;
}

interface Stacked {
  stack: number[];
  site: number | null;
}

interface Side extends Stacked {
  action: string;
  call: string;
  kernel?: string;
  stream: string;
}

interface Finding extends Stacked, Cut {
  rule: string;
  severity: string;
  message: string;
  call: string;
  count: number;
  is_leak: boolean;
  bytes?: number;
  blocks?: number;
  reachable?: boolean;
  processes: number[];
  ranks: number[];
  range?: string;
  status?: { code: number; name: string };
  details?: ({ text: string } & Partial<Stacked>)[];
  thread?: { index: number[]; block: number[] };
  sides?: Side[];
}

interface Holding extends Stacked {
  bytes: number;
  blocks: number;
  call: string;
  library: string | null;
}

interface Sample {
  seconds: number;
  bytes: number;
  sites: number[];
  site_bytes: number[];
  merged?: { count: number; from_seconds: number; low_bytes: number; high_bytes: number };
}

interface Usage {
  title: string;
  memory: string;
  device: number | null;
  peak_bytes: number;
  peak_seconds: number;
  at_peak: Holding[];
  final_bytes: number;
  at_end?: Holding[]; // of tensors, as is `reserved`
  reserved?: { peak_bytes: number; history: Sample[] };
  sites: string[];
  history: Sample[];
}

type Bar = [start: number, end: number, count: number, bytes: number, way: number, name: number];

interface Lane {
  name: string;
  bars: Bar[];
}

type CopySpan = [
  first: number,
  last: number,
  count: number,
  bytes: number,
  call_seconds: number,
  timed_bytes: number,
  timed_seconds: number,
];

interface TransferRow {
  direction: string;
  host_memory: string | null;
  count: number;
  bytes: number;
  call_seconds: number;
  timed_by: string | null;
  transfer_seconds: number | null;
  bytes_per_second: number | null;
  call: string;
  where: string;
  spans?: CopySpan[];
}

interface Copies extends Cut {
  by_site: TransferRow[];
}

interface Charts extends Cut {
  seconds: number;
  usage: Usage[];
  leaks_judged: boolean;
  leaked_bytes: number;
  leaks: Holding[];
  still_live: Holding[];
  held_by_libraries: Holding[];
  lanes: Copies & { on_device: boolean; streams: Lane[]; ranges: Lane[]; names: string[] };
}

interface Process {
  index?: number; // by which findings name it
  chart_index?: number; // past the end, if its charts were left out
  pid: number;
  rank: number | null;
  host: string;
  command?: string[];
  ending?: string;
  failure?: string | null;
  over_budget?: boolean;
  errors?: number;
  warnings?: number;
  peak_device_bytes: number;
}

interface Advice extends Stacked {
  call: string;
  message: string;
  remedy: string;
  assumes?: string;
  saved_seconds: number;
  saved_memory_bytes: number;
  process_count: number;
  share: number;
}

interface Verdict extends Cut {
  outcome: "passed" | "failed" | "unproven"; // by the policy, without the program's own status
  judge: string | null;
  status: number;
  warnings_fail: boolean;
  endings: string[];
  failed_budget: boolean; // under the `cuwarden run` that recorded it; a note says which
  budgets: { name: string; exceeded: boolean; text: string }[];
}

type Count = "calls" | "errors" | "warnings" | "baselined" | "suppressed" | "processes";

interface Data extends Cut {
  frames: Frame[];
  licence: string;
  verdict: Verdict;
  command: string[] | null;
  closer: string;
  traced: boolean;
  filters?: {
    process?: number;
    device?: number;
    from_seconds?: number;
    until_seconds?: number;
    range?: string;
  };
  findings: Finding[];
  baselined: Finding[];
  suppressed: Finding[];
  gaps: string[];
  notes: string[];
  summary: Record<Count | "leaked_bytes" | "leaked_blocks" | "peak_device_bytes", number> & {
    peak_tensor_bytes?: number;
    kernels?: number;
    kernels_checked?: number;
    kernels_unchecked?: number;
    transfers: Record<string, { bytes: number }>;
  };
  leaks_unjudged: number;
  menu: Process[];
  charts: Charts[];
  transfers: Copies & { by_direction: TransferRow[] };
  advice: Advice[];
}
