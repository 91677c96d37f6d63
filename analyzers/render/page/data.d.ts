// What page.c puts into the page. A stack is a list of indexes into `frames`, innermost first.

// Debian packages no types for D3.
declare const d3: any;

interface Finding {
  rule: string;
  severity: string;
  message: string;
  count: number;
  stack: number[];
  range?: string;
  details?: { text: string; stack?: number[] }[];
}

interface Holding {
  bytes: number;
  blocks: number;
  call: string;
  where: string;
  library: string | null;
  stack: number[];
}

interface Sample {
  seconds: number;
  bytes: number;
  sites: number[];
  site_bytes: number[];
}

interface Usage {
  title: string;
  peak_bytes: number;
  peak_seconds: number;
  at_peak: Holding[];
  sites: string[];
  history: Sample[];
}

type Bar = [start: number, end: number, count: number, bytes: number, way: number, name: number];

interface Lane {
  name: string;
  bars: Bar[];
}

interface Process {
  title: string;
  command: string;
  seconds: number;
  peak_device_bytes: number;
  usage: Usage[];
  leaks_judged: boolean;
  leaked_bytes: number;
  leaks: Holding[];
  still_live: Holding[];
  held_by_libraries: Holding[];
  lanes: { on_device: boolean; streams: Lane[]; ranges: Lane[]; names: string[] };
}

interface TransferRow {
  direction: string;
  host_memory: string | null;
  count: number;
  bytes: number;
  call_seconds: number;
  timed_by: string | null;
  bytes_per_second: number | null;
  call: string;
  where: string;
}

interface Advice {
  kind: string;
  call: string;
  message: string;
  remedy: string;
  assumes?: string;
  stack: number[];
  saved_seconds: number;
  saved_memory_bytes: number;
  share: number;
}

interface Data {
  frames: string[];
  licence: string;
  findings: Finding[];
  finding_count: number;
  gaps?: string[];
  notes?: string[];
  summary: {
    calls: number;
    errors?: number;
    warnings?: number;
    leaked_bytes?: number;
    peak_device_bytes: number;
    transfers: Record<string, { bytes?: number }>;
  };
  processes: Process[];
  process_count: number;
  transfers: { by_site: TransferRow[] };
  advice: Advice[];
}

interface FlameNode {
  name: string;
  bytes: number;
  children: Map<number, FlameNode>;
}

// The span of time that the charts show, which they share.
interface View {
  from: number;
  until: number;
  zoom(span: [number, number] | null): void;
}
