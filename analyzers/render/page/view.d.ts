// What the scripts make of the data.

type Tile = [name: string, value: string, tone: string, remark?: string];

// A length of time in which a history has one exact level, or merged changes.
interface Stretch {
  from: number;
  until: number;
  low: number;
  high: number;
  changes: number; // 0 if it is exact
  sample: Sample; // for merged changes, the neighbour that is most like them
}

interface Series {
  usage: Usage;
  stretches: Stretch[];
  reserved: Stretch[]; // empty but for tensors
  leaders: number[];
}

interface Chart {
  svg: any;
  x: any;
  pixel: number; // in seconds
}

interface ChosenBar {
  lane: number;
  bar?: Bar;
}

// All that the reader has chosen. The charts are drawn from it, so a resize loses nothing.
interface View {
  process: Process;
  charts?: Charts;
  series?: Series;
  whole: [from: number, until: number];
  from: number;
  until: number;
  moment: number | null;
  chosen?: ChosenBar;
  lanesChart?: Chart;
}

interface Column {
  heading: string;
  text: (row: TransferRow) => string;
  number?: (row: TransferRow) => number | null;
}

interface FlameNode {
  name: string;
  bytes: number;
  children: Map<string, FlameNode>;
}

interface Flame {
  frame: any;
  canvas: any;
  caption: any;
  palette: (shade: number) => string;
}
